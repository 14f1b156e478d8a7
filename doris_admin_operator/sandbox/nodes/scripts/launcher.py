"""The operator's launcher, which runs in place of an entry script and then hands over to it."""

import posixpath
import re
from dataclasses import dataclass, field

from doris_admin_operator.sandbox.nodes import view

NAME = "launch"
_ARGUMENTS = {
    "--conf": 3,
    "--copy": 1,
    "--custom": 2,
    "--set": 2,
    "--directory": 1,
    "--data": 2,
    "--meta": 1,
    "--location": 1,
    "--forced-allocation": 2,
}
_FORCED = re.compile(r'^doris-admin\.io/forced-allocation="([\w.:, ]+)"$', re.MULTILINE | re.ASCII)


@dataclass
class Launcher:
    """What its options ask for. With none, the entry script runs as the image has it."""

    tidies_conf: bool = False
    copy: str | None = None
    """The directory that the main file comes from, in place of the ConfigMap's."""
    custom: dict[str, str] = field(default_factory=dict)
    """By name, where the custom file comes from."""
    settings: dict[str, str] = field(default_factory=dict)
    directories: list[str] = field(default_factory=list)
    data: dict[str, str] = field(default_factory=dict)
    """By directory, the mount point of its volume."""
    meta_dir: str | None = None
    location: str | None = None
    """The tag that its `mysql` adds to the statement which registers a backend."""
    annotations: str | None = None
    """The file in which it looks for an allocation to force."""

    def forced_line(self, seen: view.View) -> str:
        """What it adds to the end of the main file, be that the ConfigMap's or the image's."""
        forced = _FORCED.search(seen.read(self.annotations) or "") if self.annotations else None
        return f"\nforce_olap_table_replication_allocation = {forced[1]}\n" if forced else ""

    def tidied(self, text: str | None) -> str | None:
        """The main file that the entry script is given. None leaves it the image's own."""
        if not self.tidies_conf or (text is None and not self.settings):
            return text
        lines = (line.removesuffix("\r") for line in (text or "").split("\n"))
        kept = ["" if re.split(r"[=:\s]", line.lstrip())[0] in self.settings else line for line in lines]
        return "\n".join([*kept, "", *(f"{key} = {value}" for key, value in self.settings.items()), ""])

    def make_directories(self, seen: view.View) -> str | None:
        """Create the directories. Returns the reason if it refuses to."""
        for path, mount in self.data.items():
            if not seen.exists(path) and (others := set(seen.data_below(mount)) - set(self.data)):
                return f"{path} is not created: its volume already has Doris's data in {min(others)}"
        for path in (*self.data, *self.directories):
            seen.make_directory(path)
        return None


def split(argv: list[str]) -> tuple[Launcher, list[str]]:
    """The launcher in a container's command, and the command that it hands over to."""
    found = Launcher()
    if argv[:2] != ["bash", "-c"] or argv[3:4] != [NAME]:
        return found, argv
    words = argv[6:]  # After the two paths of its own volume.
    while words and words[0] in _ARGUMENTS:
        option, count = words[0], _ARGUMENTS[words[0]]
        values, words = words[1 : count + 1], words[count + 1 :]
        if option == "--conf":
            found.tidies_conf = True
        elif option == "--copy":
            found.copy = values[0]
        elif option == "--custom":
            found.custom[values[0]] = values[1]
        elif option == "--set":
            found.settings[values[0]] = values[1]
        elif option == "--directory":
            found.directories.append(values[0])
        elif option == "--data":
            found.data[posixpath.normpath(values[0])] = values[1]
        elif option == "--location":
            found.location = values[0]
        elif option == "--forced-allocation":
            found.annotations = values[0]
        else:
            found.meta_dir = values[0]
    return found, words

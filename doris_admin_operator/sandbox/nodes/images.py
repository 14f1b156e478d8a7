"""Which images exist, and what is in them."""

import functools
import re
from dataclasses import dataclass

from doris_admin_operator.sandbox.nodes.ports import Object

ROOT = "/opt/apache-doris"
_COMPONENT = re.compile(r"(?<![a-z])(fe|be|ms|broker)(?![a-z])")
_RELEASE = re.compile(
    r"((fe|be|ms|broker)-)?(latest|(2\.[01]|3\.[01]|4\.[01])\.[1-3]?\d(\.\d+)?)(-rc\d+)?(-slim)?(?P<broken>-broken)?"
)
_OLDER_LINE = re.compile(r"([a-z]+-)?(2\.\d|3\.0)\.")
DIRECTORIES = (f"{ROOT}/fe/doris-meta", f"{ROOT}/be/storage")
"""The data directories that an image comes with."""


@dataclass(frozen=True, slots=True)
class Image:
    tag: str
    component: str | None
    """None when the name does not say; such an image is trusted to hold what the pod runs."""
    is_doris: bool
    is_release: bool
    broken: bool

    @property
    def has_older_scripts(self) -> bool:
        """Whether its entry scripts date from before June 2025, as in most releases of the 2.1 and 3.0 lines."""
        return _OLDER_LINE.match(self.tag) is not None

    def holds(self, program: str) -> bool:
        """Whether one of Doris's scripts, such as `be_prestop.sh`, is in this image at that path."""
        directory, _, name = program.rpartition("/")
        return directory in (ROOT, ".") and self.component in (None, name.partition("_")[0])


@functools.lru_cache(maxsize=256)
def read(reference: str) -> Image:
    path = reference.partition("@")[0]
    name, _, tag = path.rpartition("/")[2].partition(":")
    component = _COMPONENT.search(f"{name}:{tag}")
    release = _RELEASE.fullmatch(tag or "latest")
    return Image(
        tag=tag,
        component=component[1] if component else None,
        is_doris="doris" in path and (component is not None or name == "doris"),
        is_release=release is not None,
        broken=bool(release and release["broken"]),
    )


def runs_doris(container: Object) -> bool:
    command = container.get("command") or [""]
    has_script = command[0].startswith(f"{ROOT}/") or command[-1].endswith("_entrypoint.sh")
    return has_script or read(container.get("image", "")).is_doris

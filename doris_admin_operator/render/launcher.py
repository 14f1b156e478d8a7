"""The command of a Doris container with a configuration or a tag of its own: `launch.sh`, and then the image's script.

The images' scripts append to the main file as if it ended in a newline, read it more crudely than Doris does, never
read the custom file, and create no directory. The launcher makes up for that, and gives them the pod's own copy of
the two files. They also know no location tags.
"""

import posixpath
from collections.abc import Iterator, Sequence
from importlib import resources

from doris_admin_operator.api.cluster import conf as config
from doris_admin_operator.api.cluster.conf import Conf, in_force, syntax
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.render import conf_copy, environment, forced_allocation, storage, volumes
from doris_admin_operator.render.inputs import Facts

_SCRIPT = resources.files(__package__).joinpath("launch.sh").read_text(encoding="utf-8")
_NAME = "launch"


def command(entry_script: str, conf: Conf, mounted: volumes.Mounted, placing: Sequence[str] = ()) -> list[str]:
    if not volumes.needs_launcher(conf) and not placing:
        return [entry_script]
    options = [*(word for option in _options(conf, mounted) for word in option), *placing]
    return ["bash", "-c", environment.literal(_SCRIPT), _NAME, *volumes.LAUNCHER_PATHS, *options, entry_script]


def placement_options(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts) -> list[str]:
    """The options by which a backend registers under its tag, and an FE starts with the forced allocation."""
    if group.location:
        return ["--location", group.location]
    # An FE that has the launcher anyway is ready for a placement that is set later.
    is_wanted = volumes.needs_launcher(conf) or cluster.placement or facts.forced_allocation
    main_file = f"{conf.home}/conf/{config.LAYOUTS[conf.role].file_name}"
    if group.role is not Role.FE or cluster.decoupled or not is_wanted or _is_read_in_place(conf):
        return []
    return [forced_allocation.OPTION, f"{volumes.POD_INFO_PATH}/annotations", main_file]


def _is_read_in_place(conf: Conf) -> bool:
    """Whether a ConfigMap is mounted over Doris's conf directory, where nothing can be written."""
    return conf.own_files is not None and not conf.linked_directory


def _options(conf: Conf, mounted: volumes.Mounted) -> Iterator[Sequence[str]]:
    layout = config.LAYOUTS[conf.role]
    if conf.linked_directory:
        own = f"{conf.home}/conf/{layout.file_name}"
        yield "--conf", config.directory_variable(conf.role), environment.literal(conf.linked_directory), own
        if conf_copy.is_used(conf):
            yield "--copy", conf_copy.PATH
        if conf_copy.is_used(conf) and conf.linked_custom:
            yield "--custom", environment.literal(conf.linked_custom), f"{conf_copy.PATH}/{config.CUSTOM_FILE}"
        if conf.role is Role.COMPUTE:
            # The script means to add this line, but until September 2025 it missed a file from a ConfigMap.
            yield "--set", "deploy_mode", "cloud"
    for key, value in conf.restated.items():
        yield "--set", key, environment.literal(value)
    for path in _data_directories(conf):
        # Others' data on a shared claim says nothing about this pod's.
        if mount := mounted.own_mount_holding(path):
            yield "--data", _at_run_time(path), environment.literal(mount)
        else:
            yield "--directory", _at_run_time(path)
    for path in _paths(conf, "spill_storage_root_path"):
        yield "--directory", _at_run_time(path)
    if conf.role is Role.FE and conf.data_paths[0] != f"{conf.home}/{layout.data_directory}":
        yield "--meta", _at_run_time(conf.get("meta_dir") or "")


def _at_run_time(path: str) -> str:
    """A path as a word of a command, in which the kubelet fills in the variables that only the pod knows."""
    return in_force.VARIABLE.sub(r"$(\1)", path)


def _data_directories(conf: Conf) -> list[str]:
    """The configured directories that Doris needs and does not create. It does create its cache and its WAL."""
    if conf.role is Role.FE:
        return [path for path in conf.data_paths if (conf.get("meta_dir") or "").startswith("/")]
    return _paths(conf, "storage_root_path")


def _paths(conf: Conf, key: str) -> list[str]:
    if conf.role not in (Role.BE, Role.CN, Role.COMPUTE):
        return []
    written = syntax.storage_paths(conf.get(key) or "")
    return list(dict.fromkeys(storage.absolute(path) for path in written if posixpath.isabs(path)))

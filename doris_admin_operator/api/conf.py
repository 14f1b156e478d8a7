"""A group's .conf file, read as Doris will read it."""

import functools
import hashlib
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from doris_admin_operator.api import conf_syntax, limits, names, problems
from doris_admin_operator.api.conf_syntax import Setting
from doris_admin_operator.api.groups import ConfigMount, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.api.problems import Invalid, Problem


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a role's image keeps things, and what Doris assumes when the file is silent."""

    home: str
    file_name: str
    ports: Mapping[str, int]
    java: bool = False
    data_key: str = ""
    data_directory: str = ""


_FE_PORTS = {"http_port": 8030, "rpc_port": 9020, "query_port": 9030, "edit_log_port": 9010}
_BE_PORTS = {"be_port": 9060, "webserver_port": 8040, "heartbeat_service_port": 9050, "brpc_port": 8060}
_BACKEND = Layout(f"{names.DORIS_ROOT}/be", "be.conf", _BE_PORTS, False, "storage_root_path", "storage")
LAYOUTS = {
    Role.FE: Layout(f"{names.DORIS_ROOT}/fe", "fe.conf", _FE_PORTS, True, "meta_dir", "doris-meta"),
    Role.BE: _BACKEND,
    Role.CN: _BACKEND,
    Role.COMPUTE: Layout(_BACKEND.home, "be.conf", _BE_PORTS, False, "file_cache_path", "file_cache"),
    Role.BROKER: Layout(
        f"{names.DORIS_ROOT}/apache_hdfs_broker", "apache_hdfs_broker.conf", {"broker_ipc_port": 8000}, True
    ),
    Role.META_SERVICE: Layout(f"{names.DORIS_ROOT}/ms", "doris_cloud.conf", {"brpc_listen_port": 5000}),
}

_ARROW_FLIGHT = "arrow_flight_sql_port"
_HTTPS = "https_port"
DEFAULT_HTTPS_PORT = 8050
_BOM = "\ufeff"
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STORAGE_MEDIUM = re.compile(r"\.(SSD|HDD)$", re.IGNORECASE)
_LONGEST_EXPANSION = 4096


@dataclass(frozen=True)
class Conf:
    role: Role
    digest: str
    """Of every file in the ConfigMap that replaces Doris's conf directory; empty without one."""
    ports: Mapping[str, int] = field(hash=False)
    """The ports that the pod listens on, by their keys in the file."""
    data_paths: tuple[str, ...]
    fqdn_mode: bool
    """Whether members register by host name. The FE's file decides that for the whole cluster."""
    values: Mapping[str, str] = field(hash=False, repr=False)
    warnings: tuple[Problem, ...] = ()

    @property
    def home(self) -> str:
        return LAYOUTS[self.role].home

    @property
    def computes_only(self) -> bool:
        return self.get("be_node_role") == "computation"

    def get(self, key: str) -> str | None:
        """The written value with its variables expanded, less a trailing comment."""
        return self.values.get(key)

    def port(self, key: str) -> int:
        return int(self.values.get(key, DEFAULT_HTTPS_PORT)) if key == _HTTPS else self.ports[key]


def read_conf(group: NodeGroup, config_maps: Mapping[str, Object]) -> Conf:
    """Raises Invalid when the group's ConfigMap is missing, or Doris could not start with its ports or paths."""
    environment = _environment(group)
    mount = _conf_mount(group, environment)
    files: dict[str, str] = {}
    if mount is not None:
        config_map = config_maps.get(mount.name)
        if config_map is None:
            raise Invalid([Problem(mount.field, f"ConfigMap {mount.name} does not exist: create it")])
        files = config_map.get("data") or {}
    return _read(group.role, mount, tuple(sorted(files.items())), tuple(environment.items()))


def _environment(group: NodeGroup) -> dict[str, str]:
    variables = group.spec.env_vars if group.spec else ()
    return {str(entry.get("name")): entry["value"] for entry in variables if isinstance(entry.get("value"), str)}


def _conf_mount(group: NodeGroup, environment: Mapping[str, str]) -> ConfigMount | None:
    """The entry script links the files of one directory into Doris's own, which a mount can also cover."""
    linked = environment.get("CONFIGMAP_MOUNT_PATH", names.CONFIG_MOUNT_PATH)
    by_path = {posixpath.normpath(mount.mount_path or names.CONFIG_MOUNT_PATH): mount for mount in group.config_maps}
    return by_path.get(posixpath.normpath(linked)) or by_path.get(f"{LAYOUTS[group.role].home}/conf")


@functools.lru_cache(maxsize=512)
def _read(
    role: Role,
    mount: ConfigMount | None,
    files: tuple[tuple[str, str], ...],
    environment: tuple[tuple[str, str], ...],
) -> Conf:
    layout = LAYOUTS[role]
    text = dict(files).get(layout.file_name)
    file = _File(layout, mount, text or "", dict(environment))
    ports, data_paths = file.ports(), file.data_paths()
    if file.errors:
        raise Invalid(file.errors)
    # The entry scripts turn FQDN mode on in the image's own file, but not in one that comes from a ConfigMap.
    fqdn_mode = text is None or file.values.get("enable_fqdn_mode", "").lower() == "true"
    warnings = list(file.warnings())
    if files and text is None and any(name.lower().endswith(".conf") for name, _ in files):
        warnings.append(file.problem("is not among its keys, so Doris runs on the image's own file").as_warning())
    return Conf(role, _digest(files), ports, data_paths, fqdn_mode, file.values, tuple(warnings))


def _digest(files: tuple[tuple[str, str], ...]) -> str:
    normalized = [(name, text.replace("\r\n", "\n").rstrip("\n")) for name, text in files]
    return hashlib.sha256(json.dumps(normalized).encode()).hexdigest()[:16] if files else ""


class _File:
    def __init__(self, layout: Layout, mount: ConfigMount | None, text: str, environment: dict[str, str]) -> None:
        self.layout = layout
        self.mount = mount
        self.errors: list[Problem] = []
        if len(text.encode()) > limits.CONF_BYTES:
            raise Invalid([self.problem(f"is larger than the limit of {limits.CONF_BYTES // 1024} KiB")])
        settings = list((conf_syntax.java_properties if layout.java else conf_syntax.key_values)(text))
        self.settings = {setting.key: setting for setting in settings}
        self.variables = {**environment, "DORIS_HOME": layout.home}
        # The start scripts export the upper-case keys, in order.
        for setting in settings:
            if setting.key.isupper():
                self.variables[setting.key] = self._expanded(setting).strip("\"'")
        self.values = {key: self._expanded(setting) for key, setting in self.settings.items()}

    def problem(self, message: str, setting: Setting | None = None) -> Problem:
        assert self.mount is not None, "Doris's defaults have no problems"
        line = f", line {setting.line}:" if setting else ""
        return Problem(self.mount.field, f"ConfigMap {self.mount.name}, {self.layout.file_name}{line} {message}")

    def ports(self) -> dict[str, int]:
        ports = {key: self._port(key) if key in self.values else port for key, port in self.layout.ports.items()}
        if self.layout.data_key and self.values.get(_ARROW_FLIGHT, "-1") != "-1":
            ports[_ARROW_FLIGHT] = self._port(_ARROW_FLIGHT)
        if _HTTPS in self.values:
            self._port(_HTTPS)
        owners: dict[int, str] = {}
        for key in sorted(ports, key=lambda key: self.settings[key].line if key in self.settings else 0):
            owner = owners.setdefault(ports[key], key)
            if owner != key and ports[key]:
                self._refuse(key, f"is also the {owner}: give each its own port")
        return ports

    def data_paths(self) -> tuple[str, ...]:
        key = self.layout.data_key
        if key not in self.values:
            return (f"{self.layout.home}/{self.layout.data_directory}",) if key else ()
        value = self.values[key]
        if key == "file_cache_path":
            paths = _cache_paths(value)
        elif key == "storage_root_path":
            paths = storage_paths(value)
        else:
            paths = [value]
        if not any(paths):
            example = '[{"path": "/cache"}]' if key == "file_cache_path" else "/data"
            self._refuse(key, f"names no path: write it like {example}")
        return tuple(dict.fromkeys(posixpath.normpath(posixpath.join(self.layout.home, p)) for p in paths if p))

    def warnings(self) -> Iterator[Problem]:
        ours = {*self.layout.ports, _ARROW_FLIGHT, _HTTPS, self.layout.data_key, "enable_fqdn_mode"}
        for key, setting in self.settings.items():
            if key.startswith(_BOM) and key[1:2].isalpha() and key[1:] not in self.settings:
                message = f"Doris ignores {key[1:]}, since a byte-order mark precedes it: save the file without one"
                yield self.problem(message, setting).as_warning()
            elif key in ours and "#" in setting.value:
                message = f"Doris takes the comment for part of {key}, and may not start: give it a line of its own"
                yield self.problem(message, setting).as_warning()

    def _expanded(self, setting: Setting) -> str:
        value = setting.value.partition("#")[0].rstrip()
        if setting.key.isupper():
            value = re.sub(r"\$(\w+)", r"${\1}", value)
        if len(value) > _LONGEST_EXPANSION:
            return value
        return _VARIABLE.sub(lambda match: self.variables.get(match[1], match[0]), value)[:_LONGEST_EXPANSION]

    def _port(self, key: str) -> int:
        value = self.values[key]
        if re.fullmatch(r"\+?[0-9]{1,9}", value) and 1 <= int(value) <= 65535:
            return int(value)
        self._refuse(key, "is not a port: write a number from 1 to 65535")
        return 0

    def _refuse(self, key: str, message: str) -> None:
        setting = self.settings[key]
        self.errors.append(self.problem(f"{key} = {problems.quoted(setting.value)} {message}", setting))


def storage_paths(value: str) -> list[str]:
    """The paths in a value such as `/a.SSD;/b,medium:hdd`."""
    return [_STORAGE_MEDIUM.sub("", entry.partition(",")[0].strip()) for entry in value.split(";")]


def _cache_paths(value: str) -> list[str]:
    try:
        return [entry["path"].strip() for entry in json.loads(value)]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return []

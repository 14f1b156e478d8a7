"""A group's configuration, read from its ConfigMaps as Doris will read it."""

import dataclasses
import functools
import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from doris_admin_operator.api import limits, names
from doris_admin_operator.api.conf_settings import FQDN_MODE, HTTPS, File, Layout, Settings
from doris_admin_operator.api.groups import ConfigMount, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.api.problems import Invalid, Problem

_FE_PORTS = {"http_port": 8030, "rpc_port": 9020, "query_port": 9030, "edit_log_port": 9010}
_BE_PORTS = {"be_port": 9060, "webserver_port": 8040, "heartbeat_service_port": 9050, "brpc_port": 8060}
_TLS_KEYS = ("enable_tls", "tls_ca_certificate_path", "tls_certificate_path", "tls_private_key_path")
_FE_KEYS = ("query_port", "edit_log_port", "http_port", "meta_dir", FQDN_MODE, *_TLS_KEYS)
_BE_KEYS = ("heartbeat_service_port", "webserver_port", *_TLS_KEYS)
_BACKEND = Layout(f"{names.DORIS_ROOT}/be", "be.conf", _BE_PORTS, False, "storage_root_path", "storage", _BE_KEYS)
LAYOUTS = {
    Role.FE: Layout(f"{names.DORIS_ROOT}/fe", "fe.conf", _FE_PORTS, True, "meta_dir", "doris-meta", _FE_KEYS),
    Role.BE: _BACKEND,
    Role.CN: _BACKEND,
    Role.COMPUTE: dataclasses.replace(_BACKEND, data_key="file_cache_path", data_directory="file_cache"),
    Role.BROKER: Layout(
        f"{names.DORIS_ROOT}/apache_hdfs_broker",
        "apache_hdfs_broker.conf",
        {"broker_ipc_port": 8000},
        java=True,
        script_keys=("broker_ipc_port",),
    ),
    Role.META_SERVICE: Layout(
        f"{names.DORIS_ROOT}/ms", "doris_cloud.conf", {"brpc_listen_port": 5000}, script_keys=("brpc_listen_port",)
    ),
}

DEFAULT_HTTPS_PORT = 8050
_STORAGE_MEDIUM = re.compile(r"\.(SSD|HDD)$", re.IGNORECASE)

_Files = tuple[tuple[str, str], ...]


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
    hazards: tuple[Problem, ...] = ()
    """Faults that no further pod must be given, though a group that already has this configuration may go on."""
    linked_directory: str | None = None
    """Where the ConfigMap is mounted, if the entry script takes its files from there."""
    restated: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    """The settings to write afresh in the main file before the entry script reads it."""
    as_apache_reads: "Conf | None" = field(default=None, repr=False)
    """The Apache operator's reading, if it differs: the main file alone, and paths without `.SSD` or `.HDD`."""

    @property
    def home(self) -> str:
        return LAYOUTS[self.role].home

    @property
    def computes_only(self) -> bool:
        return self.get("be_node_role") == "computation"

    @property
    def demands_client_certificate(self) -> bool:
        """Whether this FE refuses an SQL client that takes up TLS without a certificate."""
        return all((self.get(key) or "").lower() == "true" for key in ("enable_ssl", "ssl_force_client_auth"))

    def get(self, key: str) -> str | None:
        """The value in force with its variables expanded, less a trailing comment."""
        return self.values.get(key)

    def port(self, key: str) -> int:
        return int(self.values.get(key, DEFAULT_HTTPS_PORT)) if key == HTTPS else self.ports[key]


def read_conf(group: NodeGroup, config_maps: Mapping[str, Object]) -> Conf:
    """Raises Invalid when the group's ConfigMap is missing, or Doris could not start with its ports or paths."""
    environment = _environment(group)
    mounts = {posixpath.normpath(mount.mount_path or names.CONFIG_MOUNT_PATH): mount for mount in group.config_maps}
    # The entry script links the files of one directory into Doris's own, which a mount can also cover.
    linked = posixpath.normpath(environment.get(directory_variable(group.role), names.CONFIG_MOUNT_PATH))
    own = f"{LAYOUTS[group.role].home}/conf"
    mount = mounts.get(linked) or mounts.get(own)
    if mount is not None and mount.name not in config_maps:
        raise Invalid([Problem(mount.field, f"ConfigMap {mount.name} does not exist: create it")])

    def files_of(source: ConfigMount | None) -> Mapping[str, str]:
        return (source and config_maps.get(source.name, {}).get("data")) or {}

    arguments = (
        group.role,
        mount,
        linked if linked in mounts and own not in mounts else None,
        tuple(sorted(files_of(mount).items())),
        tuple(environment.items()),
    )
    main = _read(*arguments)
    directory, name = posixpath.split(_custom_path(main))
    holder = mount if directory == own else mounts.get(directory)
    text = files_of(holder).get(name)
    if holder is None or text is None or (holder is mount and name == LAYOUTS[group.role].file_name):
        return main
    return _read(*arguments, File(holder, name, text))


def directory_variable(role: Role) -> str:
    """The environment variable that tells the role's entry script where the ConfigMap is mounted."""
    return "CONFIGMAP_PATH" if role is Role.META_SERVICE else "CONFIGMAP_MOUNT_PATH"


def _environment(group: NodeGroup) -> dict[str, str]:
    variables = group.spec.env_vars if group.spec else ()
    return {str(entry.get("name")): entry["value"] for entry in variables if isinstance(entry.get("value"), str)}


def _custom_path(main: Conf) -> str:
    """The path of the file that Doris reads after the main one. Empty where there is none."""
    if main.role is Role.BROKER:
        return ""
    if main.role is Role.META_SERVICE:
        path = main.get("custom_conf_path")
        return posixpath.normpath(posixpath.join(main.home, path)) if path else ""
    name = LAYOUTS[main.role].file_name.replace(".conf", "_custom.conf")
    return posixpath.normpath(posixpath.join(main.home, main.get("custom_config_dir") or "conf", name))


@functools.lru_cache(maxsize=512)
def _read(
    role: Role,
    mount: ConfigMount | None,
    linked_directory: str | None,
    files: _Files,
    environment: tuple[tuple[str, str], ...],
    custom: File | None = None,
) -> Conf:
    layout = LAYOUTS[role]
    text = dict(files).get(layout.file_name)
    main = File(mount, layout.file_name, text) if mount and text is not None else None
    if main and len(main.text.encode()) > limits.CONF_BYTES:
        raise Invalid([main.problem(f"is larger than the limit of {limits.CONF_BYTES // 1024} KiB")])
    alone = _read(role, mount, linked_directory, files, environment) if custom else None
    settings = Settings(layout, dict(environment), main, custom)
    ports, data_paths = settings.ports(), settings.data_paths()
    if settings.errors:
        if alone is None:
            raise Invalid(settings.errors)
        return dataclasses.replace(alone, hazards=tuple(settings.errors))
    # The entry scripts turn FQDN mode on in the image's own file, but not in one that comes from a ConfigMap.
    fqdn_mode = settings.values.get(FQDN_MODE, str(main is None)).lower() == "true"
    warnings = list(settings.warnings(main_is_rewritten=linked_directory is not None))
    if mount and main is None and any(_may_be_misnamed(name) for name, _ in files):
        absent = File(mount, layout.file_name, "")
        warnings.append(absent.problem("is not among its keys, so Doris runs on the image's own file").as_warning())
    restated = settings.misread() if linked_directory else {}
    if restated and main is None and role is Role.FE:
        # The image's file now reaches the script as a ConfigMap's would, in which it cannot turn this on.
        restated[FQDN_MODE] = str(fqdn_mode).lower()
    conf = Conf(
        role,
        _digest(files),
        ports,
        data_paths,
        fqdn_mode,
        settings.values,
        tuple(warnings),
        hazards=() if linked_directory else tuple(settings.hidden_from_scripts()),
        linked_directory=linked_directory,
        restated=restated,
    )
    return dataclasses.replace(
        conf, as_apache_reads=(alone.as_apache_reads or alone) if alone else _without_media(conf)
    )


def _may_be_misnamed(name: str) -> bool:
    return name.lower().endswith(".conf") and not name.endswith("_custom.conf")


def _without_media(conf: Conf) -> Conf | None:
    paths = tuple(dict.fromkeys(_STORAGE_MEDIUM.sub("", path) for path in conf.data_paths))
    is_storage = LAYOUTS[conf.role].data_key == "storage_root_path"
    return dataclasses.replace(conf, data_paths=paths) if is_storage and paths != conf.data_paths else None


def _digest(files: _Files) -> str:
    normalized = [(name, text.replace("\r\n", "\n").rstrip("\n")) for name, text in files]
    return hashlib.sha256(json.dumps(normalized).encode()).hexdigest()[:16] if files else ""

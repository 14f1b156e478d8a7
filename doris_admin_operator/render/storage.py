"""The volumes that Doris writes to: the claims that the spec asks for, and an emptyDir where there is no claim.

A StatefulSet's claim templates can never change, so they are exactly the Apache operator's.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import component, disaggregated, integrated
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.conf.syntax import storage_paths
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import apache_hash, inputs

_PREFIXES = {Role.FE: "fe", Role.META_SERVICE: "ms"}
_MANAGER = "selectdb.doris.com/pvc-manager"
_DECOUPLED_MANAGER = "apache.doris.org/pvc-manager"


@dataclass(frozen=True, slots=True)
class Claim:
    name: str
    path: str
    volume: component.Volume
    is_default: bool = False
    """No volume of the spec asks for it."""


def claims(cluster: Cluster, group: NodeGroup, conf: Conf) -> list[Claim]:
    spec = inputs.component_of(group)
    if isinstance(spec, integrated.Component):
        shared = shared_claims(cluster, group, conf).keys()
        return [claim for claim in _integrated(spec.persistent_volumes, conf) if claim.path not in shared]
    if spec.persistent_volume is not None:
        return _from_one_template(spec, spec.persistent_volume, conf)
    return _from_list(spec, conf)


def claim_template(cluster: Cluster, claim: Claim) -> Object:
    spec = claim.volume.persistent_volume_claim_spec
    # The Apache operator spells this provisioner differently for each kind, and ignores the other spelling.
    provisioner, manager = ("operator", _DECOUPLED_MANAGER) if cluster.decoupled else ("Operator", _MANAGER)
    is_marked = claim.volume.provisioner == provisioner
    marks = {manager: "operator", names.APACHE_HASH: apache_hash.of_claim(spec)} if is_marked else {}
    return {"metadata": {"name": claim.name, "annotations": marks | claim.volume.annotations}, "spec": spec}


def apache_marks(template: Object) -> set[str]:
    """The keys of the Apache operator's annotations that a claim template has."""
    return {_MANAGER, _DECOUPLED_MANAGER, names.APACHE_HASH}.intersection(template["metadata"].get("annotations") or ())


def shared_claims(cluster: Cluster, group: NodeGroup, conf: Conf) -> dict[str, str]:
    """The names of existing claims, by mount path."""
    return {
        absolute(claim.path_in(conf.home)): name
        for claim in inputs.shared_claims_of(cluster, group)
        if (name := claim.persistent_volume_claim_name)
    }


def scratch_paths(cluster: Cluster, conf: Conf, claimed: Sequence[str]) -> dict[str, str]:
    """The names of emptyDirs, by mount path. Unlike the container's filesystem, they outlive its restart."""
    wanted = _data_names(cluster.decoupled, conf)
    for path in write_ahead_paths(conf):
        wanted.setdefault(path, "be-wal")
    if cluster.decoupled and not claimed:
        wanted.setdefault(_log_path(conf), _log_name(conf))
    scratch: dict[str, str] = {}
    for path, name in wanted.items():
        if not any(holds(mount, path) for mount in (*claimed, *scratch)):
            scratch[path] = name
    return scratch


def absolute(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def holds(mount_path: str, path: str) -> bool:
    return f"{path}/".startswith(mount_path.rstrip("/") + "/")


def volume_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", text.lower())[:63].strip("-") or "volume"


def _integrated(volumes: Sequence[integrated.PersistentVolume], conf: Conf) -> list[Claim]:
    placed = [volume for volume in volumes if volume.mount_path]
    paths = [absolute(volume.mount_path) for volume in placed]
    found = [
        Claim(volume.name or name, path, volume)
        for volume, path, name in zip(placed, paths, _names_from_paths(paths), strict=True)
    ]
    template = next((volume for volume in reversed(volumes) if not volume.mount_path), None)
    if template is None:
        return found
    for path, suffix in zip(conf.data_paths, _names_from_paths(conf.data_paths), strict=True):
        name = volume_name(f"{template.name}-{suffix}") if len(conf.data_paths) > 1 else template.name or suffix
        if path not in paths:
            found.append(Claim(name, path, template))
    return found


def _from_one_template(
    spec: disaggregated.Component, template: disaggregated.PersistentVolume, conf: Conf
) -> list[Claim]:
    named = {} if spec.log_not_store or template.log_not_store else {_log_path(conf): _log_name(conf)}
    named |= _data_names(True, conf)
    if conf.role is Role.COMPUTE:
        more = [path for path in dict.fromkeys(map(absolute, template.mount_paths)) if path not in named]
        named |= {path: f"be-storage{index}" for index, path in enumerate(more, start=len(conf.data_paths))}
    return [Claim(name, path, template) for path, name in named.items()]


def _from_list(spec: disaggregated.Component, conf: Conf) -> list[Claim]:
    volumes = spec.persistent_volumes
    listed = [(absolute(path), volume) for volume in volumes for path in volume.mount_paths]
    paths = [*conf.data_paths, *(path for path, _ in listed)]
    if not spec.log_not_store and not any(volume.log_not_store for volume in volumes):
        paths.append(_log_path(conf))
    # A path that occurs twice gets the second, longer name.
    named = dict(zip(paths, _names_from_paths(paths), strict=True))
    template = next((volume for volume in reversed(volumes) if not volume.mount_paths), None)
    by_path = dict(listed)
    return [
        Claim(named[path], path, volume)
        for path in dict.fromkeys(reversed(paths))
        if (volume := by_path.get(path, template)) is not None
    ]


def _names_from_paths(paths: Iterable[str]) -> list[str]:
    """For each path, as few of its last segments as tell it from those before it."""
    taken: list[str] = []
    for path in paths:
        segments = path.strip("/").split("/")
        candidates = ["-".join(segments[start:]) for start in reversed(range(len(segments)))]
        taken.append(next((name for name in candidates if name not in taken), candidates[-1]))
    return [volume_name(name) for name in taken]


def _data_names(decoupled: bool, conf: Conf) -> dict[str, str]:
    if conf.role is Role.FE:
        return dict.fromkeys(conf.data_paths, "fe-meta")
    return {path: f"be-storage{index if decoupled or index else ''}" for index, path in enumerate(conf.data_paths)}


def write_ahead_paths(conf: Conf) -> list[str]:
    """Where a backend keeps group-commit loads until they are flushed, if that is not among its data paths."""
    if conf.role not in (Role.BE, Role.CN, Role.COMPUTE):
        return []
    written = conf.get("group_commit_wal_path") or ""
    if conf.role is Role.COMPUTE:
        written = written or conf.get("storage_root_path") or "storage"
    return [absolute(posixpath.join(conf.home, path)) for path in storage_paths(written) if path]


def _log_path(conf: Conf) -> str:
    return absolute(posixpath.join(conf.home, conf.get("sys_log_dir") or "log"))


def _log_name(conf: Conf) -> str:
    return f"{_PREFIXES.get(conf.role, 'be')}-log"

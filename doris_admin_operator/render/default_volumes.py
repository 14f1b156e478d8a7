"""The claims that a group gets for the data paths that no volume of its spec covers."""

import dataclasses
import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import component, disaggregated
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.cluster.volumes import declared
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import inputs, storage, volumes

ANNOTATION = names.PREFIX + "default-volumes"
"""On the pods of a group that gets default claims: the names of those that it has, by mount path."""

_METADATA, _TABLETS, _LOADS = "metadata", "tablets", "unflushed loads"
# Doris lets its write-ahead log fill only a tenth of a disk.
_SIZES = {_METADATA: "20Gi", _TABLETS: "100Gi", _LOADS: "50Gi"}


@dataclass(frozen=True, slots=True)
class Existing:
    """A claim template that began as a default. It keeps its name, whatever the spec says of its path later."""

    name: str
    path: str
    spec: Object


def contents(conf: Conf) -> dict[str, str]:
    """What each path holds that must outlive its pod. Caches and logs need not."""
    if conf.role is Role.FE:
        return dict.fromkeys(conf.data_paths, _METADATA)
    stored = conf.data_paths if conf.role in (Role.BE, Role.CN) else ()
    loads = dict.fromkeys(storage.write_ahead_paths(conf), _LOADS)
    return loads | dict.fromkeys(stored, _LOADS if conf.computes_only else _TABLETS)


def uncovered(cluster: Cluster, group: NodeGroup, conf: Conf) -> list[str]:
    """The paths that must outlive their pod, and are on no volume of the spec."""
    mounts = [claim.path for claim in volumes.claims(cluster, group, conf)]
    mounts += storage.shared_claims(cluster, group, conf)
    return [path for path in sorted(contents(conf)) if not any(storage.holds(mount, path) for mount in mounts)]


def advice(cluster: Cluster, group: NodeGroup, conf: Conf) -> Iterator[problems.Problem]:
    """Warn of the paths that a group's own volumes miss, since whoever wrote those meant them to hold the data."""
    if declared(group) and not inputs.component_of(group).ephemeral:
        for path in uncovered(cluster, group, conf):
            held = contents(conf)[path]
            message = f"does not cover {path}: a new group keeps its {held} on a default claim of {_SIZES[held]}"
            yield problems.warning((*group.path, "persistentVolumes"), message)


def claims(cluster: Cluster, group: NodeGroup, conf: Conf, existing: Sequence[Existing] | None) -> list[storage.Claim]:
    """All of a group's claims. `existing` is None for a group that gets no defaults."""
    written = volumes.claims(cluster, group, conf)
    if existing is None:
        return written
    earlier = {each.path: each for each in existing}
    paths: list[str] = []
    if not inputs.component_of(group).ephemeral:
        for path in sorted(uncovered(cluster, group, conf), key=lambda path: path not in earlier):
            if not any(storage.holds(mount, path) for mount in paths):
                paths.append(path)
    paths.sort()
    usual_names, held = _usual_names(cluster, group, conf, paths), contents(conf)
    added = []
    for path in paths:
        spec = earlier[path].spec if path in earlier else claim_spec(_SIZES[held[path]])
        volume = component.Volume.model_construct(persistent_volume_claim_spec=spec)
        added.append(storage.Claim(usual_names[path], path, volume, is_default=True))
    wanted = [*written, *added]
    if added and cluster.decoupled:
        # The Apache operator refuses a compute group whose templates are in another order than its own.
        rank = {path: index for index, path in enumerate(usual_names)}
        wanted.sort(key=lambda claim: rank.get(claim.path, len(rank)))
    return _named_as_before(wanted, earlier)


def claim_spec(size: str) -> Object:
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}


def annotations(all_claims: Sequence[storage.Claim], existing: Sequence[Existing] | None) -> dict[str, str]:
    if existing is None:
        return {}
    earlier = {each.path for each in existing}
    by_path = {claim.path: claim.name for claim in all_claims if claim.is_default or claim.path in earlier}
    return {ANNOTATION: json.dumps(by_path, sort_keys=True)}


def from_annotations(pod_annotations: Mapping[str, str] | None) -> dict[str, str] | None:
    """The names of a pod's default claims, by mount path. None if its group gets no defaults."""
    try:
        by_path = json.loads((pod_annotations or {}).get(ANNOTATION, ""))
    except (ValueError, RecursionError):
        return None
    return by_path if isinstance(by_path, dict) and all(isinstance(name, str) for name in by_path.values()) else None


def _usual_names(cluster: Cluster, group: NodeGroup, conf: Conf, paths: Sequence[str]) -> dict[str, str]:
    """The names of default claims, by path.

    A spec can give the same ones, so that the cluster can go back to the Apache operator on the same claims.
    """
    spec = inputs.component_of(group)
    if not isinstance(spec, disaggregated.Component):
        return {path: storage.volume_name(f"default-{posixpath.basename(path)}") for path in paths}
    if single := spec.persistent_volume:
        longer = single.model_copy(update={"mount_paths": (*single.mount_paths, *paths)})
        spec = spec.model_copy(update={"persistent_volume": longer})
    elif paths:
        listed = disaggregated.PersistentVolume.model_construct(mount_paths=tuple(paths))
        spec = spec.model_copy(update={"persistent_volumes": (*spec.persistent_volumes, listed)})
    return {claim.path: claim.name for claim in storage.claims(cluster, dataclasses.replace(group, spec=spec), conf)}


def _named_as_before(wanted: Sequence[storage.Claim], earlier: Mapping[str, Existing]) -> list[storage.Claim]:
    """Give each claim at the path of an earlier default that one's name, and no other claim the same."""
    reserved = {earlier[claim.path].name for claim in wanted if claim.path in earlier}
    taken = {*(each.name for each in earlier.values()), *(claim.name for claim in wanted if not claim.is_default)}
    named = []
    for claim in wanted:
        name, number = claim.name, 1
        if claim.path in earlier:
            name = earlier[claim.path].name
        elif claim.is_default or name in reserved:
            while name in taken:
                number += 1
                name = f"{claim.name[:58]}-{number}"
            taken.add(name)
        named.append(dataclasses.replace(claim, name=name))
    return named

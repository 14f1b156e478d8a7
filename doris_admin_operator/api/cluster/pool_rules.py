"""The rules for pools, their tags and the placement of replicas on those."""

import re
from collections.abc import Iterator

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.checks.problems import Path, Problem
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role

_TAG = re.compile(r"[A-Za-z][_A-Za-z0-9]{0,32}")
_TAG_FORM = "a letter and up to 32 letters, digits or '_'"
_PLACEMENT: Path = ("spec", "replicaPlacement")
_ANOTHER_POOL = "Add a pool under another name and remove this one, and the data moves to it"


def check(cluster: Cluster) -> Iterator[Problem]:
    pools = [group for group in cluster.groups if group.pool]
    for pool in pools:
        yield from _name(pool)
        yield from _zone(pool, pools)
        if not pool.image:
            yield problems.error((*pool.path, "image"), "is required, unless beSpec gives one")
    yield from _placement(cluster)


def check_change(cluster: Cluster, old: Cluster) -> Iterator[Problem]:
    before = {group.key: group for group in old.groups if group.pool and (group.replicas or group.autoscaling)}
    for pool in cluster.groups:
        earlier = before.get(pool.key)
        if earlier and (fault := what_cannot_change(pool, earlier.zone, earlier.location)):
            yield problems.error((*pool.path, fault[0]), fault[1])


def what_cannot_change(pool: NodeGroup, zone: str | None, location: str | None) -> tuple[str, str] | None:
    """The field and the fault, if a pool that runs in this zone and under this tag is to get another."""
    if zone and pool.zone and zone != pool.zone:
        return "zone", f"cannot change from {zone} to {pool.zone}: its volumes stay where they are. {_ANOTHER_POOL}"
    was, wanted = location or groups.DEFAULT_LOCATION, pool.location or groups.DEFAULT_LOCATION
    if was == wanted:
        return None
    field = "zone" if pool.zone != zone else "location"
    return field, f"cannot change its tag from {was} to {wanted}: its tablets belong to {was}. {_ANOTHER_POOL}"


def _name(pool: NodeGroup) -> Iterator[Problem]:
    words = (pool.pool or "").split("-")
    if taken := next((word for word in words if word in groups.STATUS_FIELDS), None):
        message = f"{pool.pool!r} is taken: with {taken!r} in it, it names the pods of another cluster. Choose another"
        yield problems.error((*pool.path, "name"), message)


def _zone(pool: NodeGroup, pools: list[NodeGroup]) -> Iterator[Problem]:
    if pool.zone is None or pool.spec is None:
        return
    path = (*pool.path, "zone")
    if not _TAG.fullmatch(pool.location or ""):
        message = f"{pool.zone!r} gives the tag {pool.location!r}, which Doris refuses: set location to {_TAG_FORM}"
        yield problems.error(path, message)
    twins = (other for other in pools[: pools.index(pool)] if _takes_its_tag_from_its_zone(other))
    twin = next((other for other in twins if other.location == pool.location and other.zone != pool.zone), None)
    if twin and _takes_its_tag_from_its_zone(pool):
        message = (
            f"{pool.zone!r} and {twin.zone!r} of {twin.field} both give the tag {pool.location}, so Doris would take "
            "them for one zone: correct it, or set location"
        )
        yield problems.error(path, message)
    if (selected := pool.spec.node_selector.get(names.NODE_ZONE_LABEL, pool.zone)) != pool.zone:
        message = f"is {pool.zone}, but its nodeSelector asks for {selected}, so no node fits: remove one of them"
        yield problems.error(path, message, tolerable=True)


def _takes_its_tag_from_its_zone(pool: NodeGroup) -> bool:
    return pool.zone is not None and not getattr(pool.spec, "location", "")


def _placement(cluster: Cluster) -> Iterator[Problem]:
    if cluster.placement and cluster.external_fe:
        yield problems.error(_PLACEMENT, "applies to a whole Doris: set it on the resource that runs the FEs")
        return
    for tag, replicas in cluster.placement.items():
        path = (*_PLACEMENT, tag)
        if not _TAG.fullmatch(tag):
            meant = tag.replace("-", "_")
            fix = f"write {meant}" if _TAG.fullmatch(meant) else f"it takes {_TAG_FORM}"
            yield problems.error(path, f"is not a tag that Doris accepts: {fix}")
        elif replicas < 1:
            yield problems.error(path, "must be at least 1: leave out a tag that is to hold no replica")
        elif fault := lack_of_backends(cluster, tag):
            yield problems.error(path, fault, tolerable=True)


def lack_of_backends(cluster: Cluster, tag: str) -> str | None:
    """What is wrong, if the spec has too few backends for the replicas that it places on this tag."""
    by_tag: dict[str, int] = {}
    for group in cluster.groups:
        if group.role is Role.BE:
            fewest = (group.autoscaling.min_replicas or 1) if group.autoscaling else group.replicas
            own = group.location or groups.DEFAULT_LOCATION
            by_tag[own] = by_tag.get(own, 0) + fewest
    needed, found = cluster.placement[tag], by_tag.get(tag, 0)
    if found >= needed:
        return None
    if tag in by_tag:
        return f"needs {needed} on that tag, and the spec has {found}: raise the replicas of its backends"
    close = problems.suggestion(tag, by_tag.keys() - cluster.placement.keys())
    return "has no backends: " + (f"did you mean {close}?" if close else "add a pool with that zone or location")

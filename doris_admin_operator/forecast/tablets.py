"""Where the data goes, as the projection imagines it."""

from collections.abc import Iterable, Sequence, Set

from doris_admin_operator.doris import members, replication
from doris_admin_operator.forecast import findings
from doris_admin_operator.forecast.membership import Membership


def receivers(listed: Membership, leaver: members.Backend, draining: Iterable[str]) -> dict[str, members.Backend]:
    leaving = set(draining)
    return {
        name: each
        for name, each in listed.of_type(members.Backend).items()
        if each.alive
        and each.id != leaver.id
        and name not in leaving
        and (each.location, each.compute_group_id) == (leaver.location, leaver.compute_group_id)
        and (each.compute_group_id or not each.compute_only)
    }


def can_take(takers: Sequence[members.Backend], leaver: members.Backend, demands: Iterable[replication.Demand]) -> bool:
    stored = (demand for demand in demands if demand.source is replication.Source.PARTITIONS)
    needed = max((demand.allocation.on(leaver.location) or 1 for demand in stored), default=1)
    has_room = sum(each.available_bytes for each in takers) >= leaver.data_bytes
    return not leaver.tablets or (len(takers) >= needed and has_room)


def spread(
    listed: Membership,
    leaver: members.Backend,
    takers: dict[str, members.Backend],
    demands: Iterable[replication.Demand],
) -> None:
    """Shares the leaver's tablets and data among the takers, in proportion to their free space."""
    tablets, data = leaver.tablets, leaver.data_bytes
    weights = {name: each.available_bytes + 1 for name, each in takers.items()}
    shares = (each.allocation.on(leaver.location) for each in demands if each.source is replication.Source.PARTITIONS)
    # No backend takes two replicas of a tablet, so those that have most of them take few more.
    most = -(-(tablets + sum(each.tablets for each in takers.values())) // min(filter(None, shares), default=1))
    lacking = {name: max(most - each.tablets, 0) for name, each in takers.items()}
    room = sum(weights.values())
    if any(lacking.values()) and any(tablets * weights[name] > lacking[name] * room for name in takers):
        weights, room = lacking, sum(lacking.values())
    for name, own in weights.items():
        more_tablets, more_data = (tablets * own // room, data * own // room) if own else (0, 0)
        tablets, data, room = tablets - more_tablets, data - more_data, room - own
        _add(listed, name, takers[name], more_tablets, more_data)


def change_share(listed: Membership, location: str, tablets: int, data: int) -> None:
    """Adds replicas to a tag's backends by their free space, or takes them away by what they hold."""
    here = listed.of_type(members.Backend).items()
    weights = {
        name: (each.available_bytes if tablets > 0 else each.data_bytes) + 1
        for name, each in here
        if each.location == location
        and not each.compute_only
        and (tablets < 0 or (each.alive and not each.decommissioned))
    }
    rest = sum(weights.values())
    for name, weight in weights.items():
        each = listed.of_type(members.Backend)[name]
        more_tablets = max(tablets * weight // rest, -each.tablets)
        more_data = max(data * weight // rest, -each.data_bytes)
        tablets, data, rest = tablets - more_tablets, data - more_data, rest - weight
        _add(listed, name, each, more_tablets, more_data)


def clear_all_but(listed: Membership, locations: Set[str]) -> None:
    """Empties the backends of the other tags, of which the tables' own counts and sizes leave a little over."""
    for name, each in listed.of_type(members.Backend).items():
        if each.location not in locations:
            _add(listed, name, each, -each.tablets, -each.data_bytes)


def _add(listed: Membership, name: str, backend: members.Backend, tablets: int, data: int) -> None:
    listed.update(
        name,
        tablets=backend.tablets + tablets,
        data_bytes=backend.data_bytes + data,
        available_bytes=backend.available_bytes - data,
    )


def disk_changes(before: Iterable[members.Backend], after: Iterable[members.Backend]) -> list[findings.DiskChange]:
    earlier, later, none = _disk_use(before), _disk_use(after), findings.DiskUse()
    return [
        findings.DiskChange(location, earlier.get(location, none), later.get(location, none))
        for location in sorted(earlier.keys() | later.keys())
    ]


def _disk_use(backends: Iterable[members.Backend]) -> dict[str, findings.DiskUse]:
    found: dict[str, findings.DiskUse] = {}
    for each in backends:
        if each.alive and each.total_bytes > 1 and not each.compute_only and not each.compute_group_id:
            so_far = found.get(each.location, findings.DiskUse())
            used = each.total_bytes - each.available_bytes
            found[each.location] = findings.DiskUse(
                so_far.backends + 1, so_far.used_bytes + used, so_far.total_bytes + each.total_bytes
            )
    return found

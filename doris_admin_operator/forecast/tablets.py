"""Where the data goes, as the projection imagines it."""

from collections.abc import Iterable, Sequence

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


def spread(listed: Membership, leaver: members.Backend, takers: dict[str, members.Backend]) -> None:
    """Shares the leaver's tablets and data among the takers, in proportion to their free space."""
    tablets, data = leaver.tablets, leaver.data_bytes
    room = sum(each.available_bytes + 1 for each in takers.values())
    for name, each in takers.items():
        own = each.available_bytes + 1
        more_tablets, more_data = tablets * own // room, data * own // room
        tablets, data, room = tablets - more_tablets, data - more_data, room - own
        listed.update(
            name,
            tablets=each.tablets + more_tablets,
            data_bytes=each.data_bytes + more_data,
            available_bytes=each.available_bytes - more_data,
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

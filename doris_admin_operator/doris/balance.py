"""Whether Doris has spread the data evenly over the backends of each location tag."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from doris_admin_operator.doris import catalog, errors, members, rows

_LOCATION = re.compile(r"[\w-]{1,128}", re.ASCII)
_ROUNDING = 0.999
"""SHOW BACKENDS rounds a capacity, and the statistics do not."""


@dataclass(frozen=True, slots=True)
class Load:
    """One backend's share of one kind of disk, as Doris's balancer sees it."""

    backend_id: int
    location: str
    medium: str = "HDD"
    replicas: int = 0
    capacity_bytes: int = 0
    rank: str = "MID"
    """LOW, MID or HIGH, against the mean of its tag."""


@dataclass(frozen=True, slots=True)
class Balance:
    loads: tuple[Load, ...] = ()
    """A backend has none until it has reported its disks, and the statistics have been renewed."""
    colocate_groups: int = 0
    unstable_groups: tuple[str, ...] = ()
    scheduled_tablets: int = 0
    """Those that are moved or repaired, or wait for that. It is read only if asked for, or if some load is uneven."""

    @property
    def is_even(self) -> bool:
        return not self.unstable_groups and all(load.rank == "MID" for load in self.loads)

    def unseen(self, backends: Sequence[members.Backend]) -> list[members.Backend]:
        """The live backends that the statistics leave out, or still show as they were before they were emptied."""
        replicas: dict[tuple[int, str], int] = {}
        for load in self.loads:
            replicas[load.backend_id, load.location] = replicas.get((load.backend_id, load.location), 0) + load.replicas
        found = ((each, replicas.get((each.id, each.location))) for each in balanced_over(backends) if each.alive)
        return [each for each, count in found if count is None or (count and not each.tablets)]


def balanced_over(backends: Sequence[members.Backend]) -> list[members.Backend]:
    """The backends that Doris spreads tablets over."""
    return [each for each in backends if not (each.compute_only or each.decommissioned)]


def read_balance(read: catalog.Read, backends: Sequence[members.Backend], *, with_scheduled: bool) -> Balance:
    """The balance of these backends. An even cluster with one kind of disk costs a statement per tag, and one more."""
    live = [each for each in balanced_over(backends) if each.alive]
    loads: list[Load] = []
    for location in sorted({each.location for each in live}):
        on_hdd = {load.backend_id: load for load in loads_of(read, location, "HDD")}
        loads += on_hdd.values()
        here = (each for each in live if each.location == location)
        if any(each.id not in on_hdd or on_hdd[each.id].capacity_bytes < each.total_bytes * _ROUNDING for each in here):
            loads += loads_of(read, location, "SSD")
    groups = colocate_stability(read)
    unstable = tuple(sorted(name for name, is_stable in groups.items() if not is_stable))
    found = Balance(tuple(loads), len(groups), unstable)
    return found if found.is_even and not with_scheduled else replace(found, scheduled_tablets=scheduled_tablets(read))


def colocate_stability(read: catalog.Read) -> dict[str, bool]:
    """By name, whether each colocate group has its replicas where Doris wants them."""
    return {rows.text(row, "GroupName"): rows.flag(row, "IsStable") for row in read("show_colocate_groups")}


def scheduled_tablets(read: catalog.Read) -> int:
    """How many tablets are being moved or repaired, or wait for that."""
    counts = {rows.text(row, "Item"): row.get("Number") for row in read("show_cluster_balance")}
    return rows.integer(counts, "pending_tablets") + rows.integer(counts, "running_tablets")


def loads_of(read: catalog.Read, location: str, medium: str) -> list[Load]:
    """The loads of a tag's backends that have that kind of disk, by id."""
    if not _LOCATION.fullmatch(location):
        raise errors.Unsendable(f"the location tag {location!r:.140} must be letters, digits, '-' or '_'")
    found = (
        Load(
            backend_id=rows.integer(row, "BeId"),
            location=location,
            medium=medium,
            replicas=rows.integer(row, "ReplicaNum"),
            capacity_bytes=rows.integer(row, "Capacity"),
            rank=rows.text(row, "Class"),
        )
        for row in read("show_backend_loads", location=location, medium=medium)
    )
    return sorted(found, key=lambda load: load.backend_id)

"""Whether Doris has spread the data evenly over the backends of each location tag."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
    """Those that are moved or repaired, or wait for that. It is read only while some load is uneven."""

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


def read_balance(read: catalog.Read, backends: Sequence[members.Backend]) -> Balance:
    """The balance of these backends. An even cluster with one kind of disk costs a statement per tag, and one more."""
    live = [each for each in balanced_over(backends) if each.alive]
    loads: list[Load] = []
    for location in sorted({each.location for each in live}):
        on_hdd = {load.backend_id: load for load in _loads(read, location, "HDD")}
        loads += on_hdd.values()
        here = (each for each in live if each.location == location)
        if any(each.id not in on_hdd or on_hdd[each.id].capacity_bytes < each.total_bytes * _ROUNDING for each in here):
            loads += _loads(read, location, "SSD")
    groups = read("show_colocate_stability")
    unstable = tuple(sorted(rows.text(row, "GroupName") for row in groups if not rows.flag(row, "IsStable")))
    found = Balance(tuple(loads), len(groups), unstable)
    return found if found.is_even else Balance(found.loads, len(groups), unstable, scheduled_tablets(read))


def scheduled_tablets(read: catalog.Read) -> int:
    counts = {rows.text(row, "Item"): row.get("Number") for row in read("show_cluster_balance")}
    return rows.integer(counts, "pending_tablets") + rows.integer(counts, "running_tablets")


def _loads(read: catalog.Read, location: str, medium: str) -> Iterator[Load]:
    if not _LOCATION.fullmatch(location):
        raise errors.Unsendable(f"the location tag {location!r:.140} must be letters, digits, '-' or '_'")
    listed = read("show_backend_loads", location=location, medium=medium)
    for row in sorted(listed, key=lambda row: rows.integer(row, "BeId")):
        numbers = (rows.integer(row, column) for column in ("BeId", "ReplicaNum", "Capacity"))
        backend_id, replicas, capacity = numbers
        yield Load(backend_id, location, medium, replicas, capacity, rows.text(row, "Class"))

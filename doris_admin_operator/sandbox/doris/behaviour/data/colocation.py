"""Colocate groups: tables whose buckets of the same number stay on the same backends."""

import collections
import dataclasses
from collections.abc import Iterator

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour.data import allocations, health, placement
from doris_admin_operator.sandbox.doris.state import catalog, members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState


def check_fits(group: catalog.ColocateGroup, buckets: int, allocation: catalog.Allocation) -> None:
    if buckets != group.bucket_count:
        raise errors.refusal(f"Colocate tables must have same bucket num: {group.bucket_count}")
    if allocation != group.allocation:
        raise errors.refusal(
            "Colocate tables must have same replication allocation: "
            f"{{ {catalog.describe(allocation)} }} should be {{ {catalog.describe(group.allocation)} }}"
        )


def enrol(cluster: ClusterState, database: catalog.Database, table: catalog.Table) -> catalog.ColocateGroup | None:
    """Put the table in the group that it names. A new group's buckets are where its first partition is."""
    if table.colocate_group is None:
        return None
    key = catalog.group_key(database, table.colocate_group)
    group = cluster.catalog.colocate_groups.get(key)
    if group is None:
        owner, defaults = database if key[0] else None, table.defaults
        group = catalog.ColocateGroup(cluster.next_id(), key[1], owner, defaults.allocation, defaults.buckets)
        cluster.catalog.colocate_groups[key] = group
    if table not in group.tables:
        group.tables.append(table)
    if table.all_partitions and not cluster.cloud:
        if not group.buckets:
            first, judge = table.all_partitions[0], health.Judge(cluster.backends)
            for tablet in first.tablets[: table.buckets_of(first)]:
                holders = (replica.backend_id for replica in judge.alive(tablet))
                group.buckets.append(sorted(holders, key=lambda key: cluster.backends[key].location))
            group.locations = [cluster.backends[key].location for key in group.buckets[0]]
        for partition in table.all_partitions:
            for index, tablet in enumerate(partition.tablets):
                tablet.bucket = group.buckets[index % len(group.buckets)]
    return group


def withdraw(cluster: ClusterState, database: catalog.Database, table: catalog.Table) -> None:
    """Take the table out of its group, which ends with its last table."""
    group = cluster.catalog.group_of(database, table)
    if group and table in group.tables:
        group.tables.remove(table)
        if not group.tables:
            del cluster.catalog.colocate_groups[catalog.group_key(database, group.name)]
    table.colocate_group = None
    for tablet in table.tablets:
        tablet.bucket = None


def regroup(cluster: ClusterState, database: catalog.Database, table: catalog.Table, name: str) -> None:
    """Move the table to the group of that name, or with no name to none. The journal keeps this."""
    if name == (table.colocate_group or ""):
        return
    if existing := cluster.catalog.colocate_groups.get(catalog.group_key(database, name)):
        for partition in table.all_partitions:
            check_fits(existing, table.buckets_of(partition), partition.allocation)
    if name and not (existing and existing.buckets):
        _check_can_found(cluster, table)
    withdraw(cluster, database, table)
    table.colocate_group = name or None
    if group := enrol(cluster, database, table):
        _unsettle(group, "Colocation group modified by user")


def _check_can_found(cluster: ClusterState, table: catalog.Table) -> None:
    """Refuse a table whose partitions differ, or whose first one is not where its allocation says."""
    if not table.partitions or cluster.cloud:
        return
    first = table.partitions[0]
    if any(table.buckets_of(partition) != table.buckets_of(first) for partition in table.partitions):
        raise errors.refusal(f"Partitions in table {table.name} have different buckets number")
    if any(partition.allocation != first.allocation for partition in table.partitions):
        raise errors.refusal(f"Partitions in table {table.name} have different replica allocation.")
    judge = health.Judge(cluster.backends)
    for tablet in first.tablets[: table.buckets_of(first)]:
        found = collections.Counter(cluster.backends[replica.backend_id].location for replica in judge.alive(tablet))
        if found.total() != tablet.wanted:
            raise errors.refusal(
                f"Normal replica number of tablet {tablet.id} is: {found.total()}, but expected: {tablet.wanted}"
            )
        if found != first.allocation:
            listed = ", ".join(f"{allocations.describe_tag(location)}={count}" for location, count in found.items())
            raise errors.refusal(
                f"The relica allocation is {{{listed}}}, but expected: {catalog.describe(first.allocation)}"
            )


def reallocate(cluster: ClusterState, group: catalog.ColocateGroup, allocation: catalog.Allocation) -> None:
    """Do what ALTER COLOCATE GROUP does, with its two faults.

    It writes no journal. And it changes the partitions' allocations in place, so that if one of them is the implicit
    allocation, all that shares it changes too: other tables, other groups (but not their buckets), and later tables.
    """
    if refusal := allocations.lack_of_hosts(cluster, allocation):
        raise refusal
    buckets = _refilled_buckets(cluster, group, allocation)
    if group.journalled is None:
        group.journalled = catalog.JournalledGroup(group.allocation, group.locations, [*map(list, group.buckets)])
    implicit = cluster.catalog.implicit_allocation
    for table in _live_tables(cluster, group):
        group.journalled.defaults.setdefault(table, table.defaults)
        own = allocation if table.defaults.has_dynamic_partitions else None
        table.defaults = dataclasses.replace(table.defaults.with_allocation(allocation), own_dynamic_allocation=own)
        for partition in table.all_partitions:
            if partition.allocation is implicit:
                _overwrite_implicit(cluster, allocation)
            else:
                group.journalled.allocations.setdefault(partition, partition.allocation)
                partition.reallocate(allocation)
    if [*map(set, buckets)] != [*map(set, group.buckets)]:
        _unsettle(group, "change replica allocation")
    group.allocation = allocation
    _lay_out(group, [location for location, count in allocation.items() for _ in range(count)], buckets)
    cluster.touch()


def forget_unjournalled(cluster: ClusterState) -> None:
    """Undo every ALTER COLOCATE GROUP, as a new master does by never having heard of it."""
    _overwrite_implicit(cluster, catalog.stock_allocation())
    cluster.catalog.implicit_allocation = catalog.stock_allocation()
    for group in cluster.catalog.colocate_groups.values():
        if (journalled := group.journalled) is None:
            continue
        for table, defaults in journalled.defaults.items():
            if table in group.tables:
                table.defaults = dataclasses.replace(defaults, min_load_replicas=table.defaults.min_load_replicas)
                for partition in table.all_partitions:
                    partition.reallocate(journalled.allocations.get(partition, partition.allocation))
        group.allocation, group.journalled, group.stable, group.error = journalled.allocation, None, True, ""
        if journalled.buckets:
            _lay_out(group, journalled.locations, journalled.buckets)


def _overwrite_implicit(cluster: ClusterState, allocation: catalog.Allocation) -> None:
    implicit = cluster.catalog.implicit_allocation
    if implicit != allocation:
        for _, _, partition in cluster.catalog.partitions():
            if partition.allocation is implicit:
                partition.reallocate(implicit)
        implicit.clear()
        implicit.update(allocation)


def _lay_out(group: catalog.ColocateGroup, locations: list[str], buckets: list[list[int]]) -> None:
    group.locations = locations
    for bucket, backend_ids in zip(group.buckets, buckets, strict=True):
        bucket[:] = backend_ids


def _refilled_buckets(
    cluster: ClusterState, group: catalog.ColocateGroup, allocation: catalog.Allocation
) -> list[list[int]]:
    """Keep each bucket's backends on the locations that stay, and add those with the fewest buckets."""
    held = collections.Counter(backend_id for bucket in group.buckets for backend_id in bucket)
    refilled: list[list[int]] = [[] for _ in group.buckets]
    for location, count in allocation.items():
        available = [each.id for each in cluster.backends.values() if each.location == location and each.schedulable]
        for old, new in zip(group.buckets, refilled, strict=True):
            kept = [backend_id for backend_id, place in zip(old, group.locations, strict=True) if place == location]
            kept.sort(key=lambda backend_id: (backend_id not in available, held[backend_id]))
            others = sorted((each for each in available if each not in kept), key=held.__getitem__)
            chosen = [*kept, *others][:count]
            if len(chosen) < count:
                raise errors.refusal(
                    f"errCode = 2, detailMessage = Can not add backend for tag: {allocations.describe_tag(location)}"
                )
            held.subtract(kept)
            held.update(chosen)
            new.extend(chosen)
    return refilled


def tend(cluster: ClusterState, master: processes.Process) -> None:
    """Move buckets off backends that cannot keep them, even them out, and note which groups are stable."""
    if not cluster.catalog.colocate_groups:
        return
    judge = health.Judge(cluster.backends)
    for group in cluster.catalog.colocate_groups.values():
        tablets = [tablet for table in _live_tables(cluster, group) for tablet in table.tablets]
        if not master.flag("disable_colocate_balance"):
            if refusal := allocations.lack_of_hosts(cluster, group.allocation):
                group.error = refusal.message
            else:
                _Relocation(cluster, master, group, tablets).run()
        unwell = next((tablet for tablet in tablets if judge.status(tablet) is not health.Status.HEALTHY), None)
        if unwell:
            status = judge.status(unwell).name
            _unsettle(group, f"get unhealthy tablet {unwell.id} in colocate table. status: {status}")
        elif not group.stable:
            group.stable, group.error = True, ""


def _unsettle(group: catalog.ColocateGroup, reason: str) -> None:
    if group.stable:
        group.stable, group.error = False, reason


def _live_tables(cluster: ClusterState, group: catalog.ColocateGroup) -> Iterator[catalog.Table]:
    recycled = [dropped.table for dropped in cluster.catalog.recycle_bin if dropped.partition is None]
    return (table for table in group.tables if table not in recycled)


@dataclasses.dataclass(slots=True)
class _Relocation:
    cluster: ClusterState
    master: processes.Process
    group: catalog.ColocateGroup
    tablets: list[catalog.Tablet]

    def run(self) -> None:
        for location in self.group.allocation:
            places = [
                (bucket, place)
                for bucket in self.group.buckets
                for place, filled_for in enumerate(self.group.locations)
                if filled_for == location
            ]
            candidates = [
                each for each in self.cluster.backends.values() if each.location == location and each.takes_replicas
            ]
            held = collections.Counter(bucket[place] for bucket, place in places)
            leaving = [backend_id for backend_id in held if not self._keeps_buckets(backend_id, location)]
            for bucket, place in places:
                holder = bucket[place]
                if holder in leaving:
                    self._move(bucket, place, candidates, held)
                elif not leaving and (emptier := [each for each in candidates if held[each.id] + 1 < held[holder]]):
                    self._move(bucket, place, emptier, held)

    def _keeps_buckets(self, backend_id: int, location: str) -> bool:
        backend = self.cluster.backends.get(backend_id)
        if backend is None or backend.decommissioned or backend.location != location:
            return False
        delay = self.master.number("colocate_group_relocate_delay_second")
        return backend.dead_since is None or not self.cluster.reached(backend.dead_since + delay)

    def _move(
        self, bucket: list[int], place: int, candidates: list[members.Backend], held: collections.Counter[int]
    ) -> None:
        size = sum(tablet.size for tablet in self.tablets if tablet.bucket is bucket)
        watermark = placement.high_watermark(self.master)
        for backend in sorted(candidates, key=lambda backend: (held[backend.id], len(backend.replicas))):
            if backend.id not in bucket and placement.on_backend(backend, size, watermark):
                held[bucket[place]] -= 1
                held[backend.id] += 1
                bucket[place] = backend.id
                self.cluster.journal()
                return

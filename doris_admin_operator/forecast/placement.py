"""Tables, users and the forced allocation as the projection imagines them. A table's replicas move at once."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from doris_admin_operator.doris import members, statements, user_access
from doris_admin_operator.doris.colocation import ColocateGroup
from doris_admin_operator.doris.replication import Allocation, Demand, Layout, Replication, Source
from doris_admin_operator.forecast import findings, tablets
from doris_admin_operator.forecast.membership import Membership
from doris_admin_operator.plan.facts import replica_placement, table_moves
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.view import View

TABLES_IN_TURN = 40
"""The tables after these are imagined to move together, since the planner's turns for thousands would take minutes."""

OF_AN_EMPTY_CLUSTER: Mapping[snapshot.Reading[object], object] = {
    replica_placement.MASTERS_FORCING: user_access.Forcing(),
    replica_placement.USER_TAGS: {},
    replica_placement.WORKLOAD_GROUPS: (),
    replica_placement.COLOCATE_GROUPS: (),
}
_DORIS_DEFAULT = Allocation.of({members.DEFAULT_LOCATION: 3})


class Placement:
    def __init__(self, view: View, listed: Membership) -> None:
        self._listed = listed
        self._target = replica_placement.wanted(view)
        self._usual = {str(_DORIS_DEFAULT), replica_placement.forced(view)}
        whole = view.seen.readings.get(replica_placement.TABLES)
        self.whole = whole if isinstance(whole, Replication) else None
        self._layouts = {table.id: table for table in (self.whole.layouts if self.whole else ())}
        self._changed: set[int] = set()
        self._users: dict[str, frozenset[str]] = {}
        self._workload_groups: list[user_access.WorkloadGroup] = []
        self.forced: str | None = None
        self.moves: dict[int, findings.TableMove] = {}
        self.skipped_turns = False

    def source(self, reading: snapshot.Reading[object]) -> snapshot.Reading[object]:
        """The live reading that this one follows from. Every FE is taken to be like the master."""
        return replica_placement.MASTERS_FORCING if reading.name == replica_placement.MASTERS_FORCING.name else reading

    def overlay(self, reading: snapshot.Reading[object], live: object) -> object | None:
        """A reading with the imagined changes, or None if it is none that they bear on."""
        if isinstance(live, user_access.Forcing):
            return live if self.forced is None else dataclasses.replace(live, value=self.forced)
        if reading == replica_placement.USER_TAGS and isinstance(live, Mapping):
            return {**live, **self._users}
        if reading == replica_placement.WORKLOAD_GROUPS and isinstance(live, Sequence):
            return (*live, *self._workload_groups)
        if reading == replica_placement.COLOCATE_GROUPS and isinstance(live, Sequence):
            return tuple(map(self._group, live))
        return None

    def replication(self, live: Replication) -> Replication:
        if not self._changed:
            return live
        layouts = list(self._layouts.values())
        return dataclasses.replace(live, demands=_demands(layouts), layouts=layouts)

    def apply(self, effect: statements.Effect) -> None:
        match effect:
            case statements.ForcingChange():
                self.forced = effect.value
            case statements.UserChange():
                self._users[effect.user] = effect.locations
            case user_access.WorkloadGroup():
                self._workload_groups.append(effect)
            case statements.TableChange(allocation=Allocation() as allocation):
                self._alter(self._layouts[effect.table_id], allocation)
            case statements.TableChange():
                self._set_load_minimum(self._layouts[effect.table_id], effect.load_minimum)

    def pass_time(self) -> None:
        """Moves the rest of very many tables, and clears the tags that all have left."""
        if self._target is None or self.whole is None:
            return
        for table in list(self._layouts.values()) if len(self.moves) >= TABLES_IN_TURN else ():
            if table.allocations - {self._target} and table.id not in self._changed and not table.is_internal:
                self._move(table, self._target)
                self.skipped_turns = True
        parts = (part for table in self._layouts.values() for part in table.stored)
        tablets.clear_all_but(
            self._listed, self._target.locations.union(*(each.allocation.locations for each in parts))
        )

    def _group(self, live: ColocateGroup) -> ColocateGroup:
        moved = next((self._layouts[number] for number in live.table_ids if number in self.moves), None)
        return ColocateGroup(live.table_ids, self._target) if moved and self._target else live

    def _alter(self, table: Layout, allocation: Allocation) -> None:
        group = table.colocate_group
        mates = (each for each in list(self._layouts.values()) if each.colocate_group == group)
        is_global = group is not None and group.startswith(statements.GLOBAL_GROUP)
        for each in [each for each in mates if is_global or each.database == table.database] if group else [table]:
            self._move(each, allocation)

    def _move(self, table: Layout, allocation: Allocation) -> None:
        self._changed.add(table.id)
        definition = table.definition and dataclasses.replace(
            table.definition, defaults=tuple((source, allocation) for source, _ in table.defaults)
        )
        stays = table.is_view and table.is_partitioned and bool(table.stored)
        stored = (
            table.stored if stays else tuple(dataclasses.replace(each, allocation=allocation) for each in table.stored)
        )
        self._layouts[table.id] = dataclasses.replace(table, stored=stored, definition=definition)
        if stays or table.id in self.moves:
            return
        before = sorted(map(str, table.allocations - {allocation}))
        is_own = not table.is_internal and not self._usual.issuperset(before)
        copied = table_moves.bytes_to_copy(table, allocation)
        self.moves[table.id] = findings.TableMove(table.table, before, str(allocation), copied, is_own)
        for part in table.stored:
            for location in part.allocation.locations | allocation.locations:
                more = allocation.on(location) - part.allocation.on(location)
                tablets.change_share(self._listed, location, more * part.tablets, more * part.replica_bytes)

    def _set_load_minimum(self, table: Layout, replicas: int | None) -> None:
        definition = table.definition and dataclasses.replace(table.definition, min_load_replicas=replicas)
        self._layouts[table.id] = dataclasses.replace(table, definition=definition)
        self._changed.add(table.id)


def _demands(layouts: Iterable[Layout]) -> tuple[Demand, ...]:
    distinct: dict[object, Demand] = {}
    for table in layouts:
        least = table.definition.min_load_replicas if table.definition else None
        for source, allocation in (*((Source.PARTITIONS, part.allocation) for part in table.stored), *table.defaults):
            key = allocation, source, least, table.is_view, table.is_internal and table.name
            distinct.setdefault(key, Demand(table.database, table.name, allocation, source, least, table.is_view))
    return tuple(distinct.values())

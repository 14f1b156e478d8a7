"""The tables' replication, read a little at a time and kept between looks at a cluster.

Doris has no statement that lists it for every table, so a whole reading costs a statement or two for each. That is
fine just before a drain, and would flood the master if a held edit did it every ten seconds. So what was read is kept,
and brought up to date within a budget. It also remembers dropped tables, of which the recycle bin says little.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from doris_admin_operator.doris import catalog, errors, rows
from doris_admin_operator.doris.replication import Allocation, Definition, Demand, Layout, Replication, Source, Stored

_STATEMENTS_PER_SECOND = 0.25
_STATEMENTS_AT_ONCE = 30
_RECENT_SECONDS = 30
_COUNTS_LAG_SECONDS = 150
"""A table's count of replicas is a statistic, which Doris renews about once a minute."""
_DROPPED_TABLES_KEPT = 10_000
_CHANGED_TABLES_AT_ONCE = 30


class Freshness(Enum):
    """How up to date a reading of the replication must be."""

    GROWING = auto()
    """What is kept, and as many new or changed tables as the budget allows."""
    RECENT = auto()
    """As GROWING, and each demand was seen in the last half minute. Enough to refuse a step, never to allow one."""
    WHOLE = auto()
    """Every table, read at most as many seconds ago as that took statements."""
    FRESH = auto()
    """Every table, read now."""


class _OverBudget(Exception):
    pass


class _Dropped(Exception):
    pass


@dataclass(slots=True)
class _Table:
    database_id: int
    listed: catalog.ListedTable
    read_at: float | None = None
    """When it was read. None until then, and again once it may have changed."""
    partitions: int = 0
    has_temporary: bool = False
    demands: tuple[Demand, ...] = ()
    layout: Layout | None = None
    history: dict[Allocation, float] = field(default_factory=dict)


@dataclass(slots=True)
class _Database:
    counts: catalog.DatabaseCounts
    listed_with: catalog.DatabaseCounts | None = None
    listed_at: float = 0
    changed_at: float = 0
    tables: dict[int, _Table] = field(default_factory=dict)


class Census:
    """Keeps what was read of each table's replication. All of it is safe to lose."""

    def __init__(self) -> None:
        self.now = 0.0
        self.second = 1.0
        """The length of a second on Doris's clock, which a sandbox speeds up."""
        self._databases: dict[int, _Database] = {}
        self._dropped: dict[int, dict[Allocation, float]] = {}
        self._summary: Replication | None = None
        self._examples: list[tuple[int, _Table]] = []
        self._counted_at = self._whole_until = -math.inf
        self._budget, self._budget_at = float(_STATEMENTS_AT_ONCE), -math.inf
        self._denied: set[int] = set()
        self._changed: dict[int, _Table] = {}

    def is_recent(self, moment: float) -> bool:
        return self.now < moment + _RECENT_SECONDS * self.second

    def replication(self, read: catalog.Read, freshness: Freshness) -> Replication:
        """The replication, after reading as much as `freshness` asks for."""
        self._denied.clear()
        if freshness is Freshness.FRESH or (freshness is Freshness.WHOLE and self.now >= self._whole_until):
            self._read_all(read)
        else:
            self._read_changed(read)
        if freshness in (Freshness.GROWING, Freshness.RECENT):
            with contextlib.suppress(_OverBudget):
                self._catch_up(read, confirming=freshness is Freshness.RECENT)
        return self.summary()

    def doubt(self, database: str) -> None:
        """Have a database's tables read again, since a statement has just changed them."""
        for each in self._databases.values():
            for table in each.tables.values() if each.counts.name == database else ():
                table.read_at = self._summary = None

    def expire(self) -> None:
        """Have the next WHOLE reading read every table."""
        self._whole_until = -math.inf

    def note_change(self, table_id: int, allocation: Allocation | None = None) -> None:
        """Have a table read at the next look, whatever the budget, with those of its colocate group that differ."""
        tables = dict(self._tables())
        layout = tables[table_id].layout if table_id in tables else None
        if layout is None:
            return
        self._changed[table_id] = tables[table_id]
        for other_id, other in tables.items() if allocation and layout.colocate_group else ():
            is_mate = other.layout is not None and other.layout.colocate_group == layout.colocate_group
            if is_mate and other.layout and other.layout.allocations != {allocation}:
                self._changed[other_id] = other

    def summary(self) -> Replication:
        """The replication as last read, with no statement sent."""
        if self._summary is None:
            self._summary = self._summarize()
        return self._summary

    def _read_changed(self, read: catalog.Read) -> None:
        for table_id, table in list(self._changed.items())[:_CHANGED_TABLES_AT_ONCE]:
            self._read_table(read, table_id, table, table.has_temporary)

    def _read_all(self, read: catalog.Read) -> None:
        sent = 0

        def counted(template: str, /, *, slow: bool = False, **quoted: str) -> Sequence[rows.Row]:
            nonlocal sent
            sent += 1
            return read(template, slow=slow, **quoted)

        self._count(counted)
        for database_id, database in self._databases.items():
            self._list(counted, database_id)
            for table_id, table in list(database.tables.items()):
                self._read_table(counted, table_id, table, table.has_temporary)
        # A partition that came or went during the walk could stand in for a temporary one in either count.
        for database_id, after in catalog.database_counts(counted).items():
            if known := self._databases.get(database_id):
                self._find_temporary_partitions(counted, known, max(known.counts.partitions, after.partitions))
        self._whole_until = self.now + sent * self.second

    def _find_temporary_partitions(self, read: catalog.Read, database: _Database, partitions: int) -> None:
        """Read the tables that have temporary partitions. The database's count shows only whether there are any."""
        unseen = partitions - sum(table.partitions for table in database.tables.values())
        for table_id, table in list(database.tables.items()):
            if unseen <= 0:
                return
            if table.listed.holds_replicas and catalog.partitions(read, table.database_id, table_id, temporary=True):
                unseen += table.partitions
                self._read_table(read, table_id, table, temporary=True)
                unseen -= table.partitions

    def _catch_up(self, read: catalog.Read, *, confirming: bool) -> None:
        earned = (self.now - self._budget_at) / self.second * _STATEMENTS_PER_SECOND
        self._budget, self._budget_at = min(self._budget + earned, _STATEMENTS_AT_ONCE), self.now

        def charged(template: str, /, *, slow: bool = False, **quoted: str) -> Sequence[rows.Row]:
            self._budget -= 1
            return read(template, slow=slow, **quoted)

        if not self.is_recent(self._counted_at):
            self._count(charged)
        if confirming:
            self._confirm_examples(charged)
        for database_id, database in sorted(self._databases.items(), key=lambda entry: _turn(entry[1])):
            if self._is_worth_listing(database):
                self._check_budget()
                self._list(charged, database_id)
            for table_id, table in [entry for entry in database.tables.items() if entry[1].read_at is None]:
                self._check_budget()
                self._read_table(charged, table_id, table, table.has_temporary)

    def _is_worth_listing(self, database: _Database) -> bool:
        if database.listed_with != database.counts:
            return True
        may_lag = database.listed_at < database.changed_at + _COUNTS_LAG_SECONDS * self.second
        if not may_lag or self.is_recent(database.listed_at):
            return False
        return sum(table.listed.replicas for table in database.tables.values()) != database.counts.replicas

    def _check_budget(self) -> None:
        if self._budget < 1:
            raise _OverBudget

    def _confirm_examples(self, read: catalog.Read) -> None:
        """Read again the tables that stand for a demand. If one has changed, so may all that it stood for."""
        self.summary()
        for table_id, table in sorted(self._examples, key=lambda entry: entry[1].read_at or 0):
            if table.read_at is None or self.is_recent(table.read_at):
                continue
            self._check_budget()
            before = set(_kinds(table))
            self._read_table(read, table_id, table, table.has_temporary)
            if given_up := before - set(_kinds(table)):
                for _, other in self._tables():
                    if not given_up.isdisjoint(_kinds(other)):
                        other.read_at = None

    def _count(self, read: catalog.Read) -> None:
        counts, self._counted_at = catalog.database_counts(read), self.now
        for database_id in self._databases.keys() - counts.keys():
            for table_id, table in list(self._databases[database_id].tables.items()):
                self._retire(table_id, table)
            del self._databases[database_id]
        for database_id, current in counts.items():
            self._databases.setdefault(database_id, _Database(current)).counts = current

    def _list(self, read: catalog.Read, database_id: int) -> None:
        database, listed = self._databases[database_id], catalog.tables(read, database_id)
        is_renamed = database.listed_with is not None and database.listed_with.name != database.counts.name
        if database.listed_with != database.counts:
            database.changed_at = self.now
        database.listed_with, database.listed_at = database.counts, self.now
        for table_id in database.tables.keys() - listed.keys():
            self._retire(table_id, database.tables[table_id])
        for table_id, current in listed.items():
            table = database.tables.get(table_id)
            if table is None:
                database.tables[table_id] = _Table(database_id, current, history=self._dropped.pop(table_id, {}))
            elif table.listed != current or is_renamed:
                table.listed, table.read_at, self._summary = current, None, None

    def _retire(self, table_id: int, table: _Table) -> None:
        del self._databases[table.database_id].tables[table_id]
        self._changed.pop(table_id, None)
        if table.read_at is not None and (table.history or not table.listed.holds_replicas):
            self._dropped[table_id] = table.history
        if len(self._dropped) > _DROPPED_TABLES_KEPT:
            del self._dropped[next(iter(self._dropped))]
        table.demands, self._summary = (), None

    def _read_table(self, read: catalog.Read, table_id: int, table: _Table, temporary: bool) -> None:
        if not table.listed.holds_replicas:
            table.read_at, self._summary = self.now, None
            return
        listed = catalog.partitions(read, table.database_id, table_id)
        if listed is None:
            self._retire(table_id, table)
            return
        staged = (catalog.partitions(read, table.database_id, table_id, temporary=True) if temporary else None) or ()
        try:
            definition = self._definition(read, table_id, table, bool(listed))
        except _Dropped:
            self._retire(table_id, table)
            return
        database, name = self._databases[table.database_id].counts.name, table.listed.name
        if definition and database == catalog.INTERNAL_DATABASE and Source.DYNAMIC in dict(definition.defaults):
            # Doris pins the audit log's default to the tag `default`, and makes all its partitions by the dynamic one.
            definition = replace(definition, defaults=((Source.DYNAMIC, dict(definition.defaults)[Source.DYNAMIC]),))
        stored = (
            *Stored.from_rows(f"{database}.{name}", listed),
            *Stored.from_rows(f"{database}.{name}", staged, temporary=True),
        )
        found = [(Source.PARTITIONS, allocation) for allocation in dict.fromkeys(part.allocation for part in stored)]
        is_view, least = (
            table.listed.type == catalog.MATERIALIZED_VIEW,
            definition.min_load_replicas if definition else None,
        )
        # A default that its partitions already have adds nothing.
        found += [
            each for each in (definition.defaults if definition else ()) if (Source.PARTITIONS, each[1]) not in found
        ]
        demands = tuple(Demand(database, name, allocation, source, least, is_view) for source, allocation in found)
        # The one partition of a table without any has no key, and the table's name.
        is_partitioned = [(row.get("PartitionKey") or "", row.get("PartitionName")) for row in listed] != [("", name)]
        layout = Layout(table_id, database, name, stored, definition, is_partitioned, is_view, table.listed.state)
        if (demands, layout) != (table.demands, table.layout) or table.read_at is None:
            self._summary = None
        self._changed.pop(table_id, None)
        ended = {allocation: min(until, self.now) for allocation, until in table.history.items()}
        table.history = ended | {demand.allocation: math.inf for demand in demands}
        table.read_at, table.demands, table.layout = self.now, demands, layout
        table.partitions, table.has_temporary = len(listed) + len(staged), bool(staged)

    def _definition(self, read: catalog.Read, table_id: int, table: _Table, has_partitions: bool) -> Definition | None:
        """The table's definition, or None if it cannot be read, which takes a privilege on the table.

        After one refusal, the database's other tables are tried only where nothing else shows their replication.
        """
        if table.database_id in self._denied and has_partitions:
            return None
        asked, database = None, self._databases[table.database_id].counts.name
        while asked != (database, table.listed.name):
            asked = database, table.listed.name
            try:
                return Definition.read(read, database, table.listed)
            except errors.MissingPrivilege:
                self._denied.add(table.database_id)
            except errors.Unsendable:
                pass
            except errors.NoMaster:
                raise
            except errors.Refused:
                # Only this read goes by name, so it may have met a DROP or a RENAME.
                database = catalog.databases(read).get(table.database_id, database)
                current = catalog.tables(read, table.database_id).get(table_id)
                if current is None:
                    raise _Dropped from None
                table.listed = replace(table.listed, name=current.name)
        return None

    def _tables(self) -> Iterator[tuple[int, _Table]]:
        return (entry for database in self._databases.values() for entry in database.tables.items())

    def _summarize(self) -> Replication:
        demands: dict[object, Demand] = {}
        examples: dict[int, _Table] = {}
        unreadable, layouts = [], []
        for database in sorted(self._databases.values(), key=lambda each: (_is_internal(each), each.counts.name)):
            for table_id, table in sorted(database.tables.items(), key=lambda entry: entry[1].listed.name):
                # One that may have changed is still a table to move, until it is read again.
                layouts += [table.layout] if table.layout else []
                if table.read_at is None or not table.listed.holds_replicas:
                    continue
                if not table.demands:
                    unreadable.append(f"{database.counts.name}.{table.listed.name}")
                    examples.update({table_id: table} if len(unreadable) == 1 else {})
                for demand in table.demands:
                    if demands.setdefault(_kind(demand), demand) is demand:
                        examples[table_id] = table
        self._examples = list(examples.items())
        known = {table_id: table.history for table_id, table in self._tables() if table.history}
        names = {table_id: table.listed.name for table_id, table in self._tables() if table.history}
        return Replication(tuple(demands.values()), tuple(unreadable), self._dropped | known, names, layouts)


def _is_internal(database: _Database) -> bool:
    return database.counts.name == catalog.INTERNAL_DATABASE


def _turn(database: _Database) -> tuple[bool, float]:
    return not _is_internal(database), database.listed_at


def _kind(demand: Demand) -> object:
    """The key that demands share when they ask the same of the backends."""
    own_name = demand.name if demand.is_internal else None
    return demand.allocation, demand.source, demand.min_load_replicas, demand.is_view, own_name


def _kinds(table: _Table) -> list[object]:
    return [_kind(demand) for demand in table.demands] or ([None] if table.listed.holds_replicas else [])

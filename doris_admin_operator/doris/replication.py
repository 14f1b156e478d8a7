"""What the tables ask of the backends: how many replicas, on which location tags."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from doris_admin_operator.doris import catalog, errors, quoting, rows

_SHARE = re.compile(r"\s*tag\.location\.([^\s:,]+)\s*:\s*(\d{1,9})\s*")
_PROPERTY = re.compile(r'^"([\w.]+)" = "([^"\n]*)",?$', re.MULTILINE)


@dataclass(frozen=True, slots=True, order=True)
class Allocation:
    """Replicas by location tag."""

    shares: tuple[tuple[str, int], ...]

    @classmethod
    def parse(cls, table: str, text: str) -> "Allocation":
        """Read `tag.location.a: 2, tag.location.b: 1`."""
        shares = [_SHARE.fullmatch(part) for part in text.split(",")]
        if not all(shares):
            raise errors.Malformed(f"{table} has the unreadable replica allocation {text!r:.120}")
        return cls(tuple(sorted((share[1], int(share[2])) for share in shares if share)))

    @classmethod
    def of(cls, by_location: Mapping[str, int]) -> "Allocation":
        return cls(tuple(sorted(by_location.items())))

    def __str__(self) -> str:
        return ", ".join(f"tag.location.{location}: {count}" for location, count in self.shares)

    def on(self, location: str) -> int:
        return dict(self.shares).get(location, 0)

    @property
    def locations(self) -> frozenset[str]:
        return frozenset(location for location, _ in self.shares)

    @property
    def total(self) -> int:
        return sum(count for _, count in self.shares)


class Source(Enum):
    """Where a table has an allocation."""

    PARTITIONS = auto()
    DEFAULT = auto()
    """For the partitions that are added later, by hand or by a load."""
    DYNAMIC = auto()
    """For the partitions that Doris adds on a schedule."""


class _OfTable:
    """What follows from a table's name."""

    __slots__ = ()

    database: str
    name: str

    @property
    def table(self) -> str:
        return f"{self.database}.{self.name}"

    @property
    def is_internal(self) -> bool:
        return self.database == catalog.INTERNAL_DATABASE


@dataclass(frozen=True, slots=True)
class Demand(_OfTable):
    """An allocation in use, and one table that has it."""

    database: str
    name: str
    allocation: Allocation
    source: Source = Source.PARTITIONS
    min_load_replicas: int | None = None
    is_view: bool = False

    def needed_for_loads(self, configured_minimum: int | None) -> int:
        """The live replicas that a load needs, given the FE's `min_load_replica_num`."""
        replicas = self.allocation.total
        if self.min_load_replicas:
            return min(self.min_load_replicas, replicas)
        return min(replicas // 2 + 1, configured_minimum or replicas)


@dataclass(frozen=True, slots=True)
class Definition:
    """What only a table's CREATE statement shows."""

    defaults: tuple[tuple[Source, Allocation], ...]
    min_load_replicas: int | None
    colocate_group: str | None = None

    @classmethod
    def read(cls, read: catalog.Read, database: str, table: catalog.ListedTable) -> "Definition | None":
        is_view = table.type == catalog.MATERIALIZED_VIEW
        template, column = (
            ("show_create_view", "Create Materialized View") if is_view else ("show_create_table", "Create Table")
        )
        quoted = f"{quoting.identifier(database, 'database name')}.{quoting.identifier(table.name, 'table name')}"
        answer = read(template, table=quoted)
        return cls.parse(f"{database}.{table.name}", rows.text(answer[0], column)) if answer else None

    @classmethod
    def parse(cls, table: str, statement: str) -> "Definition":
        properties = properties_in(statement)
        least = properties.get("min_load_replica_num", "")
        minimum = (int(least) or None) if least.isdecimal() else None
        return cls(tuple(_defaults(table, properties)), minimum, properties.get("colocate_with") or None)


def properties_in(statement: str) -> dict[str, str]:
    """The properties in a database's, a table's or a materialized view's CREATE statement."""
    return dict(_PROPERTY.findall(_properties_clause(statement)))


def _properties_clause(statement: str) -> str:
    """The last PROPERTIES clause before a view's query. Doris prints columns' defaults and queries unescaped."""
    if statement.startswith("CREATE MATERIALIZED VIEW"):
        statement = statement.partition("\n)\nAS ")[0]
    return statement.rpartition("\nPROPERTIES (\n")[2]


def _defaults(table: str, properties: Mapping[str, str]) -> Iterator[tuple[Source, Allocation]]:
    if default := properties.get("replication_allocation"):
        yield Source.DEFAULT, Allocation.parse(table, default)
    dynamic = properties.get("dynamic_partition.replication_allocation")
    if dynamic and properties.get("dynamic_partition.enable", "").lower() == "true":
        yield Source.DYNAMIC, Allocation.parse(table, dynamic)


@dataclass(frozen=True, slots=True)
class Stored:
    """Those of a table's partitions that have one allocation."""

    allocation: Allocation
    tablets: int = 0
    replica_bytes: int = 0
    """The size of one replica of them all."""
    temporary: tuple[str, ...] = ()
    """Their names, if they are temporary partitions."""

    @classmethod
    def from_rows(cls, table: str, listed: Sequence[rows.Row], *, temporary: bool = False) -> Iterator["Stored"]:
        by_text: dict[str, list[rows.Row]] = {}
        for row in listed:
            by_text.setdefault(rows.text(row, "ReplicaAllocation"), []).append(row)
        for text, alike in by_text.items():
            allocation = Allocation.parse(table, text)
            size = sum(rows.size(row, "DataSize") for row in alike if rows.optional(row, "DataSize"))
            tablets = sum(rows.integer(row, "Buckets", 0) for row in alike)
            names = tuple(rows.text(row, "PartitionName") for row in alike) if temporary else ()
            yield cls(allocation, tablets, size // max(allocation.total, 1), names)


@dataclass(frozen=True, slots=True)
class Layout(_OfTable):
    """Every place in which one table has an allocation."""

    id: int
    database: str
    name: str
    stored: tuple[Stored, ...] = ()
    definition: Definition | None = None
    """None if the user may not read it."""
    is_partitioned: bool = False
    is_view: bool = False
    state: str = catalog.NORMAL

    @property
    def colocate_group(self) -> str | None:
        return self.definition.colocate_group if self.definition else None

    @property
    def defaults(self) -> tuple[tuple[Source, Allocation], ...]:
        return self.definition.defaults if self.definition else ()

    @property
    def allocations(self) -> set[Allocation]:
        return {part.allocation for part in self.stored} | {allocation for _, allocation in self.defaults}


@dataclass(frozen=True, slots=True)
class Replication:
    """The replication of the tables that have been read."""

    demands: tuple[Demand, ...] = ()
    """The distinct demands of users' tables, and then those of each of Doris's own tables."""
    unreadable: tuple[str, ...] = ()
    """Tables that have no partition yet, and whose default the user may not read."""
    history: Mapping[int, Mapping[Allocation, float]] = field(default_factory=dict)
    """Until when each table may have had partitions with each allocation, by id. Dropped tables are included."""
    names: Mapping[int, str] = field(default_factory=dict)
    """The names of the live tables that have been read, by id."""
    layouts: Sequence[Layout] = field(default=(), compare=False, repr=False)
    """Each live table that has been read, users' tables first."""

"""Databases, tables, partitions, tablets and replicas."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterator

from doris_admin_operator.sandbox.doris.state import volumes

INTERNAL_SCHEMA = "__internal_schema"

# Replicas wanted on each location tag.
Allocation = dict[str, int]


def describe(allocation: Allocation) -> str:
    return ", ".join(f"tag.location.{location}: {count}" for location, count in allocation.items())


@dataclasses.dataclass(eq=False, slots=True)
class Replica:
    backend_id: int
    volume: volumes.Volume
    missed_writes: bool = False
    # Doris keeps the record of a last replica that is gone from its disk.
    bad: bool = False


@dataclasses.dataclass(eq=False, slots=True)
class Tablet:
    id: int
    size: int
    allocation: Allocation
    replicas: dict[int, Replica] = dataclasses.field(default_factory=dict)
    # The backends of its colocate bucket. Tables of one group share the list.
    bucket: list[int] | None = None
    most_replicas: int = 0
    unhealthy_since: float | None = None
    balance_source: int | None = None
    # Its table's `min_load_replica_num`, if it has one.
    min_load_replicas: int | None = None
    # Replicas on backends that were dropped. Doris lists and counts them until the tablet is whole again.
    abandoned: tuple[Replica, ...] = ()

    @property
    def listed_replicas(self) -> int:
        return len(self.replicas) + len(self.abandoned)

    @property
    def wanted(self) -> int:
        return sum(self.allocation.values())


@dataclasses.dataclass(eq=False, slots=True)
class Partition:
    id: int
    name: str
    allocation: Allocation
    tablets: list[Tablet] = dataclasses.field(default_factory=list)

    def reallocate(self, allocation: Allocation) -> None:
        self.allocation = allocation
        for tablet in self.tablets:
            # The spare replica of an earlier move is not one that the tablet has lost.
            tablet.most_replicas = min(tablet.most_replicas, tablet.wanted)
            tablet.allocation = allocation


class TableKind(enum.StrEnum):
    """The values are the Type that Doris shows."""

    OLAP = "OLAP"
    MATERIALIZED_VIEW = "MATERIALIZED_VIEW"
    VIEW = "VIEW"
    EXTERNAL = "JDBC"

    @property
    def has_tablets(self) -> bool:
        return self in (TableKind.OLAP, TableKind.MATERIALIZED_VIEW)


@dataclasses.dataclass(frozen=True, slots=True)
class Defaults:
    """What a table's later partitions and its loads get."""

    allocation: Allocation
    buckets: int
    # Set while dynamic partitions are on.
    dynamic_allocation: Allocation | None = None
    min_load_replicas: int | None = None


@dataclasses.dataclass(eq=False, slots=True)
class Table:
    id: int
    name: str
    defaults: Defaults
    schema: str = ""
    partitions: list[Partition] = dataclasses.field(default_factory=list)
    colocate_group: str | None = None
    kind: TableKind = TableKind.OLAP
    partitioned: bool = False
    temporary_partitions: list[Partition] = dataclasses.field(default_factory=list)
    # Names by id. A partition lists the tablets of the base index, and then those of each of these.
    rollups: dict[int, str] = dataclasses.field(default_factory=dict)
    created_at: float = 0

    @property
    def all_partitions(self) -> list[Partition]:
        return [*self.partitions, *self.temporary_partitions]

    @property
    def tablets(self) -> list[Tablet]:
        return [tablet for partition in self.all_partitions for tablet in partition.tablets]

    @property
    def indexes(self) -> dict[int, str]:
        """The names of the indexes, by id. The base index takes the id after the table's."""
        return {self.id + 1: self.name, **self.rollups}

    def buckets_of(self, partition: Partition) -> int:
        return len(partition.tablets) // (1 + len(self.rollups))


@dataclasses.dataclass(eq=False, slots=True)
class Database:
    id: int
    name: str
    tables: dict[str, Table] = dataclasses.field(default_factory=dict)
    # For new tables that name none.
    allocation: Allocation | None = None

    @property
    def tablets(self) -> list[Tablet]:
        return [tablet for table in self.tables.values() for tablet in table.tablets]


@dataclasses.dataclass(eq=False, slots=True)
class Recycled:
    """What was dropped without FORCE: a partition, or else a table, or else the database."""

    dropped_at: float
    database: Database
    table: Table | None = None
    partition: Partition | None = None

    @property
    def tablets(self) -> list[Tablet]:
        owner = self.partition or self.table
        return owner.tablets if owner else []


@dataclasses.dataclass(eq=False, slots=True)
class Catalog:
    databases: dict[str, Database] = dataclasses.field(default_factory=dict)
    tablets: dict[int, Tablet] = dataclasses.field(default_factory=dict)
    recycle_bin: list[Recycled] = dataclasses.field(default_factory=list)
    recycled_tablets: dict[int, Tablet] = dataclasses.field(default_factory=dict)
    colocate_buckets: dict[tuple[str, str], list[list[int]]] = dataclasses.field(default_factory=dict)

    def tablet(self, tablet_id: int) -> Tablet:
        return self.tablets.get(tablet_id) or self.recycled_tablets[tablet_id]

    def partitions(self) -> Iterator[tuple[Database, Table, Partition]]:
        for database in self.databases.values():
            for table in database.tables.values():
                for partition in table.all_partitions:
                    yield database, table, partition

"""The health of asynchronous materialized views, whose tablets Doris's `tablet_health` leaves out."""

import collections
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from doris_admin_operator.doris import catalog, errors, rows


@dataclass(frozen=True, slots=True)
class ShortPartition:
    """A partition of a view, some of whose tablets lack a good replica that Doris can make."""

    database_id: int
    table_id: int
    partition_id: int
    view: str
    tablets: int


@dataclass(frozen=True, slots=True)
class ViewHealth:
    short: ShortPartition | None = None
    """The first short partition that was found. Each costs a statement to look at, and one is reason enough to wait."""


def read_health(read: catalog.Read, plain_tablets: Mapping[int, int], earlier: ViewHealth) -> ViewHealth:
    """The health of the views. `plain_tablets` are the tablets that `tablet_health` counts in each database."""
    alive = None
    for database_id, table_id, view, only in _places(read, plain_tablets, earlier.short):
        if alive is None:
            alive = {rows.integer(row, "BackendId") for row in read("show_backends") if rows.flag(row, "Alive")}
        where = {"database_id": str(database_id), "table_id": str(table_id)}
        indexes: list[str] = []
        for partition in catalog.partitions(read, database_id, table_id) or ():
            partition_id = rows.integer(partition, "PartitionId")
            if only not in (None, partition_id):
                continue
            where["partition_id"] = str(partition_id)
            indexes = indexes or [
                str(rows.integer(row, "IndexId")) for row in _unless_gone(read, "show_indexes", where)
            ]
            replicas = [
                row for index in indexes for row in _unless_gone(read, "show_tablets", where | {"index_id": index})
            ]
            if tablets := _short_tablets(partition, replicas, alive):
                return ViewHealth(ShortPartition(database_id, table_id, partition_id, view, tablets))
    return ViewHealth()


def _places(
    read: catalog.Read, plain_tablets: Mapping[int, int], earlier: ShortPartition | None
) -> Iterator[tuple[int, int, str, int | None]]:
    """Each view's ids and name, with the one partition to look at. What was short last time comes first."""
    if earlier:
        yield earlier.database_id, earlier.table_id, earlier.view, earlier.partition_id
    for database_id, counts in catalog.database_counts(read).items():
        if counts.tablets != plain_tablets.get(database_id, 0):
            for table_id, table in catalog.tables(read, database_id).items():
                if table.type == catalog.MATERIALIZED_VIEW:
                    yield database_id, table_id, f"{counts.name}.{table.name}", None


def _unless_gone(read: catalog.Read, template: str, where: Mapping[str, str]) -> Sequence[rows.Row]:
    """The rows about a partition, or none if a refresh of the view has just replaced it."""
    try:
        return read(template, slow=True, **where)
    except errors.Refused as error:
        if catalog.is_general(error):
            raise
        current = catalog.partitions(read, int(where["database_id"]), int(where["table_id"])) or ()
        if any(row.get("PartitionId") == where["partition_id"] for row in current):
            raise
        return ()


def _short_tablets(partition: rows.Row, replicas: Sequence[rows.Row], alive: Container[int]) -> int:
    visible = rows.integer(partition, "VisibleVersion")
    good = collections.Counter(
        row.get("TabletId")
        for row in replicas
        if rows.integer(row, "BackendId") in alive
        and rows.integer(row, "Version") >= visible
        and rows.integer(row, "LstFailedVersion") < 0
    )
    return sum(count < rows.integer(partition, "ReplicationNum") for count in good.values())

"""SHOW PROC."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from doris_admin_operator.sandbox.doris import catalog, errors, formats, health, users
from doris_admin_operator.sandbox.doris.sql import listings
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement

if TYPE_CHECKING:
    from doris_admin_operator.sandbox.doris.cluster import Cluster

_VIRTUAL_DATABASES = (catalog.Database(0, "information_schema"), catalog.Database(1, "mysql"))
_HEALTH_COUNTS = ("Tablet", *health.Status, "ReplicaCompactionTooSlow", "Inconsistent", "Oversize", "Cloning")
# Versions are not counted: a replica that missed writes is one behind this.
_VISIBLE_VERSION = 2
_PARTITION_COLUMNS = (
    *("PartitionId", "PartitionName", "VisibleVersion", "State", "Buckets", "ReplicationNum", "StorageMedium"),
    *("DataSize", "ReplicaAllocation"),
)

Counts = collections.Counter[str]


def _show_proc(call: Call) -> Result:
    path = call.words.raw_string()
    call.words.end()
    cluster = call.cluster
    match path.split("/")[1:] if path.startswith("/") else None:
        case ["frontends"]:
            return listings.show_frontends(call)
        case ["backends"]:
            return listings.show_backends(call)
        case ["brokers"]:
            return listings.show_brokers(call)
        case ["cluster_health", "tablet_health"]:
            return _tablet_health(cluster)
        case ["statistic"]:
            return _statistic(cluster)
        case ["jobs"]:
            return _databases(cluster).keeping(("DbId", "DbName"))
        case ["dbs"]:
            return _databases(cluster)
        case ["dbs", database_id]:
            return _tables(_database(cluster, database_id))
        case ["dbs", database_id, table_id, "partitions"]:
            return _partitions(_table(cluster, database_id, table_id).partitions)
        case ["dbs", database_id, table_id, "temp_partitions"]:
            return _partitions(_table(cluster, database_id, table_id).temporary_partitions)
        case ["dbs", database_id, table_id, "partitions", partition_id]:
            table = _table(cluster, database_id, table_id)
            _partition(table, partition_id)
            return Result(("IndexId", "IndexName", "State"), [(str(table.index_id), table.name, "NORMAL")])
        case ["dbs", database_id, table_id, "partitions", partition_id, index_id]:
            table = _table(cluster, database_id, table_id)
            if index_id != str(table.index_id):
                raise errors.refusal(f"Index[{index_id}] does not exist.")
            return _replicas(_partition(table, partition_id))
    raise errors.refusal(f"Proc path '{path}' doesn't exist")


def all_databases(cluster: Cluster) -> list[catalog.Database]:
    return [*_VIRTUAL_DATABASES, *cluster.catalog.databases.values()]


def _database(cluster: Cluster, database_id: str) -> catalog.Database:
    for database in all_databases(cluster):
        if str(database.id) == database_id:
            return database
    raise errors.refusal(f"Database {database_id} does not exist")


def _table(cluster: Cluster, database_id: str, table_id: str) -> catalog.Table:
    for table in _database(cluster, database_id).tables.values():
        if str(table.id) == table_id:
            if not table.kind.has_tablets:
                raise errors.refusal(f"Table[{table.name}] is not a OLAP or ELASTICSEARCH table")
            return table
    raise errors.refusal(f"Unknown table, tableId={table_id}")


def _partition(table: catalog.Table, partition_id: str) -> catalog.Partition:
    for partition in table.all_partitions:
        if str(partition.id) == partition_id:
            return partition
    raise errors.refusal(f"Partition[{partition_id}] does not exist")


def _replica_count(partitions: Iterable[catalog.Partition]) -> int:
    return sum(len(tablet.replicas) for partition in partitions for tablet in partition.tablets)


def _databases(cluster: Cluster) -> Result:
    rows: list[Row] = [(str(each.id), each.name, str(len(each.tables))) for each in all_databases(cluster)]
    return Result(("DbId", "DbName", "TableNum"), rows)


def _tables(database: catalog.Database) -> Result:
    rows: list[Row] = [
        (
            *(str(table.id), table.name, str(len(table.partitions) if table.kind.has_tablets else 1)),
            *("NORMAL" if table.kind.has_tablets else None, table.kind.value, str(_replica_count(table.partitions))),
        )
        for table in database.tables.values()
    ]
    return Result(("TableId", "TableName", "PartitionNum", "State", "Type", "ReplicaCount"), rows)


def _partitions(partitions: list[catalog.Partition]) -> Result:
    rows: list[Row] = [
        (
            *(str(partition.id), partition.name, str(_VISIBLE_VERSION), "NORMAL", str(len(partition.tablets))),
            *(str(sum(partition.allocation.values())), "HDD"),
            formats.size(sum(tablet.size * len(tablet.replicas) for tablet in partition.tablets)),
            catalog.describe(partition.allocation),
        )
        for partition in partitions
    ]
    return Result(_PARTITION_COLUMNS, rows)


def _replicas(partition: catalog.Partition) -> Result:
    """A tablet with no replica still has a row."""
    rows: list[Row] = []
    for tablet in partition.tablets:
        for replica in tablet.replicas.values():
            versions = (_VISIBLE_VERSION - 1, _VISIBLE_VERSION) if replica.missed_writes else (_VISIBLE_VERSION, -1)
            rows.append((str(tablet.id), str(replica.backend_id), *map(str, versions), "NORMAL"))
        if not tablet.replicas:
            rows.append((str(tablet.id), "-1", "-1", "-1", None))
    return Result(("TabletId", "BackendId", "Version", "LstFailedVersion", "State"), rows)


def _by_database(cluster: Cluster, names: Sequence[str], count: Callable[[catalog.Database], Counts]) -> Result:
    """A row of counts for each database but information_schema, and their total."""
    total: Counts = collections.Counter()
    rows: list[Row] = []
    for database in sorted(all_databases(cluster)[1:], key=lambda database: database.name):
        counts = count(database)
        total.update(counts)
        rows.append((str(database.id), database.name, *[str(counts[name]) for name in names]))
    rows.append(("Total", str(len(rows)), *[str(total[name]) for name in names]))
    return Result(("DbId", "DbName", *(f"{name}Num" for name in names)), rows)


def _statistic(cluster: Cluster) -> Result:
    def count(database: catalog.Database) -> Counts:
        partitions = [partition for table in database.tables.values() for partition in table.all_partitions]
        return collections.Counter(
            Table=len(database.tables),
            Partition=len(partitions),
            Index=len(partitions),
            Tablet=sum(len(partition.tablets) for partition in partitions),
            Replica=_replica_count(partitions),
        )

    return _by_database(cluster, ("Table", "Partition", "Index", "Tablet", "Replica"), count)


def _tablet_health(cluster: Cluster) -> Result:
    """It leaves out materialized views. In decoupled mode no replica names a backend, so none counts as alive."""
    judge = health.Judge(cluster.backends)

    def count(database: catalog.Database) -> Counts:
        plain = (table for table in database.tables.values() if table.kind is catalog.TableKind.OLAP)
        tablets = [tablet for table in plain for tablet in table.tablets]
        counts: Counts = collections.Counter(map(judge.status, tablets))
        counts["Tablet"] = len(tablets)
        counts["Cloning"] = sum(tablet.id in cluster.clones for tablet in database.tablets) if cluster.clones else 0
        return counts

    return _by_database(cluster, _HEALTH_COUNTS, count)


STATEMENTS = {"SHOW PROC": Statement(_show_proc, Runs.WHERE_ASKED, (users.ADMIN, users.NODE))}

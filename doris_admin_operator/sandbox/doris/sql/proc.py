"""SHOW PROC."""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING

from doris_admin_operator.sandbox.doris import catalog, errors, formats, health, users
from doris_admin_operator.sandbox.doris.sql import listings
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement

if TYPE_CHECKING:
    from doris_admin_operator.sandbox.doris.cluster import Cluster

_VIRTUAL_DATABASES = (catalog.Database(0, "information_schema"), catalog.Database(1, "mysql"))
_HEALTH_COUNTS = ("Tablet", *health.Status, "ReplicaCompactionTooSlow", "Inconsistent", "Oversize", "Cloning")
_HEALTH_COLUMNS = ("DbId", "DbName", *(f"{name}Num" for name in _HEALTH_COUNTS))
_PARTITION_COLUMNS = (
    *("PartitionId", "PartitionName", "State", "Buckets", "ReplicationNum", "StorageMedium", "DataSize"),
    "ReplicaAllocation",
)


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
            if table.external:
                raise errors.refusal(f"Table[{table.name}] is not a OLAP or ELASTICSEARCH table")
            return table
    raise errors.refusal(f"Table[{table_id}] does not exist")


def _replica_count(tablets: list[catalog.Tablet]) -> str:
    return str(sum(len(tablet.replicas) for tablet in tablets))


def _databases(cluster: Cluster) -> Result:
    rows: list[Row] = [
        (str(database.id), database.name, str(len(database.tables)), _replica_count(database.tablets))
        for database in all_databases(cluster)
    ]
    return Result(("DbId", "DbName", "TableNum", "ReplicaCount"), rows)


def _tables(database: catalog.Database) -> Result:
    rows: list[Row] = [
        (
            *(str(table.id), table.name, str(len(table.partitions)), "NORMAL"),
            *("JDBC" if table.external else "OLAP", _replica_count(table.tablets)),
        )
        for table in database.tables.values()
    ]
    return Result(("TableId", "TableName", "PartitionNum", "State", "Type", "ReplicaCount"), rows)


def _partitions(partitions: list[catalog.Partition]) -> Result:
    rows: list[Row] = [
        (
            *(str(partition.id), partition.name, "NORMAL", str(len(partition.tablets))),
            *(str(sum(partition.allocation.values())), "HDD"),
            formats.size(sum(tablet.size * len(tablet.replicas) for tablet in partition.tablets)),
            catalog.describe(partition.allocation),
        )
        for partition in partitions
    ]
    return Result(_PARTITION_COLUMNS, rows)


def _tablet_health(cluster: Cluster) -> Result:
    judge = health.Judge(cluster.backends)
    total: collections.Counter[str] = collections.Counter()
    rows: list[Row] = []
    for database in sorted(cluster.catalog.databases.values(), key=lambda database: database.name):
        tablets = database.tablets
        counts: collections.Counter[str] = collections.Counter(
            health.Status.HEALTHY if cluster.cloud else judge.status(tablet) for tablet in tablets
        )
        counts["Tablet"] = len(tablets)
        counts["Cloning"] = sum(tablet.id in cluster.clones for tablet in tablets) if cluster.clones else 0
        total.update(counts)
        rows.append((str(database.id), database.name, *[str(counts.get(name, 0)) for name in _HEALTH_COUNTS]))
    rows.append(("Total", str(len(rows)), *[str(total.get(name, 0)) for name in _HEALTH_COUNTS]))
    return Result(_HEALTH_COLUMNS, rows)


STATEMENTS = {"SHOW PROC": Statement(_show_proc, Runs.WHERE_ASKED, (users.ADMIN, users.NODE))}

"""SHOW PARTITIONS, and the same listing and those below it in SHOW PROC."""

from __future__ import annotations

from collections.abc import Iterable

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import tables
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.state import catalog

# Versions are not counted: a replica that missed writes is one behind this.
VISIBLE_VERSION = 2
_PARTITION_COLUMNS = (
    *("PartitionId", "PartitionName", "VisibleVersion", "VisibleVersionTime", "State", "PartitionKey", "Range"),
    *("DistributionKey", "Buckets", "ReplicationNum", "StorageMedium", "CooldownTime", "RemoteStoragePolicy"),
    *("LastConsistencyCheckTime", "DataSize", "IsInMemory", "ReplicaAllocation", "IsMutable", "SyncWithBaseTables"),
    *("UnsyncTables", "CommittedVersion", "RowCount"),
)
_REPLICA_COLUMNS = (
    *("TabletId", "ReplicaId", "BackendId", "SchemaHash", "Version", "LstSuccessVersion", "LstFailedVersion"),
    *("LstFailedTime", "LocalDataSize", "RemoteDataSize", "RowCount", "State", "LstConsistencyCheckTime"),
    *("CheckVersion", "VisibleVersionCount", "VersionCount", "QueryHits", "PathHash", "Path", "MetaUrl"),
    *("CompactionStatus", "CooldownReplicaId", "CooldownMetaId"),
)


def listing(table: catalog.Table, *, temporary: bool) -> Result:
    version = str(VISIBLE_VERSION)
    rows: list[Row] = [
        (
            *(str(partition.id), partition.name, version, None, "NORMAL", "", "", "RANDOM"),
            *(str(table.buckets_of(partition)), str(sum(partition.allocation.values())), "HDD", None, "", None),
            *(formats.size(data_bytes(partition.tablets)), "false", catalog.describe(partition.allocation)),
            *("true", "true", None, version, "0"),
        )
        for partition in (table.temporary_partitions if temporary else table.partitions)
    ]
    return Result(_PARTITION_COLUMNS, rows)


def indexes(table: catalog.Table) -> Result:
    rows: list[Row] = [(str(index_id), name, "NORMAL", None) for index_id, name in table.indexes.items()]
    return Result(("IndexId", "IndexName", "State", "LastConsistencyCheckTime"), rows)


def replicas(table: catalog.Table, partition: catalog.Partition, index_id: str) -> Result:
    """List the replicas of one index of a partition. A tablet with no replica still has a row."""
    known = list(map(str, table.indexes))
    if index_id not in known:
        raise errors.refusal(f"Index[{index_id}] does not exist.")
    buckets = table.buckets_of(partition)
    tablets = partition.tablets[known.index(index_id) * buckets :][:buckets]
    rows: list[Row] = []
    for tablet in tablets:
        listed = (*tablet.replicas.values(), *tablet.abandoned)
        rows += [_replica_row(tablet, replica) for replica in listed] or [_replica_row(tablet, None)]
    return Result(_REPLICA_COLUMNS, rows)


def data_bytes(tablets: Iterable[catalog.Tablet]) -> int:
    return sum(tablet.size * len(tablet.replicas) for tablet in tablets)


def _replica_row(tablet: catalog.Tablet, replica: catalog.Replica | None) -> Row:
    backend_id, version, failed, size, state = -1, -1, -1, -1, None
    if replica:
        backend_id, size, state = replica.backend_id, tablet.size, "NORMAL"
        version, failed = (VISIBLE_VERSION - 1, VISIBLE_VERSION) if replica.missed_writes else (VISIBLE_VERSION, -1)
    return (
        *(str(tablet.id), "-1", str(backend_id), "-1", str(version), str(version), str(failed), None, str(size)),
        *("0", "0", state, None, "-1", "-1", "-1", "0", "-1", "", "", "", "-1", ""),
    )


def _show(call: Call) -> Result:
    database_name, name = call.read_qualified_name()
    call.words.end()
    table = tables.find_database(call.cluster, database_name).tables.get(name)
    if table is None:
        raise errors.refusal(f"errCode = 7, detailMessage = table not found, tableName={name}")
    call.require_to_see(database_name, name, "SHOW PARTITIONS")
    return listing(table, temporary="TEMPORARY" in call.opening)


STATEMENTS = {
    "SHOW PARTITIONS FROM": Statement(_show, Runs.LOCALLY),
    "SHOW TEMPORARY PARTITIONS FROM": Statement(_show, Runs.LOCALLY),
}

"""SHOW DATA, of the cluster or of one table. Sizes count every replica."""

from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import tables
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.sql.statements import partitions, proc
from doris_admin_operator.sandbox.doris.state import users

_DATABASE_COLUMNS = ("DbId", "DbName", "Size", "RemoteSize", "RecycleSize", "RecycleRemoteSize")
_TABLE_COLUMNS = ("TableName", "IndexName", "Size", "ReplicaCount", "RowCount", "RemoteSize")


def _show_databases(call: Call) -> Result:
    call.words.end()
    rows: list[Row] = []
    all_live = all_recycled = 0
    for database in proc.all_databases(call.cluster):
        in_bin = (each.tablets for each in call.cluster.catalog.recycle_bin if each.database is database)
        live, recycled = partitions.data_bytes(database.tablets), sum(map(partitions.data_bytes, in_bin))
        rows.append((str(database.id), database.name, str(live), "0", str(recycled), "0"))
        all_live, all_recycled = all_live + live, all_recycled + recycled
    return Result(_DATABASE_COLUMNS, [*rows, ("Total", "NULL", str(all_live), "0", str(all_recycled), "0")])


def _show_table(call: Call) -> Result:
    """Give the table's size, with its rollups counted in the base index."""
    database_name, name = call.read_qualified_name()
    call.words.end()
    call.require_to_see(database_name, name, "SHOW DATA")
    tablets = tables.find_table(tables.find_database(call.cluster, database_name), name).tablets
    totals = formats.size(partitions.data_bytes(tablets)), str(sum(tablet.listed_replicas for tablet in tablets))
    nothing = formats.size(0)
    return Result(_TABLE_COLUMNS, [(name, name, *totals, "0", nothing), ("", "Total", *totals, "", nothing)])


STATEMENTS = {
    "SHOW DATA": Statement(_show_databases, Runs.LOCALLY, (users.ADMIN,)),
    "SHOW DATA FROM": Statement(_show_table, Runs.LOCALLY),
}

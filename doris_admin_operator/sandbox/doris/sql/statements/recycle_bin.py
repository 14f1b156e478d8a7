"""SHOW CATALOG RECYCLE BIN, and RECOVER."""

import datetime
from collections.abc import Callable

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import recycling, tables
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.state import catalog, users

_COLUMNS = ("Type", "Name", "DbId", "TableId", "PartitionId", "DropTime", "DataSize", "RemoteDataSize")
_ORDER = ("Database", "Table", "Partition")


def _show(call: Call) -> Result:
    call.words.end()
    rows = [_row(dropped, call.cluster.zone) for dropped in call.cluster.catalog.recycle_bin]
    return Result(_COLUMNS, sorted(rows, key=lambda row: (_ORDER.index(str(row[0])), row[1])))


def _row(dropped: catalog.Recycled, zone: datetime.tzinfo) -> Row:
    parts = (dropped.database, dropped.table, dropped.partition)
    named = dropped.partition or dropped.table or dropped.database
    return (
        *(_ORDER[parts.index(named)], named.name, *(str(part.id) if part else "" for part in parts)),
        formats.time(dropped.dropped_at, zone=zone),
        *(formats.size(sum(tablet.size * len(tablet.replicas) for tablet in dropped.tablets)), formats.size(0)),
    )


def _recover_database(call: Call) -> None:
    name = call.words.name()
    call.require(users.CREATE, database=name)
    if name in call.cluster.catalog.databases:
        raise errors.refusal(f"Database[{name}] already exist.")
    absent = f"Unknown database '{name}' or database id '-1'"
    _recover_latest(call, absent, lambda each: each.table is None and each.database.name == name)


def _recover_table(call: Call) -> None:
    database_name, name = call.read_qualified_name()
    call.require(users.CREATE, database=database_name, table=name)
    database = tables.find_database(call.cluster, database_name)
    if name in database.tables:
        raise errors.refusal(f"Table '{name}' already exists")

    def is_it(each: catalog.Recycled) -> bool:
        return each.database is database and each.partition is None and getattr(each.table, "name", None) == name

    _recover_latest(call, f"Unknown table '{name}' or table id '-1' in {database_name}", is_it)


def _recover_partition(call: Call) -> None:
    name = call.words.name()
    call.words.expect("FROM")
    database_name, table_name = call.read_qualified_name()
    call.require(users.CREATE, database=database_name, table=table_name)
    table = tables.find_table(tables.find_database(call.cluster, database_name), table_name)
    absent = f"No partition named '{name}' or partition id '-1' in table {table_name}"
    _recover_latest(call, absent, lambda each: each.table is table and getattr(each.partition, "name", None) == name)


def _recover_latest(call: Call, absent: str, is_it: Callable[[catalog.Recycled], bool]) -> None:
    call.words.end()
    dropped = next(filter(is_it, reversed(call.cluster.catalog.recycle_bin)), None)
    if dropped is None:
        raise errors.refusal(absent)
    recycling.recover(call.cluster, dropped)


STATEMENTS = {
    "SHOW CATALOG RECYCLE BIN": Statement(_show, Runs.ON_MASTER, (users.ADMIN,)),
    "RECOVER DATABASE": Statement(_recover_database),
    "RECOVER TABLE": Statement(_recover_table),
    "RECOVER PARTITION": Statement(_recover_partition),
}

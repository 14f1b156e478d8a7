"""Databases and tables. Columns are kept only as text, to tell whether two tables have the same schema."""

import re

from doris_admin_operator.sandbox.doris import catalog, errors, members, tables, users
from doris_admin_operator.sandbox.doris.sql import proc, tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement

_DATABASE_NAME = re.compile(r"[^\W\d_][\w-]{0,255}")
_DEMAND = re.compile(r"\s*tag\.location\.(\w+)\s*:\s*(\d+)\s*")
_DEFAULT_BUCKETS = 10
_DEFAULT_REPLICAS = 3


def read_allocation(properties: dict[str, str]) -> catalog.Allocation | None:
    written = properties.get("replication_allocation")
    if written is None and "replication_num" in properties:
        written = f"tag.location.{members.DEFAULT_LOCATION}: {properties['replication_num']}"
    if written is None:
        return None
    demands = [_DEMAND.fullmatch(part) for part in written.split(",")]
    allocation = {demand[1]: int(demand[2]) for demand in demands if demand}
    if not all(demands) or not all(allocation.values()):
        raise errors.refusal(f"Invalid replication allocation property: {written}")
    return allocation


def default_allocation() -> catalog.Allocation:
    return {members.DEFAULT_LOCATION: _DEFAULT_REPLICAS}


def _create_database(call: Call) -> None:
    optional = call.words.accept("IF NOT EXISTS")
    name = call.words.dotted_name()[-1]
    call.words.properties()
    call.words.end()
    if not _DATABASE_NAME.fullmatch(name):
        raise errors.refusal(f"Incorrect database name '{name}'")
    call.require(users.CREATE, database=name)
    if all(database.name != name for database in proc.all_databases(call.cluster)):
        tables.create_database(call.cluster, name)
    elif not optional:
        raise errors.refusal(f"Can't create database '{name}'; database exists")


def _drop_database(call: Call) -> None:
    optional = call.words.accept("IF EXISTS")
    name, force = call.words.dotted_name()[-1], call.words.accept("FORCE")
    call.words.end()
    call.require(users.DROP, database=name)
    if name == catalog.INTERNAL_SCHEMA:
        raise errors.refusal(f"Not allowed to operate database: {name}")
    if name in call.cluster.catalog.databases or not optional:
        tables.drop_database(call.cluster, tables.find_database(call.cluster, name), force=force)


def _create_table(call: Call) -> None:
    words = call.words
    optional = words.accept("IF NOT EXISTS")
    database_name, name = call.read_qualified_name()
    words.expect("(")
    columns = words.skip_brackets()
    partitions, buckets, properties = _read_table_clauses(words)
    call.require(users.CREATE, database=database_name, table=name)
    database = tables.find_database(call.cluster, database_name)
    if optional and name in database.tables:
        return
    allocation = read_allocation(properties) or default_allocation()
    shapes = tuple(tables.PartitionShape(partition, allocation, buckets) for partition in partitions or [name])
    tables.create_table(call.cluster, database, tables.Shape(name, columns, shapes, properties.get("colocate_with")))


def _read_table_clauses(words: tokens.Words) -> tuple[list[str], int, dict[str, str]]:
    partitions: list[str] = []
    buckets, properties = _DEFAULT_BUCKETS, {}
    while not words.done:
        if words.accept("BUCKETS"):
            buckets = _DEFAULT_BUCKETS if words.accept("AUTO") else words.number()
        elif words.accept("PARTITION"):
            if not words.accept("BY"):
                partitions.append(words.name())
        elif found := words.properties():
            properties = found
        else:
            words.take()
    if buckets < 1:
        raise errors.refusal("Number of hash distribution should be greater than zero.")
    return partitions, buckets, properties


def _drop_table(call: Call) -> None:
    optional = call.words.accept("IF EXISTS")
    (database_name, name), force = call.read_qualified_name(), call.words.accept("FORCE")
    call.words.end()
    call.require(users.DROP, database=database_name, table=name)
    database = tables.find_database(call.cluster, database_name)
    if name in database.tables or not optional:
        tables.drop_table(call.cluster, database, tables.find_table(database, name), force=force)


def _alter_table(call: Call) -> None:
    """Change the replicas of a whole table, or of some partitions."""
    words = call.words
    database_name, name = call.read_qualified_name()
    chosen: list[str] = []
    if words.accept("MODIFY PARTITION") and not words.accept("( * )"):
        chosen = words.bracketed(words.name) if words.next_is(tokens.Kind.SYMBOL) else [words.name()]
    words.expect("SET")
    allocation = read_allocation(dict(words.bracketed(words.pair)))
    words.end()
    call.require(users.ALTER, database=database_name, table=name)
    table = tables.find_table(tables.find_database(call.cluster, database_name), name)
    if allocation is None or table.colocate_group:
        raise errors.refusal("The simulator alters only the replicas of a table that is in no colocate group")
    locations = [backend.location for backend in call.cluster.backends.values() if backend.takes_replicas]
    if any(count > locations.count(location) for location, count in allocation.items()):
        raise errors.refusal(f"Failed to find enough backend for {catalog.describe(allocation)}")
    if unknown := set(chosen) - {partition.name for partition in table.partitions}:
        raise errors.refusal(f"Partition[{min(unknown)}] does not exist in table[{name}]")
    for partition in table.partitions:
        if not chosen or partition.name in chosen:
            partition.reallocate(allocation)
    call.cluster.journal()


def _visible_database(call: Call, name: str) -> catalog.Database:
    if not call.user.sees_database(name):
        raise errors.refusal(f"Access denied for user '{call.user.name}' to database '{name}'")
    return tables.find_database(call.cluster, name)


def _use(call: Call) -> None:
    name = call.words.dotted_name()[-1]
    call.words.end()
    call.session.database = name if name == "information_schema" else _visible_database(call, name).name


def _show_databases(call: Call) -> Result:
    call.words.end()
    names = [
        database.name
        for database in proc.all_databases(call.cluster)
        if database.name not in call.cluster.catalog.databases or call.user.sees_database(database.name)
    ]
    return Result(("Database",), [(name,) for name in sorted(names)])


def _show_tables(call: Call) -> Result:
    name = call.read_from_clause()
    call.words.end()
    listed = sorted(tables.find_database(call.cluster, name).tables)
    rows: list[Row] = [(table,) for table in listed if call.user.sees_table(name, table)]
    return Result((f"Tables_in_{name}",), rows)


STATEMENTS = {
    "CREATE DATABASE": Statement(_create_database),
    "DROP DATABASE": Statement(_drop_database),
    "CREATE TABLE": Statement(_create_table),
    "DROP TABLE": Statement(_drop_table),
    "ALTER TABLE": Statement(_alter_table),
    "USE": Statement(_use, Runs.LOCALLY),
    "SHOW DATABASES": Statement(_show_databases, Runs.LOCALLY),
    "SHOW TABLES": Statement(_show_tables, Runs.LOCALLY),
}

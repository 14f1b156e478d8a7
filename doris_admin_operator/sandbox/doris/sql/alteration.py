"""ALTER TABLE, as far as it concerns partitions and their replicas, and the SHOW CREATE that reads them back."""

import dataclasses

from doris_admin_operator.sandbox.doris import catalog, errors, tables, users
from doris_admin_operator.sandbox.doris.sql import schema, tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Runs, Statement


def _alter_table(call: Call) -> None:
    database_name, name = call.read_qualified_name()
    database = schema.database_to_change(call, database_name, name, users.ALTER)
    table = tables.find_table(database, name)
    clause = call.words.one_of(*_CLAUSES)
    if table.kind is catalog.TableKind.MATERIALIZED_VIEW and clause != "SET":
        raise errors.refusal("Not allowed to perform current operation on async materialized view")
    _CLAUSES[clause](call, database, table, "TEMPORARY" in clause)
    call.cluster.journal()


def _add_partition(call: Call, database: catalog.Database, table: catalog.Table, temporary: bool) -> None:
    words = call.words
    name, properties = words.name(), {}
    while not words.done:
        # Its bounds may be quoted too, but no `=` follows them.
        token = words.take()
        if token.kind is tokens.Kind.STRING and words.accept("="):
            properties[token.text[1:-1]] = words.text()
    allocation = schema.read_allocation(properties) or table.defaults.allocation
    tables.check_allocation(call.cluster, allocation)
    shape = tables.PartitionShape(name, allocation, table.defaults.buckets)
    tables.add_partition(call.cluster, database, table, shape, temporary=temporary)


def _drop_partition(call: Call, database: catalog.Database, table: catalog.Table, temporary: bool) -> None:
    name, force = call.words.name(), call.words.accept("FORCE")
    call.words.end()
    tables.drop_partition(call.cluster, database, table, _partitions(table, [name], temporary)[0], force=force)


def _modify_partitions(call: Call, database: catalog.Database, table: catalog.Table, temporary: bool) -> None:
    words = call.words
    if words.accept("( * )"):
        chosen = table.temporary_partitions if temporary else table.partitions
    else:
        names = words.bracketed(words.name) if words.next_is(tokens.Kind.SYMBOL) else [words.name()]
        chosen = _partitions(table, names, temporary)
    words.expect("SET")
    allocation = schema.read_allocation(dict(words.bracketed(words.pair)))
    words.end()
    if allocation is None:
        raise errors.refusal("The simulator alters only the replicas of a partition")
    _reallocate(call, table, chosen, allocation)


def _set_properties(call: Call, database: catalog.Database, table: catalog.Table, temporary: bool) -> None:
    properties = dict(call.words.bracketed(call.words.pair))
    call.words.end()
    defaults = table.defaults
    if allocation := schema.read_allocation(properties):
        if table.partitioned:
            raise errors.refusal(
                "This is a partitioned table, you should specify partitions with MODIFY PARTITION clause. If you want "
                "to set default replication number, please use 'default.replication_num' instead of 'replication_num' "
                "to escape misleading."
            )
        _reallocate(call, table, table.partitions, allocation)
        table.defaults = dataclasses.replace(defaults, allocation=allocation)
    elif allocation := schema.read_allocation(properties, "default."):
        tables.check_allocation(call.cluster, allocation)
        # Dynamic partitions that name no allocation of their own follow the default.
        dynamic = allocation if defaults.dynamic_allocation == defaults.allocation else defaults.dynamic_allocation
        table.defaults = dataclasses.replace(defaults, allocation=allocation, dynamic_allocation=dynamic)
    elif allocation := schema.read_allocation(properties, "dynamic_partition."):
        tables.check_allocation(call.cluster, allocation)
        table.defaults = dataclasses.replace(defaults, dynamic_allocation=allocation)
    elif "min_load_replica_num" in properties:
        least = schema.read_min_load_replicas(properties, defaults.allocation)
        table.defaults = dataclasses.replace(defaults, min_load_replicas=least)
        for tablet in table.tablets:
            tablet.min_load_replicas = least
    else:
        raise errors.refusal("The simulator alters only the replicas of a table")


def _partitions(table: catalog.Table, names: list[str], temporary: bool) -> list[catalog.Partition]:
    known = {each.name: each for each in (table.temporary_partitions if temporary else table.partitions)}
    if unknown := set(names) - known.keys():
        raise errors.refusal(f"Partition[{min(unknown)}] does not exist in table[{table.name}]")
    return [known[name] for name in names]


def _reallocate(
    call: Call, table: catalog.Table, partitions: list[catalog.Partition], allocation: catalog.Allocation
) -> None:
    if table.colocate_group:
        raise errors.refusal(f"table {table.name} is colocate table, cannot change replicationNum")
    tables.check_allocation(call.cluster, allocation)
    for partition in partitions:
        partition.reallocate(allocation)


def _show_create(call: Call) -> Result:
    """Of the definition, only the properties that concern replicas are as Doris has them."""
    database_name, name = call.read_qualified_name()
    call.words.end()
    table = tables.find_table(tables.find_database(call.cluster, database_name), name)
    of_view = "VIEW" in call.opening
    if table.kind is catalog.TableKind.MATERIALIZED_VIEW and not of_view:
        raise errors.refusal("not support async materialized view, please use `show create materialized view`")
    if not call.user.sees_table(database_name, name):
        raise errors.refusal(
            f"{'SHOW' if of_view else 'SHOW CREATE TABLE'} command denied to user '{call.user.name}'@'127.0.0.1' "
            f"for table '{database_name}: {name}'"
        )
    defaults = table.defaults
    properties = {
        "replication_allocation": catalog.describe(defaults.allocation),
        "min_load_replica_num": str(defaults.min_load_replicas or -1),
    }
    if defaults.dynamic_allocation:
        properties["dynamic_partition.enable"] = "true"
        properties["dynamic_partition.replication_allocation"] = catalog.describe(defaults.dynamic_allocation)
    listed = ",\n".join(f'"{key}" = "{value}"' for key, value in properties.items())
    clauses = f"DISTRIBUTED BY RANDOM BUCKETS {defaults.buckets}\nPROPERTIES (\n{listed}\n)"
    if of_view:
        definition = f"CREATE MATERIALIZED VIEW {name}\n{clauses}\nAS SELECT 1"
        return Result(
            ("Materialized View", "Create Materialized View", "Session Variables"), [(name, definition, "{}")]
        )
    return Result(
        ("Table", "Create Table"), [(name, f"CREATE TABLE `{name}` ({table.schema}) ENGINE=OLAP\n{clauses};")]
    )


_CLAUSES = {
    "ADD PARTITION": _add_partition,
    "ADD TEMPORARY PARTITION": _add_partition,
    "DROP PARTITION": _drop_partition,
    "DROP TEMPORARY PARTITION": _drop_partition,
    "MODIFY PARTITION": _modify_partitions,
    "MODIFY TEMPORARY PARTITION": _modify_partitions,
    "SET": _set_properties,
}
STATEMENTS = {
    "ALTER TABLE": Statement(_alter_table),
    "SHOW CREATE TABLE": Statement(_show_create, Runs.LOCALLY),
    "SHOW BRIEF CREATE TABLE": Statement(_show_create, Runs.LOCALLY),
    "SHOW CREATE MATERIALIZED VIEW": Statement(_show_create, Runs.LOCALLY),
}

"""ALTER COLOCATE GROUP, and the groups' listing in SHOW PROC."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import allocations, colocation, tables
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Statement
from doris_admin_operator.sandbox.doris.state import catalog, users
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

_COLUMNS = ("GroupId", "GroupName", "TableIds", "BucketsNum", "ReplicaAllocation", "DistCols", "IsStable", "ErrorMsg")


def listing(cluster: ClusterState) -> Result:
    rows: list[Row] = [
        (
            *(f"{database_id}.{group.id}", _name(cluster, group), ", ".join(str(table.id) for table in group.tables)),
            *(str(group.bucket_count), catalog.describe(group.allocation), "int"),
            *(formats.flag(group.stable), group.error),
        )
        for (database_id, _), group in cluster.catalog.colocate_groups.items()
    ]
    return Result(_COLUMNS, rows)


def buckets(cluster: ClusterState, group_id: str) -> Result:
    """List each bucket's backends, in a column for each location."""
    groups = cluster.catalog.colocate_groups.items()
    group = next((group for (database_id, _), group in groups if f"{database_id}.{group.id}" == group_id), None)
    if group is None:
        raise errors.refusal(f"Invalid group id: {group_id}")
    locations = list(dict.fromkeys(group.locations))

    def on(location: str, bucket: list[int]) -> str:
        return ", ".join(str(key) for key, place in zip(bucket, group.locations, strict=True) if place == location)

    rows: list[Row] = [
        (str(index), *(on(each, bucket) for each in locations)) for index, bucket in enumerate(group.buckets)
    ]
    return Result(("BucketIndex", *map(allocations.describe_tag, locations)), rows)


def _name(cluster: ClusterState, group: catalog.ColocateGroup) -> str:
    """Return the group's full name, which lacks its database's once that is in the recycle bin."""
    if group.database is None:
        return group.name
    return f"{group.database.name if group.database in cluster.catalog.databases.values() else ''}.{group.name}"


def _alter(call: Call) -> None:
    *qualifiers, name = call.words.dotted_name()
    call.words.expect("SET")
    properties = dict(call.words.bracketed(call.words.pair))
    call.words.end()
    database = _database(call, qualifiers[-1] if qualifiers else None, name)
    group = call.cluster.catalog.colocate_groups.get(catalog.group_key(database, name))
    if group is None:
        raise errors.refusal(f"Not found colocate group {f'`{database.name}`.' if database else ''}`{name}`")
    if len(properties) > 1:
        raise errors.refusal("Can only set one colocate group property at a time")
    if not allocations.is_named(properties):
        raise errors.refusal(f"Unknown colocate group property: [{', '.join(properties)}]")
    if call.cluster.cloud:
        raise errors.refusal("Cann't modify colocate group replication in cloud mode")
    colocation.reallocate(call.cluster, group, allocations.read(call.cluster, call.frontend, properties) or {})


def _database(call: Call, named: str | None, group: str) -> catalog.Database | None:
    """Return the group's database, if it is not global, and check that the user may alter it."""
    if group.startswith(catalog.GLOBAL_GROUP_PREFIX):
        if named:
            raise errors.refusal(
                "group that name starts with `__global__` is a global group, it doesn't belong to any specific database"
            )
        call.require(users.ADMIN)
        return None
    name = call.database_or_default(named)
    if not call.user.may(users.ADMIN):
        raise errors.refusal(f"Access denied for user '{call.user.name}' to database '{name}'")
    return tables.find_database(call.cluster, name)


STATEMENTS = {"ALTER COLOCATE GROUP": Statement(_alter)}

"""Reads that must cover every database and table, whatever the user may see.

SHOW DATABASES and information_schema leave out what the user has no grant on, and do not say so. SHOW PROC lists
everything or fails, so it is the authority here.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

from doris_admin_operator.doris import errors, health, jobs, quoting, rows

INTERNAL_DATABASE = "__internal_schema"
# Up to this many tables, asking each is as quick as a query that needs a backend.
FEW_TABLES = 25

# information_schema and mysql hold neither data nor jobs. The second can be renamed, and its name taken by a user.
_VIRTUAL_DATABASE_IDS = (0, 1)
_HOLDS_REPLICAS = frozenset({"OLAP", "MATERIALIZED_VIEW"})


class Read(Protocol):
    def __call__(self, template: str, /, *, slow: bool = False, **quoted: str) -> Sequence[rows.Row]: ...


def databases(read: Read) -> dict[int, str]:
    """The names, by id, of the databases that can hold data."""
    listed = {rows.integer(row, "DbId"): rows.text(row, "DbName") for row in read("show_databases")}
    return {number: name for number, name in listed.items() if number not in _VIRTUAL_DATABASE_IDS}


def running_jobs(read: Read) -> tuple[jobs.Job, ...]:
    found: list[jobs.Job] = []
    for number, name in databases(read).items():
        database = quoting.identifier(name, "database name")
        try:
            backups = read("show_backups", database=database)
            restores = read("show_restores_briefly", database=database)
        except errors.Refused as error:
            if _is_general(error) or number in databases(read):
                raise
            continue
        found += (jobs.Job.from_row(jobs.JobKind.BACKUP, row) for row in backups)
        found += (jobs.Job.from_row(jobs.JobKind.RESTORE, row) for row in restores)
    return tuple(job for job in found if job.running)


def replica_demands(read: Read) -> tuple[health.ReplicaDemand, ...]:
    tables = [
        (database_id, table_id, database, table)
        for database_id, database in databases(read).items()
        for table_id, table in _tables(read, database_id).items()
    ]
    # A user's table makes a better example than one of Doris's own.
    tables.sort(key=lambda entry: (entry[2] == INTERNAL_DATABASE, entry[2:]))
    visible = _visible_allocations(read) if len(tables) > FEW_TABLES else {}
    demands: dict[tuple[tuple[str, int], ...], health.ReplicaDemand] = {}
    for database_id, table_id, database, table in tables:
        for allocation in visible.get((database, table)) or dict.fromkeys(_allocations(read, database_id, table_id)):
            demand = health.ReplicaDemand.parse(f"{database}.{table}", allocation)
            demands.setdefault(tuple(demand.replicas.items()), demand)
    return tuple(demands.values())


def _tables(read: Read, database_id: int) -> dict[int, str]:
    """The names, by id, of the tables that hold replicas. Empty if the database has just been dropped."""
    try:
        listed = read("show_database_tables", slow=True, database_id=str(database_id))
    except errors.Refused as error:
        if _is_general(error) or database_id in databases(read):
            raise
        return {}
    return {
        rows.integer(row, "TableId"): rows.text(row, "TableName")
        for row in listed
        if rows.text(row, "Type") in _HOLDS_REPLICAS or rows.integer(row, "ReplicaCount", 0) > 0
    }


def _allocations(read: Read, database_id: int, table_id: int) -> Iterator[str]:
    for template in ("show_partitions", "show_temporary_partitions"):
        try:
            partitions = read(template, slow=True, database_id=str(database_id), table_id=str(table_id))
        except errors.Refused as error:
            if _is_general(error) or table_id in _tables(read, database_id):
                raise
            return
        yield from (rows.text(row, "ReplicaAllocation") for row in partitions)


def _visible_allocations(read: Read) -> dict[tuple[str | None, str | None], list[str]]:
    """A short cut for the tables that the user may see. It needs a live backend and Doris 3.0.3, so it may fail."""
    try:
        listed = read("select_replica_allocations", slow=True)
    except (errors.Refused, errors.ReplyLost):
        return {}
    visible: dict[tuple[str | None, str | None], list[str]] = {}
    for row in listed:
        allocation = rows.optional(row, "REPLICA_ALLOCATION")
        if allocation is None:
            return {}
        visible.setdefault((row.get("TABLE_SCHEMA"), row.get("TABLE_NAME")), []).append(allocation)
    return visible


def _is_general(error: errors.Refused) -> bool:
    """As against a refusal that a DROP since the listing would explain."""
    return isinstance(error, errors.MissingPrivilege | errors.NoMaster)

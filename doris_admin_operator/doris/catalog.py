"""Listings that must cover every database and table, whatever the user may see.

SHOW DATABASES and information_schema leave out what the user has no grant on, and do not say so. SHOW PROC lists
everything or fails, so it is the authority here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from doris_admin_operator.doris import errors, jobs, quoting, rows

INTERNAL_DATABASE = "__internal_schema"
MATERIALIZED_VIEW = "MATERIALIZED_VIEW"
NORMAL = "NORMAL"
"""The state of a table that is in no schema change, rollup or restore."""

# information_schema and mysql hold neither data nor jobs. The second can be renamed, and its name taken by a user.
_VIRTUAL_DATABASE_IDS = (0, 1)
_HOLDS_REPLICAS = frozenset({"OLAP", MATERIALIZED_VIEW})


class Read(Protocol):
    def __call__(self, template: str, /, *, slow: bool = False, **quoted: str) -> Sequence[rows.Row]: ...


@dataclass(frozen=True, slots=True)
class DatabaseCounts:
    """What a database holds outside the recycle bin, temporary partitions and materialized views included."""

    name: str
    tables: int
    partitions: int
    tablets: int
    replicas: int


@dataclass(frozen=True, slots=True)
class ListedTable:
    """A table or a view. Its count of replicas can be a minute old."""

    name: str
    type: str
    partitions: int
    replicas: int
    state: str = NORMAL

    @property
    def holds_replicas(self) -> bool:
        return self.type in _HOLDS_REPLICAS or self.replicas > 0


def databases(read: Read) -> dict[int, str]:
    """The names, by id, of the databases that can hold data."""
    listed = {rows.integer(row, "DbId"): rows.text(row, "DbName") for row in read("show_databases")}
    return {number: name for number, name in listed.items() if number not in _VIRTUAL_DATABASE_IDS}


def database_counts(read: Read) -> dict[int, DatabaseCounts]:
    """The counts, by id, of the databases that can hold data."""
    counted = ("TableNum", "PartitionNum", "TabletNum", "ReplicaNum")
    return {
        number: DatabaseCounts(rows.text(row, "DbName"), *(rows.integer(row, column) for column in counted))
        for row in read("show_statistic", slow=True)
        if row.get("DbId") != "Total" and (number := rows.integer(row, "DbId")) not in _VIRTUAL_DATABASE_IDS
    }


def tables(read: Read, database_id: int) -> dict[int, ListedTable]:
    """A database's tables and views by id. Empty if it has just been dropped."""
    try:
        listed = read("show_database_tables", slow=True, database_id=str(database_id))
    except errors.Refused as error:
        if is_general(error) or database_id in databases(read):
            raise
        return {}
    return {
        rows.integer(row, "TableId"): ListedTable(
            rows.text(row, "TableName"),
            rows.text(row, "Type"),
            rows.integer(row, "PartitionNum", 0),
            rows.integer(row, "ReplicaCount", 0),
            rows.optional(row, "State") or NORMAL,
        )
        for row in listed
    }


def partitions(read: Read, database_id: int, table_id: int, *, temporary: bool = False) -> Sequence[rows.Row] | None:
    """A table's partitions. None if it has just been dropped."""
    template = "show_temporary_partitions" if temporary else "show_partitions"
    try:
        return read(template, slow=True, database_id=str(database_id), table_id=str(table_id))
    except errors.Refused as error:
        if is_general(error) or table_id in tables(read, database_id):
            raise
        return None


def running_jobs(read: Read, look_first: str | None = None) -> tuple[jobs.Job, ...]:
    """The backups and restores that run in the first database that has any."""
    for number, name in sorted(databases(read).items(), key=lambda entry: entry[1] != look_first):
        database = quoting.identifier(name, "database name")
        try:
            backups = read("show_backups", database=database)
            restores = read("show_restores_briefly", database=database)
        except errors.Refused as error:
            if is_general(error) or number in databases(read):
                raise
            continue
        found = [jobs.Job.from_row(jobs.JobKind.BACKUP, row) for row in backups]
        found += (jobs.Job.from_row(jobs.JobKind.RESTORE, row) for row in restores)
        if running := tuple(job for job in found if job.running):
            return running
    return ()


def is_general(error: errors.Refused) -> bool:
    """Whether a refusal is one that no DROP since the listing would explain."""
    return isinstance(error, errors.MissingPrivilege | errors.NoMaster)

"""What RECOVER could bring back."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import tenacity

from doris_admin_operator.doris import catalog, errors, health, rows


@dataclass(frozen=True, slots=True)
class Dropped:
    """A dropped table, or a dropped partition of one."""

    database: str
    name: str
    table_id: int
    is_partition: bool
    dropped_at: float
    """When it was dropped, on the caller's clock."""


@dataclass(frozen=True, slots=True)
class RecycleBin:
    replicas: int = 0
    """At least this many are on the backends and in no live table. An index that is being built counts too."""
    contents: Sequence[Dropped] | None = ()
    """What was dropped. None if there may be some and the user may not list it, which takes ADMIN_PRIV."""


def read_bin(read: catalog.Read, now: float, second: float) -> RecycleBin:
    """List the recycle bin, or without the privilege for that, tell from the counts of replicas whether it is empty."""
    replicas, counts, backends = _count_unowned_replicas(read)
    try:
        listed = read("show_recycle_bin", slow=True)
    except errors.MissingPrivilege:
        is_empty = not replicas and not _may_count_lost_replicas(read)
        return RecycleBin() if is_empty else RecycleBin(max(replicas, 0), None)
    names = {number: database.name for number, database in counts.items()}
    names |= {rows.integer(row, "DbId"): rows.text(row, "Name") for row in listed if row.get("Type") == "Database"}
    # Doris's times have no zone, so only their distance from its last heartbeat is taken.
    clock = max(filter(None, (_time(row, "LastHeartbeat") for row in backends)), default=None)
    contents = [
        Dropped(
            database=names[database_id],
            name=rows.text(row, "Name"),
            table_id=rows.integer(row, "TableId"),
            is_partition=row.get("Type") == "Partition",
            dropped_at=now - max(((clock or dropped) - dropped).total_seconds(), 0) * second,
        )
        for row in listed
        # What was dropped by force has no time. Neither that nor what lost its database for good can be recovered.
        if row.get("Type") != "Database"
        and (dropped := _time(row, "DropTime"))
        and (database_id := rows.integer(row, "DbId")) in names
    ]
    return RecycleBin(max(replicas, 0), tuple(contents))


# A replica that comes or goes between the two statements is in only one of the counts, so a difference is read again.
@tenacity.retry(
    retry=tenacity.retry_if_result(lambda counted: counted[0] != 0),
    stop=tenacity.stop_after_attempt(3),
    retry_error_callback=lambda state: state.outcome and state.outcome.result(),
)
def _count_unowned_replicas(read: catalog.Read) -> tuple[int, dict[int, catalog.DatabaseCounts], Sequence[rows.Row]]:
    """How many more replicas the backends hold than the databases own, with the two listings that say so."""
    counts, backends = catalog.database_counts(read), read("show_backends")
    held = sum(rows.integer(row, "TabletNum") for row in backends)
    return held - sum(database.replicas for database in counts.values()), counts, backends


def _may_count_lost_replicas(read: catalog.Read) -> bool:
    """Whether replicas are missing. A database counts those until they are made anew, hiding as many in the bin."""
    tablets = health.TabletHealth.from_rows(read("show_tablet_health", slow=True))
    return tablets.replica_missing + tablets.unrecoverable > 0


def _time(row: rows.Row, column: str) -> datetime.datetime | None:
    text = rows.optional(row, column)
    try:
        return datetime.datetime.fromisoformat(text) if text else None
    except ValueError:
        raise rows.malformed(row, column, "a time") from None

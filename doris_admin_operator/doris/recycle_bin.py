"""What RECOVER could bring back."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.doris import catalog, errors, health, rows

_TRIES = 3


@dataclass(frozen=True, slots=True)
class Dropped:
    """A dropped table, or a dropped partition of one."""

    database: str
    name: str
    table_id: int
    is_partition: bool
    dropped_at: float
    """On the caller's clock."""


@dataclass(frozen=True, slots=True)
class RecycleBin:
    replicas: int = 0
    """On the backends, and in no live table. An index that is being built counts too. There can be more."""
    contents: Sequence[Dropped] | None = ()
    """None if there may be some and the user may not list them, which takes ADMIN_PRIV."""


def read_bin(read: catalog.Read, now: float, second: float) -> RecycleBin:
    """List the recycle bin, or without the privilege for that, tell from the counts of replicas whether it is empty."""
    for _ in range(_TRIES):
        # A replica that comes or goes between the two statements is in only one of the counts.
        counts, backends = catalog.database_counts(read), read("show_backends")
        replicas = sum(rows.integer(row, "TabletNum") for row in backends) - sum(db.replicas for db in counts.values())
        if not replicas:
            break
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


def _may_count_lost_replicas(read: catalog.Read) -> bool:
    """A database counts a dropped backend's replicas until they are made anew, which can hide as many in the bin."""
    tablets = health.TabletHealth.from_rows(read("show_tablet_health", slow=True))
    return tablets.replica_missing + tablets.unrecoverable > 0


def _time(row: rows.Row, column: str) -> datetime.datetime | None:
    text = rows.optional(row, column)
    try:
        return datetime.datetime.fromisoformat(text) if text else None
    except ValueError:
        raise rows.malformed(row, column, "a time") from None

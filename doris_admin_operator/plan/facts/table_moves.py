"""Which tables differ from the placement, and the statements that bring each into line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from doris_admin_operator.doris import catalog, errors, health, statements
from doris_admin_operator.doris.colocation import ColocateGroup
from doris_admin_operator.doris.replication import Allocation, Layout, Replication, Source
from doris_admin_operator.doris.statements import Name, TableProperty
from doris_admin_operator.plan.facts import internal_tables, quorum, replica_placement
from doris_admin_operator.plan.model import snapshot, steps
from doris_admin_operator.plan.model.view import View

_STATEMENTS = (
    Name.SET_TABLE_PROPERTY,
    Name.PLACE_PARTITIONS,
    Name.PLACE_TEMPORARY_PARTITIONS,
    Name.PLACE_COLOCATE_GROUP,
)
_BUSY = "Do not allow doing ALTER ops"


@dataclass(frozen=True, slots=True)
class Move:
    """A table that differs from the placement, or all the tables of a colocate group that does."""

    tables: tuple[Layout, ...]
    group: ColocateGroup | None = None

    @property
    def name(self) -> str:
        first = self.tables[0]
        return f"colocate group {first.database}.{first.colocate_group}" if self.group else first.table

    @property
    def tablets(self) -> int:
        return sum(part.tablets for table in self.tables for part in table.stored)


def pending(tables: Replication, groups: Sequence[ColocateGroup], target: Allocation) -> list[Move]:
    """The moves that are left: users' tables, Doris's own, and then the colocate groups."""
    by_id = {table.id: table for table in tables.layouts if table.colocate_group}
    together = (
        Move(tuple(by_id[number] for number in sorted(group.table_ids & by_id.keys())), group)
        for group in groups
        if not group.has(target)
    )
    alone = (table for table in tables.layouts if not table.colocate_group and table.allocations - {target})
    return [Move((table,)) for table in alone] + [move for move in together if move.tables]


def last_seen(view: View, target: Allocation) -> list[Move]:
    """The moves that this plan has found. It reads nothing more."""
    tables = view.seen.readings.get(replica_placement.TABLES)
    groups = view.seen.readings.get(replica_placement.COLOCATE_GROUPS)
    if not isinstance(tables, Replication):
        return []
    return pending(tables, groups if isinstance(groups, Sequence) else (), target)


def bytes_to_copy(table: Layout, target: Allocation) -> int:
    """The size of the replicas that the table gains on the placement's tags."""
    return sum(
        part.replica_bytes * max(count - part.allocation.on(location), 0)
        for part in table.stored
        for location, count in target.shares
    )


def on_their_way(tablets: health.TabletHealth) -> int:
    """The tablets that have a replica too few, too many or in the wrong place."""
    return _astray(tablets) + tablets.redundant + tablets.need_further_repair


def have_arrived(view: View, tablets: health.TabletHealth, target: Allocation) -> bool:
    """Whether no replica is still moving. Mere balancing also leaves one too many, for a moment."""
    return not _astray(tablets) and not (on_their_way(tablets) and replicas_elsewhere(view, target))


def _astray(tablets: health.TabletHealth) -> int:
    return tablets.on_other_tags + tablets.colocate_mismatch + tablets.replica_missing


def replicas_elsewhere(view: View, target: Allocation) -> int:
    """The replicas on backends whose tag is not in the placement, those of the recycle bin included."""
    backends = view.doris.backends if view.doris else ()
    return sum(backend.tablets for backend in backends if not target.on(backend.location))


def load_minimum(table: Layout, target: Allocation) -> int | None:
    """The replicas that a load must go on needing, where a majority of the new number does not exist yet."""
    fewest = min((part.allocation.total for part in table.stored), default=target.total)
    has_own = table.definition is None or table.definition.min_load_replicas is not None
    if has_own or table.is_view or table.is_internal or fewest >= quorum.majority(target.total):
        return None
    return quorum.majority(fewest)


def alterations(move: Move, target: Allocation) -> list[statements.Statement]:
    """The statements that the move still takes, in their order. Raises Unsendable."""
    table = move.tables[0]
    return [statements.place_colocate_group(table, target)] if move.group else list(_of_table(table, target))


def _of_table(table: Layout, target: Allocation) -> Iterator[statements.Statement]:
    behind = {source for source, allocation in table.defaults if allocation != target}
    parts = [part for part in table.stored if part.allocation != target]
    has_partitions = any(not part.temporary for part in parts)
    if not table.is_partitioned and (has_partitions or behind):
        yield statements.place_table(table, TableProperty.ALLOCATION, target)
    # New partitions first, or one could be made in between with the old allocation.
    if table.is_partitioned and Source.DEFAULT in behind:
        yield statements.place_table(table, TableProperty.DEFAULT_ALLOCATION, target)
    if Source.DYNAMIC in behind:
        yield statements.place_table(table, TableProperty.DYNAMIC_ALLOCATION, target)
    if table.is_partitioned and has_partitions and not table.is_view:
        yield statements.place_partitions(table, target)
    if (temporary := [name for part in parts for name in part.temporary]) and not table.is_view:
        yield statements.place_temporary_partitions(table, temporary, target)


def last_outcome(view: View, move: Move) -> snapshot.Outcome | None:
    """How the latest statement for this move went."""
    outcomes = (view.outcome(steps.statement_key(name, move.name)) for name in _STATEMENTS)
    return max(filter(None, outcomes), key=lambda outcome: (outcome.time, outcome.failures), default=None)


def is_busy(view: View, move: Move) -> bool:
    """Whether one of its tables is in a schema change, a rollup or a restore, which pass by themselves."""
    outcome = last_outcome(view, move)
    return any(table.state != catalog.NORMAL for table in move.tables) or _BUSY in ((outcome and outcome.error) or "")


def why_impossible(view: View, move: Move, target: Allocation) -> str | None:
    """Why the operator has no statement to send for this move, and what a person can do."""
    table = move.tables[0]
    temporary = (name for part in table.stored for name in part.temporary)
    if not (table.is_view or table.is_internal) and "".join([move.name, *temporary]).isprintable():
        return None
    try:
        needed = alterations(move, target)
    except errors.Unsendable as error:
        return f"{move.name}: {error}. Rename it."
    if not needed:
        return (
            f"Doris cannot move the partitions of the materialized view {move.name}. Rebuild them with REFRESH "
            f"MATERIALIZED VIEW {move.name} COMPLETE, or drop the view and create it again."
        )
    if table.is_internal and internal_tables.credentials(view) is None:
        return f"Only root and admin may move {move.name}. As root, run: {'; '.join(each.masked for each in needed)}"
    return None


def why_stuck(view: View, move: Move, target: Allocation) -> str | None:
    """Why this move needs a person: it is impossible, or Doris has refused it."""
    outcome = last_outcome(view, move)
    if outcome and outcome.refused and not is_busy(view, move):
        return f"Doris refuses to move {move.name}: {outcome.error} It is tried again."
    return why_impossible(view, move, target)

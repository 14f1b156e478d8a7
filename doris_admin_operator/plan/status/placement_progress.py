"""`status.placement`, from what the plan has read anyway."""

import itertools

from doris_admin_operator.api.cluster import status
from doris_admin_operator.plan.facts import replica_placement, table_moves
from doris_admin_operator.plan.model import clock
from doris_admin_operator.plan.model.view import View

_LISTED = 10
_TEXT_LIMIT = 500


def report(view: View) -> status.PlacementStatus | None:
    """How far the tables follow the spec's placement, or None if it has none."""
    target, record = replica_placement.wanted(view), view.memory.placement
    if target is None:
        return None
    in_force, is_settled = replica_placement.forced(view) or None, replica_placement.is_settled(view)
    if view.doris is None or not (is_settled or replica_placement.TABLES in view.seen.readings):
        return status.PlacementStatus(in_force=in_force)
    moves, tablets = table_moves.last_seen(view, target), view.doris.recent_health
    tables = [table for move in moves for table in move.tables]
    stuck = filter(None, (table_moves.why_stuck(view, move, target) for move in moves))
    return status.PlacementStatus(
        in_force=in_force,
        tables_left=len(tables),
        bytes_left=sum(table_moves.bytes_to_copy(table, target) for table in tables) or None,
        tablets_moving=table_moves.on_their_way(tablets) if tablets and not is_settled else None,
        last_progress_time=clock.stamp(record.advanced) if record and record.left else None,
        not_moved=[reason[:_TEXT_LIMIT] for reason in itertools.islice(stuck, _LISTED)] or None,
    )

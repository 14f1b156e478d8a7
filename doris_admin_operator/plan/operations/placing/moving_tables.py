"""Giving the tables the placement, a few at a time. Doris then copies each replica before it deletes the old one."""

import contextlib
from collections.abc import Sequence

from doris_admin_operator.doris import errors, health, statements
from doris_admin_operator.doris.jobs import JobKind
from doris_admin_operator.doris.replication import Allocation, Layout, Replication
from doris_admin_operator.plan.facts import internal_tables, replica_placement, table_moves
from doris_admin_operator.plan.facts.table_moves import Move
from doris_admin_operator.plan.model import clock, snapshot, steps, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import STORING_ROLES
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations.placing import record

_TABLES_AT_ONCE = 8
_TABLETS_ON_THEIR_WAY = 500
"""Doris schedules up to 2000 at a time, which leaves room for repairs."""
_HEARTBEATS_IN_A_ROUND = 2
"""Doris looks for tablets to move every 20 s."""


def next_round(draft: Draft, moves: Sequence[Move], target: Allocation) -> list[Move]:
    """The moves to begin now. It reports what they wait for, if that is more than their turn."""
    ready = [move for move in moves if _can_be_tried(draft, move, target)]
    # A table that has been tried goes behind the others, so that none can take every turn.
    ready.sort(key=lambda move: outcome.time if (outcome := table_moves.last_outcome(draft, move)) else 0)
    due = record.of(draft).last_round + _HEARTBEATS_IN_A_ROUND * draft.timings.heartbeat
    if not ready or not draft.has_passed(due):
        return []
    if lack := replica_placement.lack_of_backends(draft, target, awaits_all=False):
        record.wait(draft, *lack)
        return []
    # Altering a colocate group also moves, all at once and unjournalled, each table that still shares its allocation.
    first_tries = [move for move in ready if not move.group and not table_moves.last_outcome(draft, move)]
    if not first_tries and (astray := [move for move in ready if move.group and _is_astray(draft, move)]):
        return astray[:_TABLES_AT_ONCE]
    if _window(draft.doris.recent_health if draft.doris else None) <= 0:
        return []
    next_up = (first_tries or ready)[:_TABLES_AT_ONCE]
    if cause := _other_work(draft, next_up):
        record.wait(draft, cause)
        record.update(draft, left=None)
        return []
    tablets = draft.read(snapshot.TABLET_HEALTH)
    if isinstance(tablets, snapshot.Unreadable):
        record.wait_for_reading(draft, "tablet health", tablets)
        return []
    chosen, window = [], _window(tablets)
    for move in next_up:
        if window > 0:
            chosen.append(move)
            window -= move.tablets
    return chosen


def _can_be_tried(draft: Draft, move: Move, target: Allocation) -> bool:
    outcome = table_moves.last_outcome(draft, move)
    if outcome is None:
        return not table_moves.is_busy(draft, move) and not table_moves.why_impossible(draft, move, target)
    if table_moves.why_impossible(draft, move, target):
        return False
    return not any(draft.awaits_retry(each.name, move.name) for each in table_moves.alterations(move, target))


def _is_astray(view: View, move: Move) -> bool:
    """Whether Doris is moving a group back after an election, or cannot. No wait would make that better."""
    assert move.group is not None
    is_homeless = any(not replica_placement.homes(view, location) for location in move.group.allocation.locations)
    return is_homeless or not move.group.buckets_follow or not move.group.is_stable


def _window(tablets: health.TabletHealth | None) -> int:
    """How many more tablets may set out. Those that only lack a replica are let go: the new tags may be their cure."""
    return _TABLETS_ON_THEIR_WAY - (table_moves.on_their_way(tablets) - _unrepairable(tablets) if tablets else 0)


def _unrepairable(tablets: health.TabletHealth) -> int:
    return 0 if tablets.cloning else tablets.replica_missing


def _other_work(view: View, moves: Sequence[Move]) -> str | None:
    """What goes before these tables: a backend's restart, a backup or a restore."""
    absences = view.memory.absences
    away = (node for node in view.nodes(*STORING_ROLES) if node.name in absences and absences[node.name].pod_uid)
    if node := next(away, None):
        return f"{node.name} is not back yet"
    if resource := view.seen.objects.backups.with_turn():
        return f"{resource} is running"
    # Asking every database for its jobs in each round would cost more than the moves.
    databases = sorted({table.database for move in moves for table in move.tables if not table.is_internal})
    readings = [view.read(replica_placement.jobs_of(kind, database)) for database in databases for kind in JobKind]
    for listed in readings:
        if isinstance(listed, snapshot.Unreadable):
            return f"running jobs cannot be read: {listed.message}"
        if job := next((job for job in listed if job.running), None):
            return f"{job.kind.lower()} {job.label} of database {job.database} is running"
    return None


def begin(draft: Draft, moves: Sequence[Move], target: Allocation, overrides: tuple[str, ...]) -> None:
    """Plan these moves' statements."""
    minimums = dict(record.of(draft).load_minimums)
    for move in moves:
        for table in move.tables:
            if least := table_moves.load_minimum(table, target):
                minimums[table.id] = least
                message = (
                    f"Letting loads into {table.table} go on with {wording.count(least, 'replica')} until it has more."
                )
                _send(draft, message, statements.set_load_minimum(table, least), table, move.name, overrides)
        for statement in table_moves.alterations(move, target):
            _send(draft, f"Moving {move.name} to {target}.", statement, move.tables[0], move.name, overrides)
    record.update(draft, last_round=draft.now, settled=None, load_minimums=minimums)


def restore_load_minimums(draft: Draft, tables: Replication) -> bool:
    """Make the tables that have gained their replicas need a majority again. Returns whether they all do."""
    ours = record.of(draft).load_minimums
    lowered = [
        table
        for table in tables.layouts
        if table.id in ours and table.definition and table.definition.min_load_replicas == ours[table.id]
    ]
    for table in lowered[:_TABLES_AT_ONCE]:
        message = f"Making loads into {table.table} need a majority of its replicas again."
        with contextlib.suppress(errors.Unsendable):
            statement = statements.set_load_minimum(table, None)
            subject = f"loads into {table.table}"
            draft.add(
                steps.RunSql(
                    reason=Reason.MOVE_TABLE, message=message, lane=subject, statement=statement, members=(subject,)
                )
            )
    record.update(draft, load_minimums={table.id: ours[table.id] for table in lowered})
    return not lowered


def _send(
    draft: Draft, message: str, statement: statements.Statement, table: Layout, subject: str, overrides: tuple[str, ...]
) -> None:
    draft.add(
        steps.RunSql(
            reason=Reason.MOVE_TABLE,
            message=message,
            lane=f"placement of {subject}",
            overrides=overrides,
            # `follow` tells of a refusal, once the other tables have moved.
            about=draft.seen.resource,
            statement=statement,
            members=(subject,),
            credentials=internal_tables.credentials(draft) if table.is_internal else None,
        )
    )


def follow(draft: Draft, tables: Replication, moves: Sequence[Move], target: Allocation, *, is_idle: bool) -> None:
    """Report how far the moves have come, and note when they are over. `is_idle` says that this plan begins none."""
    assert draft.doris is not None
    reasons = [table_moves.why_stuck(draft, move, target) for move in moves]
    stuck = [reason for reason in reasons if reason]
    if len(stuck) < len(moves):
        record.update(draft, settled=None)
    elif is_idle and record.of(draft).settled is None and _have_arrived(draft, target):
        if restore_load_minimums(draft, tables):
            record.update(draft, settled=draft.now, left=None)
        _tell_of(draft, stuck)
        return
    if record.of(draft).settled is None:
        _report(draft, [move for move, reason in zip(moves, reasons, strict=True) if not reason], target)
    was_settled = draft.seen.memory and draft.seen.memory.placement and draft.seen.memory.placement.settled
    _tell_of(draft, stuck, is_a_retry=bool(was_settled) and len(stuck) == len(moves))


def _have_arrived(view: View, target: Allocation) -> bool:
    recent = view.doris.recent_health if view.doris else None
    if recent and not table_moves.have_arrived(view, recent, target):
        return False
    tablets = view.read(snapshot.TABLET_HEALTH)
    return not isinstance(tablets, snapshot.Unreadable) and table_moves.have_arrived(view, tablets, target)


def _tell_of(draft: Draft, stuck: Sequence[str], *, is_a_retry: bool = False) -> None:
    """Name the tables that cannot move. They stall the cluster once the others are done."""
    if not stuck:
        return
    message = stuck[0] + (f" {len(stuck) - 1} more cannot move: see status.placement." if stuck[1:] else "")
    if record.of(draft).settled is not None or is_a_retry:
        draft.needs_attention(Reason.TABLE_NOT_MOVED, message)
    else:
        draft.warn(Reason.TABLE_NOT_MOVED, message)


def _report(draft: Draft, moves: Sequence[Move], target: Allocation) -> None:
    tablets = draft.doris.recent_health if draft.doris else None
    moving, left = table_moves.on_their_way(tablets) if tablets else 0, sum(len(move.tables) for move in moves)
    _note_advance(draft, left, moving + table_moves.replicas_elsewhere(draft, target))
    advanced = record.of(draft).advanced
    if moving and draft.has_passed(advanced + draft.timings.startup):
        message = (
            f"No replica has moved since {clock.stamp(advanced)}, with {wording.count(moving, 'tablet')} on their way "
            f"and {wording.count(left, 'table')} to follow. {_likely_cause(draft, target)}"
        )
        draft.needs_attention(Reason.PLACEMENT_STALLED, message)
        return
    busy = [move.name for move in moves if table_moves.is_busy(draft, move)]
    waiting = f" {wording.listing(busy)} must first end a schema change or a restore." if busy else ""
    message = (
        f"Moving to {target}: {wording.count(left, 'table')} to alter, {wording.count(moving, 'tablet')} on their way."
    )
    draft.working_on("", Reason.MOVING_TABLES, message + waiting)


def _note_advance(draft: Draft, tables: int, replicas: int) -> None:
    """Note a step forward. Replicas count once a minute, since each note is a write."""
    known = record.of(draft)
    has_fallen = known.left and replicas < known.left[1] and draft.now >= known.advanced + draft.timings.health_poll
    if known.left is None or tables != known.left[0] or has_fallen:
        record.update(draft, left=(tables, replicas), advanced=draft.now)
    elif replicas > known.left[1]:
        # Tablet health shows the last tables only some time after their statements.
        record.update(draft, left=(tables, replicas))


def _likely_cause(view: View, target: Allocation) -> str:
    settings = view.read(snapshot.SETTINGS)
    if isinstance(settings, health.Settings) and settings.disable_tablet_scheduler:
        return "disable_tablet_scheduler is true: set it to false."
    if lack := replica_placement.lack_of_backends(view, target, awaits_all=False):
        return f"The cause: {lack[0]}."
    return "See the errors in SHOW PROC '/cluster_balance/history_tablets', such as a full disk or a missing medium."

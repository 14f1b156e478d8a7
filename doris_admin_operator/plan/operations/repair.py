"""An end to waiting for Doris to repair tablets."""

from doris_admin_operator.plan.facts import tablet_health
from doris_admin_operator.plan.model import memory, stages, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason


def watch(draft: stages.Revived) -> stages.Watched:
    """Call a person when a change waits, and the count of tablets that lack a replica has not fallen for long."""
    if draft.doris and draft.doris.recent_health is not None:
        _watch(draft, tablet_health.degraded(draft.doris.recent_health))
    return stages.Watched(draft)


def _watch(draft: Draft, short: int) -> None:
    mark = draft.memory.repair_mark
    if not short or not (draft.memory.absences or any(hold.waiting for hold in draft.decided().holds)):
        draft.memory.repair_mark = None
    elif mark is None or short < mark.short:
        draft.memory.repair_mark = memory.RepairMark(short=short, time=draft.now)
    elif short > mark.short:
        draft.memory.repair_mark = mark.model_copy(update={"short": short})
    elif draft.has_passed(mark.time + draft.timings.repair):
        message = (
            f"A change waits for Doris to repair {wording.count(short, 'tablet')}, and that has not moved for an hour. "
            "See the errors in SHOW PROC '/cluster_balance/history_tablets'. It goes on once they are repaired."
        )
        draft.needs_attention(Reason.REPAIR_STALLED, message)

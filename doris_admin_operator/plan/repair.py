"""An end to waiting for Doris to repair tablets."""

from doris_admin_operator.plan import memory, settling, wording
from doris_admin_operator.plan.draft import Draft, Remark


def watch(draft: Draft) -> None:
    """Call a person when a change waits, and the count of tablets that lack a replica has not fallen for long."""
    tablets = draft.doris.recent_health if draft.doris else None
    if tablets is None:
        return
    short, mark = settling.degraded(tablets), draft.memory.repair_mark
    if not short or not (draft.memory.absences or any(hold.waiting for hold in draft.holds)):
        draft.memory.repair_mark = None
    elif mark is None or short < mark.short:
        draft.memory.repair_mark = memory.RepairMark(short=short, time=draft.now)
    elif short > mark.short:
        mark.short = short
    elif draft.has_passed(mark.time + draft.timings.repair):
        message = (
            f"A change waits for Doris to repair {wording.count(short, 'tablet')}, and that has not moved for an hour. "
            "See the errors in SHOW PROC '/cluster_balance/history_tablets'. It goes on once they are repaired."
        )
        draft.troubles.append(Remark("RepairStalled", message))

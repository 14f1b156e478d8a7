"""Whose turn it is: a backup's or restore's, or that of a roll, a scale-in or a replacement.

A change that is under way or waiting goes first, for up to `Timings.job_patience`. A resource then takes the turn by
storing the phase Running, which `disruption.no_running_job` respects, and keeps it to its last job. The patience starts
afresh after each such turn, so neither side starves. A change that waits for a person is not waited for.
"""

from doris_admin_operator.plan import neighbours, settling, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard
from doris_admin_operator.plan.roster import STORING_ROLES

_DISRUPTIVE = (
    steps.Reason.SCALE_IN,
    steps.Reason.DRAIN,
    steps.Reason.DROP_MEMBER,
    steps.Reason.STEP_DOWN,
    steps.Reason.ROLL,
    steps.Reason.RESTART_DEAD,
    steps.Reason.REPLACE,
    steps.Reason.HIBERNATE,
)


def disruptive_step(draft: Draft) -> str | None:
    return next((step.message for step in draft.steps if step.reason in _DISRUPTIVE), None)


def missing_member(draft: Draft) -> str | None:
    """A pod that a step of ours took away, and that is on its way back."""
    away = {name for name, absence in draft.memory.absences.items() if absence.pod_uid} | set(draft.memory.renewals)
    nodes = (node for node in draft.nodes() if node.name in away) if away else ()
    return next((f"{node.name} is not back yet." for node in nodes if not settling.needs_a_person(draft, node)), None)


def change(draft: Draft) -> str | None:
    return draft.once(change, lambda: disruptive_step(draft) or missing_member(draft) or _pending_change(draft))


def _pending_change(draft: Draft) -> str | None:
    for hold in draft.holds:
        if hold.guard == Guard.NO_RUNNING_JOB:
            return f"A change of {hold.member} was waiting first."
    stuck = {hold.group for hold in draft.holds if not hold.waiting} | {remark.group for remark in draft.troubles}
    stalled_drains = {hold.group for hold in draft.holds if hold.guard == Guard.DRAIN_FIRST}
    for each in draft.rosters:
        # Doris goes on with a drain, whatever else in the group waits for a person.
        is_draining = each.drain is not None and each.group.key not in stalled_drains
        if each.group.key in stuck and not is_draining:
            continue
        if each.busy or any(node.name in draft.memory.drains for node in each):
            return f"Members of {each.group.field} are leaving."
        if each.group.key in draft.rolling and not draft.troubles:
            return f"The pods of {each.group.field} are being restarted."
    for node in draft.nodes(*STORING_ROLES):
        if node.wanted and not node.serving and node.lane not in stuck and not settling.needs_a_person(draft, node):
            return f"{node.name} is not serving yet."
    return neighbours.why_a_job_waits(draft)

"""Pausing Doris's balancing, but not its repair, while backends are rolled.

These settings live in the master's memory, and a restart forgets them. So the user's own values are remembered, and
each plan brings whichever FE is master to what should hold now.
"""

from doris_admin_operator.doris import statements
from doris_admin_operator.plan import earlier, neighbours, snapshot, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import STORING_ROLES

KEYS = ("disable_balance", "disable_colocate_balance")


def to_resume(draft: Draft) -> list[str]:
    """The settings that are true only for a roll. Status names them."""
    return [key for key, own in (draft.memory.balancer or {}).items() if not own]


def recall(draft: Draft) -> None:
    """With the memory lost in mid-roll, the settings would pass for the user's own."""
    paused = earlier.status(draft.seen.resource).get("pausedSettings")
    if draft.seen.memory is None and paused:
        draft.memory.balancer = {key: key not in paused for key in KEYS}


def converge(draft: Draft) -> None:
    if draft.doris is None or draft.cluster.decoupled:
        return
    paused = draft.memory.balancer is not None
    backends_roll = any(role in STORING_ROLES for role in draft.rolling.values())
    # A drain needs colocate balancing, and a roll that waits for a person may wait for days.
    # The StatefulSets are written after this, so only the last status knows that Kubernetes refuses one.
    is_refused = earlier.condition(draft.seen.resource, "Stalled").get("reason") == "StepFailed"
    stuck = is_refused or draft.troubles or any(not hold.waiting for hold in draft.holds if hold.group in draft.rolling)
    # In the plan in which the last backend is back, the FEs have yet to get their image.
    just_back = draft.seen.memory and draft.seen.memory.absences and any(each.upgrades_after for each in draft.rosters)
    more_to_come = draft.rolling or draft.memory.absences or just_back
    under_way = backends_roll or (paused and bool(more_to_come))
    pause = under_way and not stuck and not any(each.busy for each in draft.of_role(*STORING_ROLES))
    # While the last FE restarts there is nothing left to pause for, and it is too early to say who will be master.
    is_ending = not draft.rolling and all(
        node.name not in draft.memory.absences for node in draft.nodes(*STORING_ROLES)
    )
    if is_ending if pause else not paused:
        return
    settings = draft.read(snapshot.SETTINGS)
    if isinstance(settings, snapshot.Unreadable):
        grant = f"Grant {settings.missing_privilege} for that." if settings.missing_privilege else settings.message
        draft.warn("BalancerUntouched", f"Balancing cannot be {'paused for the roll' if pause else 'resumed'}. {grant}")
        return
    current: dict[str, bool] = {key: getattr(settings, key) for key in KEYS}
    own = draft.memory.balancer or current
    if neighbours.may_roll_too(draft):
        # What we found set may be another resource's pause, and is not set again once that has ended.
        own = {key: own[key] and current[key] for key in KEYS}
    wanted = dict.fromkeys(KEYS, True) if pause else own
    draft.memory.balancer = None if not pause and current == wanted else own
    reason = steps.Reason.PAUSE_BALANCER if pause else steps.Reason.RESUME_BALANCER
    already_planned = len(draft.steps)
    for key in (key for key in KEYS if current[key] != wanted[key]):
        message = f"Setting {key} {'for the roll' if pause else 'back to its own value'}."
        statement = statements.set_frontend_config(key, wanted[key])
        draft.add(steps.RunSql(reason=reason, message=message, lane="balancer", statement=statement))
    if pause:
        draft.steps = draft.steps[already_planned:] + draft.steps[:already_planned]

"""Pausing Doris's balancing, but not its repair, while backends are rolled.

These settings live in the master's memory, and a restart forgets them. So the user's own values are remembered, and
each plan brings whichever FE is master to what should hold now.
"""

from doris_admin_operator.doris import statements
from doris_admin_operator.plan.facts import neighbours
from doris_admin_operator.plan.model import last_status, memory, snapshot, stages, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import STORING_ROLES
from doris_admin_operator.plan.model.view import Decided


def converge(draft: stages.Watched) -> None:
    """Pause balancing while backends roll, and put the user's own settings back afterwards."""
    if draft.doris is None or draft.cluster.decoupled:
        return
    pause = _should_pause(draft)
    # While the last FE restarts there is nothing left to pause for, and it is too early to say who will be master.
    backends_are_back = all(node.name not in draft.memory.absences for node in draft.nodes(*STORING_ROLES))
    is_ending = not draft.activity.rolling and backends_are_back
    if is_ending if pause else draft.memory.balancer is None:
        return
    settings = draft.read(snapshot.SETTINGS)
    if isinstance(settings, snapshot.Unreadable):
        grant = f"Grant {settings.missing_privilege} for that." if settings.missing_privilege else settings.message
        message = f"Balancing cannot be {'paused for the roll' if pause else 'resumed'}. {grant}"
        draft.warn(Reason.BALANCER_UNTOUCHED, message)
        return
    keys = memory.BALANCER_SETTINGS
    current: dict[str, bool] = {key: getattr(settings, key) for key in keys}
    own = draft.memory.balancer or current
    if neighbours.may_roll_too(draft):
        # What we found set may be another resource's pause, and is not set again once that has ended.
        own = {key: own[key] and current[key] for key in keys}
    wanted = dict.fromkeys(keys, True) if pause else own
    draft.memory.balancer = None if not pause and current == wanted else own
    for key in (key for key in keys if current[key] != wanted[key]):
        draft.add(
            steps.RunSql(
                reason=Reason.PAUSE_BALANCER if pause else Reason.RESUME_BALANCER,
                message=f"Setting {key} {'for the roll' if pause else 'back to its own value'}.",
                lane="balancer",
                priority=steps.Priority.BALANCER_PAUSE if pause else steps.Priority.NORMAL,
                statement=statements.set_frontend_config(key, wanted[key]),
            )
        )


def _should_pause(draft: Draft) -> bool:
    rolling, storing = draft.activity.rolling, {roster.key for roster in draft.of_role(*STORING_ROLES)}
    # In the plan in which the last backend is back, the FEs have yet to get their image.
    one_was_away = draft.seen.memory and draft.seen.memory.absences
    just_back = one_was_away and any(roster.upgrades_after for roster in draft.rosters)
    more_to_come = rolling or draft.memory.absences or just_back
    is_under_way = rolling & storing or (draft.memory.balancer is not None and more_to_come)
    # A drain needs colocate balancing, and a roll that waits for a person may wait for days.
    return bool(is_under_way) and not draft.activity.changing & storing and not _waits_for_a_person(draft.decided())


def _waits_for_a_person(view: Decided) -> bool:
    # The StatefulSets are written after this, so only the last status knows that Kubernetes refuses one.
    is_refused = last_status.condition(view.seen.resource, "Stalled").get("reason") == Reason.STEP_FAILED
    is_held = any(not hold.waiting for hold in view.holds if hold.group in view.activity.rolling)
    return is_refused or is_held or bool(view.needs_attention)

"""Restarting the pods that are out of date.

Pods that are down go first, all at once: they serve nobody, and a corrected spec must be able to reach them. The rest
go one at a time, or a zone's backends together, in Doris's own order: MetaService, backends, brokers, observers,
followers, and the master last. Who is master is read again before each. Compute groups roll side by side. A group that
members are leaving waits for them.
"""

import itertools

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.facts import replacements, roll_order, settling, staleness, zones
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import actions, stages, wording
from doris_admin_operator.plan.model.activity import IDLE, Activity
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Hold
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations import drain, restarts


def roll(draft: stages.Replacing) -> stages.Rolling:
    """Restart every pod that is out of date and down, and the next one that serves."""
    current_tier_found = False
    for tier in roll_order.TIERS:
        rosters = draft.of_role(*tier)
        stale = {
            node: why
            for roster in rosters
            for node, why in staleness.out_of_date(draft, roster).items()
            if _ours_to_roll(draft, node)
        }
        for node in [node for node in stale if _is_down(draft, node)]:
            _restart_down(draft, node, stale.pop(node))
        # They would be restarted a second time, for their image.
        stale = {node: why for node, why in stale.items() if not node.roster.upgrades_after}
        if current_tier_found or not stale:
            continue
        current_tier_found = True
        ahead = draft.of_role(*roll_order.roles_before(tier[0]))
        if interrupted := next(filter(roll_order.is_interrupted, ahead), None):
            message = f"Pods are restarted once {interrupted.group.field} is upgraded."
            draft.working_on(next(iter(stale)).group_key, Reason.ROLLING, message)
            continue
        for together in [[roster] for roster in rosters] if draft.cluster.decoupled else [rosters]:
            theirs = {node: why for node, why in stale.items() if node.roster in together}
            draft = draft.with_activity(_restart_next(draft, theirs))
    return stages.Rolling(draft)


def _ours_to_roll(view: View, node: Node) -> bool:
    left = view.doris is not None and not node.wanted and node.member is None
    return not (
        left
        or _is_debugged_by_hand(view, node)
        or node.name in view.memory.renewals
        or replacements.is_draining(view, node)
    )


def _is_debugged_by_hand(view: View, node: Node) -> bool:
    """Whether a person put the pod in debug mode, and not the spec, now or before.

    An adopted pod has no mark of that, so its peers are asked.
    """
    if node.pod is None or not node.pod.debugged or names.DEBUGGED_BY_SPEC in node.pod.annotations:
        return False
    roster = node.roster
    debugged = (peer.pod is None or peer.pod.debugged for peer in roster.running)
    return not view.once(("debugs", roster), lambda: all(debugged))


def _is_down(view: View, node: Node) -> bool:
    """Whether a pod serves nobody, so that it need not wait its turn."""
    pod = node.pod
    if pod is None or pod.running_since is None:
        return True
    if node.role == Role.META_SERVICE and _no_frontend_can_start(view):
        return True
    if node.alive or (pod.ready and (view.doris is None or node.member is None)):
        return False
    return not settling.may_be_coming_up(view, node)


def _no_frontend_can_start(view: View) -> bool:
    """Whether no FE has become Ready for longer than an election takes.

    The MetaService's probe only tries its port, so this is all that shows one that cannot serve.
    """
    pods = [node.pod for node in view.nodes(Role.FE) if node.pod]
    if view.doris or not pods or any(pod.ready for pod in pods):
        return False
    return view.has_passed(max(pod.readiness_changed for pod in pods) + view.timings.election)


def _restart_down(draft: Draft, node: Node, why: str) -> None:
    cleared = draft.record(checking.check(draft, node, checklists.RESTART_WHEN_DOWN))
    if cleared and node.pod:
        message = f"Restarting {node.name}, which is not serving: {why}."
        actions.delete(draft, Reason.ROLL, message, node.pod.body, node.group_key, cleared.overrides)


def _restart_next(draft: Draft, stale: dict[Node, str]) -> Activity:
    if not stale:
        return IDLE
    node = min(stale, key=roll_order.turn)
    key, left = node.group_key, f"{wording.count(len(stale), 'pod')} to restart"
    other_roles = (role for role in Role if role != Role.COMPUTE)
    scope = [node.roster] if node.role == Role.COMPUTE else draft.of_role(*other_roles)
    if busy := next((roster for roster in scope if roster.key in draft.activity.changing), None):
        draft.working_on(key, Reason.ROLLING, f"{left}, once the change of members in {busy.group.field} is over.")
        return IDLE
    draft.working_on(key, Reason.ROLLING, f"{left}; {node.name} is next, since {stale[node]}.")
    rolling = Activity(rolling=frozenset({key}))
    verdict = checking.check(draft, node, checklists.RESTART)
    if isinstance(verdict, Hold):
        return rolling | drain.drain_or_hold(draft, node, verdict)
    draft.record(verdict)
    along = [] if verdict.overrides else _going_along(draft, node, stale)
    for each in (node, *along):
        restarts.restart(draft, each, Reason.ROLL, stale[each], verdict.overrides)
    return rolling | Activity(rolling=frozenset(each.group_key for each in along))


def _going_along(view: View, node: Node, stale: dict[Node, str]) -> list[Node]:
    """The backends of its zone that restart together with this one."""
    peers = sorted((other for other in zones.peers(view, node) if other in stale), key=roll_order.turn)
    if not peers or node.backend is None:
        return []
    cleared = (other for other in peers if checking.first_hold(view, other, checklists.RESTART) is None)
    return list(itertools.islice(cleared, zones.most_at_once(view, node.backend.location) - 1))

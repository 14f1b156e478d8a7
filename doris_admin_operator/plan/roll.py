"""Restarting the pods that are out of date.

Pods that are down go first, all at once: they serve nobody, and a corrected spec must be able to reach them. The rest
go one at a time in Doris's own order: MetaService, backends, brokers, observers, followers, and the master last. Who is
master is read again before each. Compute groups roll side by side. A group that members are leaving waits for them.
"""

import itertools

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import version
from doris_admin_operator.plan import (
    actions,
    disruption,
    drain,
    last_copy,
    quorum,
    roster,
    staleness,
    steps,
    wording,
)
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster

TIERS = ((Role.META_SERVICE,), roster.BACKEND_ROLES, (Role.BROKER,), (Role.FE,))
_GUARDS_WHEN_DOWN = (*disruption.KEEPS_DATA, last_copy.restart_keeps_last_copy_now)


def upgrade_comes_first(draft: Draft, each: Roster) -> str | None:
    """The group that must be upgraded before this one gets a pod with a new image."""
    if each.upgrades_after:
        return each.upgrades_after
    if all(node.pod and node.pod.image == each.group.image for node in staleness.out_of_date(draft, each)):
        return None
    for earlier in draft.of_role(*roles_before(each.role)):
        away = any(node.name in draft.memory.absences for node in earlier)
        if away or staleness.out_of_date(draft, earlier) or _is_interrupted(earlier):
            return earlier.group.field
    return None


def roles_before(role: Role) -> list[Role]:
    return [earlier for tier in itertools.takewhile(lambda tier: role not in tier, TIERS) for earlier in tier]


def _is_interrupted(each: Roster) -> bool:
    """Whether it is to get another release, and cannot while something that it needs is missing."""
    if each.fingerprint or each.group.removed:
        return False
    release = version.of_image(each.group.image)
    return any(node.pod and version.of_image(node.pod.image) != release for node in each.running)


def roll(draft: Draft) -> None:
    current_tier_found = False
    for tier in TIERS:
        rosters = draft.of_role(*tier)
        stale = {
            node: why
            for each in rosters
            for node, why in staleness.out_of_date(draft, each).items()
            if _ours_to_roll(draft, node)
        }
        for node in [node for node in stale if _is_down(draft, node)]:
            _restart_down(draft, node, stale.pop(node))
        # They would be restarted a second time, for their image.
        stale = {node: why for node, why in stale.items() if not node.roster.upgrades_after}
        if current_tier_found or not stale:
            continue
        current_tier_found = True
        if interrupted := next(filter(_is_interrupted, draft.of_role(*roles_before(tier[0]))), None):
            message = f"Pods are restarted once {interrupted.group.field} is upgraded."
            draft.working_on(next(iter(stale)).lane, "Rolling", message)
            continue
        for lane in [[each] for each in rosters] if draft.cluster.decoupled else [rosters]:
            _restart_next(draft, {node: why for node, why in stale.items() if node.roster in lane})


def _ours_to_roll(draft: Draft, node: Node) -> bool:
    left = draft.doris is not None and not node.wanted and node.member is None
    return not (
        left
        or _is_debugged_by_hand(draft, node)
        or node.name in draft.memory.renewals
        or drain.is_under_way(draft, node)
    )


def _is_debugged_by_hand(draft: Draft, node: Node) -> bool:
    """As against by the spec, now or before. An adopted pod has no mark of that, so its peers are asked."""
    if node.pod is None or not node.pod.debugged or names.DEBUGGED_BY_SPEC in node.pod.annotations:
        return False
    each = node.roster
    return not draft.once(("debugs", each), lambda: all(peer.pod is None or peer.pod.debugged for peer in each.running))


def _is_down(draft: Draft, node: Node) -> bool:
    pod = node.pod
    if pod is None or pod.running_since is None:
        return True
    if node.role == Role.META_SERVICE and _no_frontend_can_start(draft):
        return True
    if node.alive or (pod.ready and (draft.doris is None or node.member is None)):
        return False
    return draft.has_passed(max(pod.readiness_changed, pod.running_since) + draft.timings.election)


def _no_frontend_can_start(draft: Draft) -> bool:
    """The MetaService's probe only tries its port, so this is all that shows one that cannot serve."""
    pods = [node.pod for node in draft.nodes(Role.FE) if node.pod]
    if draft.doris or not pods or any(pod.ready for pod in pods):
        return False
    return draft.has_passed(max(pod.readiness_changed for pod in pods) + draft.timings.election)


def _restart_down(draft: Draft, node: Node, why: str) -> None:
    overrides = draft.clear(node, _GUARDS_WHEN_DOWN)
    if overrides is not None and node.pod:
        message = f"Restarting {node.name}, which is not serving: {why}."
        actions.delete(draft, steps.Reason.ROLL, message, node.pod.body, node.lane, overrides)


def _restart_next(draft: Draft, stale: dict[Node, str]) -> None:
    if not stale:
        return
    node = min(stale, key=turn)
    left = f"{wording.count(len(stale), 'pod')} to restart"
    scope = [node.roster] if node.role == Role.COMPUTE else draft.of_role(*(r for r in Role if r != Role.COMPUTE))
    if busy := next((each for each in scope if each.busy), None):
        draft.working_on(node.lane, "Rolling", f"{left}, once the change of members in {busy.group.field} is over.")
        return
    draft.working_on(node.lane, "Rolling", f"{left}; {node.name} is next, since {stale[node]}.")
    draft.rolling[node.lane] = node.role
    disruption.restart(draft, node, steps.Reason.ROLL, stale[node])
    drain.stop_the_loads(draft, node)


def turn(node: Node) -> tuple[bool, bool, bool, bool, int]:
    return node.is_master, node.serving, quorum.votes(node.member), node.role == Role.CN, -node.ordinal

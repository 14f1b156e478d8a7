"""Starting a pod again on empty volumes, in place.

The claims are deleted first. Kubernetes keeps them until the pod is gone, and so the new pod cannot take them back.
Once that has begun it is finished whatever else happens; until then it is only an intention, and is planned afresh,
guards and all. An FE is dropped from Doris first, by `frontends`, and a serving backend is drained, or else checked by
`wal_check`.
"""

from doris_admin_operator.api import names
from doris_admin_operator.plan.facts import replacements, wal
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import actions, clock, memory, pods, stages
from doris_admin_operator.plan.model.activity import IDLE, Activity, changing_members
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Cleared, Guard, Hold
from doris_admin_operator.plan.model.instructions import drains_first, entries, subject
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations import drain, moves, wal_check

_PAST_REQUESTS_KEPT = 1000


def intend(draft: Draft, node: Node) -> None:
    """Remember that a node's present pod and claims are to be deleted."""
    if known := draft.memory.frontends.get(node.name):
        draft.memory.frontends[node.name] = known.model_copy(update={"dropped_on": node.storage})
    draft.memory.renewals[node.name] = memory.Replacement(
        pod_uid=node.pod.uid if node.pod else None,
        claim_uids=[claim.uid for claim in node.claims],
        frontend=node.frontend.name if node.frontend else None,
        request=replacements.request(draft, node),
    )


def empty_dropped_frontend(draft: Draft, node: Node) -> Activity:
    """Begin to empty an FE that Doris has dropped, unless that is under way or its pod is being debugged."""
    if node.name in draft.memory.renewals or (node.pod and node.pod.debugged):
        return IDLE
    intend(draft, node)
    return _empty(draft, node)


def carry_on(draft: Draft) -> Activity:
    """Finish the replacements that have begun, and forget those that are over or have not."""
    asked = set(entries(draft.cluster, names.REPLACE))
    _keep_the_past(draft, asked)
    nodes = {node.name: node for node in draft.nodes()} if draft.memory.renewals else {}
    activity = IDLE
    for name, replacement in list(draft.memory.renewals.items()):
        node = nodes.get(name)
        begun = node is not None and _has_begun(draft, node, replacement)
        if begun:
            draft.memory.stranded.discard(name)
        if begun and replacement.request in asked and replacement.request:
            draft.memory.replacements.add(replacement.request)
        if node and begun and node.ordinal < node.roster.size and not _is_over(node, replacement):
            activity |= _empty(draft, node)
        elif begun or draft.doris or replacement.frontend is None:
            del draft.memory.renewals[name]
    return activity


def _keep_the_past(draft: Draft, asked: set[str]) -> None:
    """Remember the requests that were carried out and have left the annotation.

    An entry that comes back, as by a revert in Git, must not empty its pod again.
    """
    past = [*draft.memory.past_replacements, *sorted(draft.memory.replacements - asked)]
    draft.memory.past_replacements = past[-_PAST_REQUESTS_KEPT:]
    draft.memory.replacements &= asked
    for entry in sorted(asked.intersection(past)):
        message = f"{entry} in {names.REPLACE} was carried out earlier. To do it again, add @ and any new text."
        draft.warn(Reason.SPENT_REPLACEMENT, message)


def _volumes_are_going(node: Node, replacement: memory.Replacement) -> bool:
    if replacement.claim_uids:
        intact = {claim.uid for claim in node.claims if not claim.terminating}
        return not intact.issuperset(replacement.claim_uids)
    return node.pod is None or node.pod.uid != replacement.pod_uid or node.pod.terminating


def _has_begun(view: View, node: Node, replacement: memory.Replacement) -> bool:
    if replacement.frontend is None:
        return _volumes_are_going(node, replacement)
    if view.doris is None:
        return bool(replacement.claim_uids) and _volumes_are_going(node, replacement)
    return node.frontend is None or node.frontend.name != replacement.frontend


def _is_over(node: Node, replacement: memory.Replacement) -> bool:
    # An FE that was empty already registers by itself, and then has nothing stale to lose.
    rejoined = node.frontend is not None and not _volumes_are_going(node, replacement)
    return rejoined or not any(map(node.has, (replacement.pod_uid, *replacement.claim_uids)))


def start_requested(draft: stages.Registered) -> stages.Replacing:
    """Begin each replacement that the annotation asks for. An FE's begins in `frontends`."""
    requests, activity = draft.replacements_asked_for(), IDLE
    nodes = {node.name: node for node in draft.nodes() if node.ordinal < node.roster.size} if requests else {}
    for name, asked in requests.items():
        node = nodes.get(name)
        if node is None:
            message = f"The annotation {names.REPLACE} names {name}, which is no pod of this cluster. Correct it."
            draft.spec_error(Reason.UNKNOWN_MEMBER, message)
        elif node.frontend is None and name not in draft.memory.renewals and not replacements.is_draining(draft, node):
            activity |= _start(draft, node, asked)
    return stages.Replacing(draft.with_activity(activity))


def _start(draft: Draft, node: Node, asked: str) -> Activity:
    if drains_first(asked) and (preparing := moves.bring_data_to_safety(draft, node)):
        return preparing
    if check := wal_check.has_passed(draft, node):
        return _finish_after(draft, node, check)
    checklist = checklists.REPLACE if node.alive or node.serving else checklists.REPLACE_WHEN_DOWN
    verdict = checking.check(draft, node, checklist)
    if isinstance(verdict, Hold):
        return drain.drain_or_hold(draft, node, verdict)
    draft.record(verdict)
    if _may_take_a_late_load(node, verdict.overrides):
        if isinstance(draining := drain.before_emptying(draft, node, verdict.overrides), Activity):
            return draining
        if not wal.goes_with_the_pod(node):
            return wal_check.begin(draft, node, asked, verdict.overrides)
    intend(draft, node)
    return _empty(draft, node, verdict.overrides)


def _may_take_a_late_load(node: Node, overrides: tuple[str, ...]) -> bool:
    """Whether a backend could lose a load that arrives while its pod stops, and no person has given that up.

    A count of 0 says nothing of such a load.
    """
    is_given_up = Guard.LOADS_ARE_FLUSHED.override(node.name) in map(subject, overrides)
    return node.backend is not None and node.serving and node.roster.group.drains and not is_given_up


def _finish_after(draft: Draft, node: Node, check: memory.WalCheck) -> Activity:
    """Empty a backend whose log was seen empty, unless its peers have failed since. What was overridden then stands."""
    granted = set(map(subject, check.overrides))
    found = checking.holds(draft, node, checklists.REPLACE_AFTER_WAL_CHECK)
    verdict = checking.judge_for(draft, node, (hold for hold in found if hold.override not in granted))
    draft.record(verdict)
    if isinstance(verdict, Cleared):
        intend(draft, node)
        return _empty(draft, node, (*check.overrides, *verdict.overrides))
    if not verdict.waiting:
        draft.memory.wal_checks[node.name] = check.model_copy(update={"pod_uid": None, "tries": check.tries + 1})
    return IDLE


def _empty(draft: Draft, node: Node, overrides: tuple[str, ...] = ()) -> Activity:
    """Delete the claims and then the pod that a replacement names, and expect the node back."""
    replacement, pod = draft.memory.renewals[node.name], node.pod
    old_claims = [claim for claim in node.claims if claim.uid in replacement.claim_uids]
    if not draft.memory.absences.get(node.name, memory.Absence(emptied=True)).emptied:
        del draft.memory.absences[node.name]
    actions.expect_back(draft, node, emptied=True)
    doing = f"{node.name} is starting again on empty volumes."
    if pod and pod.terminating and replacement.request and not node.alive:
        doing += " If its node does not answer, the pod is deleted by force a minute after its grace period."
    draft.working_on(node.group_key, Reason.REPLACING, doing)
    for claim in old_claims:
        message = f"Deleting the claim {claim.name}, so that {node.name} starts empty."
        actions.delete_claim(draft, Reason.REPLACE, message, claim, node.group_key, overrides)
    if pod and (pod.uid == replacement.pod_uid or (old_claims and pod.scheduled)):
        _delete_pod(draft, node, pod, overrides, is_asked_for=replacement.request is not None)
    return changing_members(node.group_key)


def _delete_pod(draft: Draft, node: Node, pod: pods.Pod, overrides: tuple[str, ...], *, is_asked_for: bool) -> None:
    # On a lost node nothing ever confirms the deletion. A person has asked, and Doris agrees that it is dead.
    meta = pod.body["metadata"]
    # Kubernetes dates the end of the grace period by its own clock, which a sandbox does not speed up.
    grace = meta.get("deletionGracePeriodSeconds") or 0
    deadline = clock.latest(meta.get("deletionTimestamp")) - grace + grace * draft.timings.second
    abandoned = pod.terminating and is_asked_for and draft.doris is not None and not node.alive
    force = abandoned and draft.has_passed(deadline + draft.timings.election)
    message = f"Deleting the pod {node.name}" + (", whose node does not answer." if force else ", to start it empty.")
    actions.delete(draft, Reason.REPLACE, message, pod.body, node.group_key, overrides, force=force)

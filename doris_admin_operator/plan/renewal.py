"""Starting a pod again on empty volumes, in place.

The claims are deleted first. Kubernetes keeps them until the pod is gone, and so the new pod cannot take them back.
Once that has begun it is finished whatever else happens; until then it is only an intention, and is planned afresh,
guards and all. An FE is dropped from Doris first, by `frontends`, and a serving backend is drained, or else checked by
`wal_check`.
"""

from doris_admin_operator.api import names
from doris_admin_operator.plan import (
    actions,
    capacity,
    clock,
    disruption,
    drain,
    identity,
    last_copy,
    memory,
    steps,
    wal,
    wal_check,
)
from doris_admin_operator.plan.draft import Check, Draft, Remark, entries, subject
from doris_admin_operator.plan.roster import Node

_PAST_REQUESTS_KEPT = 1000
_KEEPS_DATA: tuple[Check, ...] = (last_copy.no_last_copy, capacity.data_comes_back, wal.emptying_keeps_loads)
_GUARDS_WHEN_SERVING = (
    *disruption.KEEPS_SERVICE,
    *_KEEPS_DATA,
    wal_check.loads_have_paused,
    *disruption.LAST_LOOK,
    last_copy.no_last_copy_now,
)
_GUARDS_WHEN_CHECKED = (identity.doris_is_known, last_copy.no_last_copy, last_copy.no_last_copy_now)
_GUARDS_WHEN_DOWN = (
    identity.doris_is_known,
    disruption.is_not_on_its_way_back,
    *_KEEPS_DATA,
    last_copy.no_last_copy_now,
)


def request(draft: Draft, node: Node) -> str | None:
    """The annotation's entry that asks to replace this node, unless that is done or under way."""
    return None if node.name in draft.memory.renewals else draft.replacements_asked_for().get(node.name)


def intend(draft: Draft, node: Node) -> None:
    if known := draft.memory.frontends.get(node.name):
        known.dropped_on = node.storage
    draft.memory.renewals[node.name] = memory.Renewal(
        pod_uid=node.pod.uid if node.pod else None,
        claim_uids=[claim.uid for claim in node.claims],
        frontend=node.frontend.name if node.frontend else None,
        request=request(draft, node),
    )


def empty_dropped_frontend(draft: Draft, node: Node) -> None:
    if node.name not in draft.memory.renewals and not (node.pod and node.pod.debugged):
        intend(draft, node)
        _empty(draft, node)


def carry_on(draft: Draft) -> None:
    """Finish the renewals that have begun, and forget those that are over or have not."""
    asked = set(entries(draft.cluster, names.REPLACE))
    _keep_the_past(draft, asked)
    nodes = {node.name: node for node in draft.nodes()} if draft.memory.renewals else {}
    for name, renewal in list(draft.memory.renewals.items()):
        node = nodes.get(name)
        begun = node is not None and _has_begun(draft, node, renewal)
        if begun:
            draft.memory.stranded.discard(name)
        if begun and renewal.request in asked and renewal.request:
            draft.memory.replacements.add(renewal.request)
        if node and begun and node.ordinal < node.roster.size and not _is_over(node, renewal):
            _empty(draft, node)
        elif begun or draft.doris or renewal.frontend is None:
            del draft.memory.renewals[name]


def _keep_the_past(draft: Draft, asked: set[str]) -> None:
    """An entry that comes back, as by a revert in Git, must not empty its pod again."""
    past = [*draft.memory.past_replacements, *sorted(draft.memory.replacements - asked)]
    draft.memory.past_replacements = past[-_PAST_REQUESTS_KEPT:]
    draft.memory.replacements &= asked
    for entry in sorted(asked.intersection(past)):
        message = f"{entry} in {names.REPLACE} was carried out earlier. To do it again, add @ and any new text."
        draft.warn("SpentReplacement", message)


def _volumes_are_going(node: Node, renewal: memory.Renewal) -> bool:
    if renewal.claim_uids:
        intact = {claim.uid for claim in node.claims if not claim.terminating}
        return not intact.issuperset(renewal.claim_uids)
    return node.pod is None or node.pod.uid != renewal.pod_uid or node.pod.terminating


def _has_begun(draft: Draft, node: Node, renewal: memory.Renewal) -> bool:
    if renewal.frontend is None:
        return _volumes_are_going(node, renewal)
    if draft.doris is None:
        return bool(renewal.claim_uids) and _volumes_are_going(node, renewal)
    return node.frontend is None or node.frontend.name != renewal.frontend


def _is_over(node: Node, renewal: memory.Renewal) -> bool:
    # An FE that was empty already registers by itself, and then has nothing stale to lose.
    rejoined = node.frontend is not None and not _volumes_are_going(node, renewal)
    return rejoined or not any(map(node.has, (renewal.pod_uid, *renewal.claim_uids)))


def start_requested(draft: Draft) -> None:
    requests = draft.replacements_asked_for()
    nodes = {node.name: node for node in draft.nodes() if node.ordinal < node.roster.size} if requests else {}
    for name in requests:
        node = nodes.get(name)
        if node is None:
            message = f"The annotation {names.REPLACE} names {name}, which is no pod of this cluster. Correct it."
            draft.problems.append(Remark("UnknownMember", message))
        elif node.frontend is None and name not in draft.memory.renewals and not drain.is_under_way(draft, node):
            _start(draft, node, requests[name])


def _start(draft: Draft, node: Node, asked: str) -> None:
    if check := wal_check.has_passed(draft, node):
        _finish_after(draft, node, check)
        return
    overrides = draft.clear(node, _GUARDS_WHEN_SERVING if node.alive or node.serving else _GUARDS_WHEN_DOWN)
    if overrides is None:
        drain.stop_the_loads(draft, node)
        return
    if wal.may_take_a_late_load(node, overrides):
        if drain.before_emptying(draft, node, overrides) is None:
            return
        if not wal.goes_with_the_pod(node):
            wal_check.begin(draft, node, asked, overrides)
            return
    intend(draft, node)
    _empty(draft, node, overrides)


def _finish_after(draft: Draft, node: Node, check: memory.WalCheck) -> None:
    """Its peers may have failed since it was stopped. What a person overrode then still stands."""
    granted = set(map(subject, check.overrides))
    holds = (guard(draft, node) for guard in _GUARDS_WHEN_CHECKED)
    standing = (hold for hold in holds if hold and hold.override not in granted)
    overrides = draft.clear_holds(standing, node.incarnation, node.lane)
    if overrides is not None:
        intend(draft, node)
        _empty(draft, node, (*check.overrides, *overrides))
    elif not draft.holds[-1].waiting:
        check.pod_uid, check.tries = None, check.tries + 1


def _empty(draft: Draft, node: Node, overrides: tuple[str, ...] = ()) -> None:
    renewal, pod = draft.memory.renewals[node.name], node.pod
    old_claims = [claim for claim in node.claims if claim.uid in renewal.claim_uids]
    node.roster.busy = True
    if not draft.memory.absences.get(node.name, memory.Absence(emptied=True)).emptied:
        del draft.memory.absences[node.name]
    actions.expect_back(draft, node, emptied=True)
    doing = f"{node.name} is starting again on empty volumes."
    if pod and pod.terminating and renewal.request and not node.alive:
        doing += " If its node does not answer, the pod is deleted by force a minute after its grace period."
    draft.working_on(node.lane, "Replacing", doing)
    for claim in old_claims:
        message = f"Deleting the claim {claim.name}, so that {node.name} starts empty."
        actions.delete_claim(draft, steps.Reason.REPLACE, message, claim, node.lane, overrides)
    if pod is None or not (pod.uid == renewal.pod_uid or (old_claims and pod.scheduled)):
        return
    # On a lost node nothing ever confirms the deletion. A person has asked, and Doris agrees that it is dead.
    meta = pod.body["metadata"]
    # Kubernetes dates the end of the grace period by its own clock, which a sandbox does not speed up.
    grace = meta.get("deletionGracePeriodSeconds") or 0
    deadline = clock.latest(meta.get("deletionTimestamp")) - grace + grace * draft.timings.second
    abandoned = pod.terminating and renewal.request is not None and draft.doris is not None and not node.alive
    force = abandoned and draft.has_passed(deadline + draft.timings.election)
    message = f"Deleting the pod {node.name}" + (", whose node does not answer." if force else ", to start it empty.")
    actions.delete(draft, steps.Reason.REPLACE, message, pod.body, node.lane, overrides, force=force)

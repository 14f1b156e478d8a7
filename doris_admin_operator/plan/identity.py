"""Whether the Doris that answers is known: readable, whole, and the cluster that we have been running.

While it is not, `draft.doris` stays None, and no stage drops a member, shrinks a group or deletes a volume.
"""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan import actions, clock, earlier, matching, pods, snapshot, steps
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node
from doris_admin_operator.render import containers

SPLIT = "Split"


def doris_is_known(draft: Draft, node: Node) -> Hold | None:
    if draft.unknown is None:
        return None
    passing = draft.unknown.reason not in (SPLIT, snapshot.Cause.LOGIN_REFUSED)
    message = f"{node.name} stays as it is until Doris can be read: {draft.unknown.message}"
    if passing and _is_shut_out(draft):
        passing = False
        message += " Check the operator's way to the FEs. If spec.tls is new, remove it until the FEs offer TLS."
    return Hold(Guard.DORIS_IS_KNOWN, node.name, message, waiting=passing)


def _is_shut_out(draft: Draft) -> bool:
    """Whether the FEs have long been well, and still cannot be read."""
    before = earlier.condition(draft.seen.resource, "Connected")
    pods = [node.pod for node in draft.nodes(groups.Role.FE) if node.pod]
    in_the_way = before.get("reason") in (snapshot.Cause.UNREACHABLE, snapshot.Cause.UNREADABLE)
    if not in_the_way or not all(pod.ready for pod in pods):
        return False
    since = max([clock.latest(before.get("lastTransitionTime")), *(pod.readiness_changed for pod in pods)])
    return draft.has_passed(since + draft.timings.stall)


def establish(draft: Draft) -> None:
    doris = draft.seen.doris
    if isinstance(doris, snapshot.Outage):
        draft.unknown = Remark(doris.cause, doris.message)
        return
    cluster_id, remembered = doris.master.cluster_id, draft.memory.cluster_id
    if remembered not in (None, cluster_id) and not _accepts_new_id(draft, doris):
        return
    draft.memory.cluster_id = cluster_id
    draft.foreign = matching.attach_members(draft.seen, doris, draft.rosters, draft.memory)
    draft.strays = _strays(draft, doris)
    for node in draft.nodes(groups.Role.FE):
        if node.name in draft.strays and draft.clear(node, (_one_cluster,)) is None:
            draft.unknown = Remark(SPLIT, f"{node.name} runs a cluster of its own.")
    if draft.unknown is None:
        draft.doris = doris


def _accepts_new_id(draft: Draft, doris: snapshot.Doris) -> bool:
    new, old = doris.master.cluster_id, draft.memory.cluster_id
    message = (
        f"Doris answers with ClusterId {new}, but this cluster is {old}: an FE has started afresh. It gets no client "
        "traffic. Bring back the other FEs, or accept the new, empty cluster by the override."
    )
    if draft.clear_holds([Hold(Guard.ONE_CLUSTER, new, message)]) is None:
        draft.strays = [witness.pod for witness in doris.witnesses if witness.cluster_id != old]
        draft.unknown = Remark(SPLIT, f"its ClusterId changed from {old} to {new}.")
        return False
    _forget_cluster(draft)
    return True


def _forget_cluster(draft: Draft) -> None:
    # Were they kept, the old FEs would count as dropped, and their volumes, the last of that cluster, be deleted.
    draft.memory.frontends.clear()
    draft.memory.renewals.clear()
    draft.memory.cluster_id = None
    if draft.memory.may_be_founded:
        draft.memory.may_be_founded = False
    draft.memory.root_has_password = draft.memory.admin_has_password = False


def _strays(draft: Draft, doris: snapshot.Doris) -> list[str]:
    master = next((node.name for node in draft.nodes(groups.Role.FE) if node.member is doris.master), None)
    return [
        witness.pod
        for witness in doris.witnesses
        if witness.cluster_id != draft.memory.cluster_id or (witness.is_master and master not in (None, witness.pod))
    ]


def _one_cluster(draft: Draft, node: Node) -> Hold:
    message = (
        f"{node.name} runs a cluster of its own beside {draft.memory.cluster_id}, and gets no client traffic. "
        "Save what was written to it, then use the override to empty it and join it again."
    )
    return Hold(Guard.ONE_CLUSTER, node.name, message)


def waits_empty(draft: Draft, node: Node) -> bool:
    """Whether its init container holds an FE back for having no metadata. With metadata, that ends at once."""
    since = pods.init_running_since(node.pod, containers.WAIT_FOR_MASTER) if node.pod else None
    return since is not None and draft.has_passed(since + draft.timings.election)


def _has_shown_its_volume(draft: Draft, node: Node) -> bool:
    """Whether an FE on a kept claim has had the time to show if that holds metadata."""
    if node.pod is None:
        return not node.claims
    return node.pod.has_run or waits_empty(draft, node) or draft.has_passed(node.pod.created + draft.timings.startup)


def report_emptied_founder(draft: Draft) -> None:
    """FE pod 0 with an empty volume waits for a master. If none can come, only a person may start anew."""
    node = next(draft.nodes(groups.Role.FE), None)
    if draft.unknown is None or node is None or node.pod is None or node.pod.has_run or not waits_empty(draft, node):
        return
    message = (
        f"{node.name} has an empty volume, and waits for a master so that it starts no second cluster. "
        "Bring back the other FEs or its volume. If one FE still has its volume, follow the runbook quorum-lost. The "
        "override starts a new, empty cluster."
    )
    if draft.memory.may_be_founded and not all(_has_shown_its_volume(draft, other) for other in node.roster):
        return
    hold = Hold(Guard.ONE_CLUSTER, node.name, message)
    all_are_empty = draft.memory.may_be_founded is False and not draft.override_for(hold.override, node.incarnation)
    overrides = () if all_are_empty else draft.clear_holds([hold], node.incarnation, node.lane)
    if overrides is not None:
        _forget_cluster(draft)
        restart = f"Restarting {node.name} to start a new cluster."
        actions.delete(draft, steps.Reason.REPLACE, restart, node.pod.body, node.lane, overrides)

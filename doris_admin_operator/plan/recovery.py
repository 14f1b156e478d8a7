"""Restarting a pod that runs while Doris reports its member dead."""

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import actions, disruption, last_copy, memory, missing_pods, staleness, steps, wording
from doris_admin_operator.plan.draft import Check, Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node

_SHARE_THAT_IS_AN_OUTAGE = 3


def revive(draft: Draft) -> None:
    if draft.doris is None:
        # The grace period counts time that Doris was heard to say so.
        for revival in draft.memory.revivals.values():
            revival.dead_since = None
        return
    settings = draft.cluster.recovery
    grace = settings.restart_dead_after_seconds * draft.timings.second
    earlier, draft.memory.revivals = draft.memory.revivals, {}
    for node in draft.nodes():
        if node.member and node.ordinal < node.roster.size:
            _watch(draft, node, earlier.get(node.name), grace)


def warn_of_recovery_mode(draft: Draft) -> None:
    for node in draft.nodes(Role.FE) if draft.doris else ():
        if node.pod and names.RECOVERY_ANNOTATION in node.pod.annotations:
            message = (
                f"{node.name} still has the annotation {names.RECOVERY_ANNOTATION}, so at its next start it leaves the "
                "other followers and founds a journal of its own. Remove the annotation."
            )
            draft.warn("RecoveryModeLeftOn", message)


def _watch(draft: Draft, node: Node, revival: memory.Revival | None, grace: float) -> None:
    pod = node.pod
    if revival and pod and revival.pod_uid == pod.uid and not pod.terminating:
        # That restart never happened.
        revival.restarts, revival.pod_uid = revival.restarts - 1, None
    dead = node.member is not None and not node.member.alive
    if not dead or pod is None or pod.running_since is None or pod.terminating or pod.debugged:
        recovered = node.serving and pod is not None and draft.now > pod.readiness_changed + grace
        if revival and revival.restarts and not recovered:
            draft.memory.revivals[node.name] = revival.model_copy(update={"dead_since": None})
        return
    revival = draft.memory.revivals[node.name] = revival or memory.Revival()
    revival.dead_since = revival.dead_since or draft.now
    since = max(revival.dead_since, pod.created)
    if pod.ready and not draft.has_passed(pod.readiness_changed + 2 * draft.timings.heartbeat):
        # It may have just recovered, and Doris not have heard yet.
        return
    # A large member takes long to start, and the kubelet already allows it the spec's startTimeout.
    is_taken = pod.starting or node.name in draft.memory.renewals or node in staleness.out_of_date(draft, node.roster)
    if (
        is_taken
        or not draft.cluster.recovery.max_restarts
        or not draft.has_passed(since + grace * 2 ** min(revival.restarts, 16))
    ):
        return
    overrides = draft.clear(node, REVIVAL_GUARDS)
    if overrides is not None:
        revival.restarts, revival.pod_uid = revival.restarts + 1, pod.uid
        message = f"Restarting {node.name} (try {revival.restarts}): its pod runs, but Doris reports it dead."
        actions.delete(draft, steps.Reason.RESTART_DEAD, message, pod.body, node.lane, overrides)


def restart_limit(draft: Draft, node: Node) -> Hold | None:
    restarts = draft.memory.revivals[node.name].restarts
    if restarts < draft.cluster.recovery.max_restarts:
        return None
    advice = f"Find the cause in its log{missing_pods.or_replace(draft, node)}."
    message = f"{node.state}, after {wording.count(restarts, 'restart')}. {advice}"
    return Hold(Guard.RESTART_LIMIT, node.name, message)


def no_wider_outage(draft: Draft, node: Node) -> Hold | None:
    """When many die together the cause is not in their pods, and restarting them would only lose their caches."""

    def tally() -> tuple[int, int]:
        roles = STORING_ROLES if node.role in STORING_ROLES else (node.role,)
        rosters = [node.roster] if node.role == Role.COMPUTE else draft.of_role(*roles)
        listed = [other.member for each in rosters for other in each.running if other.member]
        return sum(not member.alive for member in listed), len(listed)

    dead, total = draft.once(("dead", node.lane), tally)
    if dead <= max(1, total // _SHARE_THAT_IS_AN_OUTAGE):
        return None
    message = f"{node.name} is not restarted: {dead} of {total} are dead. Look for a common cause, such as the network."
    return Hold(Guard.NO_WIDER_OUTAGE, node.name, message)


REVIVAL_GUARDS: tuple[Check, ...] = (
    restart_limit,
    no_wider_outage,
    last_copy.volumes_are_known,
    *disruption.KEEPS_DATA,
    last_copy.restart_keeps_last_copy_now,
)

"""The pods that Kubernetes does not create, place or start, and its own reason."""

from doris_admin_operator.api import names
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.roster import Node

POD_REFUSED = "PodRefused"


def refused(draft: Draft) -> list[Remark]:
    """A remark for each group whose StatefulSet may not create a pod."""
    return [
        Remark(
            POD_REFUSED,
            f"Kubernetes refuses a pod of {each.group.field}: {reason}. Correct the spec, or the quota, policy or "
            "object that this names. Kubernetes then tries again by itself.",
            each.group.key,
        )
        for each in draft.rosters
        if (reason := draft.seen.pod_refusals.get(each.group.statefulset))
    ]


def failing_for_long(draft: Draft) -> Remark | None:
    """A remark on the first pod that has long been unable to run, with no step of ours behind it."""
    for node in draft.nodes():
        pod = node.pod
        if pod is None or not node.wanted or pod.ready or pod.terminating:
            continue
        is_failing = pod.failure is not None or pod.restarts > 1 or pod.unschedulable
        if is_failing and draft.has_passed(pod.readiness_changed + draft.timings.startup):
            return _keeps_failing(draft, node) if pod.has_run else _cannot_start(node)
    return None


def _keeps_failing(draft: Draft, node: Node) -> Remark:
    return Remark("MemberFailing", f"{node.name} keeps failing. Find the cause in its log{or_replace(draft, node)}.")


def _cannot_start(node: Node) -> Remark:
    return Remark("PodCannotStart", f"{node.state}. Correct {node.roster.group.field}, or supply what the pod lacks.")


def or_replace(draft: Draft, node: Node) -> str:
    """The advice to replace a member that is down, or nothing where its volume may hold a last copy."""
    doris = draft.doris
    has_last_replica = node.stores_tablets and doris and doris.recent_health and doris.recent_health.unrecoverable
    if doris is None or has_last_replica or node.is_master:
        return ""
    return f", or replace it with the annotation {names.REPLACE}={node.name}"

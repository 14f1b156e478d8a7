"""The pods that Kubernetes does not create, place or start, and its own reason."""

from doris_admin_operator.plan.facts import tablet_health
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def refused(view: View) -> list[Remark]:
    """A remark for each group whose StatefulSet may not create a pod."""
    return [
        Remark(
            Reason.POD_REFUSED,
            f"Kubernetes refuses a pod of {roster.group.field}: {reason}. Correct the spec, or the quota, policy or "
            "object that this names. Kubernetes then tries again by itself.",
            roster.key,
        )
        for roster in view.rosters
        if (reason := view.seen.pod_refusals.get(roster.group.statefulset))
    ]


def failing_for_long(view: View) -> Remark | None:
    """A remark on the first pod that has long been unable to run, with no step of ours behind it."""
    for node in view.nodes():
        pod = node.pod
        if pod is None or not node.wanted or pod.ready or pod.terminating:
            continue
        is_failing = pod.failure is not None or pod.restarts > 1 or pod.unschedulable
        if is_failing and view.has_passed(pod.readiness_changed + view.timings.startup):
            return _keeps_failing(view, node) if pod.has_run else _cannot_start(node)
    return None


def _keeps_failing(view: View, node: Node) -> Remark:
    return Remark(
        Reason.MEMBER_FAILING,
        f"{node.name} keeps failing. Find the cause in its log{tablet_health.advice_to_replace(view, node)}.",
    )


def _cannot_start(node: Node) -> Remark:
    group = node.roster.group
    message = f"{node.state}. Correct {group.field}, or supply what the pod lacks."
    if group.zone and node.pod and node.pod.unschedulable:
        message += f" If {group.zone} is the wrong zone, give the pool another name too: a pool keeps its zone."
    return Remark(Reason.POD_CANNOT_START, message)

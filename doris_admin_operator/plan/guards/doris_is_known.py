"""The guard `doris_is_known`. A member that cannot be seen must not be taken to be absent."""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import clock, last_status, snapshot
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.view import View


def doris_is_known(view: View, proposal: Proposal) -> Hold | None:
    """Hold everything while Doris cannot be read, has no master that can commit or looks split."""
    node = proposal.node
    if view.unknown is None:
        return None
    waiting = view.unknown.reason not in (Reason.SPLIT, snapshot.Cause.LOGIN_REFUSED)
    message = f"{node.name} stays as it is until Doris can be read: {view.unknown.message}"
    if waiting and _is_shut_out(view):
        waiting = False
        message += " Check the operator's way to the FEs. If spec.tls is new, remove it until the FEs offer TLS."
    return Hold(Guard.DORIS_IS_KNOWN, node.name, message, waiting=waiting)


def _is_shut_out(view: View) -> bool:
    """Whether the FEs have long been well, and still cannot be read."""
    connected = last_status.condition(view.seen.resource, "Connected")
    pods = [node.pod for node in view.nodes(groups.Role.FE) if node.pod]
    in_the_way = connected.get("reason") in (snapshot.Cause.UNREACHABLE, snapshot.Cause.UNREADABLE)
    if not in_the_way or not all(pod.ready for pod in pods):
        return False
    since = max([clock.latest(connected.get("lastTransitionTime")), *(pod.readiness_changed for pod in pods)])
    return view.has_passed(since + view.timings.stall)

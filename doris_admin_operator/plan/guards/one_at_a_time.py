"""The guard `one_at_a_time`. Doris reads healthy too early, so the next pod goes only when the last one has settled."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.facts import neighbours, quorum, settling
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import ROLES_WITH_COPIES, STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View


def one_at_a_time(view: View, proposal: Proposal) -> Hold | None:
    """Hold a pod while another is on its way down or up. The last look is at other resources' members."""
    action, node = proposal.action, proposal.node
    if proposal.is_last_look:
        return _a_neighbour_goes_first(view, proposal)
    if action is Action.REPLACE and not (node.alive or node.serving):
        return _is_only_restarting(view, node)
    if action is Action.DROP:
        # Dropping an FE that is already down takes nothing away.
        counts = node.serving and (node.wanted or quorum.votes(node.member))
        return _a_peer_is_away(view, node) if counts else None
    return _a_peer_is_away(view, node) or _is_last_to_serve(view, node)


def _a_peer_is_away(view: View, node: Node) -> Hold | None:
    """Hold a pod while one that we took away is not back, or a peer is on its way down or up."""
    peers = STORING_ROLES if node.role in STORING_ROLES else (node.role,)
    for other in view.nodes():
        independent = node.role == other.role == Role.COMPUTE and other.roster is not node.roster
        if other is node or independent:
            continue
        if other.name in view.memory.absences or other.name in view.memory.renewals:
            why = settling.unsettled(view, other) or f"{other.name} is not back in full"
        elif other.role in peers and other.ordinal < other.roster.size and other.pod:
            in_motion = other.serving or other.alive or other.pod.terminating or other.pod.cannot_start
            why = (settling.unsettled(view, other) if in_motion else None) or ""
        else:
            continue
        if why:
            waiting = not settling.needs_a_person(view, other)
            advice = "" if waiting else f" Bring {other.name} back first."
            return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} waits its turn: {why}.{advice}", waiting)
    return None


def _is_last_to_serve(view: View, node: Node) -> Hold | None:
    """Hold the only serving pod of a group of several that has no quorum or replicas of its own."""
    others = [other for other in node.roster.running if other is not node]
    if node.role in ROLES_WITH_COPIES or not node.serving or not others or any(other.serving for other in others):
        return None
    message = f"{node.name} is the only pod of {node.roster.group.field} that serves: {others[0].state}."
    return Hold(Guard.ONE_AT_A_TIME, node.name, message, not settling.needs_a_person(view, others[0]))


def _is_only_restarting(view: View, node: Node) -> Hold | None:
    """Hold the replacement of a member that we have only restarted.

    It is not dead, and must not be emptied as if it were.
    """
    absence = view.memory.absences.get(node.name)
    if absence is None or absence.emptied or settling.stays_down(view, node) or settling.needs_a_person(view, node):
        return None
    return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} is not emptied while it restarts: {node.state}.", True)


def _a_neighbour_goes_first(view: View, proposal: Proposal) -> Hold | None:
    """Hold a pod while another resource's members are unsettled, or have the turn."""
    node = proposal.node
    # A drain takes no replica away, so it waits only for its turn.
    why = neighbours.why_unsettled(view) if node.stores_tablets and proposal.action is not Action.DRAIN else None
    if not why and (node.stores_tablets or quorum.votes(node.member)):
        why = neighbours.why_not_our_turn(view, node.role)
    return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} waits its turn: {why}.", waiting=True) if why else None

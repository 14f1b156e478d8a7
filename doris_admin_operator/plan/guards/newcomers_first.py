"""The guard `newcomers_first`. A drain that began without the new pool would fill the old backends that stay."""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import settling
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def newcomers_first(view: View, proposal: Proposal) -> Hold | None:
    """Hold a leaving backend while another group has yet to start the backends that are to take its tablets."""
    node = proposal.node
    if node.wanted or node.backend is None or not node.stores_tablets:
        return None
    homes = {node.backend.location, *view.cluster.placement}
    for other in view.nodes(groups.Role.BE):
        is_elsewhere = (other.roster.group.location or groups.DEFAULT_LOCATION) not in homes
        if other.roster is node.roster or is_elsewhere or not _is_awaited(other):
            continue
        waiting = not settling.needs_a_person(view, other)
        advice = "" if waiting else f" Correct {other.roster.group.field}, or put the edit back."
        message = f"{node.name} stays until the new backends can take its tablets: {_state(other)}.{advice}"
        return Hold(Guard.NEWCOMERS_FIRST, node.name, message, waiting)
    return None


def _is_awaited(node: Node) -> bool:
    """Whether a backend is wanted, and has not yet told Doris of its disks."""
    backend = node.backend
    if not node.wanted or (backend and backend.tablets):
        return False
    return backend is None or not backend.alive or (backend.total_bytes <= 1 and not backend.compute_only)


def _state(node: Node) -> str:
    return f"{node.name} has not yet reported its disks" if node.serving else node.state

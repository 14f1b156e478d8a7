"""Which backends take their share of the recycle bin with them, and since when their volumes have been filled."""

from doris_admin_operator.plan.facts import replacements
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View


def holder(node: Node) -> str:
    """The key of a backend and its volume in `memory.departures`."""
    claims = node.data_claims
    volume = claims[0].uid if claims else node.pod.uid if node.pod else ""
    return f"{node.backend.id if node.backend else ''}/{volume}"


def is_going(view: View, node: Node) -> bool:
    """Whether a backend is leaving or being emptied, and so takes its share of the recycle bin with it."""
    if node.backend is None:
        return False
    absence = view.memory.absences.get(node.name)
    is_emptied = absence is not None and absence.emptied and node.pod is not None and node.pod.uid == absence.pod_uid
    is_checked = node.name in replacements.pods_being_checked(view, node.roster)
    if not node.wanted or node.backend.decommissioned or is_emptied or is_checked:
        # A dead one may be between pods, and its volume not known.
        return node.alive or holder(node) in view.memory.departures
    return node.name in view.memory.renewals and holder(node) in view.memory.departures


def going_with(view: View, node: Node) -> list[tuple[str, float]]:
    """The location and the age of each backend whose replicas cannot be counted on once this one has gone.

    Leavers go from the top, so the ones above it count, and as many start as can.
    """
    assert view.doris is not None
    ours = {each.backend.id: each for each in view.nodes(*STORING_ROLES) if each.backend}
    going = []
    for backend in (backend for backend in view.doris.backends if backend.tablets):
        other = ours.get(backend.id)
        is_ahead = other is not None and not other.wanted and _place(other) > _place(node)
        if other is node or is_ahead or backend.decommissioned or not backend.alive:
            going.append((backend.location, filled_since(other) if other else 0))
    return going


def _place(node: Node) -> tuple[int, str]:
    return node.ordinal, node.group_key


def filled_since(node: Node) -> float:
    """When the node's oldest data volume was made. It holds nothing that was dropped before that."""
    claims = node.data_claims
    return min(claim.created for claim in claims) if claims else node.pod.created if node.pod else 0

"""The guard `volume_is_ours`.

A claim that is older than every running FE's may be all that is left of an earlier cluster.
"""

from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def volume_is_ours(view: View, proposal: Proposal) -> Hold | None:
    """Hold the deletion of an FE's claim that is older than this cluster."""
    node = proposal.node
    founded = min((claim.created for other in node.roster if other.member for claim in other.claims), default=0.0)
    oldest = min(node.claims, key=lambda claim: claim.created)
    if oldest.created >= founded - 1:
        return None
    message = (
        f"{node.name} cannot start on the claim {oldest.name}, which is older than this cluster and may hold an "
        "earlier one's metadata. Move it away, or use the override to delete it."
    )
    return Hold(Guard.VOLUME_IS_OURS, node.name, message)

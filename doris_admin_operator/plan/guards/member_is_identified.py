"""The guard `member_is_identified`.

Not being listed proves a drain only if the list is whole and we would recognise the member in it.
"""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def member_is_identified(view: View, proposal: Proposal) -> Hold | None:
    """Hold a pod whose member may be in Doris without our seeing it."""
    node = proposal.node
    brokers = view.doris.brokers if view.doris else ()
    if node.role == Role.BROKER and isinstance(brokers, snapshot.Unreadable):
        message = f"{node.name} stays: Doris's brokers cannot be read: {brokers.message}."
        return Hold(Guard.MEMBER_IS_IDENTIFIED, node.name, message, waiting=brokers.missing_privilege is None)
    if node.namesake is None:
        return None
    message = (
        f"{node.name} stays: Doris lists {node.namesake.host}, which may be this pod under another DNS domain. "
        "Drop that entry if it is a leftover, or else start the operator with the right --cluster-domain."
    )
    return Hold(Guard.MEMBER_IS_IDENTIFIED, node.name, message)

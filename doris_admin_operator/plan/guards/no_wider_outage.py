"""The guard `no_wider_outage`.

When many die together the cause is not in their pods, and restarting them would only lose their caches.
"""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import STORING_ROLES
from doris_admin_operator.plan.model.view import View

_SHARE_THAT_IS_AN_OUTAGE = 3


def no_wider_outage(view: View, proposal: Proposal) -> Hold | None:
    """Hold the restart of a dead member while more than a third of its peers are dead too."""
    node = proposal.node

    def tally() -> tuple[int, int]:
        roles = STORING_ROLES if node.role in STORING_ROLES else (node.role,)
        rosters = [node.roster] if node.role == Role.COMPUTE else view.of_role(*roles)
        listed = [other.member for roster in rosters for other in roster.running if other.member]
        return sum(not member.alive for member in listed), len(listed)

    dead, total = view.once(("dead", node.group_key), tally)
    if dead <= max(1, total // _SHARE_THAT_IS_AN_OUTAGE):
        return None
    message = f"{node.name} is not restarted: {dead} of {total} are dead. Look for a common cause, such as the network."
    return Hold(Guard.NO_WIDER_OUTAGE, node.name, message)

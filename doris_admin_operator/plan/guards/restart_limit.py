"""The guard `restart_limit`. A member that restarts do not cure needs a person."""

from doris_admin_operator.plan.facts import tablet_health
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def restart_limit(view: View, proposal: Proposal) -> Hold | None:
    """Hold the restart of a dead member that has had spec.recovery.maxRestarts of them."""
    node, revival = proposal.node, view.memory.revivals.get(proposal.node.name)
    restarts = revival.restarts if revival else 0
    if restarts < view.cluster.recovery.max_restarts:
        return None
    advice = f"Find the cause in its log{tablet_health.advice_to_replace(view, node)}."
    message = f"{node.state}, after {wording.count(restarts, 'restart')}. {advice}"
    return Hold(Guard.RESTART_LIMIT, node.name, message)

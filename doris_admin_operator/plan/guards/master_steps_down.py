"""The guard `master_steps_down`.

A master that must leave hands over. An election instead could be won by another FE that must leave.
"""

from doris_admin_operator.plan.facts import quorum, succession
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View

MOST_STEP_DOWNS = 3


def master_steps_down(view: View, proposal: Proposal) -> Hold | None:
    """Hold a master that cannot hand over to a follower that stays. The override restarts it for an election."""
    node = proposal.node
    if not proposal.is_last_look:
        return _keeps_coming_back(view, node)
    if not succession.successors(view, node) or node.pod is None or node.pod.ip is None:
        return _has_no_successor(view, node)
    return _journal_does_not_answer(view, node)


def _keeps_coming_back(view: View, node: Node) -> Hold | None:
    """Hold a master after several have stepped down, and each time an FE that must leave has won."""
    this_run = (node.name, node.frontend and node.frontend.last_start)
    failed = [told for told in view.memory.step_downs if (told.pod, told.last_start) != this_run]
    if len(failed) < MOST_STEP_DOWNS:
        return None
    return _hold(node, f"{wording.count(len(failed), 'master')} stepped down, and each time an FE that must leave won.")


def _has_no_successor(view: View, node: Node) -> Hold | None:
    if any(member.alive for member in quorum.foreign_followers(view)):
        return None
    message = f"{node.name} stays master: no follower that stays is alive to take its place. Bring one back first."
    return Hold(Guard.MASTER_STEPS_DOWN, node.name, message)


def _journal_does_not_answer(view: View, node: Node) -> Hold | None:
    failure = succession.failed_handover(view, node)
    if failure is None or node.frontend is None or succession.any_winner_will_do(view, node):
        return None
    advice = f"Let the operator reach port {node.frontend.edit_log_port} of the FE pods."
    return _hold(node, f"its journal does not hand over: {failure.error} {advice}")


def _hold(node: Node, cause: str) -> Hold:
    message = f"{node.name} stays master: {cause} Or put the edit back. The override restarts it for an election."
    return Hold(Guard.MASTER_STEPS_DOWN, node.name, message)

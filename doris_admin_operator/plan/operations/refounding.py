"""Starting a new cluster in place of one whose metadata is gone."""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import founding
from doris_admin_operator.plan.guards import checking
from doris_admin_operator.plan.guards.one_cluster import one_cluster
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model import actions
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Cleared, Guard
from doris_admin_operator.plan.model.reasons import Reason


def report_emptied_founder(draft: Draft) -> None:
    """Call a person when FE pod 0 waits on an empty volume for a master that cannot come, or restart it if told to."""
    node = next(draft.nodes(groups.Role.FE), None)
    if draft.unknown is None or node is None or node.pod is None or node.pod.has_run:
        return
    if not founding.waits_empty(draft, node):
        return
    if draft.memory.may_be_founded and not all(founding.has_shown_its_volume(draft, other) for other in node.roster):
        return
    hold = one_cluster(draft, Proposal(Action.FOUND, node))
    # An override that turned out not to be needed is spent too, or it would serve a later loss.
    given = draft.override_for(Guard.ONE_CLUSTER.override(node.name), node.incarnation)
    verdict = Cleared((given,), node.incarnation) if given else checking.judge_for(draft, node, [hold])
    if cleared := draft.record(verdict):
        draft.memory.forget_cluster()
        restart = f"Restarting {node.name} to start a new cluster."
        actions.delete(draft, Reason.REPLACE, restart, node.pod.body, node.group_key, cleared.overrides)

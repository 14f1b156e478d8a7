"""Restarting a pod that serves."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.facts import downtime, wal
from doris_admin_operator.plan.model import actions
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node


def restart(draft: Draft, node: Node, reason: Reason, why: str, overrides: tuple[str, ...]) -> None:
    """Delete a pod that `checklists.RESTART` has cleared, and expect it back."""
    assert node.pod is not None
    price = downtime.cost(draft, node)
    # A compute node has nothing to lose but its write-ahead log, which can be on a claim when its cache is not.
    emptied = wal.goes_with_the_pod(node) if node.role == Role.COMPUTE else node.restart_empties
    actions.expect_back(draft, node, emptied=emptied, cost=price)
    message = f"Restarting {node.name}: {why}." + (f" {price}" if price else "")
    actions.delete(draft, reason, message, node.pod.body, node.group_key, overrides)

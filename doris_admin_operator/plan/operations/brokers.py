"""Brokers leaving. They hold nothing, so they are dropped with no drain, once no backup or restore runs."""

import itertools

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members, statements
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import actions, stages, wording
from doris_admin_operator.plan.model.activity import IDLE, Activity, changing_members
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.operations import drain

IMAGE_DEFAULT_NAME = "broker001"


def name(node: Node) -> str:
    """The broker name under which a node is registered, or would be by its entry script."""
    return node.member.name if isinstance(node.member, members.Broker) else IMAGE_DEFAULT_NAME


def scale_in(draft: stages.CaughtUp) -> Activity:
    """Drop the brokers that are no longer wanted."""
    activity = IDLE
    for roster in draft.of_role(Role.BROKER) if draft.doris else ():
        verdicts = {node: draft.record(checking.check(draft, node, checklists.DROP_BROKER)) for node in roster.leavers}
        cleared = {node: verdict.overrides for node, verdict in verdicts.items() if verdict}
        for broker_name, together in itertools.groupby(cleared, name):
            nodes = list(together)
            statement = statements.drop_brokers(broker_name, drain.addresses(nodes))
            message = f"Dropping {wording.listing(node.name for node in nodes)}: no longer wanted."
            overrides = tuple(entry for node in nodes for entry in cleared[node])
            actions.run_sql(draft, Reason.DROP_MEMBER, message, statement, nodes, overrides)
            activity |= changing_members(roster.key)
    return activity

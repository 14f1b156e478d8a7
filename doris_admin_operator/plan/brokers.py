"""Brokers leaving. They hold nothing, so they are dropped with no drain, once no backup or restore runs."""

import itertools

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members, statements
from doris_admin_operator.plan import actions, disruption, drain, steps, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node

IMAGE_DEFAULT_NAME = "broker001"


def name(node: Node) -> str:
    return node.member.name if isinstance(node.member, members.Broker) else IMAGE_DEFAULT_NAME


def scale_in(draft: Draft) -> None:
    if draft.doris is None:
        return
    for each in draft.of_role(Role.BROKER):
        guards = (disruption.no_running_job,)
        cleared = {node: used for node in each.leavers if (used := draft.clear(node, guards)) is not None}
        for broker_name, together in itertools.groupby(cleared, name):
            nodes = list(together)
            each.busy = True
            statement = statements.drop_brokers(broker_name, drain.addresses(nodes))
            message = f"Dropping {wording.listing(node.name for node in nodes)}: no longer wanted."
            overrides = tuple(entry for node in nodes for entry in cleared[node])
            actions.run_sql(draft, steps.Reason.DROP_MEMBER, message, statement, nodes, overrides)

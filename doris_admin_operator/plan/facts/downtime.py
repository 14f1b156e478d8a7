"""The downtime that taking a pod away cannot avoid."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.replication import Replication
from doris_admin_operator.plan.facts import quorum, tablet_health
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View


def cost(view: View, node: Node) -> str | None:
    """A sentence on the downtime that taking this pod away causes, or None if it causes none."""
    if node.role == Role.FE:
        return quorum.restart_cost(view, node)
    if node.role not in STORING_ROLES:
        is_alone = node.roster.size == 1
        return f"{node.roster.group.field} has one pod, and is down until it is back." if is_alone else None
    tables = view.read(snapshot.replication(Freshness.WHOLE)) if node.stores_tablets else None
    if not isinstance(tables, Replication):
        return None
    settings = view.read(snapshot.SETTINGS)
    minimum = None if isinstance(settings, snapshot.Unreadable) else settings.min_load_replicas
    for demand in tablet_health.fewest_first(view, tables, node):
        replicas = demand.allocation.total
        if replicas == 1:
            return f"{demand.table} has 1 replica, so parts of it are unavailable until then."
        if demand.needed_for_loads(minimum) == replicas:
            needs = f"min_load_replica_num {demand.min_load_replicas} of " if demand.min_load_replicas else ""
            return f"{demand.table} has {needs}{replicas} replicas, so loads into it fail until then."
    return None

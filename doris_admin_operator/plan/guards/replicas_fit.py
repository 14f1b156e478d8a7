"""The guard `replicas_fit`.

Each replica of a tablet needs a backend of its own, on the location tag that its table names.
"""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import members
from doris_admin_operator.doris.replication import Source
from doris_admin_operator.plan.facts import capacity
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View

_PURPOSE_AND_LOWERING = {
    Source.PARTITIONS: ("", "replication"),
    Source.DEFAULT: (" for its new partitions", "default.replication_allocation"),
    Source.DYNAMIC: (" for its dynamic partitions", "dynamic_partition.replication_allocation"),
}


def replicas_fit(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend without which some table has more replicas than there are backends."""
    node, backend = proposal.node, proposal.node.backend
    if backend is None or not capacity.can_store(backend):
        return None
    tables = view.read(snapshot.replication(proposal.freshness))
    if isinstance(tables, snapshot.Unreadable):
        message = f"{node.name} stays: the tables' replica counts cannot be read: {tables.message}."
        return Hold(Guard.REPLICAS_FIT, node.name, message, waiting=tables.missing_privilege is None)
    location = backend.location
    _, staying = capacity.leaving_and_staying(view, node)
    most = max(tables.demands, key=lambda demand: demand.allocation.on(location), default=None)
    if most and (needed := most.allocation.on(location)) > len(staying):
        tag = "" if location == members.DEFAULT_LOCATION else f" on location {location}"
        purpose, lowering = _PURPOSE_AND_LOWERING[most.source]
        message = (
            f"{node.name} stays: {most.table} needs {wording.count(needed, 'backend')}{tag}{purpose}, {len(staying)} "
            f"would remain alive. {capacity.way_to_more(node)}, or lower the table's {lowering}."
        )
        if not staying and any(other.wanted for other in view.nodes(groups.Role.BE)):
            message += " To move the tables to the tags that stay, name those in replicaPlacement."
    elif (placed := view.cluster.placement.get(location, 0)) > len(staying):
        message = (
            f"{node.name} stays: replicaPlacement needs {wording.count(placed, 'backend')} on location {location}, "
            f"{len(staying)} would remain alive. {capacity.way_to_more(node)}, or change the placement."
        )
    elif tables.unreadable:
        message = (
            f"{node.name} stays: {tables.unreadable[0]} has no partition yet, and the operator's user may not read how "
            "many backends its partitions will need. Grant that user ADMIN_PRIV, or any privilege on the table."
        )
    else:
        return None
    return Hold(Guard.REPLICAS_FIT, node.name, message)

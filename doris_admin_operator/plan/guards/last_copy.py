"""The guard `last_copy`. A pod may have the last copy of the metadata, of a tablet or of something dropped."""

from dataclasses import replace

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.replication import Demand
from doris_admin_operator.plan.facts import internal_tables, quorum, replacements, tablet_health
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.guards.recycle_bin_is_kept import recycle_bin_is_kept
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import ROLES_WITH_COPIES, STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View

_USUAL_REPLICAS = 3


def last_copy(view: View, proposal: Proposal) -> Hold | None:
    """Hold a pod whose emptying would lose data. Where its data is on no volume, any new pod is an emptying."""
    action, node = proposal.action, proposal.node
    if action is Action.REPLACE:
        return _when_emptied(view, proposal)
    if action is Action.HIBERNATE:
        return _volumes_are_unknown(node) or _when_all_stop(node)
    unknown = _volumes_are_unknown(node) if action is Action.REVIVE and not proposal.is_last_look else None
    return unknown or _when_restarted(view, proposal)


def _when_emptied(view: View, proposal: Proposal) -> Hold | None:
    node = proposal.node
    cause = _last_metadata(view, node) if node.role == Role.FE else _last_replica(view, node, proposal.freshness)
    if cause is None:
        return recycle_bin_is_kept(view, proposal)
    return Hold(Guard.LAST_COPY, node.name, f"{node.name} is not emptied: {cause}")


def _when_restarted(view: View, proposal: Proposal) -> Hold | None:
    node = proposal.node
    if node.role not in ROLES_WITH_COPIES or not node.restart_empties:
        return None
    absence = view.memory.absences.get(node.name)
    if absence and absence.emptied and not node.serving and view.doris is None:
        return None
    hold = _when_emptied(view, proposal)
    return hold and replace(hold, message=f"{hold.message} A restart would empty it: its data is on no volume.")


def _when_all_stop(node: Node) -> Hold | None:
    """Hold hibernation for a pod whose metadata or tablets are on no volume."""
    stores = node.role in STORING_ROLES and (node.backend is None or node.backend.tablets > 0)
    if not (stores or node.role == Role.FE) or not node.restart_empties:
        return None
    message = (
        f"The cluster keeps running: the data of {node.name} is on no volume, and would be lost. "
        f"Give {node.roster.group.field} persistent volumes first."
    )
    return Hold(Guard.LAST_COPY, node.name, message)


def _volumes_are_unknown(node: Node) -> Hold | None:
    """Hold a pod of a group that has no configuration. Only a group's config says which of its volumes hold data."""
    if node.roster.conf is not None or node.role in (Role.BROKER, Role.META_SERVICE):
        return None
    group = node.roster.group
    cause = "has left the spec, and must leave Doris first" if group.removed else "has no usable config. Correct that"
    message = f"{node.name} keeps running, since its data may be on no volume: {group.field} {cause}."
    return Hold(Guard.LAST_COPY, node.name, message, waiting=group.removed)


def _last_metadata(view: View, node: Node) -> str | None:
    """Why this FE's metadata cannot be spared, or None if it can."""
    if view.doris is None:
        return "Doris cannot be read, so it may have the last copy of the metadata."
    others = [each for each in view.doris.frontends if each is not node.member and each.alive and quorum.votes(each)]
    if quorum.votes(node.member) and len(others) < quorum.majority(quorum.size(view)):
        way_out = "Bring back the dead ones" if quorum.size(view) >= quorum.SAFE_SIZE else quorum.way_to_three(node)
        return f"without its metadata the other followers have no majority. {way_out}."
    return None


def _last_replica(view: View, node: Node, freshness: Freshness) -> str | None:
    """Why this backend may have the last replica of a tablet, or None if it has not."""
    if node.role not in STORING_ROLES:
        return None
    if view.doris is None:
        return "Doris cannot be read, so it may have the last replica of a tablet."
    # Somebody may have dropped it in mid-drain, and nobody has given up what it holds.
    was_drained = node.backend is None and replacements.drains_first(view, node)
    if not (node.stores_tablets or was_drained):
        return None
    tablets = view.read(snapshot.TABLET_HEALTH)
    if isinstance(tablets, snapshot.Unreadable):
        return f"tablet health cannot be read: {tablets.message}."
    if was_drained:
        lost = tablets.unrecoverable - tablets.unrecoverable_internal
        return (
            f"{wording.count(lost, 'tablet')} with no good replica may be on it. Restore or drop those."
            if lost
            else None
        )
    if not node.alive and tablets.unrecoverable:
        return f"{wording.count(tablets.unrecoverable, 'tablet')} may have no other replica. Bring it back as it is."
    tables = view.read(snapshot.replication(freshness))
    if isinstance(tables, snapshot.Unreadable):
        return f"the tables' replica counts cannot be read: {tables.message}."
    here = tablet_health.fewest_first(view, tables, node)
    # Tablet health speaks for a dead backend's tables: not for its materialized views, nor while it is only stopping.
    sole = (demand for demand in here if demand.allocation.total == 1 and (node.listed_alive or demand.is_view))
    demand = next(sole, None)
    return None if demand is None else f"{demand.table} has one replica. {_way_to_more_replicas(view, demand)}"


def _way_to_more_replicas(view: View, demand: Demand) -> str:
    if demand.is_internal:
        return internal_tables.way_out(view, demand)
    if demand.is_view:
        return "Create the materialized view again with more."
    backends = sum(backend.alive and not backend.compute_only for backend in view.doris.backends) if view.doris else 0
    first = "Raise it" if backends >= _USUAL_REPLICAS else f"Scale out to {_USUAL_REPLICAS} backends, then raise it"
    return f'{first}, with ALTER TABLE ... MODIFY PARTITION (*) SET ("replication_num" = "{_USUAL_REPLICAS}").'

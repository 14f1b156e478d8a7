"""The guards on emptying a pod: it must not have the last copy of the metadata, a tablet or something dropped."""

from dataclasses import replace

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.replication import Demand, Replication, Source
from doris_admin_operator.plan import internal_schema, quorum, recycle_bin, snapshot, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import ROLES_WITH_COPIES, STORING_ROLES, Node

_USUAL_REPLICAS = 3


def no_last_copy(draft: Draft, node: Node, freshness: Freshness = Freshness.RECENT) -> Hold | None:
    """For a node whose volumes are about to go."""
    cause = _last_metadata(draft, node) if node.role == Role.FE else _last_replica(draft, node, freshness)
    if cause is None:
        return recycle_bin.recycle_bin_is_kept(draft, node, freshness)
    return Hold(Guard.LAST_COPY, node.name, f"{node.name} is not emptied: {cause}")


def no_last_copy_now(draft: Draft, node: Node) -> Hold | None:
    """The same, from every table read afresh. That is costly, so it comes when nothing else holds the step."""
    return no_last_copy(draft, node, Freshness.FRESH)


def restart_keeps_last_copy(draft: Draft, node: Node, freshness: Freshness = Freshness.RECENT) -> Hold | None:
    """Restarting a pod whose data is on no volume is deleting that data."""
    if node.role not in ROLES_WITH_COPIES or not node.restart_empties:
        return None
    absence = draft.memory.absences.get(node.name)
    if absence and absence.emptied and not node.serving and draft.doris is None:
        return None
    hold = no_last_copy(draft, node, freshness)
    return hold and replace(hold, message=f"{hold.message} A restart would empty it: its data is on no volume.")


def restart_keeps_last_copy_now(draft: Draft, node: Node) -> Hold | None:
    return restart_keeps_last_copy(draft, node, Freshness.FRESH)


def volumes_are_known(draft: Draft, node: Node) -> Hold | None:
    """Only a group's config says which of its volumes hold data."""
    if node.roster.conf is not None or node.role in (Role.BROKER, Role.META_SERVICE):
        return None
    group = node.roster.group
    cause = "has left the spec, and must leave Doris first" if group.removed else "has no usable config. Correct that"
    message = f"{node.name} keeps running, since its data may be on no volume: {group.field} {cause}."
    return Hold(Guard.LAST_COPY, node.name, message, waiting=group.removed)


def fewest_first(draft: Draft, tables: Replication, node: Node) -> list[Demand]:
    """The allocations of the partitions that can be on this backend, those with the fewest replicas first."""
    location = node.backend.location if node.backend else ""
    tablets = draft.read(snapshot.TABLET_HEALTH)
    # A backend keeps its replicas when it gets another tag, until Doris has moved them.
    anywhere = isinstance(tablets, snapshot.Unreadable) or tablets.on_other_tags + tablets.colocate_mismatch > 0
    stored = (each for each in tables.demands if each.source is Source.PARTITIONS)
    here = (each for each in stored if anywhere or each.allocation.on(location))
    return sorted(here, key=lambda demand: demand.allocation.total)


def _last_metadata(draft: Draft, node: Node) -> str | None:
    if draft.doris is None:
        return "Doris cannot be read, so it may have the last copy of the metadata."
    others = [each for each in draft.doris.frontends if each is not node.member and each.alive and quorum.votes(each)]
    if quorum.votes(node.member) and len(others) < quorum.majority(quorum.size(draft)):
        way_out = "Bring back the dead ones" if quorum.size(draft) >= quorum.SAFE_SIZE else quorum.way_to_three(node)
        return f"without its metadata the other followers have no majority. {way_out}."
    return None


def _last_replica(draft: Draft, node: Node, freshness: Freshness) -> str | None:
    if node.role not in STORING_ROLES:
        return None
    if draft.doris is None:
        return "Doris cannot be read, so it may have the last replica of a tablet."
    if not node.stores_tablets:
        return None
    tablets = draft.read(snapshot.TABLET_HEALTH)
    if isinstance(tablets, snapshot.Unreadable):
        return f"tablet health cannot be read: {tablets.message}."
    if not node.alive and tablets.unrecoverable:
        return f"{wording.count(tablets.unrecoverable, 'tablet')} may have no other replica. Bring it back as it is."
    tables = draft.read(snapshot.replication(freshness))
    if isinstance(tables, snapshot.Unreadable):
        return f"the tables' replica counts cannot be read: {tables.message}."
    here = fewest_first(draft, tables, node)
    # Tablet health speaks for a dead backend's tables: not for its materialized views, nor while it is only stopping.
    sole = (each for each in here if each.allocation.total == 1 and (node.listed_alive or each.is_view))
    demand = next(sole, None)
    return None if demand is None else f"{demand.table} has one replica. {_way_to_more(draft, demand)}"


def _way_to_more(draft: Draft, demand: Demand) -> str:
    if demand.is_internal:
        return internal_schema.way_out(draft, demand)
    if demand.is_view:
        return "Create the materialized view again with more."
    backends = sum(each.alive and not each.compute_only for each in draft.doris.backends) if draft.doris else 0
    first = "Raise it" if backends >= _USUAL_REPLICAS else f"Scale out to {_USUAL_REPLICAS} backends, then raise it"
    return f'{first}, with ALTER TABLE ... MODIFY PARTITION (*) SET ("replication_num" = "{_USUAL_REPLICAS}").'

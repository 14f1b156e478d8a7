"""What Doris says of its tablets, and what that leaves out."""

from doris_admin_operator.api import names
from doris_admin_operator.doris import health, members
from doris_admin_operator.doris.replication import Demand, Replication, Source
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def degraded(tablets: health.TabletHealth) -> int:
    """Tablets that lack a good replica and that Doris can repair. One that it cannot is no reason to wait."""
    return (
        tablets.replica_missing
        + tablets.version_incomplete
        + tablets.force_redundant
        + tablets.need_further_repair
        + tablets.colocate_mismatch
    )


def why_views_are_short(view: View) -> str | None:
    """Why the materialized views' tablets, which tablet health leaves out, cannot be taken to be whole."""
    views = view.read(snapshot.VIEW_HEALTH)
    if isinstance(views, snapshot.Unreadable):
        return f"the health of the materialized views cannot be read: {views.message}"
    if views.short is None:
        return None
    return f"Doris is repairing {wording.count(views.short.tablets, 'tablet')} of the view {views.short.view}"


def dead_holders(view: View) -> list[members.Backend]:
    """The dead backends that have tablets.

    An idle colocate tablet reads healthy with one of its backends dead, so those are counted as well.
    """
    return [backend for backend in (view.doris.backends if view.doris else ()) if backend.tablets and not backend.alive]


def fewest_first(view: View, tables: Replication, node: Node) -> list[Demand]:
    """The allocations of the partitions that can be on this backend, those with the fewest replicas first."""
    location = node.backend.location if node.backend else ""
    tablets = view.read(snapshot.TABLET_HEALTH)
    # A backend keeps its replicas when it gets another tag, until Doris has moved them.
    anywhere = isinstance(tablets, snapshot.Unreadable) or tablets.on_other_tags + tablets.colocate_mismatch > 0
    stored = (demand for demand in tables.demands if demand.source is Source.PARTITIONS)
    here = (demand for demand in stored if anywhere or demand.allocation.on(location))
    return sorted(here, key=lambda demand: demand.allocation.total)


def advice_to_replace(view: View, node: Node) -> str:
    """The advice to replace a member that is down, or nothing where its volume may hold a last copy."""
    doris = view.doris
    has_last_replica = node.stores_tablets and doris and doris.recent_health and doris.recent_health.unrecoverable
    if doris is None or has_last_replica or node.is_master:
        return ""
    return f", or replace it with the annotation {names.REPLACE}={node.name}"

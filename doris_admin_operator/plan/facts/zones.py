"""How many backends of one location tag may be away together."""

from doris_admin_operator.doris import members
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.replication import Demand
from doris_admin_operator.plan.facts import quorum, tablet_health, wal
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def peers(view: View, node: Node) -> list[Node]:
    """Our other backends on the node's tag that could go with it: they serve, and a restart loses nothing."""
    location = node.backend.location if node.backend else members.DEFAULT_LOCATION
    if location == members.DEFAULT_LOCATION or view.cluster.max_unavailable == 1 or wal.goes_with_the_pod(node):
        return []
    alike = (other for other in view.nodes(node.role) if other.backend and other.backend.location == location)
    return [other for other in alike if other is not node and other.serving and not wal.goes_with_the_pod(other)]


def most_at_once(view: View, location: str) -> int:
    """How many may be away, from fresh readings. It is 1 unless every tablet could do without the whole tag."""
    assert view.doris is not None
    here = (backend for backend in view.doris.backends if backend.location == location)
    usable = sum(each.alive and not (each.compute_only or each.decommissioned) for each in here)
    if usable < 3:
        return 1
    tablets, settings = view.read(snapshot.TABLET_HEALTH), view.read(snapshot.SETTINGS)
    tables = view.read(snapshot.replication(Freshness.FRESH))
    if isinstance(tablets, snapshot.Unreadable) or isinstance(tables, snapshot.Unreadable):
        return 1
    if tablet_health.degraded(tablets) or tablets.on_other_tags:
        # The replicas are not where the allocations say.
        return 1
    minimum = None if isinstance(settings, snapshot.Unreadable) else settings.min_load_replicas
    if not all(_outlasts(demand, location, minimum) for demand in tables.demands):
        return 1
    # Doris creates no partition, not even for a load, while a tag has fewer live backends than its share.
    shares = (demand.allocation.on(location) for demand in tables.demands)
    must_stay = max(1, view.cluster.placement.get(location, 0), *shares)
    return max(1, min(usable - must_stay, view.cluster.max_unavailable or usable))


def _outlasts(demand: Demand, location: str, configured_minimum: int | None) -> bool:
    """Whether a table keeps a majority, and takes loads, with no replica on that tag."""
    total, lost = demand.allocation.total, demand.allocation.on(location)
    return not lost or total - lost >= max(quorum.majority(total), demand.needed_for_loads(configured_minimum))

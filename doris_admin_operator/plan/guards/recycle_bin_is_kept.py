"""The guard `recycle_bin_is_kept`, which keeps what RECOVER could bring back.

Doris neither moves nor repairs the replicas of dropped tables and partitions, so each backend that leaves or is emptied
takes its share for good. It does not say where they are. So something dropped counts as at risk once as many backends
would have gone since the drop as it has replicas. A table whose replication was never seen counts as having one.
"""

import collections
import math
from collections.abc import Iterable, Mapping

from doris_admin_operator.doris import catalog, health
from doris_admin_operator.doris.recycle_bin import Dropped
from doris_admin_operator.doris.replication import Allocation, Replication
from doris_admin_operator.plan.facts import departures
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View


def recycle_bin_is_kept(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend that may have the last replica of something dropped. What is on a dead one is lost as it is."""
    node, freshness = proposal.node, proposal.freshness
    if not node.stores_tablets or not node.listed_alive:
        return None
    fate = f"{node.name} {'is not emptied' if node.wanted else 'stays'}"
    recycled = view.read(snapshot.recycle_bin(freshness))
    if isinstance(recycled, snapshot.Unreadable):
        return _unreadable(node, fate, recycled)
    if recycled.contents is None:
        replicas = wording.count(recycled.replicas, "replica") if recycled.replicas else "any replicas"
        message = (
            f"{fate}: {replicas} in the recycle bin would not be moved, and the "
            "operator's user may not see what they belong to. Grant it ADMIN_PRIV. The override may destroy them."
        )
        return Hold(Guard.RECYCLE_BIN_IS_KEPT, node.name, message)
    if not recycled.contents:
        return None
    tables = view.read(snapshot.replication(freshness))
    if isinstance(tables, snapshot.Unreadable):
        return _unreadable(node, fate, tables)
    going = departures.going_with(view, node)
    at_risk = [dropped for dropped in recycled.contents if _is_at_risk(view, node, dropped, tables, going)]
    if not at_risk:
        return None
    names = {dropped.table_id: dropped.name for dropped in recycled.contents if not dropped.is_partition} | dict(
        tables.names
    )
    return Hold(Guard.RECYCLE_BIN_IS_KEPT, node.name, f"{fate}: {_describe(view, at_risk, names)}")


def _is_at_risk(
    view: View, node: Node, dropped: Dropped, tables: Replication, going: Iterable[tuple[str, float]]
) -> bool:
    assert node.backend is not None
    # The time of a drop is known to within a heartbeat or so.
    margin = 3 * view.timings.heartbeat
    earliest, latest = dropped.dropped_at - margin, dropped.dropped_at + margin
    if dropped.database == catalog.INTERNAL_DATABASE or departures.filled_since(node) > latest:
        return False
    history = tables.history.get(dropped.table_id)
    if history is None:
        # Of a partition, the table is then in the bin too, and speaks for it. Or it is gone, or has yet to be read.
        return not dropped.is_partition
    departed = sum(time is not None and time > earliest for time in view.memory.departures.values())
    # An eviction empties such a pod too, and nothing notes that.
    on_no_volume = (other for other in view.nodes(*STORING_ROLES) if other.backend and other.data_claims is None)
    departed = max(departed, sum(other.pod is None or other.pod.created > earliest for other in on_no_volume))
    by_location = collections.Counter(location for location, since in going if since <= latest)
    return any(
        until > earliest and allocation.on(node.backend.location) and _survivors(allocation, by_location) <= departed
        for allocation, until in history.items()
    )


def _survivors(allocation: Allocation, going: Mapping[str, int]) -> int:
    return sum(max(count - going.get(location, 0), 0) for location, count in allocation.shares)


def _describe(view: View, at_risk: list[Dropped], table_names: Mapping[int, str]) -> str:
    settings = view.read(snapshot.SETTINGS)
    kept_for = (health.Settings() if isinstance(settings, snapshot.Unreadable) else settings).recycle_bin_seconds
    age = (view.now - max(dropped.dropped_at for dropped in at_risk)) / view.timings.second
    hours = max(math.ceil((kept_for - age) / 3600), 1)
    names = wording.listing(
        f"partition {dropped.name} of {dropped.database}.{table_names.get(dropped.table_id, dropped.table_id)}"
        if dropped.is_partition
        else f"table {dropped.database}.{dropped.name}"
        for dropped in sorted(at_risk, key=lambda dropped: dropped.is_partition)
    )
    return (
        f"it may hold the last replica of the dropped {names}, which RECOVER can still bring back. This goes on by "
        f"itself when the recycle bin lets go, within {wording.count(hours, 'hour')}. To go on sooner, RECOVER what is "
        "named, or from Doris 3.0 on erase it with DROP CATALOG RECYCLE BIN."
    )


def _unreadable(node: Node, fate: str, reading: snapshot.Unreadable) -> Hold:
    message = f"{fate}: the recycle bin cannot be read: {reading.message}."
    return Hold(Guard.RECYCLE_BIN_IS_KEPT, node.name, message, waiting=reading.missing_privilege is None)

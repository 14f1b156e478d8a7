"""Keeping what RECOVER could bring back.

Doris neither moves nor repairs the replicas of dropped tables and partitions, so each backend that leaves or is emptied
takes its share for good. It does not say where they are. So something dropped counts as at risk once as many backends
would have gone since the drop as it has replicas. A table whose replication was never seen counts as having one.
"""

import collections
import math
from collections.abc import Iterable, Mapping

from doris_admin_operator.doris import catalog, health
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.recycle_bin import Dropped
from doris_admin_operator.doris.replication import Allocation, Replication
from doris_admin_operator.plan import snapshot, wal_check, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node

_DEPARTURES_KEPT = 16
_DEPARTURES_KEPT_SECONDS = 30 * 86400


def recycle_bin_is_kept(draft: Draft, node: Node, freshness: Freshness = Freshness.RECENT) -> Hold | None:
    """For a backend that is about to leave or be emptied. What is on a dead one cannot be recovered as it is."""
    if not node.stores_tablets or not node.listed_alive:
        return None
    fate = f"{node.name} {'is not emptied' if node.wanted else 'stays'}"
    recycled = draft.read(snapshot.recycle_bin(freshness))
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
    tables = draft.read(snapshot.replication(freshness))
    if isinstance(tables, snapshot.Unreadable):
        return _unreadable(node, fate, tables)
    going = _going_with(draft, node)
    at_risk = [each for each in recycled.contents if _is_at_risk(draft, node, each, tables, going)]
    if not at_risk:
        return None
    names = {each.table_id: each.name for each in recycled.contents if not each.is_partition} | dict(tables.names)
    return Hold(Guard.RECYCLE_BIN_IS_KEPT, node.name, f"{fate}: {_describe(draft, at_risk, names)}")


def recycle_bin_is_kept_now(draft: Draft, node: Node) -> Hold | None:
    """The same, from fresh readings. They are costly, so it comes when nothing else holds the step."""
    return recycle_bin_is_kept(draft, node, Freshness.FRESH)


def date_departures(draft: Draft) -> None:
    """Note the time for each backend that was going and has gone. The guards count those."""
    if draft.doris is None or not draft.memory.departures:
        return
    present = {_holder(node) for node in draft.nodes(*STORING_ROLES) if node.backend}
    gone = [(time or draft.now, key) for key, time in draft.memory.departures.items() if key not in present]
    oldest = draft.now - _DEPARTURES_KEPT_SECONDS * draft.timings.second
    kept: dict[str, float | None] = {key: time for time, key in sorted(gone)[-_DEPARTURES_KEPT:] if time > oldest}
    draft.memory.departures = kept | {key: None for key in draft.memory.departures if key in present}


def expect_departures(draft: Draft) -> None:
    """Remember each backend that this plan, or an earlier one, lets go with its volume."""
    if draft.doris is not None:
        going = sorted(_holder(node) for node in draft.nodes(*STORING_ROLES) if _is_going(draft, node))
        gone = {key: time for key, time in draft.memory.departures.items() if time is not None}
        draft.memory.departures = gone | dict.fromkeys(going)


def _holder(node: Node) -> str:
    claims = node.data_claims
    volume = claims[0].uid if claims else node.pod.uid if node.pod else ""
    return f"{node.backend.id if node.backend else ''}/{volume}"


def _is_going(draft: Draft, node: Node) -> bool:
    if node.backend is None:
        return False
    absence = draft.memory.absences.get(node.name)
    is_emptied = absence is not None and absence.emptied and node.pod is not None and node.pod.uid == absence.pod_uid
    is_checked = node.name in wal_check.under_way(draft, node.roster)
    if not node.wanted or node.backend.decommissioned or is_emptied or is_checked:
        # A dead one may be between pods, and its volume not known.
        return node.alive or _holder(node) in draft.memory.departures
    return node.name in draft.memory.renewals and _holder(node) in draft.memory.departures


def _going_with(draft: Draft, node: Node) -> list[tuple[str, float]]:
    """The location and the age of each backend whose replicas cannot be counted on once this one has gone.

    Leavers go from the top, so the ones above it count, and as many start as can.
    """
    assert draft.doris is not None
    ours = {each.backend.id: each for each in draft.nodes(*STORING_ROLES) if each.backend}
    going = []
    for backend in (backend for backend in draft.doris.backends if backend.tablets):
        other = ours.get(backend.id)
        is_ahead = other is not None and not other.wanted and (other.ordinal, other.role) > (node.ordinal, node.role)
        if other is node or is_ahead or backend.decommissioned or not backend.alive:
            going.append((backend.location, _filled_since(other) if other else 0))
    return going


def _filled_since(node: Node) -> float:
    """A volume holds nothing that was dropped before it was made."""
    claims = node.data_claims
    return min(claim.created for claim in claims) if claims else node.pod.created if node.pod else 0


def _is_at_risk(
    draft: Draft, node: Node, dropped: Dropped, tables: Replication, going: Iterable[tuple[str, float]]
) -> bool:
    assert node.backend is not None
    # The time of a drop is known to within a heartbeat or so.
    margin = 3 * draft.timings.heartbeat
    earliest, latest = dropped.dropped_at - margin, dropped.dropped_at + margin
    if dropped.database == catalog.INTERNAL_DATABASE or _filled_since(node) > latest:
        return False
    history = tables.history.get(dropped.table_id)
    if history is None:
        # Of a partition, the table is then in the bin too, and speaks for it. Or it is gone, or has yet to be read.
        return not dropped.is_partition
    departed = sum(time is not None and time > earliest for time in draft.memory.departures.values())
    # An eviction empties such a pod too, and nothing notes that.
    on_no_volume = (each for each in draft.nodes(*STORING_ROLES) if each.backend and each.data_claims is None)
    departed = max(departed, sum(each.pod is None or each.pod.created > earliest for each in on_no_volume))
    by_location = collections.Counter(location for location, since in going if since <= latest)
    return any(
        until > earliest and allocation.on(node.backend.location) and _survivors(allocation, by_location) <= departed
        for allocation, until in history.items()
    )


def _survivors(allocation: Allocation, going: Mapping[str, int]) -> int:
    return sum(max(count - going.get(location, 0), 0) for location, count in allocation.shares)


def _describe(draft: Draft, at_risk: list[Dropped], table_names: Mapping[int, str]) -> str:
    settings = draft.read(snapshot.SETTINGS)
    kept_for = (health.Settings() if isinstance(settings, snapshot.Unreadable) else settings).recycle_bin_seconds
    age = (draft.now - max(each.dropped_at for each in at_risk)) / draft.timings.second
    hours = max(math.ceil((kept_for - age) / 3600), 1)
    names = wording.listing(
        f"partition {each.name} of {each.database}.{table_names.get(each.table_id, each.table_id)}"
        if each.is_partition
        else f"table {each.database}.{each.name}"
        for each in sorted(at_risk, key=lambda each: each.is_partition)
    )
    return (
        f"it may hold the last replica of the dropped {names}, which RECOVER can still bring back. This goes on by "
        f"itself when the recycle bin lets go, within {wording.count(hours, 'hour')}. To go on sooner, RECOVER what is "
        "named, or from Doris 3.0 on erase it with DROP CATALOG RECYCLE BIN."
    )


def _unreadable(node: Node, fate: str, reading: snapshot.Unreadable) -> Hold:
    message = f"{fate}: the recycle bin cannot be read: {reading.message}."
    return Hold(Guard.RECYCLE_BIN_IS_KEPT, node.name, message, waiting=reading.missing_privilege is None)

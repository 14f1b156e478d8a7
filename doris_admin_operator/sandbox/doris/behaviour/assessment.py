"""Counting the harm that a cluster suffers, into its ledger."""

from doris_admin_operator.sandbox.doris.state import catalog, processes, volumes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState


def accrue(cluster: ClusterState, seconds: float) -> None:
    if not cluster.has_quorum:
        cluster.ledger.totals.seconds_without_quorum += seconds
    if cluster.ledger.unavailable:
        cluster.ledger.totals.unavailable_seconds += seconds


def assess(cluster: ClusterState) -> None:
    """Bring the counts up to date, and let the write load pass by the replicas that are away."""
    ledger = cluster.ledger
    if not ledger.outdated:
        return
    if not any(member.volume and not member.volume.destroyed for member in cluster.frontends.values()):
        ledger.totals.metadata_lost = 1
        ledger.lost.update(cluster.catalog.tablets)
    if not cluster.cloud:
        _assess_tablets(cluster)
        ledger.lost_in_the_bin.update(key for key, each in cluster.catalog.recycled_tablets.items() if _is_lost(each))
    ledger.totals.tablets_lost = len(ledger.lost)
    ledger.totals.recycled_tablets_lost = len(ledger.lost_in_the_bin - ledger.lost)
    ledger.outdated = False


def count_destroyed(cluster: ClusterState, volume: volumes.Volume) -> None:
    cluster.ledger.totals.loads_lost += volume.unflushed_loads
    volume.unflushed_loads = 0
    cluster.touch()


def _assess_tablets(cluster: ClusterState) -> None:
    ledger = cluster.ledger
    serving: dict[int, processes.Process] = {}
    for backend in cluster.backends.values():
        process = cluster.backend_process(backend)
        if process and backend.alive and process.stops_at is None:
            serving[backend.id] = process
    loading = cluster.has_write_load and cluster.master is not None
    unavailable, unreadable = set(), set()
    for tablet in cluster.catalog.tablets.values():
        live = [replica for replica in tablet.replicas.values() if _is_live(replica, serving)]
        # A tablet whose replica count was just raised has lost nothing.
        due = min(tablet.wanted, tablet.most_replicas)
        if len(live) < due and _intact_replicas(tablet) < due:
            ledger.ever_short.add(tablet.id)
        if len(live) < _needed_for_loads(tablet, due):
            unavailable.add(tablet.id)
        elif loading and len(live) < len(tablet.replicas):
            for replica in tablet.replicas.values():
                replica.missed_writes = replica not in live
        if not live:
            unreadable.add(tablet.id)
            if _is_lost(tablet):
                ledger.lost.add(tablet.id)
    ledger.totals.tablets_unavailable += len(unavailable - ledger.unavailable)
    ledger.totals.tablets_unreadable += len(unreadable - ledger.unreadable)
    ledger.unavailable, ledger.unreadable = unavailable, unreadable


def _intact_replicas(tablet: catalog.Tablet) -> int:
    return sum(not replica.bad and not replica.volume.destroyed for replica in tablet.replicas.values())


def _needed_for_loads(tablet: catalog.Tablet, replicas: int) -> int:
    return min(tablet.min_load_replicas, replicas) if tablet.min_load_replicas else replicas // 2 + 1


def _is_lost(tablet: catalog.Tablet) -> bool:
    return all(replica.missed_writes or replica.volume.destroyed for replica in tablet.replicas.values())


def _is_live(replica: catalog.Replica, serving: dict[int, processes.Process]) -> bool:
    process = serving.get(replica.backend_id)
    return process is not None and not replica.missed_writes and replica.volume in process.volumes

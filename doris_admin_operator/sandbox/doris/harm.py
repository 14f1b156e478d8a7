"""Counting the harm. The counts follow the truth, not what the master believes."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from doris_admin_operator.sandbox.doris.cluster import Cluster
    from doris_admin_operator.sandbox.doris.state import catalog, processes, volumes


@dataclasses.dataclass(slots=True)
class Harm:
    # No complete replica is left on any volume of any member, or the metadata is lost.
    tablets_lost: int = 0
    # Tablets in the recycle bin that RECOVER would bring back with no replica.
    recycled_tablets_lost: int = 0
    # Times that a tablet lost the live replicas that a load needs, and the seconds in which any was without them.
    tablets_unavailable: int = 0
    unavailable_seconds: float = 0
    # Times that a tablet lost its last live replica, though a volume may still hold one.
    tablets_unreadable: int = 0
    seconds_without_quorum: float = 0
    master_changes: int = 0
    # Acknowledged group commits that can never be flushed.
    loads_lost: int = 0
    # Acknowledged group commits that a dead backend had on its volume when it was dropped.
    loads_stranded: int = 0
    second_clusters: int = 0
    # Clusters with no FE volume left.
    metadata_lost: int = 0

    def __add__(self, other: Harm) -> Harm:
        return Harm(*(getattr(self, name) + getattr(other, name) for name in _COUNTS))

    def copy(self) -> Harm:
        return dataclasses.replace(self)


_COUNTS = tuple(field.name for field in dataclasses.fields(Harm))


@dataclasses.dataclass(slots=True)
class Ledger:
    totals: Harm = dataclasses.field(default_factory=Harm)
    outdated: bool = False
    lost: set[int] = dataclasses.field(default_factory=set)
    lost_in_the_bin: set[int] = dataclasses.field(default_factory=set)
    unavailable: set[int] = dataclasses.field(default_factory=set)
    unreadable: set[int] = dataclasses.field(default_factory=set)


def accrue(cluster: Cluster, seconds: float) -> None:
    if not cluster.has_quorum:
        cluster.ledger.totals.seconds_without_quorum += seconds
    if cluster.ledger.unavailable:
        cluster.ledger.totals.unavailable_seconds += seconds


def assess(cluster: Cluster) -> None:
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


def count_destroyed(cluster: Cluster, volume: volumes.Volume) -> None:
    cluster.ledger.totals.loads_lost += volume.unflushed_loads
    volume.unflushed_loads = 0
    cluster.touch()


def _assess_tablets(cluster: Cluster) -> None:
    ledger = cluster.ledger
    serving: dict[int, processes.Process] = {}
    for backend in cluster.backends.values():
        process = cluster.backend_process(backend)
        if process and backend.alive and process.stops_at is None:
            serving[backend.id] = process
    loading = cluster.writing and cluster.master is not None
    unavailable, unreadable = set(), set()
    for tablet in cluster.catalog.tablets.values():
        live = [replica for replica in tablet.replicas.values() if _is_live(replica, serving)]
        if len(live) < _needed_for_loads(tablet):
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


def _needed_for_loads(tablet: catalog.Tablet) -> int:
    # A tablet whose replica count was just raised has lost nothing.
    replicas = min(tablet.wanted, tablet.most_replicas)
    return min(tablet.min_load_replicas, replicas) if tablet.min_load_replicas else replicas // 2 + 1


def _is_lost(tablet: catalog.Tablet) -> bool:
    return all(replica.missed_writes or replica.volume.destroyed for replica in tablet.replicas.values())


def _is_live(replica: catalog.Replica, serving: dict[int, processes.Process]) -> bool:
    process = serving.get(replica.backend_id)
    return process is not None and not replica.missed_writes and replica.volume in process.volumes

"""The recycle bin. Its replicas stay where they are: no drain moves them, and nothing repairs them."""

from collections.abc import Iterable

from doris_admin_operator.sandbox.doris.behaviour.data import colocation
from doris_admin_operator.sandbox.doris.state import catalog, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

_LEAST_SECONDS = 600


def discard(cluster: ClusterState, dropped: catalog.Recycled, *, force: bool) -> None:
    """Take what was dropped out of the live tablets: into the bin, or with `force` off the disks."""
    for tablet in dropped.tablets:
        del cluster.catalog.tablets[tablet.id]
    if force:
        _erase_dropped(cluster, dropped)
    else:
        cluster.catalog.recycle_bin.append(dropped)
        cluster.catalog.recycled_tablets.update((tablet.id, tablet) for tablet in dropped.tablets)
    cluster.journal()


def recover(cluster: ClusterState, dropped: catalog.Recycled) -> None:
    """Put it back with the replicas that it still has, however few."""
    _take_out(cluster, dropped)
    if dropped.table is None:
        cluster.catalog.databases[dropped.database.name] = dropped.database
        for other in list(cluster.catalog.recycle_bin):
            with_it = other.database is dropped.database and other.dropped_at == dropped.dropped_at
            if with_it and other.table and other.partition is None:
                recover(cluster, other)
    elif dropped.partition is None:
        dropped.database.tables[dropped.table.name] = dropped.table
    else:
        dropped.table.partitions.append(dropped.partition)
        # Its table may have changed groups meanwhile.
        for tablet in dropped.tablets:
            tablet.bucket = None
        colocation.enrol(cluster, dropped.database, dropped.table)
    cluster.catalog.tablets.update((tablet.id, tablet) for tablet in dropped.tablets)
    cluster.journal()


def expire(cluster: ClusterState, master: processes.Process) -> None:
    for dropped in list(cluster.catalog.recycle_bin):
        if cluster.reached(dropped.dropped_at + max(master.number("catalog_trash_expire_second"), _LEAST_SECONDS)):
            _take_out(cluster, dropped)
            _erase_dropped(cluster, dropped)
            cluster.journal()


def erase(cluster: ClusterState, tablets: Iterable[catalog.Tablet]) -> None:
    for tablet in tablets:
        for backend_id in list(tablet.replicas):
            cluster.backends[backend_id].remove_replica(tablet)


def _erase_dropped(cluster: ClusterState, dropped: catalog.Recycled) -> None:
    erase(cluster, dropped.tablets)
    if dropped.table and dropped.partition is None:
        colocation.withdraw(cluster, dropped.database, dropped.table)


def _take_out(cluster: ClusterState, dropped: catalog.Recycled) -> None:
    cluster.catalog.recycle_bin.remove(dropped)
    for tablet in dropped.tablets:
        del cluster.catalog.recycled_tablets[tablet.id]

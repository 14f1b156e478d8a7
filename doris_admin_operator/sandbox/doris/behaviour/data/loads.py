"""Group commits: loads that a backend has acknowledged and holds only in its write-ahead log.

A graceful stop does not flush them. The FE goes on sending them to a backend that is shutting down, and the process
exits without committing; they are replayed when the same volume serves again. Only a drain stops the flow.
"""

from doris_admin_operator.sandbox.doris.state import members
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

_LOADS_IN_FLIGHT = 3
WAL_CHECK_SECONDS = 180


def step(cluster: ClusterState, *, can_commit: bool) -> None:
    for backend in cluster.backends.values():
        process = backend.process
        if process is None:
            continue
        volume = process.volumes[0]
        if not (cluster.has_write_load or volume.unflushed_loads or process.wal_metric):
            continue
        listed = cluster.cloud is None or backend.address in cluster.cloud.instance.compute_nodes
        if cluster.backend_process(backend) is not process or not can_commit or not listed:
            backend.wal_empty_at = None
        elif cluster.has_write_load and backend.alive and not backend.decommissioned and backend.draining_since is None:
            volume.unflushed_loads, backend.wal_empty_at = _LOADS_IN_FLIGHT, None
        elif volume.unflushed_loads:
            if backend.wal_empty_at is None:
                backend.wal_empty_at = cluster.world.now + cluster.faults.wal_flush_seconds
            if cluster.reached(backend.wal_empty_at):
                volume.unflushed_loads, backend.wal_empty_at = 0, None
                cluster.touch()
        process.wal_metric = volume.unflushed_loads


def seems_flushed(cluster: ClusterState, backend: members.Backend) -> bool:
    """Return whether the master takes the backend's WAL for empty, as it does if the backend stays silent."""
    process = cluster.backend_process(backend)
    if process:
        backend.wal_unknown_since = None
        return not process.volumes[0].unflushed_loads
    if backend.wal_unknown_since is None:
        backend.wal_unknown_since = cluster.world.now
    return cluster.reached(backend.wal_unknown_since + WAL_CHECK_SECONDS)


def abandon(cluster: ClusterState, backend: members.Backend) -> None:
    """Count the unflushed loads of a backend that is dropped.

    A running backend that is dropped can commit no more. A dead one's loads stay on its volume.
    """
    process = cluster.backend_process(backend)
    if process:
        cluster.ledger.totals.loads_lost += process.volumes[0].unflushed_loads
        process.volumes[0].unflushed_loads = process.wal_metric = 0
    elif backend.disks:
        cluster.ledger.totals.loads_stranded += backend.disks[0].unflushed_loads

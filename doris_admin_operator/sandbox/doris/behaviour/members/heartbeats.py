"""Heartbeats and tablet reports: the only ways in which the master learns about its members."""

from doris_admin_operator.sandbox.doris.state import members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

REPORT_SECONDS = 60
_REPORT_TO_NEW_MASTER_SECONDS = 10
_FIRST_DISK_REPORT_SECONDS = 5


def beat(cluster: ClusterState) -> None:
    for frontend in cluster.frontends.values():
        _ask_frontend(cluster, frontend)
    for backend in cluster.backends.values():
        _ask_backend(cluster, backend)
    for broker in cluster.brokers.values():
        _record(cluster, broker, cluster.world.reach(broker.address, "broker_ipc_port"))


def forget_reports(cluster: ClusterState) -> None:
    """Forget what lives only in the master's memory, such as the time of a backend's last report."""
    for frontend in cluster.frontends.values():
        frontend.heard_by_master = False
    for backend in cluster.backends.values():
        backend.reporting, backend.reported_at = False, None
        backend.report_due = max(backend.report_due or 0, cluster.world.now + _REPORT_TO_NEW_MASTER_SECONDS)


def last_report(cluster: ClusterState, backend: members.Backend) -> float | None:
    process = backend.process
    if backend.reported_at is None or not backend.reporting or process is None:
        return backend.reported_at
    until = min(cluster.world.now, process.silent_since)
    return until - (until - backend.reported_at) % REPORT_SECONDS


def replayed_journal_id(cluster: ClusterState, frontend: members.Frontend) -> int:
    if frontend.process is not None and frontend.process is cluster.acting_master:
        return cluster.journal_id if cluster.master else cluster.last_committed
    if frontend.following:
        return frontend.edits_seen + cluster.timestamps_until(cluster.last_heartbeat)
    return frontend.journal_id


def _record(cluster: ClusterState, member: members.Member, process: processes.Process | None, error: str = "") -> bool:
    """Note a heartbeat's outcome. Return whether the member came or went, or restarted unseen."""
    if process is None:
        member.error = error or _silence(cluster, member)
        if not member.alive:
            return False
        member.alive, member.dead_since = False, cluster.world.now
    elif member.alive and member.process is process:
        return False
    else:
        member.alive, member.process, member.error = True, process, ""
        member.live_since, member.dead_since = cluster.world.now, None
    cluster.journal()
    return True


def _silence(cluster: ClusterState, member: members.Member) -> str:
    if cluster.world.resolve(member.host) is None:
        return f"java.net.UnknownHostException: {member.host}"
    if member.process and member.process.running and member.process.hung:
        return "java.net.SocketTimeoutException: Read timed out"
    return "java.net.ConnectException: Connection refused"


def _ask_frontend(cluster: ClusterState, frontend: members.Frontend) -> None:
    process = cluster.frontend_process(frontend)
    _record(cluster, frontend, process if process and process.serving else None)
    frontend.heard_by_master |= frontend.alive
    if not frontend.alive or process is None:
        if frontend.following:
            frontend.journal_id = frontend.edits_seen + cluster.timestamps_until(cluster.world.now - 1)
        frontend.following = False
    elif process.stale_view:
        frontend.following, frontend.journal_id = False, process.stale_view.journal_id
    elif cluster.reached(process.caught_up_at):
        frontend.following, frontend.edits_seen = True, cluster.edits
    else:
        frontend.following, frontend.journal_id = False, process.volumes[0].journal_id


def _ask_backend(cluster: ClusterState, backend: members.Backend) -> None:
    process = cluster.world.reach(backend.address, "heartbeat_service_port")
    error = ""
    if process and process.cluster_serial != cluster.serial:
        error = _claim(cluster, process)
        if error:
            process = None
    reported_at = last_report(cluster, backend) if process is not backend.process or not backend.alive else None
    if _record(cluster, backend, process, error):
        backend.reporting, backend.reported_at = False, reported_at
        backend.report_due = cluster.world.now + cluster.faults.first_report_seconds
        if process:
            backend.disks_shown_from = min(backend.disks_shown_from, cluster.world.now + _FIRST_DISK_REPORT_SECONDS)
            _mount(backend, process)
    if process is None:
        return
    shutting_down = process.stops_at is not None and not process.release.is_second_generation
    if shutting_down != backend.shutting_down:
        backend.shutting_down = shutting_down
        cluster.journal()
    if backend.report_due is not None and cluster.reached(backend.report_due):
        _take_report(cluster, backend, process)


def _claim(cluster: ClusterState, process: processes.Process) -> str:
    """Claim a backend for the cluster, or return its objection. It belongs to the first cluster that it answers."""
    if process.decoupled != (cluster.cloud is not None):
        return "fe and be do not work in same mode"
    owners = [cluster.world.owner_of(volume) for volume in process.volumes]
    if any(owner and owner.id != cluster.id for owner in owners) or process.cluster_serial is not None:
        return "invalid cluster id. ignore."
    process.cluster_serial = cluster.serial
    for volume in process.volumes:
        volume.owner = cluster.serial
    return ""


def _mount(backend: members.Backend, process: processes.Process) -> None:
    backend.compute_only = process.setting("be_node_role") == "computation"
    for volume in process.volumes:
        if volume.backend_id != backend.id:
            # Tablets that the master does not know under this id are deleted.
            volume.backend_id, volume.data_bytes = backend.id, 0


def _take_report(cluster: ClusterState, backend: members.Backend, process: processes.Process) -> None:
    for tablet_id, replica in list(backend.replicas.items()):
        tablet = cluster.catalog.tablets.get(tablet_id)
        if tablet is None:
            # The master does not look for what is in the recycle bin.
            continue
        replica.bad = replica.volume not in process.volumes
        if replica.bad and len(tablet.replicas) > 1:
            backend.remove_replica(tablet)
    backend.reporting, backend.reported_at, backend.report_due = True, cluster.world.now, None
    cluster.touch()

"""One tick of a cluster: each of the master's background jobs, at its own interval."""

from doris_admin_operator.sandbox.doris.behaviour.data import backups, internal_schema, loads, recycling, scheduler
from doris_admin_operator.sandbox.doris.behaviour.members import cloud, elections, heartbeats, membership
from doris_admin_operator.sandbox.doris.state.cluster import HEARTBEAT_SECONDS, ClusterState

TICK_SECONDS = 5


def run(cluster: ClusterState, elapsed: float) -> None:
    elections.step(cluster)
    master = cluster.master
    loads.step(cluster, can_commit=cloud.is_reachable(cluster) if cluster.cloud else master is not None)
    if master is None:
        # A master without a quorum gets through one round of heartbeats, and hangs as it journals the result.
        is_first_round = cluster.world.now - (cluster.masterless_since or 0) <= HEARTBEAT_SECONDS
        if cluster.acting_master and is_first_round and elapsed % HEARTBEAT_SECONDS == 0:
            heartbeats.beat(cluster)
        return
    if elapsed % HEARTBEAT_SECONDS == 0:
        if cluster.cloud:
            cloud.step(cluster, cluster.cloud, master)
        else:
            membership.drop_drained(cluster, master)
        heartbeats.beat(cluster)
        recycling.expire(cluster, master)
        internal_schema.keep(cluster, master)
    scheduler.copy_data(cluster, master, TICK_SECONDS)
    if elapsed % scheduler.CHECK_SECONDS == 0 and not cluster.cloud:
        scheduler.check_tablets(cluster, master)
    backups.step(cluster)

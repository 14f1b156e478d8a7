"""The quorum and the master.

The electable group is the followers that have joined, so adding one that never starts costs no quorum. A master that
stops is replaced within seconds, and one that hangs after a timeout. A master that has lost its quorum or its place
exits, since Doris cannot turn a master back into a follower.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from doris_admin_operator.sandbox.doris import heartbeats, members, scheduler

if TYPE_CHECKING:
    from doris_admin_operator.sandbox.doris import processes
    from doris_admin_operator.sandbox.doris.cluster import Cluster

_ELECTION_SECONDS = 5
_MASTER_TIMEOUT_SECONDS = 30
_CATCH_UP_SECONDS = 15
FATAL = 255


def count_votes(cluster: Cluster) -> list[processes.Process]:
    """Settle whether there is a quorum and a master right now. Return the followers that can vote."""
    electable = [member for member in cluster.frontends.values() if member.role == members.FOLLOWER and member.joined]
    voters = []
    for member in electable:
        process = cluster.frontend_process(member)
        if process and not process.deposed and process.volumes[0] is member.volume:
            voters.append(process)
    cluster.has_quorum = len(voters) > len(electable) // 2
    master = cluster.leader if cluster.has_quorum and cluster.leader in voters else None
    if master is not cluster.master:
        cluster.master = master
        cluster.masterless_since = None if master else cluster.world.now
        cluster.touch()
    return voters


def step(cluster: Cluster) -> None:
    for process in list(cluster.frontend_processes):
        if process.responsive and (reason := reason_to_exit(cluster, process)):
            cluster.world.exit(process, FATAL, reason)
    voters = count_votes(cluster)
    if cluster.masterless_since is not None:
        _replace_master(cluster, voters, cluster.masterless_since)
    if cluster.master:
        _admit(cluster)


def reason_to_exit(cluster: Cluster, process: processes.Process) -> str | None:
    if process.volumes[0].frontend_name not in cluster.frontends:
        return "this frontend was dropped from the cluster, and its name is refused"
    if process.release.line < cluster.metadata_line:
        return "the metadata was written by a newer release and cannot be downgraded"
    if process.deposed:
        return "transfer FE type from MASTER to UNKNOWN. exit"
    return None


def _replace_master(cluster: Cluster, voters: list[processes.Process], since: float) -> None:
    leader = cluster.leader
    if leader and leader.running and not leader.deposed:
        if not cluster.reached(since + _MASTER_TIMEOUT_SECONDS) or not (cluster.has_quorum or leader in voters):
            return
        leader.deposed = True
        cluster.touch()
    if cluster.has_quorum and cluster.reached(since + _ELECTION_SECONDS):
        _elect(cluster, voters)


def _elect(cluster: Cluster, voters: list[processes.Process]) -> None:
    world = cluster.world
    current = [voter for voter in voters if voter.caught_up_at <= world.now and not voter.stale_view] or voters
    preferred = [voter for voter in current if voter.launch.host == cluster.faults.preferred_master]
    winner = world.random.choice(preferred or current)
    if cluster.leader and cluster.leader.volumes[0].frontend_name != winner.volumes[0].frontend_name:
        cluster.ledger.totals.master_changes += 1
    cluster.leader = winner
    winner.stale_view = None
    cluster.metadata_line = max(cluster.metadata_line, winner.release.line)
    count_votes(cluster)
    _admit(cluster)
    winner.caught_up_at = world.now
    scheduler.abandon_clones(cluster)
    heartbeats.forget_reports(cluster)
    heartbeats.beat(cluster)
    cluster.journal()


def _admit(cluster: Cluster) -> None:
    """An FE opens to clients once it has heard from a master, and then still has journal to replay."""
    for process in cluster.frontend_processes:
        member = cluster.frontends.get(process.volumes[0].frontend_name or "")
        if member and not (process.serving and member.joined) and cluster.frontend_process(member) is process:
            process.serving = member.joined = True
            process.caught_up_at = cluster.world.now + _CATCH_UP_SECONDS
            member.volume = process.volumes[0]
            cluster.world.revision += 1
            cluster.touch()

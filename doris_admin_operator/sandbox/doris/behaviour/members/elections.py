"""The quorum and the master.

The electable group is the followers that have joined, so adding one that never starts costs no quorum. A master that
stops is replaced within seconds, and one that hangs after a timeout. A master that has lost its place exits, since
Doris cannot turn a master back into a follower. One that has lost its quorum goes on answering reads as master: for
about a minute if its followers are gone, and for ever if they only hang.

The follower with the most journal wins an election, and of equals the one whose address sorts last. So at rest the
first of three followers never wins. Only the journal's own transfer names a successor.
"""

from collections.abc import Sequence

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour.data import colocation, scheduler
from doris_admin_operator.sandbox.doris.behaviour.members import heartbeats
from doris_admin_operator.sandbox.doris.state import members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

_ELECTION_SECONDS = 5
_MASTER_TIMEOUT_SECONDS = 30
_WITHOUT_QUORUM_SECONDS = 55
_CATCH_UP_SECONDS = 15
FATAL = 255


def count_votes(cluster: ClusterState) -> list[processes.Process]:
    """Settle whether there is a quorum and a master right now. Return the followers that can vote."""
    electable = [member for member in cluster.frontends.values() if member.role == members.FOLLOWER and member.joined]
    voters = []
    for member in electable:
        process = cluster.frontend_process(member)
        if process and not process.deposed and process.volumes[0] is member.volume:
            voters.append(process)
    cluster.has_quorum = len(voters) > (len(electable) + len(cluster.stray_voters)) // 2
    master = cluster.leader if cluster.has_quorum and cluster.leader in voters else None
    if master is not cluster.master:
        cluster.master = master
        cluster.masterless_since = None if master else cluster.world.now
        cluster.last_committed = cluster.journal_id
        cluster.touch()
    return voters


def step(cluster: ClusterState) -> None:
    for process in list(cluster.frontend_processes):
        if process.responsive and (reason := reason_to_exit(cluster, process)):
            cluster.world.exit(process, FATAL, reason)
    voters = count_votes(cluster)
    if cluster.masterless_since is not None:
        _replace_master(cluster, voters, cluster.masterless_since)
    if cluster.master:
        _admit(cluster, cluster.frontend_processes)


def reason_to_exit(cluster: ClusterState, process: processes.Process) -> str | None:
    if process.serving and process.volumes[0].frontend_name not in cluster.frontends:
        return "this frontend was dropped from the cluster"
    if process.release.line < cluster.metadata_line:
        return "the metadata was written by a newer release and cannot be downgraded"
    if process.deposed:
        return "transfer FE type from MASTER to UNKNOWN. exit"
    return None


def transfer(cluster: ClusterState, asked: processes.Process, names: Sequence[str]) -> str:
    """Make the first of these followers that has caught up the master, and return its name. The old master exits."""
    if asked is not cluster.leader or asked.deposed:
        raise errors.JournalError("GroupService operation can only be performed at master", "IS_REPLICA")
    for name in names:
        if name not in cluster.frontends or cluster.frontends[name].role != members.FOLLOWER:
            raise errors.JournalError(f"Node '{name}' is not currently an active member of the group", "DEFAULT")
    if asked.volumes[0].frontend_name in names:
        return str(asked.volumes[0].frontend_name)
    current = {voter.volumes[0].frontend_name: voter for voter in _current(cluster, count_votes(cluster))}
    winner = next((name for name in names if name in current), None)
    if winner is None or cluster.master is None:
        raise errors.JournalError("Timed out", "TRANSFER_FAIL")
    _enthrone(cluster, current[winner])
    asked.deposed = True
    count_votes(cluster)
    return winner


def _replace_master(cluster: ClusterState, voters: list[processes.Process], since: float) -> None:
    leader = cluster.leader
    if leader and leader.running and not leader.deposed:
        if not _gives_up(cluster, leader, leader in voters, since):
            return
        leader.deposed = True
        cluster.touch()
    if cluster.has_quorum and cluster.reached(since + _ELECTION_SECONDS):
        _enthrone(cluster, _winner(cluster, voters))


def _gives_up(cluster: ClusterState, leader: processes.Process, responsive: bool, since: float) -> bool:
    """Whether a master that still runs has lost its place. One in recovery mode outwaits a lost quorum."""
    if not responsive:
        return cluster.has_quorum and cluster.reached(since + _MASTER_TIMEOUT_SECONDS)
    waits_for_ever = leader.recovery or any(process.hung for process in cluster.frontend_processes)
    return not waits_for_ever and cluster.reached(since + _WITHOUT_QUORUM_SECONDS)


def _current(cluster: ClusterState, voters: list[processes.Process]) -> list[processes.Process]:
    return [voter for voter in voters if voter.caught_up_at <= cluster.world.now and not voter.stale_view]


def _winner(cluster: ClusterState, voters: list[processes.Process]) -> processes.Process:
    # A master that is back in time for the election has all that the others have.
    last_master = [voter for voter in voters if cluster.leader and voter.volumes[0] is cluster.leader.volumes[0]]
    current = _current(cluster, voters) or voters
    if preferred := [
        voter for voter in (*current, *last_master) if voter.launch.host == cluster.faults.preferred_master
    ]:
        return preferred[0]
    if cluster.faults.followers_differ and not last_master:
        return cluster.world.random.choice(current)
    return max(last_master or current, key=lambda voter: voter.launch.host)


def _enthrone(cluster: ClusterState, winner: processes.Process) -> None:
    world = cluster.world
    if cluster.leader and cluster.leader.volumes[0].frontend_name != winner.volumes[0].frontend_name:
        cluster.ledger.totals.master_changes += 1
    cluster.leader = winner
    winner.stale_view = None
    cluster.metadata_line = max(cluster.metadata_line, winner.release.line)
    count_votes(cluster)
    # The others have voted with their ports closed, if they have only just started, and miss its first heartbeat.
    _admit(cluster, [winner])
    winner.caught_up_at = world.now
    cluster.drain_round = None
    scheduler.abandon_clones(cluster)
    colocation.forget_unjournalled(cluster)
    heartbeats.forget_reports(cluster)
    heartbeats.beat(cluster)
    cluster.journal()


def _admit(cluster: ClusterState, frontends: list[processes.Process]) -> None:
    """Let these FEs join the journal and take clients.

    An FE opens to clients once it has heard from a master, and then still has journal to replay.
    """
    for process in frontends:
        member = cluster.frontends.get(process.volumes[0].frontend_name or "")
        if member and not (process.serving and member.joined) and cluster.frontend_process(member) is process:
            process.serving = member.joined = True
            process.caught_up_at = cluster.world.now + _CATCH_UP_SECONDS
            member.volume = process.volumes[0]
            member.volume.recoveries = cluster.recoveries
            cluster.world.revision += 1
            cluster.touch()

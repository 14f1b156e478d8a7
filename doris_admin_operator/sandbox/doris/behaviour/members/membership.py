"""Adding, draining and dropping members, with the checks that Doris makes and no others."""

import collections
from collections.abc import Sequence

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour.data import loads
from doris_admin_operator.sandbox.doris.state import catalog, members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState, DrainRound


def add_frontend(cluster: ClusterState, role: str, address: members.Address) -> members.Frontend:
    # A name is never used twice, so the metadata of a dropped FE matches no member again.
    name = f"fe_{cluster.world.random.getrandbits(32):08x}_{cluster.serial:04x}_{cluster.next_id():012x}"
    frontend = cluster.frontends[name] = members.Frontend(address=address, name=name, role=role)
    cluster.hosts.add(address.host)
    cluster.journal()
    return frontend


def check_frontend_drop(
    cluster: ClusterState, master: processes.Process, role: str, address: members.Address
) -> members.Frontend:
    frontend = cluster.frontend_at(address)
    if frontend is None:
        raise errors.refusal(f"frontend does not exist[{address}]")
    if frontend.name == master.volumes[0].frontend_name:
        raise errors.refusal("can not drop current master node.")
    if frontend.role != role:
        raise errors.refusal(f"{role} does not exist[{address}]")
    if role == members.FOLLOWER and frontend.alive and not cluster.cloud and not master.release.is_second_generation:
        followers = [other for other in cluster.frontends.values() if other.role == members.FOLLOWER]
        alive = sum(follower.alive for follower in followers)
        next_majority = (len(followers) - 1) // 2 + 1
        if alive <= next_majority:
            raise errors.refusal(
                "Unable to drop this alive follower, because the quorum requirements are not met after this command "
                f"execution. Current num alive followers {alive}, num followers {len(followers)}, "
                f"majority after execution {next_majority}"
            )
    return frontend


def drop_frontend(cluster: ClusterState, frontend: members.Frontend) -> None:
    del cluster.frontends[frontend.name]
    cluster.journal()


def add_backend(cluster: ClusterState, address: members.Address) -> members.Backend:
    backend = members.Backend(address=address, id=cluster.next_id())
    backend.locations_held = cluster.ledger.locations_held.setdefault(address.host, set())
    cluster.backends[backend.id] = cluster.backends_by_address[address] = backend
    cluster.hosts.add(address.host)
    cluster.journal()
    return backend


def drop_backend(cluster: ClusterState, backend: members.Backend) -> None:
    loads.abandon(cluster, backend)
    forget_backend(cluster, backend)


def forget_backend(cluster: ClusterState, backend: members.Backend) -> None:
    for tablet_id in backend.replicas:
        tablet = cluster.catalog.tablet(tablet_id)
        tablet.abandoned += (tablet.replicas.pop(backend.id),)
    del cluster.backends[backend.id], cluster.backends_by_address[backend.address]
    cluster.journal()


def decommission(cluster: ClusterState, backends: Sequence[members.Backend]) -> None:
    """Flag all or none. The check counts compute-only nodes and ignores disk space, as Doris's does."""
    leaving = {backend.id: backend for backend in backends if not backend.decommissioned}
    locations = {backend.location for backend in leaving.values()}
    remaining = collections.Counter(
        backend.location for backend in cluster.backends.values() if backend.schedulable and backend.id not in leaving
    )
    for database, table, partition in cluster.catalog.partitions():
        for location, count in partition.allocation.items():
            if location in locations and count > remaining[location]:
                raise errors.refusal(
                    f"After decommission, partition {partition.name} of table {database.name}.{table.name} 's "
                    f"replication allocation {{ {catalog.describe(partition.allocation)} }} > available backend num "
                    f'{remaining[location]} on tag {{"location" : "{location}"}}, '
                    "otherwise need to decrease the partition's replication num."
                )
    for backend in leaving.values():
        backend.decommissioned = True
        cluster.journal()


def drop_drained(cluster: ClusterState, master: processes.Process) -> None:
    """Drop each decommissioned backend that has no live tablet and no unflushed load. The recycle bin holds none.

    Doris looks at the tablets first, and then waits three minutes for each backend that does not answer for its loads.
    So a dead one goes only in the round after the one in which its last tablet moved, and it delays all the others.
    """
    draining = [backend for backend in cluster.backends.values() if backend.decommissioned]
    silent = {backend.id for backend in draining if cluster.backend_process(backend) is None}
    if cluster.drain_round is None or not silent:
        moved = {each.id for each in draining if cluster.catalog.tablets.keys().isdisjoint(each.replicas)}
        cluster.drain_round = DrainRound(cluster.world.now + len(silent) * loads.WAL_CHECK_SECONDS, moved, silent)
    current = cluster.drain_round
    if not cluster.reached(current.ends_at):
        return
    cluster.drain_round = None
    if silent:
        cluster.touch()
    for backend in (backend for backend in draining if backend.id in current.moved):
        process = cluster.backend_process(backend)
        flushed = not process.volumes[0].unflushed_loads if process else backend.id in current.silent
        if flushed and master.flag("drop_backend_after_decommission"):
            drop_backend(cluster, backend)

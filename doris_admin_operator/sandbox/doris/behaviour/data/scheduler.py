"""The tablet scheduler: repairs, drains and balancing, all by cloning a replica and then deleting one."""

import collections

from doris_admin_operator.sandbox.doris.behaviour.data import balance, colocation, health, placement
from doris_admin_operator.sandbox.doris.behaviour.data.health import Status
from doris_admin_operator.sandbox.doris.state import catalog, members, processes
from doris_admin_operator.sandbox.doris.state.cluster import Clone, ClusterState

CHECK_SECONDS = 20
_CLONES_PER_BACKEND = 4
_SURPLUS = (Status.REDUNDANT, Status.FORCE_REDUNDANT, Status.COLOCATE_REDUNDANT)


def abandon_clones(cluster: ClusterState) -> None:
    for tablet_id in list(cluster.clones):
        _end_clone(cluster, tablet_id)


def copy_data(cluster: ClusterState, master: processes.Process, seconds: float) -> None:
    """Move the running clones on. The place of one that ends is taken at once."""
    copied = False
    for tablet_id, clone in list(cluster.clones.items()):
        cluster.touch()
        tablet = cluster.catalog.tablets.get(tablet_id)
        if tablet is None or not _can_go_on(cluster, tablet, clone):
            _end_clone(cluster, tablet_id)
            continue
        clone.remaining -= cluster.faults.clone_bytes_per_second * seconds
        if clone.remaining < 0:
            _end_clone(cluster, tablet_id)
            target = cluster.backends[clone.target_id]
            if target.id in tablet.replicas:
                target.remove_replica(tablet)
            target.add_replica(tablet, clone.volume)
            cluster.clones_finished += 1
            copied = True
    if copied and not master.flag("disable_tablet_scheduler"):
        round_ = _Round(cluster, master)
        for tablet in cluster.catalog.tablets.values():
            round_.tend(tablet)


def check_tablets(cluster: ClusterState, master: processes.Process) -> None:
    colocation.tend(cluster, master)
    if master.flag("disable_tablet_scheduler"):
        return
    round_ = _Round(cluster, master)
    for tablet in cluster.catalog.tablets.values():
        round_.tend(tablet)
    if not cluster.clones and not master.flag("disable_balance"):
        round_.even_out()


def live_source(cluster: ClusterState, tablet: catalog.Tablet) -> int | None:
    """A backend that really can hand out the tablet's data."""
    return next((replica.backend_id for replica in tablet.replicas.values() if _readable(cluster, replica)), None)


class _Round:
    def __init__(self, cluster: ClusterState, master: processes.Process) -> None:
        self._cluster = cluster
        self._master = master
        self._judge = health.Judge(cluster.backends)
        self._incoming = collections.Counter(clone.target_id for clone in cluster.clones.values())

    def tend(self, tablet: catalog.Tablet) -> None:
        if tablet.id in self._cluster.clones:
            return
        status = self._judge.status(tablet)
        if status in _SURPLUS:
            self._surplus_holder(tablet).remove_replica(tablet)
            tablet.balance_source = None
            self._cluster.touch()
            status = self._judge.status(tablet)
        if status is Status.HEALTHY:
            tablet.unhealthy_since, tablet.abandoned = None, ()
        elif status in (Status.VERSION_INCOMPLETE, Status.REPLICA_RELOCATING):
            self._catch_up(tablet)
        elif status is Status.COLOCATE_MISMATCH:
            self._fill_bucket(tablet)
        elif status is not Status.UNRECOVERABLE and status not in _SURPLUS:
            self._add_replica(tablet)

    def even_out(self) -> None:
        """Move replicas within each location, for as long as a backend's load stands out and a move helps."""
        locations = {backend.location: None for backend in self._cluster.backends.values()}
        for location in locations:
            loads = balance.Loads(self._cluster, location)
            while any(self._relieve(loads, source, target) for source, target in loads.uneven_pairs()):
                pass

    def _relieve(self, loads: balance.Loads, source: members.Backend, target: members.Backend) -> bool:
        """Start a move that evens the loads, of a tablet taken at random. Return whether there was one."""
        if self._incoming[target.id] >= _CLONES_PER_BACKEND:
            return False
        cluster, watermark = self._cluster, placement.high_watermark(self._master)
        movable = [key for key in source.replicas if key not in target.replicas and key not in cluster.clones]
        cluster.world.random.shuffle(movable)
        useless_sizes = set()
        for tablet in filter(None, map(cluster.catalog.tablets.get, movable)):
            if tablet.size in useless_sizes or tablet.bucket or self._judge.status(tablet) is not Status.HEALTHY:
                continue
            spot = placement.on_backend(target, tablet.size, watermark)
            if spot is None or not loads.is_helped_by(source, target, tablet.size):
                useless_sizes.add(tablet.size)
                continue
            self._start_clone(tablet, spot, tablet.size)
            if tablet.id in cluster.clones:
                tablet.balance_source = source.id
                loads.move(source, target, tablet.size)
                return True
        return False

    def _catch_up(self, tablet: catalog.Tablet) -> None:
        for replica in tablet.replicas.values():
            backend = self._cluster.backends[replica.backend_id]
            if replica.missed_writes and backend.schedulable and replica.volume in backend.disks:
                self._start_clone(tablet, placement.Spot(backend, replica.volume), 0)
                return
        if tablet.bucket is None:
            self._add_replica(tablet)

    def _fill_bucket(self, tablet: catalog.Tablet) -> None:
        for backend_id in tablet.bucket or ():
            backend = self._cluster.backends.get(backend_id)
            if backend is None or backend_id in tablet.replicas:
                continue
            if spot := placement.on_backend(backend, tablet.size, placement.flood_stage(self._master)):
                self._start_clone(tablet, spot, tablet.size)
                return

    def _add_replica(self, tablet: catalog.Tablet) -> None:
        location = self._judge.short_location(tablet)
        if location is None or not self._repair_is_due(tablet):
            return
        busy = {backend_id for backend_id, count in self._incoming.items() if count >= _CLONES_PER_BACKEND}
        watermark = placement.flood_stage(self._master)
        if spot := placement.on_location(
            self._cluster, location, tablet.size, watermark, busy | tablet.replicas.keys()
        ):
            self._start_clone(tablet, spot, tablet.size)

    def _repair_is_due(self, tablet: catalog.Tablet) -> bool:
        """Return whether to replace the tablet's missing replica now.

        While a majority lives, Doris gives a dead backend two minutes to come back.
        """
        holders = [self._cluster.backends[backend_id] for backend_id in tablet.replicas]
        if all(holder.alive or holder.decommissioned for holder in holders):
            return True
        if len(self._judge.alive(tablet)) <= tablet.wanted // 2:
            return True
        if tablet.unhealthy_since is None:
            tablet.unhealthy_since = self._cluster.world.now
        delay = 2 * self._master.number("tablet_repair_delay_factor_second")
        return self._cluster.reached(tablet.unhealthy_since + delay)

    def _surplus_holder(self, tablet: catalog.Tablet) -> members.Backend:
        holders = [self._cluster.backends[backend_id] for backend_id in tablet.replicas]
        locations = [holder.location for holder in holders]

        def dispensability(holder: members.Backend) -> tuple[int, ...]:
            replica = tablet.replicas[holder.id]
            return (
                tablet.bucket is not None and holder.id not in tablet.bucket,
                replica.bad,
                not holder.alive,
                holder.decommissioned,
                holder.shutting_down,
                replica.missed_writes,
                locations.count(holder.location) > tablet.allocation.get(holder.location, 0),
                holder.id == tablet.balance_source,
                len(holder.replicas),
            )

        return max(holders, key=dispensability)

    def _start_clone(self, tablet: catalog.Tablet, spot: placement.Spot, size: int) -> None:
        source_id = live_source(self._cluster, tablet)
        if source_id is None or self._incoming[spot.backend.id] >= _CLONES_PER_BACKEND:
            return
        spot.volume.data_bytes += size
        self._cluster.clones[tablet.id] = Clone(source_id, spot.backend.id, spot.volume, size, size)
        self._incoming[spot.backend.id] += 1
        self._cluster.touch()


def _readable(cluster: ClusterState, replica: catalog.Replica) -> bool:
    process = cluster.backend_process(cluster.backends[replica.backend_id])
    return process is not None and not replica.missed_writes and replica.volume in process.volumes


def _can_go_on(cluster: ClusterState, tablet: catalog.Tablet, clone: Clone) -> bool:
    source = tablet.replicas.get(clone.source_id)
    target = cluster.backends.get(clone.target_id)
    if source is None or target is None or not _readable(cluster, source):
        return False
    process = cluster.backend_process(target)
    return process is not None and clone.volume in process.volumes


def _end_clone(cluster: ClusterState, tablet_id: int) -> None:
    clone = cluster.clones.pop(tablet_id)
    clone.volume.data_bytes = max(0, clone.volume.data_bytes - clone.reserved)

"""Where a new replica may go."""

from collections.abc import Container
from typing import NamedTuple

from doris_admin_operator.sandbox.doris.state import members, processes, volumes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState


class Watermark(NamedTuple):
    percent: int
    left_bytes: int


class Spot(NamedTuple):
    backend: members.Backend
    volume: volumes.Volume


def high_watermark(master: processes.Process) -> Watermark:
    """Return the disk usage at which balancing and colocate moves stop."""
    return Watermark(
        master.number("storage_high_watermark_usage_percent"), master.number("storage_min_left_capacity_bytes")
    )


def flood_stage(master: processes.Process) -> Watermark:
    """Return the disk usage at which drains, repairs and new tables stop."""
    return Watermark(
        master.number("storage_flood_stage_usage_percent"), master.number("storage_flood_stage_left_capacity_bytes")
    )


def on_backend(backend: members.Backend, size: int, watermark: Watermark) -> Spot | None:
    disks = [disk for disk in backend.disks if disk.has_room(size, *watermark)]
    if not disks or not backend.takes_replicas:
        return None
    return Spot(backend, min(disks, key=lambda disk: disk.used / disk.capacity))


def on_location(
    cluster: ClusterState, location: str, size: int, watermark: Watermark, excluded: Container[int]
) -> Spot | None:
    """Choose the backend with the fewest replicas that has room. The seed breaks ties."""
    candidates = [
        backend
        for backend in cluster.backends.values()
        if backend.location == location and backend.takes_replicas and backend.id not in excluded
    ]
    if not candidates:
        return None
    start = cluster.world.random.randrange(len(candidates))
    for backend in sorted(candidates[start:] + candidates[:start], key=lambda backend: len(backend.replicas)):
        if spot := on_backend(backend, size, watermark):
            return spot
    return None

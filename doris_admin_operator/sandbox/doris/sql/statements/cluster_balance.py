"""SHOW PROC '/cluster_balance', and the backends' loads below it. Every disk here is an HDD."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import balance
from doris_admin_operator.sandbox.doris.sql.calls import Result, Row
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

_MEDIA = ("HDD", "SSD", "S3", "REMOTE_CACHE")
_LOAD_COLUMNS = (
    *("BeId", "Available", "UsedCapacity", "Capacity", "MaxDisk", "UsedPercent", "ReplicaNum", "CapCoeff"),
    *("ReplCoeff", "Score", "Class"),
)
_HISTORY = 1000


def summary(cluster: ClusterState) -> Result:
    """Count the scheduler's work. Nothing is ever pending: a clone that cannot start now is not queued."""
    counts = {
        "cluster_load_stat": len(_locations(cluster)),
        "working_slots": len(cluster.backends),
        "sched_stat": 0,
        "priority_repair": 0,
        "pending_tablets": 0,
        "running_tablets": len(cluster.clones),
        "history_tablets": min(_HISTORY, cluster.clones_finished),
    }
    return Result(("Item", "Number"), [(item, str(count)) for item, count in counts.items()])


def load_statistics(cluster: ClusterState, tag: str | None = None, medium: str | None = None) -> Result:
    locations = _locations(cluster)
    if tag is None:
        return Result(("Tag",), [(known,) for known in locations])
    if tag not in locations:
        raise errors.refusal(f"No such tag: {tag}")
    if medium is None:
        return Result(("StorageMedium",), [(known,) for known in _MEDIA])
    if medium.upper() not in _MEDIA:
        raise errors.refusal(f"no such storage medium: {medium}")
    loads = balance.Loads(cluster, locations[tag]).by_id.values() if medium.upper() == "HDD" else ()
    return Result(_LOAD_COLUMNS, [_load_row(load) for load in sorted(loads, key=lambda load: load.score)])


def _locations(cluster: ClusterState) -> dict[str, str]:
    return {f"location_{each.location}": each.location for each in cluster.backends.values() if not each.compute_only}


def _load_row(load: balance.Load) -> Row:
    return (
        *(str(load.backend.id), formats.flag(load.backend.schedulable), str(load.used), str(load.capacity)),
        *(balance.MID, f"{100 * load.used / load.capacity:.3f}", str(load.replicas)),
        *(str(load.weight), str(1 - load.weight), str(load.score), load.rank),
    )

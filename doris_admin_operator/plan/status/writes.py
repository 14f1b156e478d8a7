"""Whether Doris can commit loads, beyond having a master."""

from doris_admin_operator.doris import members
from doris_admin_operator.doris.replication import Source
from doris_admin_operator.plan.facts import tablet_health
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.view import View

# Doris's flood stage: it refuses a load that would write to a disk that is past both.
_FLOOD_PERCENT = 95
_FLOOD_BYTES_LEFT = 1024**3


def why_they_fail(view: View) -> Remark | None:
    """Why loads fail though every member serves. In decoupled mode, disks hold only a cache."""
    if view.doris is None or view.cluster.decoupled:
        return None
    return _full_disk(view.doris) or _too_few_replicas(view, view.doris)


def _full_disk(doris: snapshot.Doris) -> Remark | None:
    full = [backend.host.partition(".")[0] for backend in doris.backends if _is_flooded(backend)]
    if not full:
        return None
    message = f"Loads fail, since the disks of {wording.listing(full)} are full. Grow the volumes, or delete data."
    return Remark(Reason.DISK_FULL, message)


def _is_flooded(backend: members.Backend) -> bool:
    is_full = backend.max_disk_used_percent > _FLOOD_PERCENT and backend.available_bytes < _FLOOD_BYTES_LEFT
    return is_full and backend.alive and backend.tablets > 0


def _too_few_replicas(view: View, doris: snapshot.Doris) -> Remark | None:
    """A remark on a table that may have too few replicas for its loads.

    Doris counts the tablets that are short, but does not say by how many replicas, or of which tables.
    """
    tablets, tables = doris.recent_health, doris.recent_replication
    if tablets is None or tables is None or not tablet_health.degraded(tablets):
        return None
    dead = sum(not each.alive and each.tablets > 0 for each in doris.backends)
    lost = max(dead, min(tablets.replica_missing, 1))
    stored = (each for each in tables.demands if each.source is Source.PARTITIONS and not each.is_internal)
    # A table with one replica is whole or unrecoverable.
    copied = [each for each in stored if each.allocation.total > 1]
    if not lost or not copied:
        return None
    settings = view.read(snapshot.SETTINGS)
    minimum = None if isinstance(settings, snapshot.Unreadable) else settings.min_load_replicas
    for demand in copied:
        needed, total = demand.needed_for_loads(minimum), demand.allocation.total
        if total - lost < needed:
            message = (
                f"Loads into {demand.table} can fail: they need {needed} of its {total} replicas, and "
                f"{wording.count(tablet_health.degraded(tablets), 'tablet')} in the cluster may have fewer. Bring back "
                "any dead backend, or wait for Doris's repair."
            )
            return Remark(Reason.TOO_FEW_REPLICAS, message)
    return None

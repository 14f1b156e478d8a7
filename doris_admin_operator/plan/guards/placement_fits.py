"""The guard `placement_fits`. A move is judged whole and for each tag, so that it does not stop halfway."""

from doris_admin_operator.doris import health
from doris_admin_operator.doris.replication import Allocation, Replication
from doris_admin_operator.plan.facts import capacity, replica_placement, table_moves
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def placement_fits(view: View, tables: Replication, target: Allocation) -> Hold | None:
    """Hold the placement while a tag that gains replicas lacks room for its share of all the tables."""
    parts = [part for table in tables.layouts for part in table.stored if part.replica_bytes]
    gaining = [share for share in target.shares if any(part.allocation.on(share[0]) < share[1] for part in parts)]
    if not gaining:
        return None
    name, settings = view.cluster.key.name, view.read(snapshot.SETTINGS)
    if isinstance(settings, snapshot.Unreadable):
        cause, waiting = replica_placement.why_unreadable("the disks' watermark", settings)
        return Hold(Guard.PLACEMENT_FITS, name, f"No table moves: {cause}.", waiting)
    one_replica = sum(part.replica_bytes for part in parts)
    for location, count in gaining:
        needed, usable = one_replica * count, _usable(view, location, count, settings)
        if needed > usable:
            message = (
                f"No table moves: the tag {location} would hold {wording.size(needed)}, and its backends have "
                f"{wording.size(usable)} for that below the {settings.high_watermark_percent}% watermark. Add backends "
                "to it, grow their volumes or delete data."
            )
            return Hold(Guard.PLACEMENT_FITS, name, message, waiting=_sizes_are_in_flux(view))
    return None


def _usable(view: View, location: str, replicas: int, settings: health.Settings) -> int:
    """The bytes of tablets that a tag can hold. No backend takes two replicas of one, so the largest may not fill."""
    rooms = sorted(each.data_bytes + capacity.room(each, settings) for each in replica_placement.homes(view, location))
    shared_by = range(max(len(rooms) - replicas, 0) + 1, len(rooms) + 1)
    per_replica = (sum(rooms[:smallest]) // (replicas - (len(rooms) - smallest)) for smallest in shared_by)
    return replicas * min(per_replica, default=0) if len(rooms) >= replicas else 0


def _sizes_are_in_flux(view: View) -> bool:
    """Whether tablets are moving already. Doris then counts a copy and its source in their table's size."""
    tablets = view.doris.recent_health if view.doris else None
    return bool(replica_placement.forced(view) and tablets and table_moves.on_their_way(tablets))

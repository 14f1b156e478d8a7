"""The guard `new_claims_fit`. A move to smaller claims is judged whole, so that it does not stop halfway."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import health
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan.facts import capacity, claim_moves
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import ROLES_WITH_COPIES, STORING_ROLES, Node, Roster
from doris_admin_operator.plan.model.view import View


def new_claims_fit(view: View, roster: Roster) -> Hold | None:
    """Hold a group whose metadata or tablets would not fit once all of its members had the spec's claims."""
    classes = (edit.storage_class for edit in claim_moves.edits(view, roster).values() if edit.changes_class)
    absent = next((name for name in classes if name in view.seen.objects.missing_storage_classes), None)
    if absent and claim_moves.to_move(view, roster):
        return _refused(roster, f"the storage class {absent} does not exist", "Correct its name, or create it.")
    shrinks = any(edit.shrinks for edit in claim_moves.edits(view, roster).values())
    moving = [node for node in claim_moves.to_move(view, roster) if claim_moves.moves_data(view, node)]
    if not shrinks or not moving or roster.role not in ROLES_WITH_COPIES:
        return None
    if view.doris is None:
        return _unknown(roster, "Doris cannot be read")
    if roster.role == Role.FE:
        return _of_metadata(view, moving[0])
    locations = sorted({node.backend.location for node in moving if node.backend})
    return next(filter(None, (_of_tablets(view, roster, location) for location in locations)), None)


def _of_metadata(view: View, node: Node) -> Hold | None:
    used = view.read(snapshot.FRONTEND_METADATA)
    if isinstance(used, snapshot.Unreadable) or not used:
        why = used.message if isinstance(used, snapshot.Unreadable) else "no FE has reported it"
        return _unknown(node.roster, f"the size of the metadata cannot be read: {why}")
    # A checkpoint writes the next image beside the last.
    needed, size = 2 * max(used.values()), capacity.size_when_empty(view, node, 0)
    if needed <= size:
        return None
    cause = f"the metadata and a checkpoint take up to {wording.size(needed)}, and a new claim has {wording.size(size)}"
    return _refused(node.roster, cause, "Ask for a larger size.")


def _of_tablets(view: View, roster: Roster, location: str) -> Hold | None:
    assert view.doris is not None
    read, tables = view.read(snapshot.SETTINGS), view.read(snapshot.replication(Freshness.RECENT))
    settings = health.Settings() if isinstance(read, snapshot.Unreadable) else read
    if isinstance(tables, snapshot.Unreadable):
        return _unknown(roster, f"the tables' replica counts cannot be read: {tables.message}")
    here = [backend for backend in view.doris.backends if backend.location == location and capacity.can_store(backend)]
    ours = {node.backend.id: node for node in view.nodes(*STORING_ROLES) if node.backend}
    rooms = []
    for backend in here:
        node = ours.get(backend.id)
        if node and node.ordinal < node.roster.desired and claim_moves.moves_data(view, node):
            rooms.append(capacity.room_when_empty(view, node, settings))
        elif backend.total_bytes <= 1:
            return _unknown(roster, f"{backend.host.partition('.')[0]} has not reported its disks")
        elif node is None or node.ordinal < node.roster.desired:
            rooms.append(backend.data_bytes + capacity.room(backend, settings))
    # A member that is between its old claims and its new ones is not listed.
    unlisted = sum(node.backend is None and node.ordinal < roster.desired for node in roster)
    rooms += [min(rooms, default=0)] * unlisted
    data = sum(backend.data_bytes for backend in here)
    replicas = max((demand.allocation.on(location) for demand in tables.demands), default=1) or 1
    # No backend takes two replicas of a tablet, so a large one cannot make up for the small ones.
    usable = sum(room if len(rooms) > replicas else min(rooms) for room in rooms)
    if data <= usable:
        return None
    cause = (
        f"its backends' tag holds {wording.size(data)}, and would have {wording.size(usable)} for that below the "
        f"{settings.high_watermark_percent}% watermark"
    )
    return _refused(roster, cause, "Ask for a larger size, add backends or delete data.")


def _refused(roster: Roster, cause: str, advice: str) -> Hold:
    return Hold(
        Guard.NEW_CLAIMS_FIT, roster.group.statefulset, f"{roster.group.field} keeps its claims: {cause}. {advice}"
    )


def _unknown(roster: Roster, cause: str) -> Hold:
    message = f"{roster.group.field} keeps its claims for now: {cause}."
    return Hold(Guard.NEW_CLAIMS_FIT, roster.group.statefulset, message, waiting=True)

"""The guard `data_fits`. Doris moves no tablet to a disk that is past its high watermark."""

from doris_admin_operator.doris import health
from doris_admin_operator.plan.facts import capacity, replica_placement
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.guards.replicas_fit import replicas_fit
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def data_fits(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend whose data would find no room: on those that stay, or on its own new volumes."""
    node = proposal.node
    return _fits_again(view, node) if proposal.action is Action.REPLACE else _fits_elsewhere(view, node)


def _fits_elsewhere(view: View, node: Node) -> Hold | None:
    """Hold a leaving backend while those that stay lack room for the data of all that leave."""
    backend = node.backend
    if backend is None or not capacity.can_store(backend):
        return None
    is_vacated = replica_placement.is_settled(view) and backend.location not in view.cluster.placement
    if is_vacated and not capacity.leaving_and_staying(view, node)[1]:
        # Its tables have left the tag, or `replicas_fit` holds it. What it still reports is dropped, or being deleted.
        return None
    settings = _settings(view, node)
    if isinstance(settings, Hold):
        return settings
    moving, room = view.once(("room", capacity.scope(node)), lambda: _moving_and_room(view, node, settings))
    if moving <= room:
        return None
    message = (
        f"{node.name} stays: {wording.size(moving)} would move, and the remaining backends have {wording.size(room)} "
        f"below the {settings.high_watermark_percent}% watermark. {capacity.way_to_more(node)}, grow the volumes or "
        "delete data."
    )
    return Hold(Guard.DATA_FITS, node.name, message)


def _fits_again(view: View, node: Node) -> Hold | None:
    """Hold a backend's emptying unless its data fits on its new volumes, with the peers that can spare it."""
    backend = node.backend
    if backend is None or not node.stores_tablets or not backend.data_bytes or backend.total_bytes <= 1:
        return None
    settings = _settings(view, node)
    if isinstance(settings, Hold):
        return settings
    room = capacity.room_when_empty(view, node, settings)
    # A peer takes no second replica of a tablet, so peers help only where there are more than the tables need.
    if room < backend.data_bytes and replicas_fit(view, Proposal(Action.DRAIN, node)) is None:
        room += sum(capacity.room(peer, settings) for peer in capacity.leaving_and_staying(view, node)[1])
    if backend.data_bytes <= room:
        return None
    message = (
        f"{node.name} is not emptied: its {wording.size(backend.data_bytes)} must be copied again, and there would be "
        f"{wording.size(room)} for that below the {settings.high_watermark_percent}% watermark. "
        f"{capacity.way_to_more(node)}, grow the volumes or delete data."
    )
    return Hold(Guard.DATA_FITS, node.name, message)


def _settings(view: View, node: Node) -> health.Settings | Hold:
    """The master's settings, or Doris's defaults for a user that may not read them."""
    read = view.read(snapshot.SETTINGS)
    if isinstance(read, snapshot.Unreadable) and read.missing_privilege is None:
        return Hold(Guard.DATA_FITS, node.name, f"{node.name} stays: {read.message}.", waiting=True)
    return health.Settings() if isinstance(read, snapshot.Unreadable) else read


def _moving_and_room(view: View, node: Node, settings: health.Settings) -> tuple[int, int]:
    leaving, staying = capacity.leaving_and_staying(view, node)
    return sum(backend.data_bytes for backend in leaving), sum(capacity.room(backend, settings) for backend in staying)

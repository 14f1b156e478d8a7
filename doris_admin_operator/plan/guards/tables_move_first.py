"""The guard `tables_move_first`. A drain stays within its tag, so tables leave a tag before its backends do."""

from doris_admin_operator.doris import catalog
from doris_admin_operator.doris.recycle_bin import Dropped
from doris_admin_operator.doris.replication import Replication
from doris_admin_operator.plan.facts import capacity, replica_placement
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def tables_move_first(view: View, proposal: Proposal) -> Hold | None:
    """Hold a drain until the tables have the placement, and their replicas have followed it."""
    node, backend, target = proposal.node, proposal.node.backend, replica_placement.wanted(view)
    if backend is None or not capacity.can_store(backend):
        return None
    if target is None:
        return _users_have_its_tag(view, proposal, backend.location)
    if not replica_placement.is_settled(view):
        message = f"{node.name} stays until the tables have moved as replicaPlacement says."
        return Hold(Guard.TABLES_MOVE_FIRST, node.name, message, waiting=True)
    tables = view.read(snapshot.replication(proposal.freshness))
    if isinstance(tables, snapshot.Unreadable):
        # `replicas_fit` holds it for that.
        return None
    location = backend.location
    if behind := next((each for each in tables.demands if each.allocation.on(location) > target.on(location)), None):
        message = f"{node.name} stays until {behind.table} has moved off the tag {location}."
        return Hold(Guard.TABLES_MOVE_FIRST, node.name, message, waiting=True)
    is_vacated = backend.alive and backend.tablets and not target.on(location)
    dropped = _has_what_was_dropped(view, proposal, tables, location) if is_vacated else None
    return _users_have_its_tag(view, proposal, location) or dropped


def _users_have_its_tag(view: View, proposal: Proposal, location: str) -> Hold | None:
    """Hold the last backends of a tag that no table names until no user has that tag either."""
    record = view.memory.placement
    if location not in replica_placement.vanishing_tags(view) or (record and location in record.retired):
        return None
    tables = view.read(snapshot.replication(proposal.freshness))
    if isinstance(tables, snapshot.Unreadable) or any(each.allocation.on(location) for each in tables.demands):
        # `replicas_fit` holds it for that.
        return None
    message = f"{proposal.node.name} stays until no replica is on the tag {location}, and no user depends on it."
    return Hold(Guard.TABLES_MOVE_FIRST, proposal.node.name, message, waiting=True)


def _has_what_was_dropped(view: View, proposal: Proposal, tables: Replication, location: str) -> Hold | None:
    """Hold a backend on a vacated tag for what was dropped before it had moved, which Doris leaves where it is.

    `recycle_bin_is_kept` goes by the allocations that were seen, and so would look for that on the new tags.
    """
    node, record = proposal.node, view.memory.placement
    recycled = view.read(snapshot.recycle_bin(proposal.freshness))
    if isinstance(recycled, snapshot.Unreadable) or not recycled.contents or record is None or record.settled is None:
        return None
    early = (each for each in recycled.contents if each.dropped_at < record.settled)
    left = [each for each in early if each.database != catalog.INTERNAL_DATABASE and _is_unseen(each, tables, location)]
    if not left:
        return None
    names = wording.listing(
        f"{'partition' if each.is_partition else 'table'} {each.name} in {each.database}" for each in left
    )
    message = (
        f"{node.name} stays: it may hold the last replica of the dropped {names}, which had not moved off the tag "
        f"{location}. This goes on by itself when the recycle bin lets go. To go on sooner, RECOVER what is named, or "
        "from Doris 3.0 on erase it with DROP CATALOG RECYCLE BIN."
    )
    return Hold(Guard.TABLES_MOVE_FIRST, node.name, message)


def _is_unseen(dropped: Dropped, tables: Replication, location: str) -> bool:
    history = tables.history.get(dropped.table_id)
    return history is not None and not any(
        allocation.on(location) and until > dropped.dropped_at for allocation, until in history.items()
    )

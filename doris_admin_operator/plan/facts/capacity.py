"""Which backends leave and which stay, and how much room those have. Doris's own check misses both."""

from collections.abc import Sequence

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import health, members
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View


def can_store(backend: members.Backend) -> bool:
    return backend.tablets > 0 or (backend.alive and not backend.compute_only)


def scope(node: Node) -> tuple[str, int | None]:
    """Its location tag, and itself if it leaves though it is wanted. Leavers of one scope share their sums."""
    assert node.backend is not None
    return node.backend.location, node.backend.id if node.wanted else None


def leaving_and_staying(view: View, node: Node) -> tuple[Sequence[members.Backend], Sequence[members.Backend]]:
    """The backends on its location tag that leave, and the live ones that stay."""
    return view.once(("sides", scope(node)), lambda: _divide(view, *scope(node)))


def _divide(view: View, location: str, also: int | None) -> tuple[list[members.Backend], list[members.Backend]]:
    ours = {node.backend.id: node for node in view.nodes(*STORING_ROLES) if node.backend}
    here = [each for each in (view.doris.backends if view.doris else ()) if each.location == location]
    unwanted = {also, *(key for key, node in ours.items() if not node.wanted)}
    leaving = {each.id: each for each in here if each.decommissioned or each.id in unwanted}
    # A CN stores tablets unless its config says otherwise, but it is no home for a BE's.
    be_leaves = any(ours[each].role == Role.BE for each in leaving if each in ours)
    staying = [
        each
        for each in here
        if each.id not in leaving
        and each.alive
        and not each.compute_only
        and not (be_leaves and each.id in ours and ours[each.id].role == Role.CN)
    ]
    return list(leaving.values()), staying


def way_to_more(node: Node) -> str:
    group = node.roster.group
    if group.removed:
        return f"Put {group.field} back"
    return (
        f"Raise the replicas of DorisScaler {group.statefulset}"
        if group.autoscaling
        else f"Raise {group.field}.replicas"
    )


def room(backend: members.Backend, settings: health.Settings) -> int:
    reserve = max(backend.total_bytes * (100 - settings.high_watermark_percent) // 100, settings.min_left_bytes)
    return max(backend.available_bytes - reserve, 0)

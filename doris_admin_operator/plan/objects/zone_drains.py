"""Letting a node drain take several backends of one zone.

One budget covers all backends and lets out one, since a budget for each zone would let out one of every zone. Once a
pod has gone, others of its zone get a label that takes them out of the budget, which then stays closed for the rest.
"""

import contextlib
from collections.abc import Sequence

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.facts import roll_order, settling, tablet_health, zones
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import actions, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node, Roster
from doris_admin_operator.plan.model.view import View


def evictable_since(node: Node) -> float | None:
    """When the node's pod was taken out of its budget, if it is."""
    labels = (node.pod.body["metadata"].get("labels") or {}) if node.pod else {}
    if names.EVICTABLE_LABEL not in labels:
        return None
    with contextlib.suppress(ValueError):
        return max(float(int(labels[names.EVICTABLE_LABEL])), 1)
    return 1


def may_go_too(view: View, rosters: Sequence[Roster], budget: kinds.Object | None) -> list[Node]:
    """The backends that may be evicted beside those of their zone that are away."""
    nodes = [node for roster in rosters for node in roster.running]
    away = [node for node in nodes if not node.pod_ready]
    first = away[0].backend if away else None
    if first is None or not _only_this_zone_is_disturbed(view, nodes, first.location):
        return []
    peers = zones.peers(view, away[0])
    if labelled := [node for node in nodes if evictable_since(node)]:
        # Nothing but a backend's death would show that a tablet has since lost a replica elsewhere.
        ends = min(evictable_since(node) or 0 for node in labelled) + view.timings.stall
        return [] if view.has_passed(ends) else [node for node in labelled if node in peers]
    was_open = budget is not None and bool(budget["spec"].get("maxUnavailable"))
    if not was_open or not peers or any(settling.unsettled(view, node) for node in peers):
        return []
    count = zones.most_at_once(view, first.location) - len(away)
    safe = (node for node in peers if checking.first_hold(view, node, checklists.EVICTION_LOSES_NOTHING) is None)
    return sorted(safe, key=lambda node: (not _shares_a_node(node, away), roll_order.turn(node)))[: max(count, 0)]


def _only_this_zone_is_disturbed(view: View, nodes: Sequence[Node], location: str) -> bool:
    memory = view.memory
    if view.doris is None or memory.absences or memory.renewals or memory.drains:
        return False
    elsewhere = (node for node in nodes if node.backend is None or node.backend.location != location)
    is_dead_elsewhere = any(backend.location != location for backend in tablet_health.dead_holders(view))
    has_neighbours = any(getattr(member, "tablets", 0) for member in view.foreign)
    return not (is_dead_elsewhere or has_neighbours or any(settling.unsettled(view, node) for node in elsewhere))


def _shares_a_node(node: Node, others: Sequence[Node]) -> bool:
    """Whether its pod is on a Kubernetes node that a drain is known to be emptying."""
    drained = {other.pod.body["spec"].get("nodeName") for other in others if other.pod}
    return node.pod is not None and node.pod.body["spec"].get("nodeName") in drained


def label(draft: Draft, evictable: Sequence[Node], lane: str) -> None:
    """Take these pods out of their budget, and put every other back."""
    for node in draft.nodes(*STORING_ROLES):
        if node.pod is None or node.pod.terminating or (node in evictable) == bool(evictable_since(node)):
            continue
        if node in evictable:
            reason, value, queue = Reason.ALLOW_EVICTION, str(int(draft.now)), lane
            message = f"Letting {node.name} be evicted too: only its own zone has a backend away."
        else:
            reason, value, queue = Reason.BUDGET, None, f"{lane} {node.name}"
            message = f"Putting {node.name} back under its budget."
        changes = {"metadata": {"labels": {names.EVICTABLE_LABEL: value}}}
        actions.patch(draft, reason, message, node.pod.body, changes, queue, priority=steps.Priority.BUDGET)

"""Asking guards, and letting a person's overrides past their holds. The caller records the verdict."""

from collections.abc import Iterable, Iterator

from doris_admin_operator.plan.guards.proposals import Checklist, Proposal
from doris_admin_operator.plan.model.holds import Cleared, Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def check(view: View, node: Node, checklist: Checklist) -> Cleared | Hold:
    """The first hold of the checklist that no override lifts, or else the clearance."""
    return judge_for(view, node, holds(view, node, checklist))


def holds(view: View, node: Node, checklist: Checklist) -> Iterator[Hold]:
    """Each hold of the checklist, whatever the overrides. A guard is asked only when its turn comes."""
    for guards, is_last_look in (checklist.first, False), (checklist.last, True):
        proposal = Proposal(checklist.action, node, is_last_look)
        for guard in guards:
            if hold := guard(view, proposal):
                yield hold


def first_hold(view: View, node: Node, checklist: Checklist) -> Hold | None:
    """The checklist's first hold, whatever the overrides."""
    return next(holds(view, node, checklist), None)


def judge_for(view: View, node: Node, found_holds: Iterable[Hold | None]) -> Cleared | Hold:
    """The verdict on holds whose overrides serve only this node's present pod and member."""
    return judge(view, found_holds, node.group_key, node.incarnation)


def judge(view: View, found_holds: Iterable[Hold | None], group: str = "", incarnation: str = "") -> Cleared | Hold:
    """The first hold that no override lifts, or else the clearance with the overrides that it took."""
    used = []
    for hold in filter(None, found_holds):
        entry = view.override_for(hold.override, incarnation)
        if entry is None:
            return hold.in_group(group)
        used.append(entry)
    return Cleared(tuple(dict.fromkeys(used)), incarnation)

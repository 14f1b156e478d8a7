"""Stopping a whole cluster, with its members and volumes kept.

Backends stop first and together: they need the FE to commit their last loads, and none is left to clone to. Then the
FEs stop, and then the MetaService. Waking is a start like any other, in the opposite order.
"""

from dataclasses import replace

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import BACKEND_ROLES, Node, Roster
from doris_admin_operator.plan.model.view import View

_ORDER = ((*BACKEND_ROLES, Role.BROKER), (Role.FE,), (Role.META_SERVICE,))


def stop(draft: stages.Editable) -> stages.Changed | None:
    """Stop the next tier of a cluster that hibernates, in which no member may change. Returns None for any other."""
    overrides = () if draft.memory.hibernating or not draft.cluster.hibernate else _may_begin_under(draft)
    draft.memory.hibernating = draft.cluster.hibernate and overrides is not None
    if not draft.memory.hibernating:
        return None
    if overrides:
        draft = draft.with_rosters(_started(draft)[0].roster.resting_on(overrides))
    for roster in draft.rosters:
        draft.memory.asleep.setdefault(roster.key, roster.irreplaceable(roster.live))
    draft.memory.absences.clear()
    draft.memory.revivals.clear()
    stopping: Node | None = None
    stopped: list[Roster] = []
    for tier in _ORDER:
        rosters = draft.of_role(*tier)
        stopped += [replace(roster, stopped=True) for roster in rosters if stopping is None or not roster.live_replicas]
        stopping = stopping or next((node for node in draft.nodes(*tier) if node.pod), None)
    if stopping:
        message = f"Stopping {stopping.roster.group.field}. Doris answers no query until it is woken."
        draft.working_on(stopping.group_key, Reason.HIBERNATING, message)
    return stages.Changed(draft.with_rosters(*stopped))


def _started(view: View) -> list[Node]:
    return [node for node in view.nodes() if node.pod and node.pod.has_run]


def _may_begin_under(draft: Draft) -> tuple[str, ...] | None:
    """The overrides under which hibernation begins, or None while anything holds it. Every hold is reported."""
    started = _started(draft)
    verdicts = [draft.record(checking.check(draft, node, checklists.HIBERNATE_CLUSTER)) for node in started[:1]]
    verdicts += [draft.record(checking.check(draft, node, checklists.HIBERNATE_POD)) for node in started]
    return None if None in verdicts else tuple(entry for verdict in verdicts if verdict for entry in verdict.overrides)


def finish_waking(draft: stages.Watched) -> stages.Changed:
    """Forget the sleep of each group that has pods again."""
    sleepers = {roster.key for roster in draft.rosters if roster.size and not roster.live_replicas}
    draft.memory.asleep = {key: left for key, left in draft.memory.asleep.items() if key in sleepers}
    return stages.Changed(draft)

"""How far a group's drains have come."""

from collections.abc import Sequence

from doris_admin_operator.api.cluster import status
from doris_admin_operator.plan.guards.drain_first import drain_first
from doris_admin_operator.plan.model import clock, last_status, wording
from doris_admin_operator.plan.model.activity import IDLE, Activity, changing_members
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View

_MEMBERS_SHOWN = 5


def follow_all(draft: Draft) -> Activity:
    """Follow the drains of a cluster that we leave alone: Doris goes on with them, and status does too."""
    activity = IDLE
    for roster in draft.rosters:
        draining = [node for node in roster if node.backend and node.name in draft.memory.drains]
        activity |= follow(draft, roster, draining)
    return activity


def follow(draft: Draft, roster: Roster, nodes: Sequence[Node]) -> Activity:
    """Report how far these drains have come, or that they stand still."""
    if not nodes:
        return IDLE
    progress = _measure(draft, roster, nodes)
    measured = Activity(drains={roster.key: progress})
    fullest = max(nodes, key=lambda node: node.backend.tablets if node.backend else 0)
    if hold := drain_first(draft, fullest, progress):
        draft.record(hold.in_group(roster.key))
        return measured
    pod_names = wording.listing(node.name for node in nodes)
    message = f"Draining {pod_names}: {progress.tablets_left} of {progress.tablets_at_start} tablets left."
    draft.working_on(roster.key, Reason.DRAINING, message, draft.timings.busy_poll)
    return measured | changing_members(roster.key)


def _measure(view: View, roster: Roster, nodes: Sequence[Node]) -> status.DrainStatus:
    drains = [view.memory.drains.get(node.name) for node in nodes]
    left = [node.backend.tablets if node.backend else 0 for node in nodes]
    members = [
        status.DrainingMember(pod=node.name, tablets_left=now, tablets_at_start=max(drain.tablets if drain else 0, now))
        for node, drain, now in zip(nodes, drains, left, strict=True)
    ]
    before = last_status.group_status(view.seen.resource, roster.group).get("drain") or {}
    # Backends that have finished still count, so that the percentage does not fall back.
    at_start = max(sum(member.tablets_at_start for member in members), before.get("tabletsAtStart", 0))
    unmoved = (before.get("tabletsLeft"), before.get("backends")) == (sum(left), len(nodes))
    started = min((drain.started for drain in drains if drain), default=view.now)
    return status.DrainStatus(
        backends=len(nodes),
        tablets_left=sum(left),
        tablets_at_start=at_start,
        percent=100 - -(-100 * sum(left) // at_start) if at_start else 100,
        start_time=before.get("startTime") or clock.stamp(started),
        last_progress_time=before["lastProgressTime"] if unmoved else clock.stamp(view.now),
        members=members[:_MEMBERS_SHOWN],
    )

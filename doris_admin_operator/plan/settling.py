"""When a member counts as back.

Doris reads healthy too early in three ways: its word on a member is a heartbeat old, a backend that is shutting down
is still Alive, and one that came back empty keeps its replicas on paper until its next tablet report.
"""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import health
from doris_admin_operator.plan import clock, memory, snapshot, wording
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.roster import Node

_CLAIM_BEFORE_POD = 2
"""A StatefulSet creates a claim just before its pod, and timestamps are cut to the second."""


def degraded(tablets: health.TabletHealth) -> int:
    """Tablets that lack a good replica and that Doris can repair. One that it cannot is no reason to wait."""
    return (
        tablets.replica_missing
        + tablets.version_incomplete
        + tablets.force_redundant
        + tablets.need_further_repair
        + tablets.colocate_mismatch
    )


def unsettled(draft: Draft, node: Node) -> str | None:
    """Why Doris's good word on a member cannot be trusted yet, or None when it serves and it can."""
    pod = node.pod
    if pod is None or not node.serving:
        return node.state
    absence, member = draft.memory.absences.get(node.name), node.frontend or node.backend
    if absence and absence.pod_uid == pod.uid:
        return f"{node.name} is about to stop"
    if absence and absence.last_start and member and member.last_start == absence.last_start:
        return f"Doris has not yet seen {node.name} start again"
    if just_stepped_down(draft, node):
        return f"{node.name} has just stepped down"
    if not draft.has_passed(pod.readiness_changed + 2 * draft.timings.heartbeat):
        return f"{node.name} has only just started"
    return f"{node.name} has not yet reported its tablets" if awaits_report(draft, node) else None


def just_stepped_down(draft: Draft, node: Node) -> bool:
    """Whether it has handed over so lately that neither Doris nor its pod may show that it then exited."""
    told = max((each.time for each in draft.memory.step_downs if each.pod == node.name), default=None)
    return told is not None and not node.is_master and not draft.has_passed(told + 3 * draft.timings.heartbeat)


def awaits_report(draft: Draft, node: Node) -> bool:
    backend, pod = node.backend, node.pod
    if backend is None or pod is None or not backend.tablets or node.role == groups.Role.COMPUTE:
        return False
    reported, started = backend.last_tablet_report, backend.last_start
    if reported and started and reported < started:
        return True
    claims = node.data_claims
    is_new = claims is None or any(claim.created >= pod.created - _CLAIM_BEFORE_POD for claim in claims)
    due = pod.readiness_changed + draft.timings.tablet_report + 2 * draft.timings.heartbeat
    return (is_new or not reported) and not draft.has_passed(due)


def just_added(draft: Draft, node: Node) -> str | None:
    """Its pod ran on, so the pod's times do not show how new the member is."""
    added = draft.memory.additions.get(node.name)
    return None if added is None or draft.has_passed(added + joining_seconds(draft)) else f"{node.name} has just joined"


def joining_seconds(draft: Draft) -> float:
    return _listing_lag(draft) + 2 * draft.timings.heartbeat


def _listing_lag(draft: Draft) -> float:
    return draft.timings.view_lag if draft.cluster.decoupled else 0


def may_be_joining(draft: Draft, node: Node) -> bool:
    """Whether a pod that Doris does not list could be listed in a moment."""
    lag = _listing_lag(draft)
    if not draft.has_passed(draft.memory.additions.get(node.name, 0) + lag):
        return True
    since = node.pod.running_since if node.pod else None
    return since is not None and not draft.has_passed(since + draft.timings.registration + lag)


def caught_up(draft: Draft, node: Node) -> bool:
    """An FE's journal id is a heartbeat old, so it is compared with what the master's was a little earlier."""
    frontend = node.frontend
    if frontend is None or node.pod is None or draft.doris is None:
        return False
    current = draft.doris.master.journal_id
    if frontend.journal_id >= current:
        return True
    mark = draft.memory.journal_mark
    if mark is None or mark.time + 1 < node.pod.readiness_changed:
        draft.memory.journal_mark = mark = memory.JournalMark(time=draft.now, journal_id=current)
    elif draft.now > mark.time + draft.timings.election / 2:
        mark = memory.JournalMark(time=draft.now, journal_id=current, earlier_id=mark.journal_id)
        draft.memory.journal_mark = mark
    draft.recheck(draft.timings.heartbeat / 2)
    # No FE can be seen to reach a new mark at once, and a hold that lasts must not come and go with that.
    if mark.earlier_id is not None and draft.now < mark.time + 2 * draft.timings.heartbeat:
        return frontend.journal_id >= mark.earlier_id
    return frontend.journal_id >= mark.journal_id


def track_absences(draft: Draft) -> None:
    """Forget each absence that is over, or never began, and report the others."""
    mark = draft.memory.journal_mark
    if mark and draft.now > mark.time + draft.timings.election:
        draft.memory.journal_mark = None
    nodes = {node.name: node for node in draft.nodes()} if draft.memory.absences else {}
    for name, absence in list(draft.memory.absences.items()):
        node = nodes.get(name)
        if node is None or _is_void(draft, node, absence) or (why := _still_away(draft, node, absence)) is None:
            del draft.memory.absences[name]
            continue
        remark = f"{why}. {absence.cost}" if absence.cost else f"{why}."
        if needs_a_person(draft, node):
            stopped = f"{remark} No other pod is restarted until it is back. If an edit caused this, revert it."
            draft.troubles.append(Remark("MemberNotBack", stopped, node.lane))
        else:
            draft.working_on(node.lane, "WaitingForMember", remark)


def _is_void(draft: Draft, node: Node, absence: memory.Absence) -> bool:
    if node.ordinal >= node.roster.size or (draft.doris and not node.wanted and node.member is None):
        return True
    return node.pod is not None and node.pod.uid == absence.pod_uid and not node.pod.terminating


def _still_away(draft: Draft, node: Node, absence: memory.Absence) -> str | None:
    if draft.doris is None and node.pod_ready and node.role != groups.Role.META_SERVICE:
        return f"{node.name} is Ready, but Doris cannot confirm it"
    if why := unsettled(draft, node):
        return why
    if node.frontend and not caught_up(draft, node):
        return f"{node.name} is catching up with the master's journal"
    if not (absence.emptied and node.backend and node.pod) or node.role == groups.Role.COMPUTE:
        return None
    tablets = draft.read(snapshot.TABLET_HEALTH)
    if draft.now > node.pod.readiness_changed + draft.timings.repair:
        return None
    if isinstance(tablets, snapshot.Unreadable):
        return f"The repair of {node.name} cannot be followed: {tablets.message}"
    if left := degraded(tablets):
        return f"Doris is repairing {wording.count(left, 'tablet')} after {node.name} was emptied"
    return why_views_are_short(draft)


def why_views_are_short(draft: Draft) -> str | None:
    """Why the materialized views' tablets, which tablet health leaves out, cannot be taken to be whole."""
    views = draft.read(snapshot.VIEW_HEALTH)
    if isinstance(views, snapshot.Unreadable):
        return f"the health of the materialized views cannot be read: {views.message}"
    if views.short is None:
        return None
    return f"Doris is repairing {wording.count(views.short.tablets, 'tablet')} of the view {views.short.view}"


def needs_a_person(draft: Draft, node: Node) -> bool:
    pod = node.pod
    if pod is None or node.serving:
        return False
    if pod.terminating:
        return draft.now > clock.parse(pod.body["metadata"]["deletionTimestamp"]) + draft.timings.startup
    return pod.failure is not None or pod.crash_loops or draft.now > pod.readiness_changed + draft.timings.startup

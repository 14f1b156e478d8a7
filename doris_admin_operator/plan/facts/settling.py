"""When a member counts as back.

Doris reads healthy too early in three ways: its word on a member is a heartbeat old, a backend that is shutting down
is still Alive, and one that came back empty keeps its replicas on paper until its next tablet report.
"""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.model import clock, last_status, memory
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View

_CLAIM_BEFORE_POD = 2
"""A StatefulSet creates a claim just before its pod, and timestamps are cut to the second."""


def unsettled(view: View, node: Node) -> str | None:
    """Why Doris's good word on a member cannot be trusted yet, or None when it serves and it can."""
    pod = node.pod
    if pod is None or not node.pod_ready or (node.member is None and not node.serving):
        return node.state
    starts_until = pod.readiness_changed + 2 * view.timings.heartbeat
    if not node.serving:
        # Doris's error is of the heartbeat before, which found no pod.
        return node.state if view.has_passed(starts_until) else f"{node.name} has only just started"
    absence, member = view.memory.absences.get(node.name), node.frontend or node.backend
    if absence and absence.pod_uid == pod.uid:
        return f"{node.name} is about to stop"
    if absence and absence.last_start and member and member.last_start == absence.last_start:
        return f"Doris has not yet seen {node.name} start again"
    if just_stepped_down(view, node):
        return f"{node.name} has just stepped down"
    if not view.has_passed(starts_until):
        return f"{node.name} has only just started"
    return f"{node.name} has not yet reported its tablets" if awaits_report(view, node) else None


def just_stepped_down(view: View, node: Node) -> bool:
    """Whether it has handed over so lately that neither Doris nor its pod may show that it then exited."""
    told = max((each.time for each in view.memory.step_downs if each.pod == node.name), default=None)
    return told is not None and not node.is_master and not view.has_passed(told + 3 * view.timings.heartbeat)


def awaits_report(view: View, node: Node) -> bool:
    """Whether a backend has yet to report its tablets since it started.

    Until then Doris counts replicas that it may lack.
    """
    backend, pod = node.backend, node.pod
    if backend is None or pod is None or not backend.tablets or node.role == groups.Role.COMPUTE:
        return False
    reported, started = backend.last_tablet_report, backend.last_start
    if reported and started and reported < started:
        return True
    claims = node.data_claims
    is_new = claims is None or any(claim.created >= pod.created - _CLAIM_BEFORE_POD for claim in claims)
    due = pod.readiness_changed + view.timings.tablet_report + 2 * view.timings.heartbeat
    return (is_new or not reported) and not view.has_passed(due)


def just_added(view: View, node: Node) -> str | None:
    """That we have only just added the node to Doris, as a clause, or None.

    Its pod ran on, so the pod's times do not show how new the member is.
    """
    added = view.memory.additions.get(node.name)
    return None if added is None or view.has_passed(added + joining_seconds(view)) else f"{node.name} has just joined"


def joining_seconds(view: View) -> float:
    """How long a member that we added may take to show in Doris as alive."""
    return _listing_lag(view) + 2 * view.timings.heartbeat


def _listing_lag(view: View) -> float:
    return view.timings.view_lag if view.cluster.decoupled else 0


def has_never_started(node: Node) -> bool:
    """Whether Doris lists a backend that it has never heard from."""
    backend = node.backend
    return backend is not None and backend.last_start is None and not (backend.alive or backend.tablets)


def may_be_joining(view: View, node: Node) -> bool:
    """Whether a pod that Doris does not list could be listed in a moment."""
    lag = _listing_lag(view)
    if not view.has_passed(view.memory.additions.get(node.name, 0) + lag):
        return True
    since = node.pod.running_since if node.pod else None
    return since is not None and not view.has_passed(since + view.timings.registration + lag)


def caught_up(view: View, node: Node) -> bool:
    """Whether an FE has replayed the journal. Its id is a heartbeat old, so it is compared with an earlier mark."""
    frontend = node.frontend
    if frontend is None or node.pod is None or view.doris is None:
        return False
    # Reading the time has this plan made again at the next poll, which a moving journal alone would not.
    now, current = view.now, view.doris.master.journal_id
    if frontend.journal_id >= current:
        return True
    mark = view.journal_mark
    if mark is None or mark.time + 1 < node.pod.readiness_changed:
        mark = memory.JournalMark(time=now, journal_id=current)
        view.ask_to_reach(mark)
    elif now > mark.time + view.timings.election / 2:
        mark = memory.JournalMark(time=now, journal_id=current, earlier_id=mark.journal_id)
        view.ask_to_reach(mark)
    view.recheck(view.timings.heartbeat / 2)
    # No FE can be seen to reach a new mark at once, and a hold that lasts must not come and go with that.
    if mark.earlier_id is not None and now < mark.time + 2 * view.timings.heartbeat:
        return frontend.journal_id >= mark.earlier_id
    return frontend.journal_id >= mark.journal_id


def may_be_coming_up(view: View, node: Node) -> bool:
    """Whether its process started, or its readiness changed, so lately that Doris may hear of it at any moment."""
    pod = node.pod
    if pod is None or pod.running_since is None:
        return False
    return not view.has_passed(max(pod.readiness_changed, pod.running_since) + view.timings.election)


def needs_a_person(view: View, node: Node) -> bool:
    """Whether a pod that does not serve is failing, or has taken too long to start or to stop."""
    pod = node.pod
    if pod is None or node.serving:
        return False
    if pod.terminating:
        return view.is_after(clock.parse(pod.body["metadata"]["deletionTimestamp"]) + view.timings.startup)
    return pod.failure is not None or pod.crash_loops or view.is_after(pod.readiness_changed + view.timings.startup)


def stays_down(view: View, node: Node) -> bool:
    """Whether a backend has been down for so long that its unflushed loads are given up, as Doris does.

    One that is only restarting replays its log.
    """
    pod, revival = node.pod, view.memory.revivals.get(node.name)
    if pod and not pod.ready:
        since: float | None = pod.readiness_changed
    elif pod and pod.terminating:
        since = clock.latest(pod.body["metadata"]["deletionTimestamp"])
    else:
        since = revival.dead_since if revival else None
    # No backend can start without the FE, so only the time since Doris came back counts.
    connected = last_status.condition(view.seen.resource, "Connected")
    if since is None or connected.get("status") != "True":
        return False
    return view.has_passed(max(since, clock.latest(connected.get("lastTransitionTime"))) + view.timings.wal_give_up)

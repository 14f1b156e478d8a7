"""The guard `loads_are_flushed`.

A backend acknowledges a group-commit load while it has it only in its write-ahead log.
"""

from doris_admin_operator.api import names
from doris_admin_operator.doris import statements
from doris_admin_operator.plan.facts import compute_groups, settling, wal
from doris_admin_operator.plan.guards.doris_is_known import doris_is_known
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model import memory, snapshot
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import BACKEND_ROLES, Node
from doris_admin_operator.plan.model.view import View

_CHECKS_BEFORE_GIVING_UP = 3


def loads_are_flushed(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend that would take acknowledged loads with it."""
    node = proposal.node
    match proposal.action:
        case Action.DRAIN:
            return None if node.wanted else _leaves_while_down(view, node)
        case Action.DROP:
            return _when_dropped(view, node)
        case Action.REPLACE:
            return _when_emptied(view, proposal) or _loads_never_pause(view, node)
        case Action.EVICT if node.roster.group.ephemeral:
            # An eviction cannot drain first, and loads may never pause. A spec that wants no volume has given them up.
            return None
    return _when_restarted(view, proposal)


def _when_restarted(view: View, proposal: Proposal) -> Hold | None:
    """Hold a restart that would lose the write-ahead log.

    Unlike a replacement, a restart is nobody's word that the loads of a backend which stays down may go.
    """
    node = proposal.node
    if not wal.goes_with_the_pod(node):
        return None
    hold, group = _when_emptied(view, proposal), node.roster.group
    if hold or node.serving or node.backend is None or group.ephemeral or not group.drains or _is_empty(view, node):
        return hold
    if node.pod and not node.pod.has_run:
        # Only for a restart: the claims of a pod that has not run can still hold its predecessor's loads.
        return None
    message = (
        f"{node.name} is not restarted: it may have unflushed loads on no volume, which only this pod can replay. "
        f"{node.state}. Bring it back as it is, or give them up with the annotation {names.REPLACE}={node.name}."
    )
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message)


def _when_emptied(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend whose volumes are about to go, while it may have unflushed loads."""
    node = proposal.node
    if node.role not in BACKEND_ROLES or not node.roster.group.drains:
        return None
    if node.name in view.memory.stranded and not settling.stays_down(view, node):
        message = f"{node.name} is not emptied yet: it must join Doris again to flush its loads. {node.state}."
        return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=True)
    if node.backend is None:
        return _may_be_a_member(view, proposal) if node.pod and node.pod.has_run else None
    if not node.serving:
        return _may_come_back(view, node)
    if why := settling.unsettled(view, node) or settling.just_added(view, node):
        # Its count reads 0 until its first heartbeat, and until loads find their way to it.
        return Hold(Guard.LOADS_ARE_FLUSHED, node.name, f"{node.name} keeps running for now: {why}.", waiting=True)
    last_drain = view.seen.memory.drains.get(node.name) if view.seen.memory else None
    was_cancelled = last_drain and last_drain.acknowledged and node.name not in view.memory.drains
    # Its count is still the one that the drain left.
    why = "its drain was cancelled, so it takes loads again" if was_cancelled else wal.why_unflushed(view, node)
    if why is None:
        return None
    view.recheck(view.timings.wal_refresh)
    message = f"{node.name} keeps running: {why}, which would go with it. Pause the group-commit loads for a minute."
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message)


def _may_be_a_member(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend that Doris does not list, and that may have taken loads all the same.

    Not being listed proves nothing while Doris is unknown, or just after the entry script has run.
    """
    node = proposal.node
    if view.doris and settling.may_be_joining(view, node):
        message = f"{node.name} is not emptied yet: it may have just registered with Doris, and taken loads."
        return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=True)
    return doris_is_known(view, proposal)


def _may_come_back(view: View, node: Node) -> Hold | None:
    if _is_empty(view, node) or settling.stays_down(view, node):
        return None
    message = f"{node.name} is not emptied yet: it may come back and flush its loads. {node.state}."
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=True)


def _is_empty(view: View, node: Node) -> bool:
    """Whether it has taken no load since we emptied it, and will take none while it stops."""
    absence = view.memory.absences.get(node.name)
    was_emptied = absence and absence.emptied and node.backend and node.backend.last_start == absence.last_start
    return bool(was_emptied) and not settling.may_be_coming_up(view, node)


def _loads_never_pause(view: View, node: Node) -> Hold | None:
    """Hold a backend whose write-ahead log has been checked several times, and was never empty."""
    check = view.memory.wal_checks.get(node.name)
    if check is None or check.tries < _CHECKS_BEFORE_GIVING_UP or not node.serving:
        return None
    message = (
        f"{node.name} keeps its volumes: it was stopped {_CHECKS_BEFORE_GIVING_UP} times, and its write-ahead log was "
        "never seen to be empty. Pause the group-commit loads, and ask for its replacement anew, with @ and any "
        "new text."
    )
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message)


def _leaves_while_down(view: View, node: Node) -> Hold | None:
    """Hold a backend that is to leave while it is down. Doris would drop it, and its loads would never be replayed."""
    group = node.roster.group
    if node.serving or not group.drains or not _may_have_loads(view, node):
        return None
    stays_down = settling.stays_down(view, node)
    if group.ephemeral and stays_down:
        return None
    message = (
        f"{node.name} stays: it may have unflushed loads, and {node.state}. Bring it back, so that it flushes them. "
        "The override gives them up."
    )
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=not stays_down)


def _may_have_loads(view: View, node: Node) -> bool:
    """Whether a backend that is down has ever taken loads, on a volume that is still there."""
    has_a_volume = bool(node.claims) or (node.pod is not None and node.pod.has_run)
    has_started = node.backend is not None and not settling.has_never_started(node)
    return has_a_volume and has_started and not _is_empty(view, node)


def _when_dropped(view: View, node: Node) -> Hold | None:
    """Hold the drop of a drained compute node that may have unflushed loads.

    Doris skips this check for a group's only node, and which node is the only one can change, so all are asked.
    """
    drain = view.memory.drains[node.name]
    if drain.acknowledged is None or view.just_did(statements.Name.DROP_BACKENDS, node.name):
        return None
    waited = view.now - drain.acknowledged
    if not node.serving:
        if waited > view.timings.wal_give_up and settling.stays_down(view, node):
            return _leaves_while_down(view, node)
        cause = f"it may have unflushed loads, and {node.state}"
    elif not view.has_passed(_count_is_fresh_at(view, node, drain)):
        cause = "its WAL count may be older than its drain"
    elif isinstance(wal.count(view, node), snapshot.Unreadable) and _has_a_staying_peer(view, node):
        cause = None
    else:
        cause = wal.why_unflushed(view, node)
    if cause is None:
        return None
    view.recheck(view.timings.wal_refresh)
    waiting = waited < view.timings.stall or not node.serving
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, f"{node.name} stays: {cause}.", waiting)


def _has_a_staying_peer(view: View, node: Node) -> bool:
    return not compute_groups.homeless(view, node.roster, [node])


def _count_is_fresh_at(view: View, node: Node, drain: memory.Drain) -> float:
    """The time from which a draining node's WAL count can be trusted.

    Loads keep coming until every FE has heard of the drain, and the count is 0 until a node's first heartbeat.
    """
    timings = view.timings
    started = node.pod.readiness_changed + timings.heartbeat if node.pod else 0
    return max((drain.acknowledged or 0) + timings.view_lag, started) + timings.wal_refresh

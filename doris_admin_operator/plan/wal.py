"""Loads that a backend has acknowledged and holds only in its write-ahead log.

A stop does not flush them: they are replayed from the same volume. Only a drain stops new ones from coming.
"""

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan import clock, earlier, identity, settling, snapshot, wording
from doris_admin_operator.plan.draft import Draft, subject
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import BACKEND_ROLES, STORING_ROLES, Node
from doris_admin_operator.render import storage, volumes


def count(draft: Draft, node: Node) -> int | snapshot.Unreadable:
    if node.backend is None or node.pod is None or node.pod.ip is None:
        return snapshot.Unreadable("it has no address")
    return draft.read(snapshot.wal_count(node.pod.ip, node.backend.brpc_port))


def why_unflushed(draft: Draft, node: Node) -> str | None:
    loads = count(draft, node)
    if isinstance(loads, snapshot.Unreadable):
        return f"its WAL count cannot be read: {loads.message}"
    return f"it has {wording.count(loads, 'unflushed load')}" if loads else None


def goes_with_the_pod(node: Node) -> bool:
    pod, settings = node.pod, node.roster.conf
    if node.role in STORING_ROLES:
        if node.restart_empties:
            return True
        if pod is None or not pod.has_run:
            return False
    if pod is None or settings is None:
        return False
    paths = storage.write_ahead_paths(settings)
    holders = node.roster.memo.call(node.name, volumes.holding, pod.body["spec"], node.roster.group.container, paths)
    return not all(_passes_to_next_pod(node, path, volume) for path, volume in zip(paths, holders, strict=True))


def _passes_to_next_pod(node: Node, path: str, volume: kinds.Object | None) -> bool:
    name = (volume or {}).get("persistentVolumeClaim", {}).get("claimName")
    own, live = next((claim for claim in node.claims if claim.name == name), None), node.roster.live
    if own is None or live is None:
        return name is not None
    return not own.terminating and name == f"{node.roster.templates_at(live, [path]).get(path)}-{node.name}"


def emptying_keeps_loads(draft: Draft, node: Node) -> Hold | None:
    """For a node whose volumes are about to go."""
    if node.role not in BACKEND_ROLES or not node.roster.group.drains:
        return None
    if node.name in draft.memory.stranded and not stays_down(draft, node):
        message = f"{node.name} is not emptied yet: it must join Doris again to flush its loads. {node.state}."
        return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=True)
    if node.backend is None:
        return _may_be_a_member(draft, node) if node.pod and node.pod.has_run else None
    if not node.serving:
        return _may_come_back(draft, node)
    if why := settling.unsettled(draft, node) or settling.just_added(draft, node):
        # Its count reads 0 until its first heartbeat, and until loads find their way to it.
        return Hold(Guard.LOADS_ARE_FLUSHED, node.name, f"{node.name} keeps running for now: {why}.", waiting=True)
    earlier_drain = draft.seen.memory.drains.get(node.name) if draft.seen.memory else None
    was_cancelled = earlier_drain and earlier_drain.acknowledged and node.name not in draft.memory.drains
    # Its count is still the one that the drain left.
    why = "its drain was cancelled, so it takes loads again" if was_cancelled else why_unflushed(draft, node)
    if why is None:
        return None
    draft.recheck(draft.timings.wal_refresh)
    message = f"{node.name} keeps running: {why}, which would go with it. Pause the group-commit loads for a minute."
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message)


def no_autoscaler_gives_up_loads(draft: Draft, node: Node) -> Hold | None:
    """A backend that leaves while it is down strands its loads on its volume. Only a person may ask for that."""
    group = node.roster.group
    if node.wanted or node.serving or not (group.autoscaling and group.drains) or group.ephemeral:
        return None
    message = (
        f"{node.name} stays: it may have unflushed loads, and {node.state}. Bring it back, so that it flushes them."
    )
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=not stays_down(draft, node))


def may_take_a_late_load(node: Node, overrides: tuple[str, ...]) -> bool:
    """A count of 0 says nothing of the load that arrives while the pod stops, unless a person has given that up."""
    is_given_up = Hold(Guard.LOADS_ARE_FLUSHED, node.name, "").override in map(subject, overrides)
    return node.backend is not None and node.serving and node.roster.group.drains and not is_given_up


def _may_be_a_member(draft: Draft, node: Node) -> Hold | None:
    """Not being listed proves nothing while Doris is unknown, or just after the entry script has run."""
    if draft.doris and settling.may_be_joining(draft, node):
        message = f"{node.name} is not emptied yet: it may have just registered with Doris, and taken loads."
        return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=True)
    return identity.doris_is_known(draft, node)


def _may_come_back(draft: Draft, node: Node) -> Hold | None:
    if _is_empty(draft, node) or stays_down(draft, node):
        return None
    message = f"{node.name} is not emptied yet: it may come back and flush its loads. {node.state}."
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message, waiting=True)


def _is_empty(draft: Draft, node: Node) -> bool:
    """Whether it has taken no load since we emptied it."""
    absence = draft.memory.absences.get(node.name)
    was_emptied = absence and absence.emptied and node.backend and node.backend.last_start == absence.last_start
    return bool(was_emptied)


def stays_down(draft: Draft, node: Node) -> bool:
    """A backend that is only restarting replays its log. One that stays down is given up on, as Doris does."""
    pod, revival = node.pod, draft.memory.revivals.get(node.name)
    if pod and not pod.ready:
        since: float | None = pod.readiness_changed
    elif pod and pod.terminating:
        since = clock.latest(pod.body["metadata"]["deletionTimestamp"])
    else:
        since = revival.dead_since if revival else None
    # No backend can start without the FE, so only the time since Doris came back counts.
    connected = earlier.condition(draft.seen.resource, "Connected")
    if since is None or connected.get("status") != "True":
        return False
    return draft.has_passed(max(since, clock.latest(connected.get("lastTransitionTime"))) + draft.timings.wal_give_up)


def restart_keeps_loads(draft: Draft, node: Node) -> Hold | None:
    """Unlike a replacement, a restart is nobody's word that the loads of a backend which stays down may go."""
    if not goes_with_the_pod(node):
        return None
    hold, group = emptying_keeps_loads(draft, node), node.roster.group
    if hold or node.serving or node.backend is None or group.ephemeral or not group.drains or _is_empty(draft, node):
        return hold
    if node.pod and not node.pod.has_run:
        # Only for a restart: the claims of a pod that has not run can still hold its predecessor's loads.
        return None
    message = (
        f"{node.name} is not restarted: it may have unflushed loads on no volume, which only this pod can replay. "
        f"{node.state}. Bring it back as it is, or give them up with the annotation {names.REPLACE}={node.name}."
    )
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message)

"""Backends leaving a DorisCluster.

All that leave are decommissioned together. Doris drops each by itself once its tablets have moved and its loads are
flushed, and that is the only proof of a drain: a tablet count of 0 is not. `sizing` then shrinks past it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from doris_admin_operator.doris import statements
from doris_admin_operator.plan.facts import replacements, settling
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.guards.drain_first import drain_first
from doris_admin_operator.plan.guards.proposals import Checklist
from doris_admin_operator.plan.model import actions, last_status, memory, stages, wording
from doris_admin_operator.plan.model.activity import IDLE, Activity, changing_members
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Cleared, Guard, Hold
from doris_admin_operator.plan.model.instructions import subject
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import BACKEND_ROLES, STORING_ROLES, Node, Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations import drain_progress


def addresses(nodes: Sequence[Node]) -> list[str]:
    """The addresses under which Doris lists these nodes' members."""
    return [node.member.address for node in nodes if node.member]


def close_finished(draft: Draft) -> None:
    """Forget the drains whose backends are gone, noting which left nothing behind, and keep the others true."""
    if draft.doris is None:
        return
    drains, draft.memory.drains = draft.memory.drains, {}
    stranded, draft.memory.stranded = draft.memory.stranded, set()
    for node in draft.nodes(*BACKEND_ROLES):
        drain, backend = drains.get(node.name), node.backend
        if backend is not None or (node.wanted and node.pod):
            draft.memory.drained.discard(node.name)
        if drain and backend and backend.id == drain.backend_id:
            drain = _with_flushing(drain, node)
            if drain.before_restart and backend.decommissioned and not draft.cluster.decoupled:
                drain = drain.model_copy(update={"acknowledged": drain.acknowledged or draft.now})
            draft.memory.drains[node.name] = drain
        elif backend is None and drain and _has_flushed(drain, node):
            if not node.wanted:
                draft.memory.drained.add(node.name)
        elif backend is None and (node.pod or node.claims) and (node.name in stranded or _owes_loads(drain)):
            draft.memory.stranded.add(node.name)


def _owes_loads(drain: memory.Drain | None) -> bool:
    return drain is not None and not (drain.forced or drain.without_loads)


def _with_flushing(drain: memory.Drain, node: Node) -> memory.Drain:
    """The drain, with a note of whether its backend can flush its loads just now."""
    ready_since = node.pod.readiness_changed if node.pod else None
    return drain.model_copy(update={"flushes": node.alive, "ready_since": ready_since})


def _has_flushed(drain: memory.Drain, node: Node) -> bool:
    """Whether a backend that Doris has dropped flushed its loads first.

    Doris also drops a backend that does not answer for its loads, after a while.
    """
    is_same_run = node.pod is not None and drain.ready_since in (None, node.pod.readiness_changed)
    return drain.flushes and node.pod_ready and is_same_run


def scale_in(draft: stages.CaughtUp) -> Activity:
    """Start, cancel and follow the drains of the backends that store tablets."""
    activity = IDLE
    for roster in draft.of_role(*STORING_ROLES) if draft.doris else ():
        _cancel(draft, roster)
        suspended = _suspend(draft, roster)
        leavers, forced = drop_overridden(draft, [node for node in roster.leavers if node not in suspended])
        idle = [node for node in leavers if _has_nothing_to_drain(node)]
        activity |= forced | drop(draft, idle, "no pod runs it, and it has no tablets")
        activity |= _start(draft, [node for node in leavers if node not in idle and not _is_decommissioned(node)])
        to_restart = [node for node in roster if node.wanted and _precedes_restart(draft, node)]
        to_restart, forced = drop_overridden(draft, to_restart)
        draining = [node for node in leavers + to_restart if _is_decommissioned(node)]
        activity |= forced | drain_progress.follow(draft, roster, draining)
    return activity


def drain_or_hold(draft: Draft, node: Node, hold: Hold) -> Activity:
    """Record a hold, unless it is for loads that a drain would stop: then drain the backend. It joins again later."""
    if (hold.guard, hold.waiting) == (Guard.LOADS_ARE_FLUSHED, False) and node.wanted:
        obstacle = before_emptying(draft, node)
        if isinstance(obstacle, Activity):
            return obstacle
        message = f"{hold.message} A drain would stop the loads, but {obstacle.message.partition(': ')[2]}"
        hold = replace(hold, message=message, waiting=obstacle.waiting)
    draft.record(hold)
    return IDLE


def before_emptying(draft: Draft, node: Node, overrides: tuple[str, ...] = ()) -> Activity | Hold:
    """Drain a backend that is still wanted. Returns what stands in the way instead, if anything does."""
    must_wait = any(other.name in draft.memory.drains for other in node.roster)
    checklist = checklists.DRAIN.first_look if must_wait else checklists.DRAIN
    if node.role in STORING_ROLES and (obstacle := checking.first_hold(draft, node, checklist)):
        return obstacle
    if must_wait:
        message = f"{node.name} is drained once the group's other drains are over."
        draft.working_on(node.group_key, Reason.DRAINING, message)
        return IDLE
    return drain_wanted(draft, node, overrides)


def drain_wanted(draft: Draft, node: Node, overrides: tuple[str, ...]) -> Activity:
    """Drain a backend that its guards have let go, and that joins again once it has been emptied."""
    activity, drains = decommission(draft, [node], overrides), draft.memory.drains
    drains[node.name] = drains[node.name].model_copy(update={"before_restart": True, "acknowledged": None})
    return activity


def _precedes_restart(view: View, node: Node) -> bool:
    drain = view.memory.drains.get(node.name)
    return drain is not None and drain.before_restart and replacements.awaits_emptying(view, node)


def _has_nothing_to_drain(node: Node) -> bool:
    """Whether a backend is only an entry, left over or added ahead, with no pod to flush and no tablet to move."""
    if node.backend is None or node.backend.alive or node.backend.tablets:
        return False
    if settling.has_never_started(node) and not (node.pod and node.pod.has_run):
        return True
    return node.pod is None and node.ordinal >= node.roster.size


def _is_decommissioned(node: Node) -> bool:
    return node.backend is not None and node.backend.decommissioned


def _cancel(draft: Draft, roster: Roster) -> None:
    """Cancel our drains of backends that are wanted again, and forget those that Doris does not show."""
    wanted_again = []
    for node in roster:
        ours = node.name in draft.memory.drains
        if not _is_decommissioned(node):
            draft.memory.drains.pop(node.name, None)
        elif ours and node.wanted and not _precedes_restart(draft, node):
            wanted_again.append(node)
        elif not ours:
            draft.warn(Reason.FOREIGN_DRAIN, f"Somebody else is decommissioning {node.name}. That is left alone.")
    if wanted_again:
        message = f"Cancelling the drain of {wording.listing(node.name for node in wanted_again)}: wanted again."
        statement = statements.cancel_decommission(addresses(wanted_again))
        actions.run_sql(draft, Reason.CANCEL_DRAIN, message, statement, wanted_again)


def _suspend(draft: Draft, roster: Roster) -> list[Node]:
    """Cancel our drains of the leavers that have gone down, and return those. Doris would give up on their loads."""
    down = []
    for node in roster.leavers:
        drain = draft.memory.drains.get(node.name)
        if node.listed_alive or not _owes_loads(drain):
            continue
        verdict = checking.check(draft, node, checklists.GO_ON_DRAINING)
        if cleared := draft.record(verdict):
            _note_loads_given_up(draft, node, cleared.overrides)
        else:
            down.append(node)
    if down:
        pods = wording.listing(node.name for node in down)
        message = f"Cancelling the drain of {pods} while it is down: Doris would drop it with its unflushed loads."
        actions.run_sql(draft, Reason.CANCEL_DRAIN, message, statements.cancel_decommission(addresses(down)), down)
    return down


def _note_loads_given_up(draft: Draft, node: Node, overrides: tuple[str, ...]) -> None:
    """Make an override last for the whole drain, in which the pod that it was given for may be replaced."""
    if Guard.LOADS_ARE_FLUSHED.override(node.name) in map(subject, overrides):
        draft.memory.drains[node.name] = draft.memory.drains[node.name].model_copy(update={"without_loads": True})


def _start(draft: Draft, nodes: Sequence[Node]) -> Activity:
    """Drain together the leavers that their guards let go."""
    cleared = _pass_checklist(draft, dict.fromkeys(nodes, ()), checklists.DRAIN.first_look)
    # While a failed drain waits to be sent again, there is nothing to read every table for.
    if not any(draft.awaits_retry(statements.Name.DECOMMISSION_BACKENDS, node.name) for node in cleared):
        cleared = _pass_checklist(draft, cleared, checklists.DRAIN.last_look)
    if not cleared:
        return IDLE
    activity = decommission(draft, list(cleared), tuple(entry for used in cleared.values() for entry in used))
    first = next(iter(cleared))
    if hold := drain_first(draft, first):
        draft.record(hold.in_group(first.group_key))
        return IDLE
    return activity


def _pass_checklist(
    draft: Draft, so_far: Mapping[Node, tuple[str, ...]], checklist: Checklist
) -> dict[Node, tuple[str, ...]]:
    """The nodes that pass this checklist too, each with all the overrides that it has taken."""
    verdicts = {node: draft.record(checking.check(draft, node, checklist)) for node in so_far}
    return {
        node: tuple(dict.fromkeys(so_far[node] + verdict.overrides)) for node, verdict in verdicts.items() if verdict
    }


def decommission(draft: Draft, nodes: Sequence[Node], overrides: tuple[str, ...] = ()) -> Activity:
    """Remember a drain for each of these backends, and tell Doris to decommission them."""
    for node in nodes:
        if node.backend and node.name not in draft.memory.drains:
            before = (draft.seen.memory or draft.memory).drains.get(node.name)
            fresh = memory.Drain(backend_id=node.backend.id, started=draft.now, tablets=node.backend.tablets)
            drain = before if before and before.backend_id == node.backend.id else fresh
            draft.memory.drains[node.name] = _with_flushing(drain, node)
            _note_loads_given_up(draft, node, overrides)
    tablets = sum(node.backend.tablets for node in nodes if node.backend)
    message = f"Draining {wording.listing(node.name for node in nodes)}: {wording.count(tablets, 'tablet')} to move."
    statement = statements.decommission_backends(addresses(nodes))
    actions.run_sql(draft, Reason.DRAIN, message, statement, nodes, overrides)
    return changing_members(nodes[0].group_key)


def drop(draft: Draft, nodes: Sequence[Node], why: str, overrides: tuple[str, ...] = ()) -> Activity:
    """Drop these backends from Doris, with whatever they still hold."""
    if not nodes:
        return IDLE
    unsent = [node for node in nodes if not draft.just_did(statements.Name.DROP_BACKENDS, node.name)]
    names = wording.listing(node.name for node in nodes)
    draft.working_on(nodes[0].group_key, Reason.DROPPING, f"Leaving Doris: {names}.", draft.timings.busy_poll)
    if unsent:
        statement = statements.drop_backends(addresses(unsent))
        message = f"Dropping {wording.listing(node.name for node in unsent)}: {why}."
        actions.run_sql(draft, Reason.DROP_MEMBER, message, statement, unsent, overrides)
    return changing_members(nodes[0].group_key)


def drop_overridden(draft: Draft, nodes: Sequence[Node]) -> tuple[list[Node], Activity]:
    """Drop the nodes that a person released from draining, and return the rest. No timeout ever does this."""
    rest, activity = [], IDLE
    for node in nodes:
        entry = draft.override_for(Guard.DRAIN_FIRST.override(node.name), node.incarnation)
        if entry is None or not _has_failed_to_drain(draft, node):
            rest.append(node)
            continue
        if drain := draft.memory.drains.get(node.name):
            draft.memory.drains[node.name] = drain.model_copy(update={"flushes": False, "forced": True})
        draft.record(Cleared((entry,), node.incarnation))
        activity |= drop(draft, [node], "a person asked for it, drained or not", (entry,))
    return rest, activity


def _has_failed_to_drain(view: View, node: Node) -> bool:
    """Whether Doris has refused the drain, or the group's stands still. An override never spares the attempt."""
    drain = (view.seen.memory or view.memory).drains.get(node.name)
    if (drain and drain.forced) or view.refusal(statements.Name.DECOMMISSION_BACKENDS, node.name):
        return True
    if drain is None and not _is_decommissioned(node):
        return False
    held = {hold["override"] for hold in last_status.status(view.seen.resource).get("holds", ())}
    return any(Guard.DRAIN_FIRST.override(peer.name) in held for peer in node.roster)

"""Backends leaving a DorisCluster.

All that leave are decommissioned together. Doris drops each by itself once its tablets have moved and its loads are
flushed, and that is the only proof of a drain: a tablet count of 0 is not. `sizing` then shrinks past it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from doris_admin_operator.doris import statements
from doris_admin_operator.plan import (
    actions,
    capacity,
    disruption,
    drain_progress,
    earlier,
    memory,
    neighbours,
    recycle_bin,
    roster,
    staleness,
    steps,
    wal,
    wording,
)
from doris_admin_operator.plan.draft import Check, Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node, Roster

_CHEAP_GUARDS: tuple[Check, ...] = (
    capacity.replicas_fit,
    capacity.data_fits,
    recycle_bin.recycle_bin_is_kept,
    wal.no_autoscaler_gives_up_loads,
)
_COSTLY_GUARDS: tuple[Check, ...] = (
    neighbours.it_is_our_turn,
    disruption.no_running_job,
    capacity.replicas_fit_now,
    recycle_bin.recycle_bin_is_kept_now,
)
DRAIN_GUARDS = (*_CHEAP_GUARDS, *_COSTLY_GUARDS)


def addresses(nodes: Sequence[Node]) -> list[str]:
    return [node.member.address for node in nodes if node.member]


def close_finished(draft: Draft) -> None:
    """Forget the drains whose backends are gone, noting which left nothing behind, and keep the others true."""
    if draft.doris is None:
        return
    drains, draft.memory.drains = draft.memory.drains, {}
    stranded, draft.memory.stranded = draft.memory.stranded, set()
    for node in draft.nodes(*roster.BACKEND_ROLES):
        drain, backend = drains.get(node.name), node.backend
        if backend is not None or (node.wanted and node.pod):
            draft.memory.drained.discard(node.name)
        if drain and backend and backend.id == drain.backend_id:
            _note_flushing(drain, node)
            if drain.before_restart and backend.decommissioned and not draft.cluster.decoupled:
                drain.acknowledged = drain.acknowledged or draft.now
            draft.memory.drains[node.name] = drain
        elif backend is None and drain and _has_flushed(drain, node):
            if not node.wanted:
                draft.memory.drained.add(node.name)
        elif backend is None and (node.pod or node.claims) and (node.name in stranded or (drain and not drain.forced)):
            draft.memory.stranded.add(node.name)


def _note_flushing(drain: memory.Drain, node: Node) -> None:
    drain.flushes, drain.ready_since = node.alive, node.pod.readiness_changed if node.pod else None


def _has_flushed(drain: memory.Drain, node: Node) -> bool:
    """Doris also drops a backend that does not answer for its loads, after a while."""
    is_same_run = node.pod is not None and drain.ready_since in (None, node.pod.readiness_changed)
    return drain.flushes and node.pod_ready and is_same_run


def scale_in(draft: Draft) -> None:
    if draft.doris is None:
        return
    for each in draft.of_role(*STORING_ROLES):
        _cancel(draft, each)
        leavers = drop_overridden(draft, each.leavers)
        # A leftover entry has no pod to flush and no tablet to move.
        husks = [node for node in leavers if node.ordinal >= each.size and not node.pod and _is_empty(node)]
        drop(draft, husks, "its pod is gone, and it has no tablets")
        _start(draft, [node for node in leavers if node not in husks and not _is_decommissioned(node)])
        to_restart = drop_overridden(draft, [node for node in each if node.wanted and _precedes_restart(draft, node)])
        drain_progress.follow(draft, each, [node for node in leavers + to_restart if _is_decommissioned(node)])


def stop_the_loads(draft: Draft, node: Node) -> None:
    """Where a backend was just held for its loads, drain it instead, or say why not. It registers again later."""
    hold = draft.holds[-1] if draft.holds else None
    if hold is None or (hold.guard, hold.member, hold.waiting) != (Guard.LOADS_ARE_FLUSHED, node.name, False):
        return
    if not node.wanted:
        return
    draft.holds.pop()
    if obstacle := before_emptying(draft, node):
        why = obstacle.message.partition(": ")[2]
        message = f"{hold.message} A drain would stop the loads, but {why}"
        draft.holds.append(replace(hold, message=message, waiting=obstacle.waiting))


def before_emptying(draft: Draft, node: Node, overrides: tuple[str, ...] = ()) -> Hold | None:
    """Drain a backend that is still wanted. Returns what stands in the way instead, if anything does."""
    must_wait = any(other.name in draft.memory.drains for other in node.roster)
    guards = (_CHEAP_GUARDS if must_wait else DRAIN_GUARDS) if node.role in STORING_ROLES else ()
    if obstacle := next(filter(None, (guard(draft, node) for guard in guards)), None):
        return obstacle
    if must_wait:
        draft.working_on(node.lane, "Draining", f"{node.name} is drained once the group's other drains are over.")
    else:
        decommission(draft, [node], overrides)
        drain = draft.memory.drains[node.name]
        drain.before_restart, drain.acknowledged = True, None
    return None


def is_under_way(draft: Draft, node: Node) -> bool:
    """Doris may drop such a backend at any moment, and it would register again if it restarted."""
    return node.name in draft.memory.drains and node.alive


def awaits_emptying(draft: Draft, node: Node) -> bool:
    if node.name in draft.replacements_asked_for():
        return True
    return node in staleness.out_of_date(draft, node.roster) and wal.goes_with_the_pod(node)


def _precedes_restart(draft: Draft, node: Node) -> bool:
    drain = draft.memory.drains.get(node.name)
    return drain is not None and drain.before_restart and awaits_emptying(draft, node)


def _is_empty(node: Node) -> bool:
    return node.backend is not None and not node.backend.alive and not node.backend.tablets


def _is_decommissioned(node: Node) -> bool:
    return node.backend is not None and node.backend.decommissioned


def _cancel(draft: Draft, each: Roster) -> None:
    wanted_again = []
    for node in each:
        ours = node.name in draft.memory.drains
        if not _is_decommissioned(node):
            draft.memory.drains.pop(node.name, None)
        elif ours and node.wanted and not _precedes_restart(draft, node):
            wanted_again.append(node)
        elif not ours:
            draft.warn("ForeignDrain", f"Somebody else is decommissioning {node.name}. That is left alone.")
    if wanted_again:
        message = f"Cancelling the drain of {wording.listing(node.name for node in wanted_again)}: wanted again."
        statement = statements.cancel_decommission(addresses(wanted_again))
        actions.run_sql(draft, steps.Reason.CANCEL_DRAIN, message, statement, wanted_again)


def _start(draft: Draft, nodes: Sequence[Node]) -> None:
    name = statements.Name.DECOMMISSION_BACKENDS
    cleared = _clear(draft, dict.fromkeys(nodes, ()), _CHEAP_GUARDS)
    # While a failed drain waits to be sent again, there is nothing to read every table for.
    if not any(draft.awaits_retry(name, node.name) for node in cleared):
        cleared = _clear(draft, cleared, _COSTLY_GUARDS)
    if not cleared:
        return
    decommission(draft, list(cleared), tuple(entry for used in cleared.values() for entry in used))
    first = next(iter(cleared))
    if refusal := draft.refusal(name, first.name):
        message = f"{first.name} stays: Doris refuses to drain it: {refusal} The override drops it with its data."
        draft.holds.append(Hold(Guard.DRAIN_FIRST, first.name, message, group=first.lane))
        first.roster.busy = False


def _clear(
    draft: Draft, so_far: Mapping[Node, tuple[str, ...]], guards: Sequence[Check]
) -> dict[Node, tuple[str, ...]]:
    """The nodes that pass these guards too, each with all the overrides that it has taken."""
    verdicts = {node: draft.clear(node, guards) for node in so_far}
    return {node: tuple(dict.fromkeys(so_far[node] + used)) for node, used in verdicts.items() if used is not None}


def decommission(draft: Draft, nodes: Sequence[Node], overrides: tuple[str, ...] = ()) -> None:
    for node in nodes:
        if node.backend and node.name not in draft.memory.drains:
            before = (draft.seen.memory or draft.memory).drains.get(node.name)
            fresh = memory.Drain(backend_id=node.backend.id, started=draft.now, tablets=node.backend.tablets)
            drain = before.model_copy() if before and before.backend_id == node.backend.id else fresh
            _note_flushing(drain, node)
            draft.memory.drains[node.name] = drain
    nodes[0].roster.busy = True
    tablets = sum(node.backend.tablets for node in nodes if node.backend)
    message = f"Draining {wording.listing(node.name for node in nodes)}: {wording.count(tablets, 'tablet')} to move."
    statement = statements.decommission_backends(addresses(nodes))
    actions.run_sql(draft, steps.Reason.DRAIN, message, statement, nodes, overrides)


def drop(draft: Draft, nodes: Sequence[Node], why: str, overrides: tuple[str, ...] = ()) -> None:
    unsent = [node for node in nodes if not draft.just_did(statements.Name.DROP_BACKENDS, node.name)]
    names = wording.listing(node.name for node in nodes)
    if nodes:
        nodes[0].roster.busy = True
        draft.working_on(nodes[0].lane, "Dropping", f"Leaving Doris: {names}.", draft.timings.busy_poll)
    if unsent:
        statement = statements.drop_backends(addresses(unsent))
        message = f"Dropping {wording.listing(node.name for node in unsent)}: {why}."
        actions.run_sql(draft, steps.Reason.DROP_MEMBER, message, statement, unsent, overrides)


def drop_overridden(draft: Draft, nodes: Sequence[Node]) -> list[Node]:
    """Drop the nodes that a person released from draining, and return the rest. No timeout ever does this."""
    rest = []
    for node in nodes:
        hold = Hold(Guard.DRAIN_FIRST, node.name, "")
        if draft.override_for(hold.override, node.incarnation) is None or not _has_failed_to_drain(draft, node):
            rest.append(node)
            continue
        if drain := draft.memory.drains.get(node.name):
            drain.flushes, drain.forced = False, True
        drop(draft, [node], "a person asked for it, drained or not", draft.clear_holds([hold], node.incarnation) or ())
    return rest


def _has_failed_to_drain(draft: Draft, node: Node) -> bool:
    """An override never spares the attempt: Doris must have refused the drain, or the group's must stand still."""
    drain = (draft.seen.memory or draft.memory).drains.get(node.name)
    if (drain and drain.forced) or draft.refusal(statements.Name.DECOMMISSION_BACKENDS, node.name):
        return True
    if drain is None and not _is_decommissioned(node):
        return False
    held = {hold["override"] for hold in earlier.status(draft.seen.resource).get("holds", ())}
    return any(Hold(Guard.DRAIN_FIRST, peer.name, "").override in held for peer in node.roster)

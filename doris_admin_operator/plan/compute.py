"""Nodes leaving a compute group: decommission, then drop; `sizing` then shrinks.

A drain here cannot be cancelled and shows nowhere in its first stage, so it is remembered and always finished. A node
that is wanted again is dropped like any other, and `registration` adds it back.

Nodes that all drain together never finish, and a group's only node reads drained at once. So one node goes last,
alone, and only when its own WAL count is 0.
"""

from collections.abc import Sequence

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import statements
from doris_admin_operator.plan import compute_identity, drain, drain_progress, memory, snapshot, steps, wal
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster


def scale_in(draft: Draft) -> None:
    if draft.doris is None:
        return
    for each in draft.of_role(Role.COMPUTE):
        compute_identity.remember(draft, each)
        going = [node for node in each if node.backend and _must_leave(draft, node)]
        going = drain.drop_overridden(draft, going)
        husks = [node for node in going if node.ordinal >= each.size and node.pod is None and not node.alive]
        drain.drop(draft, husks, "its pod is gone")
        going = [node for node in going if node not in husks]
        if not each.group.drains:
            drain.drop(draft, going, "enableDecommission is false")
        elif going:
            _drain(draft, each, going)


def _must_leave(draft: Draft, node: Node) -> bool:
    return not node.wanted or node.name in draft.memory.drains or compute_identity.joined_by_old_name(draft, node)


def _drain(draft: Draft, each: Roster, going: Sequence[Node]) -> None:
    drains = draft.memory.drains
    for node in going:
        outcome = draft.outcome(steps.statement_key(statements.Name.DECOMMISSION_BACKENDS, node.name))
        record = drains.get(node.name)
        if record and record.acknowledged is None and outcome and not outcome.error and outcome.time >= record.started:
            record.acknowledged = outcome.time
    last = _kept_for_last(draft, each, going)
    active = [node for node in going if node is not last]
    unsent = [node for node in active if node.name not in drains or drains[node.name].acknowledged is None]
    if unsent:
        drain.decommission(draft, unsent)
    draining = [node for node in active if node not in unsent]
    finished = [node for node in draining if node.backend and node.backend.decommissioned]
    cleared = {node: used for node in finished if (used := draft.clear(node, (loads_are_flushed,))) is not None}
    drain.drop(draft, list(cleared), "it is drained", tuple(entry for used in cleared.values() for entry in used))
    drain_progress.follow(draft, each, [node for node in draining if node not in finished])


def _homeless(draft: Draft, each: Roster, going: Sequence[Node]) -> list[Node]:
    """Those whose group in Doris keeps no live node. Some may have joined another than ours, by an old name."""
    known, leaving = draft.memory.compute_groups.get(each.group.key), {node.member for node in going}
    staying = (one for one in (draft.doris.backends if draft.doris else ()) if one.alive and one not in leaving)
    homes = {one.compute_group_id for one in staying if one.compute_group_id}
    return [
        node
        for node in going
        if ((node.backend and node.backend.compute_group_id) or (known and known.id)) not in homes
    ]


def _kept_for_last(draft: Draft, each: Roster, going: Sequence[Node]) -> Node | None:
    """The node that takes the others' tablets, when no staying one can."""
    homeless = _homeless(draft, each, going)
    # Even a dead one, which may be only starting: it could not take anything once it drained too.
    undrained = (node for node in homeless if node.name not in draft.memory.drains)
    return max(undrained, key=lambda node: node.alive, default=None) if len(homeless) > 1 else None


def loads_are_flushed(draft: Draft, node: Node) -> Hold | None:
    """Doris skips this check for a group's only node, and which node is the only one can change, so all are asked."""
    record = draft.memory.drains[node.name]
    if record.acknowledged is None or draft.just_did(statements.Name.DROP_BACKENDS, node.name):
        return None
    waited = draft.now - record.acknowledged
    if not node.serving:
        # Its volume is kept, and Doris itself gives up on a dead node's loads.
        is_given_up = waited > draft.timings.wal_give_up and wal.stays_down(draft, node)
        if is_given_up and (hold := wal.no_autoscaler_gives_up_loads(draft, node)):
            return hold
        cause = None if is_given_up else f"it may have unflushed loads, and {node.state}"
    elif not draft.has_passed(_count_is_fresh_at(draft, node, record)):
        cause = "its WAL count may be older than its drain"
    elif isinstance(wal.count(draft, node), snapshot.Unreadable) and not _homeless(draft, node.roster, [node]):
        cause = None
    else:
        cause = wal.why_unflushed(draft, node)
    if cause is None:
        return None
    node.roster.busy = True
    draft.recheck(draft.timings.wal_refresh)
    waiting = waited < draft.timings.stall or not node.serving
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, f"{node.name} stays: {cause}.", waiting)


def _count_is_fresh_at(draft: Draft, node: Node, record: memory.Drain) -> float:
    """Loads keep coming until every FE has heard of the drain, and the count is 0 until a node's first heartbeat."""
    timings = draft.timings
    started = node.pod.readiness_changed + timings.heartbeat if node.pod else 0
    return max((record.acknowledged or 0) + timings.view_lag, started) + timings.wal_refresh

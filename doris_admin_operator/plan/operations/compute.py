"""Nodes leaving a compute group: decommission, then drop; `sizing` then shrinks.

A drain here cannot be cancelled and shows nowhere in its first stage, so it is remembered and always finished. A node
that is wanted again is dropped like any other, and `registration` adds it back.

Nodes that all drain together never finish, and a group's only node reads drained at once. So one node goes last,
alone, and only when its own WAL count is 0.
"""

from collections.abc import Sequence

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import statements
from doris_admin_operator.plan.facts import compute_groups
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import memory, stages, steps, wording
from doris_admin_operator.plan.model.activity import IDLE, Activity, changing_members
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Cleared
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations import drain, drain_progress

_FORMER_NAMES_KEPT = 5


def scale_in(draft: stages.CaughtUp) -> Activity:
    """Drain and drop the nodes that must leave their compute groups."""
    activity = IDLE
    for roster in draft.of_role(Role.COMPUTE) if draft.doris else ():
        _remember_its_id(draft, roster)
        going = [node for node in roster if node.backend and _must_leave(draft, node)]
        going, forced = drain.drop_overridden(draft, going)
        podless = [node for node in going if node.ordinal >= roster.size and node.pod is None and not node.alive]
        activity |= forced | drain.drop(draft, podless, "its pod is gone")
        going = [node for node in going if node not in podless]
        if not roster.group.drains:
            activity |= drain.drop(draft, going, "enableDecommission is false")
        elif going:
            activity |= _drain(draft, roster, going)
    return activity


def _remember_its_id(draft: Draft, roster: Roster) -> None:
    """Remember which compute group of Doris this is, with its names, and warn of nodes that are in another."""
    known = draft.memory.compute_groups.get(roster.key)
    ours = {
        node.name: node.backend
        for node in roster
        if node.backend and not compute_groups.joined_by_old_name(draft, node)
    }
    everyone = draft.doris.backends if draft.doris else ()
    candidates = (
        *(backend for backend in ours.values() if known and backend.compute_group_id == known.id),
        *sorted(ours.values(), key=lambda backend: backend.compute_group_name != roster.group.compute_group_name),
        *(backend for backend in everyone if known and backend.compute_group_id == known.id),
    )
    if not candidates:
        return
    group_id, name = candidates[0].compute_group_id, candidates[0].compute_group_name
    if not group_id or not name:
        return
    known_names = [*known.former_names, known.name] if known and known.id == group_id else []
    former = [other for other in known_names if other != name][-_FORMER_NAMES_KEPT:]
    draft.memory.compute_groups[roster.key] = memory.ComputeGroup(id=group_id, name=name, former_names=former)
    if elsewhere := [pod for pod, backend in ours.items() if backend.compute_group_id not in (None, group_id)]:
        message = f"Doris lists {wording.listing(elsewhere)} outside compute group {name}."
        draft.warn(Reason.SPLIT_COMPUTE_GROUP, f"{message} To bring a node back, decommission it and drop it in Doris.")


def _must_leave(view: View, node: Node) -> bool:
    return not node.wanted or node.name in view.memory.drains or compute_groups.joined_by_old_name(view, node)


def _drain(draft: Draft, roster: Roster, going: Sequence[Node]) -> Activity:
    drains = draft.memory.drains
    for node in going:
        outcome = draft.outcome(steps.statement_key(statements.Name.DECOMMISSION_BACKENDS, node.name))
        record = drains.get(node.name)
        if record and record.acknowledged is None and outcome and not outcome.error and outcome.time >= record.started:
            drains[node.name] = record.model_copy(update={"acknowledged": outcome.time})
    last = _kept_for_last(draft, roster, going)
    active = [node for node in going if node is not last]
    unsent = [node for node in active if node.name not in drains or drains[node.name].acknowledged is None]
    starting = drain.decommission(draft, unsent) if unsent else IDLE
    draining = [node for node in active if node not in unsent]
    finished = [node for node in draining if node.backend and node.backend.decommissioned]
    dropping = _drop_drained(draft, finished)
    unfinished = [node for node in draining if node not in finished]
    return starting | dropping | drain_progress.follow(draft, roster, unfinished)


def _drop_drained(draft: Draft, nodes: Sequence[Node]) -> Activity:
    activity, cleared = IDLE, {}
    for node in nodes:
        verdict = checking.check(draft, node, checklists.DROP_COMPUTE_NODE)
        draft.record(verdict)
        if isinstance(verdict, Cleared):
            cleared[node] = verdict.overrides
        elif verdict.waiting or node.serving:
            # One that stays down is for a person to bring back, and a roll does not wait for that.
            activity = changing_members(node.group_key)
    overrides = tuple(entry for used in cleared.values() for entry in used)
    return activity | drain.drop(draft, list(cleared), "it is drained", overrides)


def _kept_for_last(view: View, roster: Roster, going: Sequence[Node]) -> Node | None:
    """The node that takes the others' tablets, when no staying one can."""
    homeless = compute_groups.homeless(view, roster, going)
    # Even a dead one, which may be only starting: it could not take anything once it drained too.
    undrained = (node for node in homeless if node.name not in view.memory.drains)
    return max(undrained, key=lambda node: node.alive, default=None) if len(homeless) > 1 else None

"""FEs leaving, changing role, or rejoining after their metadata was lost. One at a time.

Doris cannot change an FE's role or readmit a dropped one, so all but leaving take the same way: drop it, empty it
(`renewal`), and let its entry script register it afresh. The master cannot be dropped, so it hands over first.
"""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import statements
from doris_admin_operator.plan import actions, disruption, handover, identity, memory, quorum, renewal, settling, steps
from doris_admin_operator.plan.draft import Check, Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster


def converge(draft: Draft) -> None:
    if draft.doris is None:
        return
    present = {node.name for node in draft.nodes(Role.FE)}
    draft.memory.frontends = {pod: known for pod, known in draft.memory.frontends.items() if pod in present}
    for each in draft.of_role(Role.FE):
        lost = [node for node in each if _track(draft, node)]
        handover.forget_when_done(draft, [node for node in each if node.frontend and not _keeps_its_place(draft, node)])
        if any(node.member and draft.just_did(statements.Name.DROP_FRONTEND, node.name) for node in each):
            each.busy = True
            draft.working_on(each.group.key, "Dropping", "An FE is leaving Doris.", draft.timings.busy_poll)
        elif (next_up := _next(draft, each, lost)) is not None:
            _drop(draft, *next_up)


def _track(draft: Draft, node: Node) -> bool:
    """Keep note of which volume holds which FE. Returns whether a listed FE has lost its own."""
    known, frontend, storage = draft.memory.frontends.get(node.name), node.frontend, node.storage
    if frontend is None:
        if known:
            _follow_dropped(draft, node, known)
        return False
    if storage is None or node.name in draft.memory.renewals:
        return False
    if _is_held_until_dropped(draft, node):
        return not node.alive and identity.waits_empty(draft, node)
    if known and known.name == frontend.name:
        if node.has(known.storage):
            return False
        if not frontend.is_master and settling.unsettled(draft, node):
            return node.name in draft.strays or _gave_up_readmission(draft, node)
    elif frontend.joined and not node.serving and (away := draft.memory.absences.get(node.name)) and away.emptied:
        # Its entry script may have joined it again from the old volume, in the moment before that went.
        return not node.alive and node.pod is not None and node.pod.failure is not None
    draft.memory.frontends[node.name] = memory.KnownFrontend(name=frontend.name, storage=storage)
    return False


def _follow_dropped(draft: Draft, node: Node, known: memory.KnownFrontend) -> None:
    """An FE cannot join again with the metadata that it was dropped with."""
    stays = node.wanted and node.ordinal < node.roster.size
    if node.has(known.storage) or node.has(known.dropped_on):
        is_stale = not node.pod_ready
    elif stays and known.dropped_on is None:
        # Somebody else gave it a new volume, and it may have joined from that before they dropped it.
        is_stale = _fails_to_register(draft, node)
    else:
        del draft.memory.frontends[node.name]
        return
    if is_stale and stays and not node.namesake:
        renewal.empty_dropped_frontend(draft, node)


def _fails_to_register(draft: Draft, node: Node) -> bool:
    """An empty FE registers within seconds. One with a dropped FE's metadata does not exit, but waits for ever."""
    pod = node.pod
    if pod is None or pod.ready or not pod.has_run:
        return False
    return pod.running_since is None or draft.has_passed(pod.running_since + draft.timings.readmission)


def _is_held_until_dropped(draft: Draft, node: Node) -> bool:
    """Whether its init container lets it start empty only once Doris has dropped it.

    A decoupled FE takes the first follower that the MetaService lists for its helper. If that is itself and it has no
    metadata, it founds a second cluster. Dropped and added again, it is last on the list.
    """
    return draft.cluster.decoupled and quorum.votes(node.member) and node.pod is not None and not node.pod.has_run


def _gave_up_readmission(draft: Draft, node: Node) -> bool:
    """An FE with no volume comes back empty from every restart, and Doris usually lets it in."""
    if node.data_claims is not None:
        return True
    return not node.alive and node.pod is not None and draft.has_passed(node.pod.created + draft.timings.readmission)


def _misplaced(draft: Draft, node: Node) -> bool:
    adoption = draft.memory.adoption
    if node.frontend is None or not node.wanted or (adoption and adoption.keeps_roles):
        return False
    return quorum.votes(node.member) != (node.ordinal < node.roster.group.followers)


def _stays_follower(draft: Draft, node: Node) -> bool:
    if node.frontend is None:
        return node.wanted and node.ordinal < node.roster.group.followers
    return node.wanted and quorum.votes(node.member) != _misplaced(draft, node)


def _keeps_its_place(draft: Draft, node: Node) -> bool:
    return node.wanted and not _misplaced(draft, node) and not renewal.request(draft, node)


def _may_succeed(draft: Draft, master: Node, other: Node) -> bool:
    """While the only follower that stays is replaced, one that leaves later must be master."""
    followers = (each for each in master.roster if quorum.votes(each.member))
    if renewal.request(draft, master) and not any(_keeps_its_place(draft, each) for each in followers):
        return not renewal.request(draft, other)
    return _keeps_its_place(draft, other)


def _next(draft: Draft, each: Roster, lost: list[Node]) -> tuple[Node, str] | None:
    """Repairs first; then observers, the dead before the living; promotions before any follower goes."""
    for node in each:
        if node.frontend and node.wanted and (node in lost or node.name in draft.strays):
            return node, "its metadata was lost"
    for node in each:
        if node.frontend and node.wanted and renewal.request(draft, node):
            return node, "a person asked to replace it"
    changing = [node for node in each if node.frontend and (not node.wanted or _misplaced(draft, node))]
    if not changing or not _may_shrink_quorum(draft, each, changing):
        return None
    node = min(changing, key=_turn)
    master = next((each for each in changing if each.is_master), None)
    told = {each.pod for each in draft.memory.step_downs}
    if master is None:
        # A master exits after handing over, so it is the follower that the quorum can least count on.
        node = next((each for each in changing if each.name in told), node)
    if master and quorum.votes(node.member) and node.alive and quorum.size(draft) <= quorum.SAFE_SIZE:
        # With fewer followers left, its stepping down would take the quorum.
        node = master
    if not node.wanted:
        return node, "it is no longer wanted"
    return node, f"it is to become {'an observer' if quorum.votes(node.member) else 'a follower'}"


def _turn(node: Node) -> tuple[bool, bool, bool, int]:
    return quorum.votes(node.member), node.is_master, node.alive, node.ordinal if node.wanted else -node.ordinal


def _may_shrink_quorum(draft: Draft, each: Roster, changing: list[Node]) -> bool:
    """Judged for the whole edit, so that an unsafe one is not half done."""
    followers = [node for node in changing if quorum.votes(node.member)]
    if not followers:
        return True
    node, now = followers[-1], quorum.size(draft)
    after = sum(_stays_follower(draft, other) for other in each) + len(quorum.foreign_followers(draft))
    if after == 0:
        message = (
            f"{node.name} stays: no follower would remain, and Doris cannot drop its master. Put feSpec back, or "
            "delete the resource. The override stops the FEs and keeps their volumes."
        )
        hold = Hold(Guard.LAST_FRONTEND, node.name, message)
        if (overrides := draft.clear_holds([hold], group=node.lane)) is not None:
            each.size = each.wanted
            each.overrides += overrides
        return False
    if after >= quorum.SAFE_SIZE or now < quorum.SAFE_SIZE or each.group.allow_small_quorum:
        return True
    # The member that is named must not change as followers leave, or one override would not see the edit through.
    last = followers[0].name
    message = (
        f"{last} stays a follower: {after} of {now} would remain, and then the loss of one FE stops the cluster. "
        f"{quorum.way_to_three(node)}, or set feSpec.allowQuorumBelowThree: true."
    )
    overrides = draft.clear_holds([Hold(Guard.QUORUM_OF_THREE, last, message)], group=node.lane)
    each.overrides += overrides or ()
    return overrides is not None


def _followers_one_at_a_time(draft: Draft, node: Node) -> Hold | None:
    """Dropping an FE that is already down takes nothing away."""
    counts = node.serving and (node.wanted or quorum.votes(node.member))
    return disruption.one_at_a_time(draft, node) if counts else None


DROP_GUARDS: tuple[Check, ...] = (_followers_one_at_a_time, quorum.quorum_survives_drop, disruption.no_running_job)


def _drop(draft: Draft, node: Node, why: str) -> None:
    frontend = node.frontend
    assert frontend is not None
    node.roster.busy = True
    if frontend.is_master:
        if quorum.size(draft) > 1:
            handover.step_down(draft, node, why, lambda other: _may_succeed(draft, node, other))
        else:
            node.roster.busy = False
            message = f"{node.name} is the only follower, so it cannot be replaced. {quorum.way_to_three(node)}."
            draft.problems.append(Remark("OnlyFollower", message, node.lane))
        return
    if node.alive and settling.just_stepped_down(draft, node):
        # Until it has exited, the other FEs may still pass statements on to it.
        draft.working_on(node.lane, "SteppingDown", f"{node.name} is stepping down.", draft.timings.busy_poll)
        return
    overrides = draft.clear(node, DROP_GUARDS)
    if overrides is None:
        return
    if _is_held_until_dropped(draft, node) and identity.waits_empty(draft, node) and not renewal.request(draft, node):
        # It is empty already, and registers as soon as it is dropped.
        draft.memory.frontends.pop(node.name, None)
    elif node.wanted:
        renewal.intend(draft, node)
    statement = statements.drop_frontend(frontend.role, frontend.address)
    message = f"Dropping the {frontend.role.lower()} {node.name}: {why}."
    actions.run_sql(draft, steps.Reason.DROP_MEMBER, message, statement, [node], node.roster.overrides + overrides)

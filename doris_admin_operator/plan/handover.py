"""Getting another FE to be master, since Doris cannot drop its master.

The master's journal is asked to hand over to a follower that stays. That takes a moment, and the old master then exits.
Where the journal cannot be reached, the master is restarted, but only if whoever wins the election will do: of equal
followers the one with the last address wins, so two that are to leave would take turns for ever.
"""

from collections.abc import Callable

from doris_admin_operator.plan import disruption, memory, quorum, settling, steps, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node

_LIMIT = 3


def step_down(draft: Draft, node: Node, why: str, stays: Callable[[Node], bool]) -> None:
    master = node.frontend
    assert master is not None
    others = [other for other in node.roster if other is not node and other.alive and quorum.votes(other.member)]
    successors = [other for other in others if stays(other)]
    failed = [each for each in draft.memory.step_downs if (each.pod, each.last_start) != (node.name, master.last_start)]
    if len(failed) >= _LIMIT:
        cause = f"{wording.count(len(failed), 'master')} stepped down, and each time an FE that must leave won."
        _restart_if_overridden(draft, node, why, cause)
        return
    overrides = draft.clear(node, (*disruption.KEEPS_SERVICE, *disruption.LAST_LOOK))
    if overrides is None:
        return
    if not successors or node.pod is None or node.pod.ip is None:
        _without_successor(draft, node, why)
        return
    price = quorum.restart_cost(draft, node)
    handover = steps.HandOver(
        reason=steps.Reason.STEP_DOWN,
        message=f"Making {wording.listing(other.name for other in successors)} master in place of {node.name}, since "
        f"{why}." + (f" {node.name} then restarts. {price}" if price else ""),
        lane=node.lane,
        overrides=overrides,
        members=(node.name,),
        master=master,
        ip=node.pod.ip,
        successors=tuple(other.frontend.name for other in successors if other.frontend),
    )
    outcome = draft.outcome(handover.keys[0])
    if outcome is not None and outcome.error is not None:
        if not draft.has_passed(outcome.time + draft.timings.heartbeat):
            # Its reply may only have been lost.
            draft.working_on(node.lane, "SteppingDown", f"{node.name} is stepping down.")
            return
        if successors == others and quorum.size(draft) >= quorum.SAFE_SIZE:
            _restart(draft, node, why)
            return
        cause = (
            f"its journal does not hand over: {outcome.error} Let the operator reach port {master.edit_log_port} of "
            "the FE pods."
        )
        if _restart_if_overridden(draft, node, why, cause):
            return
    if draft.add(handover):
        _remember(draft, node)


def forget_when_done(draft: Draft, changing: list[Node]) -> None:
    """Start counting afresh once the master is one that stays, and the last one has been seen to."""
    told = {each.pod for each in draft.memory.step_downs}
    if not any(node.is_master or node.name in told for node in changing):
        recent = [node.name for node in draft.nodes() if node.name in told and settling.just_stepped_down(draft, node)]
        draft.memory.step_downs = [each for each in draft.memory.step_downs if each.pod in recent]


def _without_successor(draft: Draft, node: Node, why: str) -> None:
    if any(member.alive for member in quorum.foreign_followers(draft)):
        _restart(draft, node, why)
        return
    message = f"{node.name} stays master: no follower that stays is alive to take its place. Bring one back first."
    if draft.clear_holds([Hold(Guard.MASTER_STEPS_DOWN, node.name, message)], node.incarnation, node.lane) is not None:
        _restart(draft, node, why)


def _restart_if_overridden(draft: Draft, node: Node, why: str, cause: str) -> bool:
    message = f"{node.name} stays master: {cause} Or put the edit back. The override restarts it for an election."
    overrides = draft.clear_holds([Hold(Guard.MASTER_STEPS_DOWN, node.name, message)], node.incarnation, node.lane)
    if overrides is not None:
        _restart(draft, node, why, overrides)
    return overrides is not None


def _restart(draft: Draft, node: Node, why: str, overrides: tuple[str, ...] = ()) -> None:
    if disruption.restart(draft, node, steps.Reason.STEP_DOWN, f"the master must step down, since {why}", overrides):
        _remember(draft, node)


def _remember(draft: Draft, node: Node) -> None:
    assert node.frontend is not None
    told = memory.StepDown(pod=node.name, last_start=node.frontend.last_start, time=draft.now)
    others = [each for each in draft.memory.step_downs if (each.pod, each.last_start) != (told.pod, told.last_start)]
    draft.memory.step_downs = [*others[-_LIMIT:], told]

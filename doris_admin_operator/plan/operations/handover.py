"""Getting another FE to be master, since Doris cannot drop its master.

The master's journal is asked to hand over to a follower that stays. That takes a moment, and the old master then exits.
Where the journal cannot be reached, the master is restarted, but only if whoever wins the election will do: of equal
followers the one with the last address wins, so two that are to leave would take turns for ever.
"""

from doris_admin_operator.plan.facts import quorum, settling, succession
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.guards.master_steps_down import MOST_STEP_DOWNS, master_steps_down
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model import memory, steps, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Hold
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.operations import restarts


def step_down(draft: Draft, node: Node, why: str) -> None:
    """Ask the master to hand over, or restart it where that cannot be done and any winner will do."""
    if hold := master_steps_down(draft, Proposal(Action.STEP_DOWN, node)):
        _restart_unless_held(draft, node, why, hold)
        return
    cleared = draft.record(checking.check(draft, node, checklists.STEP_DOWN))
    if cleared is None:
        return
    successors, ip = succession.successors(draft, node), node.pod.ip if node.pod else None
    hold = master_steps_down(draft, Proposal(Action.STEP_DOWN, node, is_last_look=True))
    if not successors or ip is None:
        _restart_unless_held(draft, node, why, hold)
        return
    if failure := succession.failed_handover(draft, node):
        if not draft.has_passed(failure.time + draft.timings.heartbeat):
            # Its reply may only have been lost.
            draft.working_on(node.group_key, Reason.STEPPING_DOWN, f"{node.name} is stepping down.")
            return
        if _restart_unless_held(draft, node, why, hold):
            return
    _hand_over(draft, node, ip, successors, why, cleared.overrides)


def forget_when_done(draft: Draft, changing: list[Node]) -> None:
    """Start counting afresh once the master is one that stays, and the last one has been seen to."""
    told = {step.pod for step in draft.memory.step_downs}
    if not any(node.is_master or node.name in told for node in changing):
        recent = [node.name for node in draft.nodes() if node.name in told and settling.just_stepped_down(draft, node)]
        draft.memory.step_downs = [step for step in draft.memory.step_downs if step.pod in recent]


def _hand_over(draft: Draft, node: Node, ip: str, successors: list[Node], why: str, overrides: tuple[str, ...]) -> None:
    assert node.frontend is not None
    price = quorum.restart_cost(draft, node)
    step = steps.HandOver(
        reason=Reason.STEP_DOWN,
        message=f"Making {wording.listing(other.name for other in successors)} master in place of {node.name}, since "
        f"{why}." + (f" {node.name} then restarts. {price}" if price else ""),
        lane=node.group_key,
        overrides=overrides,
        members=(node.name,),
        master=node.frontend,
        ip=ip,
        successors=tuple(other.frontend.name for other in successors if other.frontend),
    )
    if draft.add(step):
        _remember(draft, node)


def _restart_unless_held(draft: Draft, node: Node, why: str, hold: Hold | None) -> bool:
    """Restart the master for an election, when that is safe. Returns False if the hold stands."""
    allowed = draft.record(checking.judge_for(draft, node, [hold]))
    if allowed and (cleared := draft.record(checking.check(draft, node, checklists.RESTART))) and node.pod:
        because = f"the master must step down, since {why}"
        restarts.restart(draft, node, Reason.STEP_DOWN, because, allowed.overrides + cleared.overrides)
        _remember(draft, node)
    return allowed is not None


def _remember(draft: Draft, node: Node) -> None:
    assert node.frontend is not None
    told = memory.StepDown(pod=node.name, last_start=node.frontend.last_start, time=draft.now)
    others = [
        other for other in draft.memory.step_downs if (other.pod, other.last_start) != (told.pod, told.last_start)
    ]
    draft.memory.step_downs = [*others[-MOST_STEP_DOWNS:], told]

"""One group's phase and counts."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.facts import claim_moves, grown_sizes, settling, staleness
from doris_admin_operator.plan.model import last_status
from doris_admin_operator.plan.model.reasons import AnyReason, Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import Decided, View
from doris_admin_operator.plan.status import missing_pods, rollout_state

MESSAGE_LIMIT = 600


class Phase(StrEnum):
    AVAILABLE = "available"
    INITIALIZING = "initializing"
    RECONCILING = "reconciling"
    SCALING = "scaling"
    UPGRADING = "upgrading"
    RESTARTING = "restarting"
    WAIT_SCHEDULING = "waitScheduling"
    MEMBER_FAILED = "haveMemberFailed"
    HIBERNATED = "hibernated"


_LASTING = (Phase.INITIALIZING, Phase.SCALING, Phase.UPGRADING, Phase.RESTARTING)


@dataclass(frozen=True, slots=True)
class GroupState:
    roster: Roster
    phase: Phase
    reason: AnyReason
    message: str
    serving: int


def assess(view: Decided, roster: Roster) -> GroupState:
    """A group's phase, with its reason and message, and how many of its wanted pods serve."""
    phase, reason, message = _phase(view, roster)
    serving = sum(node.serving if view.doris else node.pod_ready for node in roster if node.wanted)
    return GroupState(roster, phase, reason, message[:MESSAGE_LIMIT], serving)


def _phase(view: Decided, roster: Roster) -> tuple[Phase, AnyReason, str]:
    key, running = roster.key, roster.running
    remarks: list[tuple[AnyReason, str]] = []
    remarks += [(hold.guard, hold.message) for hold in view.holds if hold.group == key and not hold.waiting]
    reported = (*view.spec_errors, *view.needs_attention, *rollout_state.other_progress(view))
    remarks += [(remark.reason, remark.message) for remark in reported if remark.group == key]
    remarks += [(hold.guard, hold.message) for hold in view.holds if hold.group == key]
    if view.cluster.hibernate and roster.stopped:
        return Phase.HIBERNATED, Reason.HIBERNATED, "Set spec.hibernate to false to wake it."
    if refusal := next((remark for remark in missing_pods.refused(view) if remark.group == key), None):
        return Phase.MEMBER_FAILED, refusal.reason, refusal.message
    if failing := next((node for node in running if _is_failing(view, node)), None):
        return Phase.MEMBER_FAILED, (failing.pod and failing.pod.failure) or Reason.MEMBER_DEAD, f"{failing.state}."
    if unplaced := next((node for node in running if node.pod and node.pod.unschedulable), None):
        return Phase.WAIT_SCHEDULING, Reason.UNSCHEDULABLE, f"{unplaced.state}."
    down = next((node for node in running if not (node.serving if view.doris else node.pod_ready)), None)
    phase = _change_under_way(view, roster, down)
    if phase is None and (down or view.doris is None):
        phase = Phase.RECONCILING
    if phase is None:
        return Phase.AVAILABLE, Reason.AVAILABLE, ""
    if remarks:
        return phase, *remarks[0]
    if down:
        return phase, Reason.MEMBER_NOT_SERVING, f"{down.state}."
    if view.unknown:
        return phase, view.unknown.reason, f"Doris cannot confirm its members: {view.unknown.message}"
    if phase not in (Phase.INITIALIZING, Phase.SCALING) and (stop := rollout_state.stop(view)):
        return phase, stop.reason, stop.message
    state = (
        "is not as the spec says, and stays so while the cluster is paused" if view.cluster.paused else f"is {phase}"
    )
    return phase, Reason(phase.capitalize()), f"{roster.group.field} {state}."


def _is_failing(view: View, node: Node) -> bool:
    pod = node.pod
    if pod is None or pod.terminating or not node.wanted:
        return False
    if pod.failure:
        return True
    is_dead = node.member is not None and not node.member.alive and pod.running_since is not None
    return is_dead and (view.is_after(pod.created + view.timings.startup) or settling.needs_a_person(view, node))


def _change_under_way(view: Decided, roster: Roster, down: Node | None) -> Phase | None:
    if roster.stopped or (roster.live is None and not roster.group.removed):
        return Phase.INITIALIZING
    leaving = any(not node.wanted and (node.pod or node.member) for node in roster)
    is_replacing = any(node.name in view.memory.renewals for node in roster)
    changes_members = roster.key in view.activity.changing and not is_replacing
    if leaving or changes_members or not roster.wanted == roster.size == roster.live_replicas:
        return Phase.SCALING
    if claim_moves.to_move(view, roster):
        return Phase.RECONCILING
    if stale := staleness.out_of_date(view, roster):
        new_image = any(node.pod and node.pod.image != roster.group.image for node in stale)
        return Phase.UPGRADING if new_image else Phase.RESTARTING
    if down is None and not any(node.name in view.memory.absences for node in roster):
        return None
    before = (last_status.group_status(view.seen.resource, roster.group).get("componentCondition") or {}).get("phase")
    return Phase(before) if before in _LASTING else Phase.RECONCILING


def counts(view: Decided, state: GroupState, names_shown: int) -> dict[str, Any]:
    """The fields of `status.GroupStatus`."""
    roster = state.roster
    stale = [node.name for node in staleness.out_of_date(view, roster)]
    kept = [claim.name for node in roster.left_behind for claim in node.claims if not claim.terminating]
    listed = view.doris is not None and roster.role != Role.META_SERVICE
    return {
        "desired": roster.desired,
        "ready": sum(node.pod_ready for node in roster),
        "alive": sum(node.alive for node in roster) if listed else None,
        "out_of_date": len(stale),
        "out_of_date_pods": stale[:names_shown] or None,
        "message": state.message or None,
        "drain": view.activity.drains.get(roster.key),
        "members_to_move": len(claim_moves.to_move(view, roster)) or None,
        "spare": roster.node(roster.desired).name if roster.has_spare else None,
        "grown_volumes": grown_sizes.of_group(view, roster) or None,
        "kept_volume_count": len(kept) or None,
        "kept_volumes": kept[:names_shown] or None,
    }

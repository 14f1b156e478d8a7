"""One group's phase and counts."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import earlier, missing_pods, settling, staleness, volumes
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster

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
    reason: str
    message: str
    serving: int


def assess(draft: Draft, each: Roster) -> GroupState:
    phase, reason, message = _phase(draft, each)
    serving = sum(node.serving if draft.doris else node.pod_ready for node in each if node.wanted)
    return GroupState(each, phase, reason, message[:MESSAGE_LIMIT], serving)


def _phase(draft: Draft, each: Roster) -> tuple[Phase, str, str]:
    key, running = each.group.key, each.running
    said = [(hold.guard.value, hold.message) for hold in draft.holds if hold.group == key and not hold.waiting]
    said += [(r.reason, r.message) for r in (*draft.problems, *draft.troubles, *draft.progress) if r.group == key]
    said += [(hold.guard.value, hold.message) for hold in draft.holds if hold.group == key]
    if draft.cluster.hibernate and each.stopped:
        return Phase.HIBERNATED, "Hibernated", "Set spec.hibernate to false to wake it."
    if refusal := next((remark for remark in missing_pods.refused(draft) if remark.group == key), None):
        return Phase.MEMBER_FAILED, refusal.reason, refusal.message
    if failing := next((node for node in running if _is_failing(draft, node)), None):
        return Phase.MEMBER_FAILED, (failing.pod and failing.pod.failure) or "MemberDead", f"{failing.state}."
    if unplaced := next((node for node in running if node.pod and node.pod.unschedulable), None):
        return Phase.WAIT_SCHEDULING, "Unschedulable", f"{unplaced.state}."
    down = next((node for node in running if not (node.serving if draft.doris else node.pod_ready)), None)
    phase = _change_under_way(draft, each, down)
    if phase is None and (down or draft.doris is None):
        phase = Phase.RECONCILING
    if phase is None:
        return Phase.AVAILABLE, "Available", ""
    if said:
        return phase, *said[0]
    if down:
        return phase, "MemberNotServing", f"{down.state}."
    if draft.unknown:
        return phase, draft.unknown.reason, f"Doris cannot confirm its members: {draft.unknown.message}"
    return phase, phase.value.capitalize(), f"{each.group.field} is {phase}."


def _is_failing(draft: Draft, node: Node) -> bool:
    pod = node.pod
    if pod is None or pod.terminating or not node.wanted:
        return False
    if pod.failure:
        return True
    is_dead = node.member is not None and not node.member.alive and pod.running_since is not None
    return is_dead and (draft.now > pod.created + draft.timings.startup or settling.needs_a_person(draft, node))


def _change_under_way(draft: Draft, each: Roster, down: Node | None) -> Phase | None:
    if each.stopped or (each.live is None and not each.group.removed):
        return Phase.INITIALIZING
    leaving = any(not node.wanted and (node.pod or node.member) for node in each)
    changes_members = each.busy and not any(node.name in draft.memory.renewals for node in each)
    if leaving or changes_members or not each.wanted == each.size == each.live_replicas:
        return Phase.SCALING
    if stale := staleness.out_of_date(draft, each):
        new_image = any(node.pod and node.pod.image != each.group.image for node in stale)
        return Phase.UPGRADING if new_image else Phase.RESTARTING
    if down is None and not any(node.name in draft.memory.absences for node in each):
        return None
    before = (earlier.group_status(draft.seen.resource, each.group).get("componentCondition") or {}).get("phase")
    return Phase(before) if before in _LASTING else Phase.RECONCILING


def counts(draft: Draft, state: GroupState, names_shown: int) -> dict[str, Any]:
    """The fields of `status.GroupStatus`."""
    each = state.roster
    stale = [node.name for node in staleness.out_of_date(draft, each)]
    kept = [claim.name for node in volumes.left_behind(each) for claim in node.claims if not claim.terminating]
    listed = draft.doris is not None and each.role != Role.META_SERVICE
    return {
        "desired": each.wanted,
        "ready": sum(node.pod_ready for node in each),
        "alive": sum(node.alive for node in each) if listed else None,
        "out_of_date": len(stale),
        "out_of_date_pods": stale[:names_shown] or None,
        "message": state.message or None,
        "drain": each.drain,
        "kept_volume_count": len(kept) or None,
        "kept_volumes": kept[:names_shown] or None,
    }

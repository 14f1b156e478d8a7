"""Working out the sizes of a cluster that has claims, and neither StatefulSets nor a memory.

A claim may be that of a member, or of one that was drained and must not register again. Only Doris can tell, so the
FEs start first, and each other group then starts with the pods that Doris lists.
"""

from collections.abc import Iterable
from dataclasses import replace

from doris_admin_operator.api import limits
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.facts import founding, ownership
from doris_admin_operator.plan.model import snapshot, stages, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster, Slot
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import containers


def work_out_sizes(draft: stages.Identified) -> stages.SizesRecovered:
    """Raise each group that has only its claims to the size that it is known to have had."""
    remembered = draft.memory
    if draft.seen.memory is None:
        without_statefulset = (roster for roster in draft.rosters if roster.live is None)
        left = (roster for roster in without_statefulset if any(node.pod or _has_kept_claim(node) for node in roster))
        remembered.from_claims = sorted(roster.key for roster in left if roster.role != Role.META_SERVICE)
        remembered.may_be_founded = any(map(_may_hold_a_cluster, draft.of_role(Role.FE))) or None
    if remembered.cluster_id is not None:
        remembered.may_be_founded = None
    pending = [_work_out(draft, roster) for roster in draft.rosters if roster.key in remembered.from_claims]
    remembered.from_claims = sorted(roster.key for roster in pending if not _is_worked_out(draft, roster))
    return stages.SizesRecovered(draft.with_rosters(*pending))


def _has_kept_claim(node: Node) -> bool:
    return any(not claim.terminating for claim in node.claims)


def _may_hold_a_cluster(frontends: Roster) -> bool:
    """Whether the FEs' claims may hold the metadata of a cluster that was founded before this memory."""
    if frontends.live is None:
        return any(map(_has_kept_claim, frontends))
    before = frontends.live["spec"]["template"]["spec"].get("initContainers") or ()
    return any(container["name"] == containers.WAIT_FOR_MASTER for container in before)


def _size_for(nodes: Iterable[Node]) -> int:
    return max((node.ordinal + 1 for node in nodes if node.ordinal < limits.REPLICAS), default=0)


def _work_out(draft: Draft, roster: Roster) -> Roster:
    """The group at the size that it is known to have had."""
    running = _size_for(node for node in roster if node.pod and not node.pod.terminating) if roster.live is None else 0
    if draft.doris:
        needed = _size_for(node for node in roster if (node.member or node.namesake) and _has_kept_claim(node))
    else:
        needed = _frontends_to_start(draft, roster) if roster.role == Role.FE else 0
    size = max(roster.size, running, needed)
    roster = replace(roster, size=size, slots={**dict.fromkeys(range(size), Slot()), **roster.slots})
    has_scaler = roster.group.statefulset in ownership.by_name(draft.seen.objects.scalers)
    if roster.group.autoscaling and not has_scaler and size:
        roster = replace(roster, wanted=size)
    podless = _podless_members(roster)
    if roster.live is not None or not podless:
        return roster
    if roster.group.removed:
        message = (
            f"Doris lists {wording.listing(podless)}, and {roster.group.field} is not in the spec, so nothing says "
            "how to start its pods. Put it back, and remove it once it runs."
        )
        draft.spec_error(Reason.MISSING_GROUP, message, roster.key)
    # No member leaves before its pod has had the chance to flush its loads.
    return replace(roster, wanted=max(roster.wanted, size))


def _podless_members(roster: Roster) -> list[str]:
    return [node.name for node in roster.running if node.member and node.pod is None]


def _is_worked_out(view: View, roster: Roster) -> bool:
    """Whether there is no more to learn of the group's size."""
    is_gone = roster.group.removed and not _podless_members(roster)
    return view.doris is not None and (roster.live is not None or is_gone)


def _frontends_to_start(draft: Draft, roster: Roster) -> int:
    """How many FEs start: those that are wanted, and the rest only if these elect no master.

    The rest may have been dropped long ago.
    """
    everyone = _size_for(filter(_has_kept_claim, roster))
    pods = [node.pod for node in roster.running if node.pod]
    is_down = isinstance(draft.seen.doris, snapshot.Outage) and not any(pod.ready for pod in pods)
    started = max((pod.running_since or pod.created + draft.timings.election for pod in pods), default=None)
    if not (is_down and started and draft.has_passed(started + draft.timings.election)):
        return min(roster.wanted, everyone)
    if draft.memory.may_be_founded and all(
        founding.waits_empty(draft, node) for node in roster if _has_kept_claim(node)
    ):
        # The claims were made ahead of the cluster, or it never started.
        draft.memory.may_be_founded = False
    return everyone

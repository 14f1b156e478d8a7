"""A cluster that has claims, and neither StatefulSets nor a memory.

A claim may be that of a member, or of one that was drained and must not register again. Only Doris can tell, so the
FEs start first, and each other group then starts with the pods that Doris lists.
"""

from collections.abc import Iterable

from doris_admin_operator.api import kinds, limits
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import identity, objects, placement, snapshot, wording
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import containers

_ANY_CLUSTER = "any"


def work_out_sizes(draft: Draft) -> None:
    remembered = draft.memory
    if draft.seen.memory is None:
        bare = [each for each in draft.rosters if each.live is None and any(n.pod or _kept(n) for n in each)]
        remembered.from_claims = sorted(each.group.key for each in bare if each.role != Role.META_SERVICE)
        remembered.may_be_founded = any(map(_may_hold_a_cluster, draft.of_role(Role.FE))) or None
    if remembered.cluster_id is not None:
        remembered.may_be_founded = None
    pending = [each for each in draft.rosters if each.group.key in remembered.from_claims]
    remembered.from_claims = sorted(each.group.key for each in pending if not _work_out(draft, each))


def _kept(node: Node) -> bool:
    return any(not claim.terminating for claim in node.claims)


def _may_hold_a_cluster(frontends: Roster) -> bool:
    if frontends.live is None:
        return any(map(_kept, frontends))
    before = frontends.live["spec"]["template"]["spec"].get("initContainers") or ()
    return any(container["name"] == containers.WAIT_FOR_MASTER for container in before)


def _size_for(nodes: Iterable[Node]) -> int:
    return max((node.ordinal + 1 for node in nodes if node.ordinal < limits.REPLICAS), default=0)


def _work_out(draft: Draft, each: Roster) -> bool:
    """Raise the group's size to what it is known to have been. Returns whether there is no more to learn."""
    running = _size_for(node for node in each if node.pod and not node.pod.terminating) if each.live is None else 0
    if draft.doris:
        needed = _size_for(node for node in each if (node.member or node.namesake) and _kept(node))
    else:
        needed = _frontends_to_start(draft, each) if each.role == Role.FE else 0
    each.size = max(each.size, running, needed)
    for ordinal in range(each.size):
        each.node(ordinal)
    has_scaler = each.group.statefulset in objects.by_name(draft.seen.objects.scalers)
    if each.group.autoscaling and not has_scaler and each.size:
        each.wanted = each.size
    podless = [node.name for node in each.running if node.member and node.pod is None]
    if each.live is None and podless:
        # No member leaves before its pod has had the chance to flush its loads.
        each.wanted = max(each.wanted, each.size)
        if each.group.removed:
            message = (
                f"Doris lists {wording.listing(podless)}, and {each.group.field} is not in the spec, so nothing says "
                "how to start its pods. Put it back, and remove it once it runs."
            )
            draft.problems.append(Remark("MissingGroup", message, each.group.key))
    return draft.doris is not None and (each.live is not None or (each.group.removed and not podless))


def _frontends_to_start(draft: Draft, each: Roster) -> int:
    """Those that are wanted, and the rest only if these elect no master: the rest may have been dropped long ago."""
    everyone = _size_for(filter(_kept, each))
    pods = [node.pod for node in each.running if node.pod]
    is_down = isinstance(draft.seen.doris, snapshot.Outage) and not any(pod.ready for pod in pods)
    started = max((pod.running_since or pod.created + draft.timings.election for pod in pods), default=None)
    if not (is_down and started and draft.has_passed(started + draft.timings.election)):
        return min(each.wanted, everyone)
    if draft.memory.may_be_founded and all(identity.waits_empty(draft, node) for node in each if _kept(node)):
        # The claims were made ahead of the cluster, or it never started.
        draft.memory.may_be_founded = False
    return everyone


def founded_cluster_id(draft: Draft) -> str | None:
    """The cluster whose master an FE with no metadata waits for."""
    return draft.memory.cluster_id or (_ANY_CLUSTER if draft.memory.may_be_founded else None)


def would_start_empty(draft: Draft, each: Roster, wanted: kinds.Object, templates: Iterable[str]) -> bool:
    """Whether the spec leaves out claims that the group has, and looks for its data on others or on none.

    This is for claims that do not say what they hold. `durability` judges the others.
    """
    if each.group.key not in draft.memory.from_claims or each.conf is None or draft.cluster.allows_volume_change:
        return False
    if placement.recorded(each):
        return False
    kept = {placement.template_of(node, claim) for node in each for claim in node.claims if not claim.terminating}
    unused, data = sorted(kept.difference(templates)), each.irreplaceable(wanted).values()
    if not unused or (data and kept.issuperset(data)) or each.role == Role.BROKER:
        return False
    message = (
        f"{each.group.field} would start empty: it has claims of the volume {wording.listing(unused)}, which the spec "
        "does not name. Put that volume back, or delete its claims."
    )
    draft.problems.append(Remark("InvalidVolumeChange", message, each.group.key))
    return True

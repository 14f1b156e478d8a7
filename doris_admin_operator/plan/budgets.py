"""PodDisruptionBudgets that follow Doris's health: one pod may be evicted while all is well, and none otherwise."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.groups import Role
from doris_admin_operator.plan import disruption, last_copy, objects, quorum, settling, snapshot, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import STORING_ROLES, Node, Roster
from doris_admin_operator.render import budgets

_LANE = "budgets"


def converge(draft: Draft) -> None:
    live = objects.by_name(draft.seen.objects.budgets)
    already_planned = len(draft.steps)
    for rosters in _sharing_a_budget(draft) if draft.cluster.disruption_budgets else ():
        current = live.pop(rosters[0].group.statefulset, None)
        allowed = int(_may_lose_one(draft, rosters, current))
        covered = [each.group for each in rosters]
        budget = draft.seen.memo.call(covered[0].key, budgets.disruption_budget, draft.cluster, covered, allowed)
        objects.ensure(draft, budget, current, _LANE, steps.Reason.BUDGET)
    objects.remove(draft, live.values(), _LANE)
    # A budget closes before we take a pod ourselves, or an eviction could take a second.
    draft.steps = draft.steps[already_planned:] + draft.steps[:already_planned]


def _sharing_a_budget(draft: Draft) -> list[list[Roster]]:
    """Eviction fails outright when two budgets match a pod, and a tablet's replicas span BEs and storing CNs."""
    rosters = [each for each in draft.rosters if each.live and each.role != Role.BROKER]
    storing = [each for each in rosters if _stores(each)]
    return [[each] for each in rosters if each not in storing] + ([storing] if storing else [])


def _stores(each: Roster) -> bool:
    computes_only = each.conf is not None and each.conf.computes_only
    return each.role in STORING_ROLES and not computes_only


def _may_lose_one(draft: Draft, rosters: Sequence[Roster], current: kinds.Object | None) -> bool:
    if rosters[0].role != Role.FE and not _stores(rosters[0]):
        # Kubernetes's own count of Ready pods is all that these need.
        return True
    nodes = [node for each in rosters for node in each.running]
    if draft.doris is None or any(
        node.name in draft.memory.absences or settling.unsettled(draft, node) for node in nodes
    ):
        return False
    if loss := last_copy.why_eviction_loses_data(draft, nodes) or _why_eviction_loses_a_member(draft, nodes):
        draft.warn("EvictionsRefused", f"No pod of {rosters[0].group.field} may be evicted: {loss}.")
        return False
    if rosters[0].role == Role.FE:
        followers, alive = quorum.size(draft), quorum.alive(draft)
        return not rosters[0].busy and (alive == followers or alive > quorum.majority(followers))
    recent = draft.doris.recent_health
    if recent is None or settling.degraded(recent):
        return False
    if current and current["spec"].get("maxUnavailable"):
        return True
    fresh = draft.read(snapshot.TABLET_HEALTH)
    return not (
        isinstance(fresh, snapshot.Unreadable) or settling.degraded(fresh) or settling.why_views_are_short(draft)
    )


def _why_eviction_loses_a_member(draft: Draft, nodes: Sequence[Node]) -> str | None:
    by_ip = next((node for node in nodes if disruption.address_is_kept(draft, node)), None)
    return f"Doris knows {by_ip.name} by its IP, and would lose it at a new one" if by_ip else None

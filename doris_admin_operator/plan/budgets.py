"""PodDisruptionBudgets: one pod may be evicted while the operator would restart any of them itself, and else none."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.groups import Role
from doris_admin_operator.plan import disruption, neighbours, objects, quorum, settling, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node, Roster
from doris_admin_operator.render import budgets

_LANE = "budgets"


def converge(draft: Draft) -> None:
    live = objects.by_name(draft.seen.objects.budgets)
    already_planned = len(draft.steps)
    for rosters in _sharing_a_budget(draft) if draft.cluster.disruption_budgets else ():
        current = live.pop(rosters[0].group.statefulset, None)
        covered = [each.group for each in rosters]
        terms = _terms(draft, rosters, current)
        budget = draft.seen.memo.call(covered[0].key, budgets.disruption_budget, draft.cluster, covered, terms)
        objects.ensure(draft, budget, current, _LANE, steps.Reason.BUDGET)
    objects.remove(draft, live.values(), _LANE)
    # A budget closes before we take a pod ourselves, or an eviction could take a second.
    draft.steps = draft.steps[already_planned:] + draft.steps[:already_planned]


def _sharing_a_budget(draft: Draft) -> list[list[Roster]]:
    """Eviction fails outright when two budgets match a pod, and a tablet's replicas span BEs and storing CNs."""
    rosters = [each for each in draft.rosters if each.role != Role.BROKER and (each.live or _has_pods(each))]
    storing = [each for each in rosters if _stores(each)]
    return [[each] for each in rosters if each not in storing] + ([storing] if storing else [])


def _has_pods(each: Roster) -> bool:
    return any(node.pod for node in each)


def _stores(each: Roster) -> bool:
    computes_only = each.conf is not None and each.conf.computes_only
    return each.role in STORING_ROLES and not computes_only


def _terms(draft: Draft, rosters: Sequence[Roster], current: kinds.Object | None) -> budgets.Terms:
    nodes = [node for each in rosters for node in each.running]
    loss = _what_would_be_lost(draft, nodes)
    if any(_loses_its_statefulset(draft, each) for each in rosters):
        return budgets.Terms(is_open=False, keeps_unready=loss is not None, orphans=len(nodes))
    if loss is None:
        return budgets.Terms(is_open=_service_goes_on(draft, rosters, nodes, current))
    if draft.doris and not loss.waiting:
        draft.warn("EvictionsRefused", f"No pod of {rosters[0].group.field} may be evicted. {loss.message}")
    return budgets.Terms(is_open=False, keeps_unready=True)


def _loses_its_statefulset(draft: Draft, each: Roster) -> bool:
    if each.live is None or "deletionTimestamp" in each.live["metadata"]:
        return True
    return any(isinstance(step, steps.Delete) and step.orphan and step.lane == each.group.key for step in draft.steps)


def _what_would_be_lost(draft: Draft, nodes: Sequence[Node]) -> Hold | None:
    """Every guard is asked of every pod, so that all the readings are made in one go."""
    holds = [
        (node, hold) for node in nodes if node.pod for guard in disruption.LOSES_NOTHING if (hold := guard(draft, node))
    ]
    # An eviction cannot drain first, and loads may never pause. A spec that wants no volume has given them up.
    standing = (
        hold for node, hold in holds if not (hold.guard == Guard.LOADS_ARE_FLUSHED and node.roster.group.ephemeral)
    )
    return min(standing, key=lambda hold: hold.waiting, default=None)


def _service_goes_on(
    draft: Draft, rosters: Sequence[Roster], nodes: Sequence[Node], current: kinds.Object | None
) -> bool:
    """Stricter than a roll, which picks its pod: the budget cannot, so every pod must be well."""
    if rosters[0].role != Role.FE and not _stores(rosters[0]):
        # Kubernetes's own count of Ready pods is all that these need.
        return True
    if draft.doris is None or any(
        node.name in draft.memory.absences
        or settling.unsettled(draft, node)
        or neighbours.neighbours_are_settled(draft, node)
        for node in nodes
    ):
        return False
    if rosters[0].role == Role.FE:
        followers, alive = quorum.size(draft), quorum.alive(draft)
        return not rosters[0].busy and (alive == followers or alive > quorum.majority(followers))
    recent = draft.doris.recent_health
    if recent is None or settling.degraded(recent):
        return False
    if current and current["spec"].get("maxUnavailable") and not disruption.dead_holders(draft):
        return True
    holder = next((node for node in nodes if node.stores_tablets), None)
    return holder is None or not any(guard(draft, holder) for guard in disruption.KEEPS_REPLICAS)

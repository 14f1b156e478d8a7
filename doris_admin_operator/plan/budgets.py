"""PodDisruptionBudgets: one pod may be evicted while the operator would restart any of them itself, and else none."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan import (
    disruption,
    login,
    neighbours,
    objects,
    pinning,
    quorum,
    settling,
    snapshot,
    steps,
    wal,
)
from doris_admin_operator.plan.draft import Check, Draft
from doris_admin_operator.plan.holds import Hold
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
    orphans = len(nodes) if any(_loses_its_statefulset(draft, each) for each in rosters) else 0
    could_open = not (orphans or _would_come_back_changed(draft, rosters)) and _service_goes_on(draft, rosters, nodes)
    # A budget that is closed anyway lets out only pods that are not Ready.
    loss = _what_would_be_lost(draft, [node for node in nodes if node.pod and (could_open or not node.pod.ready)])
    if loss and draft.doris and not loss.waiting:
        draft.warn("EvictionsRefused", f"No pod of {rosters[0].group.field} may be evicted. {loss.message}")
    # One that has something to lose may fail at any moment, and Kubernetes would not wait for the next plan.
    is_strict = loss is not None or (not could_open and current is not None and budgets.keeps_unready(current))
    is_open = could_open and loss is None and _replicas_are_confirmed(draft, nodes, current)
    return budgets.Terms(is_open=is_open, keeps_unready=is_strict, orphans=orphans)


def _would_come_back_changed(draft: Draft, rosters: Sequence[Roster]) -> bool:
    return any(pinning.would_move_a_pod(draft, each) or login.would_lock_out(draft, each) for each in rosters)


def _loses_its_statefulset(draft: Draft, each: Roster) -> bool:
    if each.live is None or "deletionTimestamp" in each.live["metadata"]:
        return True
    return any(isinstance(step, steps.Delete) and step.orphan and step.lane == each.group.key for step in draft.steps)


def _what_would_be_lost(draft: Draft, nodes: Sequence[Node]) -> Hold | None:
    """Every guard is asked of every pod, so that the readings are made in one go."""
    at_rest = draft.with_recent_health()
    if any(node.stores_tablets and node.alive and node.restart_empties for node in nodes):
        draft.read(snapshot.replication(Freshness.RECENT))
        draft.read(snapshot.recycle_bin(Freshness.RECENT))
    holds = (guard(at_rest, node) for node in nodes for guard in _guards(node))
    return min(filter(None, holds), key=lambda hold: hold.waiting, default=None)


def _guards(node: Node) -> Sequence[Check]:
    """An eviction cannot drain first, and loads may never pause. A spec that wants no volume has given them up."""
    excused = wal.restart_keeps_loads if node.roster.group.ephemeral else None
    return [guard for guard in disruption.LOSES_NOTHING if guard is not excused]


def _service_goes_on(draft: Draft, rosters: Sequence[Roster], nodes: Sequence[Node]) -> bool:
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
    return recent is not None and not settling.degraded(recent)


def _replicas_are_confirmed(draft: Draft, nodes: Sequence[Node], current: kinds.Object | None) -> bool:
    """The restart's own guards, from fresh readings. They are costly, so an open budget is not asked again."""
    if current and current["spec"].get("maxUnavailable") and not disruption.dead_holders(draft):
        return True
    holder = max((node for node in nodes if node.stores_tablets), key=lambda node: node.restart_empties, default=None)
    return holder is None or not any(guard(draft, holder) for guard in disruption.KEEPS_REPLICAS)

"""The conditions: Ready says whether all is as asked, and the others say why not."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups, status
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import (
    accounts,
    clock,
    earlier,
    group_state,
    holds,
    missing_pods,
    patience,
    quorum,
    settling,
    snapshot,
    steps,
    writes,
)
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.group_state import GroupState, Phase
from doris_admin_operator.plan.memo import Memo
from doris_admin_operator.plan.roster import STORING_ROLES, Node

QUORUM_LOST = "QuorumLost"
_MESSAGE_LIMIT = 1500
_BACKGROUND = (steps.Reason.RECORD, steps.Reason.BUDGET, steps.Reason.RAISE_REPLICAS)

Verdict = tuple[bool | None, Remark]


def build(
    resource: kinds.Object, now: float, verdicts: dict[str, Verdict], memo: Memo | None = None
) -> list[status.Condition]:
    before = {each.get("type"): each for each in earlier.status(resource).get("conditions") or ()}
    stated = []
    for aspect, (holds_true, remark) in verdicts.items():
        value = "Unknown" if holds_true is None else str(holds_true)
        last = before.get(aspect, {})
        since = last.get("lastTransitionTime") if last.get("status") == value else None
        stated.append((aspect, value, remark.reason, remark.message, since or clock.stamp(now)))
    return (memo or Memo()).call(None, _conditions, stated, resource["metadata"].get("generation"))


def _conditions(stated: list[tuple[str, str, str, str, str]], generation: int | None) -> list[status.Condition]:
    return [
        status.Condition(
            type=aspect,
            status=value,
            reason=_camel_case(reason),
            message=message[:_MESSAGE_LIMIT],
            observed_generation=generation,
            last_transition_time=since,
        )
        for aspect, value, reason, message, since in stated
    ]


def _camel_case(reason: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in reason.split("_"))


def for_halted(remark: Remark) -> dict[str, Verdict]:
    return {
        "Ready": (False, remark),
        "Progressing": (False, remark),
        "Reconciling": (False, remark),
        "Stalled": (True, remark),
    }


def for_unplanned(resource: kinds.Object, remark: Remark, *, is_invalid: bool) -> dict[str, Verdict]:
    """The conditions of a cluster that has no plan. What only a plan finds out is unknown."""
    not_read: Verdict = (None, Remark("NotRead", ""))
    earlier_aspects = (each["type"] for each in earlier.status(resource).get("conditions") or ())
    return (
        dict.fromkeys(earlier_aspects, not_read)
        | for_halted(remark)
        | {
            "Valid": (False, remark) if is_invalid else not_read,
            "Paused": _paused(groups.is_paused(resource["metadata"].get("annotations") or {})),
        }
    )


def _paused(is_paused: bool) -> Verdict:
    paused = Remark("Paused", f"Nothing is changed until the annotation {names.PAUSED} is removed.")
    return is_paused, paused if is_paused else Remark("NotPaused", "")


def assess(draft: Draft, states: Sequence[GroupState]) -> tuple[dict[str, Verdict], status.Wait | None]:
    """The conditions, and the wait of a cluster that should become Ready by itself."""
    asleep = draft.cluster.hibernate and draft.memory.hibernating and not any(node.pod for node in draft.nodes())
    hibernated = Remark("Hibernated", "No pod runs. Set spec.hibernate to false to wake the cluster.")
    rival = Remark("AnotherOperator", f"{draft.rival} still writes this cluster. Nothing is changed until it stops.")
    has_quorum = _quorum(draft)
    problem = _joined(draft.problems)
    stalled = (rival if draft.rival else None) or problem or _needs_a_person(draft, has_quorum)
    progress = None if asleep or draft.cluster.paused or draft.rival else _progress(draft, states)
    tablets = _tablets(draft)
    unreadable = tablets[1] if _has_unreadable_data(draft) else None
    unready = stalled or (hibernated if asleep else None) or progress or _shortfall(draft, states) or unreadable
    unready = unready or writes.why_they_fail(draft)
    wait = None
    if unready and not (stalled or asleep or draft.cluster.paused):
        wait = patience.wait(draft)
        stalled = patience.has_run_out(draft, wait, unready)
        unready = stalled or unready
    fine = Remark("Ready", "Doris confirms every member." + (f" {tablets[1].message}" if tablets[0] is False else ""))
    progressing: Verdict = (progress is not None, progress or Remark("AtRest", ""))
    verdicts: dict[str, Verdict] = {
        "Ready": (unready is None, unready or fine),
        "Progressing": progressing,
        # Flux and other readers of kstatus know only this name.
        "Reconciling": (False, Remark("Stalled", "")) if stalled else progressing,
        "Stalled": (stalled is not None, stalled or Remark("NotStalled", "")),
        "Valid": (problem is None, problem or Remark("Valid", "")),
        "Connected": (draft.unknown is None, draft.unknown or Remark("Connected", "")),
        "Quorum": has_quorum,
        "TabletsHealthy": tablets,
        **accounts.conditions(draft),
        "Hibernated": (asleep, hibernated if asleep else Remark("Awake", "")),
        "Paused": _paused(draft.cluster.paused),
        "Contested": (draft.rival is not None, rival if draft.rival else Remark("SoleOperator", "")),
    }
    return verdicts, wait


def _joined(remarks: Sequence[Remark]) -> Remark | None:
    messages = dict.fromkeys(remark.message for remark in remarks[:3])
    return Remark(remarks[0].reason, " ".join(messages)) if remarks else None


def _of_hold(hold: holds.Hold) -> Remark:
    return Remark(hold.guard, hold.message)


def _needs_a_person(draft: Draft, has_quorum: Verdict) -> Remark | None:
    creating = any(step.reason == steps.Reason.CREATE_USER for step in draft.steps)
    if draft.unknown and draft.unknown.reason == snapshot.Cause.LOGIN_REFUSED and not creating:
        return draft.unknown
    held = [hold for hold in draft.holds if not hold.waiting]
    lost = [has_quorum[1]] if has_quorum[1].reason == QUORUM_LOST else []
    # A hold says more than a failure of the same object's write.
    explained = {hold.member for hold in held}
    troubles = [remark for remark in draft.troubles if remark.group not in explained]
    found = [*missing_pods.refused(draft), *lost, *troubles, *map(_of_hold, held[:1])]
    return _joined(found) or missing_pods.failing_for_long(draft)


def _progress(draft: Draft, states: Sequence[GroupState]) -> Remark | None:
    waits = [_of_hold(hold) for hold in draft.holds if hold.waiting][:1]
    own = (step for step in draft.steps if step.about is None)
    acting = [Remark(step.reason, step.message) for step in own if step.reason not in _BACKGROUND]
    held = {hold.group for hold in draft.holds if not hold.waiting}
    at_rest = (Phase.AVAILABLE, Phase.HIBERNATED, Phase.MEMBER_FAILED)
    changing = [s for s in states if s.phase not in at_rest and s.roster.group.key not in held]
    return _joined([*draft.progress, *waits] or acting[:1] or [Remark(s.reason, s.message) for s in changing[:1]])


def _shortfall(draft: Draft, states: Sequence[GroupState]) -> Remark | None:
    short = [Remark(state.reason, state.message) for state in states if state.phase != Phase.AVAILABLE]
    return _joined(short) or draft.unknown


def _quorum(draft: Draft) -> Verdict:
    if draft.doris:
        followers, alive = quorum.size(draft), quorum.alive(draft)
        return True, Remark("HasQuorum", f"{alive} of {followers} followers are alive.")
    nodes = [node for each in draft.of_role(Role.FE) for node in each.running]
    is_starting = bool(draft.memory.asleep) or draft.memory.returning is not None
    is_waking = is_starting and not any(settling.needs_a_person(draft, node) for node in nodes)
    loss = _loss_of_quorum(draft, nodes)
    if draft.memory.cluster_id is None or draft.memory.hibernating or is_waking or loss is None:
        return None, Remark("NotRead", "")
    down = [node for node in nodes if not node.pod_ready]
    first = min(down, key=lambda node: bool(node.pod and node.pod.running_since), default=None)
    cause = f" {first.state}." if first else ""
    if not _lost_for_long(draft):
        return False, Remark("Electing", f"{loss}{cause}"[: group_state.MESSAGE_LIMIT])
    message = (
        f"{loss}{cause} The operator never forces a master: if the followers cannot come back, follow the runbook "
        "quorum-lost (docs/runbooks.md)."
    )
    return False, Remark(QUORUM_LOST, message[: group_state.MESSAGE_LIMIT * 2])


def _loss_of_quorum(draft: Draft, nodes: Sequence[Node]) -> str | None:
    """What shows that Doris can commit nothing, as a sentence, while it cannot be read."""
    cause = draft.unknown.reason if draft.unknown else None
    if draft.unknown and cause == snapshot.Cause.NO_QUORUM:
        return f"Doris has no quorum: {draft.unknown.message}"
    if cause == snapshot.Cause.NO_MASTER or (nodes and not any(node.pod_ready for node in nodes)):
        return "Doris has no master."
    # A master whose followers hang can take longer to list them than the operator waits.
    followers = [node for node in nodes if node.ordinal < node.roster.group.followers]
    ready = sum(node.pod_ready for node in followers if node.name in draft.memory.frontends)
    known = sum(node.name in draft.memory.frontends for node in followers)
    if cause == snapshot.Cause.UNREACHABLE and known and ready < quorum.majority(known):
        return f"Doris does not answer, and {ready} of {known} followers are Ready."
    return None


def _lost_for_long(draft: Draft) -> bool:
    """An election, or the planned restart of an only follower, is no reason to send anyone to the runbook."""
    before = earlier.condition(draft.seen.resource, "Quorum")
    away = draft.memory.absences
    expected = any(
        node.name in away and away[node.name].cost and not settling.needs_a_person(draft, node)
        for node in draft.nodes(Role.FE)
    )
    since = clock.latest(before.get("lastTransitionTime"))
    return before.get("status") == "False" and not expected and draft.has_passed(since + draft.timings.election)


def _has_unreadable_data(draft: Draft) -> bool:
    """Doris's own audit log is not the user's data."""
    tablets = draft.doris.recent_health if draft.doris and not draft.cluster.decoupled else None
    if tablets is None:
        return False
    return tablets.unrecoverable > tablets.unrecoverable_internal or (
        not tablets.unrecoverable and bool(_in_doubt(draft))
    )


def _in_doubt(draft: Draft) -> Node | None:
    """A backend that came back empty makes its lost tablets read healthy, until it has reported them."""
    if earlier.condition(draft.seen.resource, "TabletsHealthy").get("reason") != "Unrecoverable":
        return None
    unreported = next((node for node in draft.nodes(*STORING_ROLES) if settling.awaits_report(draft, node)), None)
    if unreported is None:
        # The last poll may be older than the report.
        draft.read(snapshot.TABLET_HEALTH)
    return unreported


def _is_starting(draft: Draft, node: Node) -> bool:
    is_young = node.pod is not None and draft.now < node.pod.created + draft.timings.startup
    return is_young and node.stores_tablets and not node.alive and not settling.needs_a_person(draft, node)


def _tablets(draft: Draft) -> Verdict:
    if draft.cluster.decoupled:
        return None, Remark("NoReplicas", "The data is in shared storage, so tablets have no replicas to count.")
    tablets = draft.doris.recent_health if draft.doris else None
    if tablets is None:
        return None, Remark("NotRead", "")
    if tablets.unrecoverable and any(_is_starting(draft, node) for node in draft.nodes(*STORING_ROLES)):
        return False, Remark(
            "Unrecoverable", f"{tablets.unrecoverable} of {tablets.total} tablets wait for their backends to start."
        )
    if tablets.unrecoverable:
        message = (
            f"{tablets.unrecoverable} of {tablets.total} tablets have no good replica. Bring back their backends, or "
            "restore or drop their tables."
        )
        return False, Remark("Unrecoverable", message)
    if node := _in_doubt(draft):
        return False, Remark(
            "Unrecoverable", f"Tablets had no good replica, and {node.name} has yet to report its own."
        )
    if short := settling.degraded(tablets):
        return False, Remark("ReplicasMissing", f"{short} of {tablets.total} tablets lack a good replica.")
    return True, Remark("Healthy", "")

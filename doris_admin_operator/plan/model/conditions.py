"""Conditions as Kubernetes stores them, each with the time of its last change."""

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import status
from doris_admin_operator.plan.model import clock, last_status
from doris_admin_operator.plan.model.reasons import Remark
from doris_admin_operator.plan.model.result_cache import ResultCache

_MESSAGE_LIMIT = 1500
Verdict = tuple[bool | None, Remark]


def build(
    resource: kinds.Object, now: float, verdicts: dict[str, Verdict], results: ResultCache | None = None
) -> list[status.Condition]:
    """The conditions for these verdicts. One whose status has not changed keeps its last transition time."""
    last_conditions = {each.get("type"): each for each in last_status.status(resource).get("conditions") or ()}
    stated: list[tuple[str, str, str, str, str]] = []
    for condition_type, (holds_true, remark) in verdicts.items():
        value = "Unknown" if holds_true is None else str(holds_true)
        last = last_conditions.get(condition_type, {})
        since = last.get("lastTransitionTime") if last.get("status") == value else None
        stated.append((condition_type, value, remark.reason, remark.message, since or clock.stamp(now)))
    return (results or ResultCache()).call(None, _conditions, stated, resource["metadata"].get("generation"))


def _conditions(stated: list[tuple[str, str, str, str, str]], generation: int | None) -> list[status.Condition]:
    return [
        status.Condition(
            type=condition_type,
            status=value,
            reason=_camel_case(reason),
            message=message[:_MESSAGE_LIMIT],
            observed_generation=generation,
            last_transition_time=since,
        )
        for condition_type, value, reason, message, since in stated
    ]


def _camel_case(reason: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in reason.split("_"))

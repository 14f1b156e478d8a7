"""What the webhook answers, from the same validation that gives the conditions."""

from dataclasses import dataclass

from doris_admin_operator.api import validation
from doris_admin_operator.api.kinds import Object

SHOWN = 20


@dataclass(frozen=True, slots=True)
class Verdict:
    refusal: str | None
    warnings: list[str]


def judge(body: Object, old: Object | None) -> Verdict:
    """A fault that is already stored does not block an edit that leaves the spec alone, such as a pause."""
    if body["metadata"].get("deletionTimestamp"):
        return Verdict(None, [])
    problems = validation.validate(body, old)
    stored = validation.validate(old) if problems and old and old.get("spec") == body.get("spec") else []
    errors = [problem for problem in problems if not problem.warning and problem not in stored]
    warnings = [problem for problem in problems if problem.warning or problem in stored]
    return Verdict("\n".join(_lines(errors)) or None, _lines(warnings))


def _lines(problems: list[validation.Problem]) -> list[str]:
    lines = [f"{problem.field}: {problem.message}" for problem in problems[:SHOWN]]
    return lines if len(problems) <= SHOWN else [*lines, f"And {len(problems) - SHOWN} more."]

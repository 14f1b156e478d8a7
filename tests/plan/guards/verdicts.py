"""What a plan says of one guard and the step that it guards, in a form that a test compares with `==`."""

from dataclasses import dataclass

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import steps
from doris_admin_operator.plan.model.reasons import Reason
from tests.plan import given, snapshots


@dataclass
class Verdict:
    step_is_planned: bool
    overrides: list
    """Those that the step rests on."""
    holds: list
    """The member, `waiting` and message of each hold of the guard."""


class Saying:
    """Equal to any text that has each of these phrases."""

    def __init__(self, *phrases):
        self.phrases = phrases

    def __eq__(self, text):
        return all(phrase in text for phrase in self.phrases)

    def __repr__(self):
        return f"Saying{self.phrases}"


def cases(rows):
    """Parametrize a test by `scene` and `expected`, with each row's sentence as its id."""
    return pytest.mark.parametrize(("scene", "expected"), rows.values(), ids=rows)


def verdict(scene, guard, is_the_step):
    made = snapshots.plan(scene)
    planned = list(filter(is_the_step, made.steps))
    overrides = sorted({entry for step in planned for entry in step.overrides})
    holds = [(hold.member, hold.waiting, hold.message) for hold in made.holds if hold.guard == guard]
    return Verdict(bool(planned), overrides, holds)


def replacement_verdict(scene, guard, backend):
    """The verdict on the first step of a replacement: a drain, or else a stop, which waits for its template."""
    first_steps = drain(backend), replacement(backend)
    return verdict(scene + given.objects_written(), guard, lambda step: any(each(step) for each in first_steps))


def eviction_verdict(scene, guard, budget):
    """The verdict on opening a budget that does not exist yet. A closed budget makes no hold."""
    return verdict(scene + given.no_budget(budget), guard, _opens(budget))


def eviction_warnings(scene):
    warnings = snapshots.plan(scene).status.get("warnings", ())
    return [each["message"] for each in warnings if each["reason"] == Reason.EVICTIONS_REFUSED]


# What a test expects

ALLOWED = Verdict(True, [], [])
NOT_PLANNED = Verdict(False, [], [])
"""The step is absent, and the guard reports no hold."""


def overridden(guard, member):
    return Verdict(True, [f"{guard}={member}"], [])


def refused(member, *phrases):
    """The step is absent, and a person is called."""
    return Verdict(False, [], [(member, False, Saying(*phrases))])


def waits(member, *phrases):
    """The step is absent, and the hold should pass by itself."""
    return Verdict(False, [], [(member, True, Saying(*phrases))])


# The steps that guards guard


def deletion(kind, name, reason):
    return lambda step: isinstance(step, steps.Delete) and (step.kind, step.name, step.reason) == (kind, name, reason)


def restart(pod, reason=Reason.ROLL):
    return deletion(kinds.POD, pod, reason)


def revival(pod):
    return restart(pod, Reason.RESTART_DEAD)


def replacement(pod):
    """The pod is stopped: to be emptied, or first to have its write-ahead log looked at."""
    return restart(pod, Reason.REPLACE)


def emptying(backend):
    return deletion(kinds.CLAIM, f"storage-{backend}", Reason.REPLACE)


def request(reason, member):
    return lambda step: isinstance(step, steps.Request) and step.reason == reason and member in step.members


def drain(pod):
    return request(Reason.DRAIN, pod)


def drop(pod):
    return request(Reason.DROP_MEMBER, pod)


def handover(pod):
    return request(Reason.STEP_DOWN, pod)


def resize(statefulset, replicas):
    return lambda step: written_spec(step, kinds.STATEFUL_SET, statefulset).get("replicas") == replicas


def hibernation(statefulset="doris-be"):
    return resize(statefulset, 0)


def _opens(budget):
    return lambda step: written_spec(step, kinds.DISRUPTION_BUDGET, budget).get("maxUnavailable") == 1


def written_spec(step, kind, name):
    """The spec that a step applies or patches in that object, which is empty for any other step."""
    if not isinstance(step, steps.Apply | steps.Patch) or (step.kind, step.name) != (kind, name):
        return {}
    return (step.body if isinstance(step, steps.Apply) else step.changes).get("spec", {})

"""The plan while it is being written: what the stages share, and what they add to."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import statements
from doris_admin_operator.plan import memory, roster, snapshot, steps
from doris_admin_operator.plan.holds import Hold
from doris_admin_operator.plan.steps import Step

T = TypeVar("T")

Check = Callable[["Draft", roster.Node], Hold | None]
"""A guard: a small pure function named for its rule."""

_NOT_READ = snapshot.Unreadable("it has not been read")
_FAILURES_BEFORE_STALLED = 3


@dataclass(frozen=True, slots=True)
class Remark:
    reason: str
    message: str
    group: str = ""


def entries(cluster: groups.Cluster, annotation: str) -> list[str]:
    """The comma-separated entries of an annotation. What follows `@` in one only makes it new."""
    return [entry.strip() for entry in cluster.annotations.get(annotation, "").split(",") if entry.strip()]


def subject(entry: str) -> str:
    return "".join(entry.partition("@")[0].split())


@dataclass(eq=False)
class Draft:
    seen: snapshot.Snapshot
    memory: memory.Memory
    rosters: list[roster.Roster]
    doris: snapshot.Doris | None = None
    """Set only while Doris is known: readable, with a master, and the cluster that we know."""
    unknown: Remark | None = None
    """Why `doris` is not set."""
    foreign: list[roster.Member] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)
    rival: str | None = None
    rolling: dict[str, groups.Role] = field(default_factory=dict)
    """By key, the groups whose turn it is in a roll."""
    steps: list[Step] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    progress: list[Remark] = field(default_factory=list)
    problems: list[Remark] = field(default_factory=list)
    """Faults in the spec or in what it names."""
    troubles: list[Remark] = field(default_factory=list)
    """Other things that need a person."""
    warnings: list[Remark] = field(default_factory=list)
    needs: set[snapshot.Reading[object]] = field(default_factory=set)
    consulted: set[snapshot.Reading[object]] = field(default_factory=set)
    recheck_after: float = 0
    _stopped_queues: set[str] = field(default_factory=set)
    _cache: dict[object, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cluster, self.now, self.timings = self.seen.cluster, self.seen.now, self.seen.timings
        self.recheck_after = self.timings.rest_poll
        self._overrides = entries(self.cluster, names.OVERRIDE)
        self.memory.overrides = {key: used for key, used in self.memory.overrides.items() if key in self._overrides}

    def of_role(self, *roles: groups.Role) -> list[roster.Roster]:
        return [each for each in self.rosters if each.role in roles]

    def nodes(self, *roles: groups.Role) -> Iterator[roster.Node]:
        return (node for each in self.rosters if not roles or each.role in roles for node in each)

    def read(self, reading: snapshot.Reading[T]) -> T | snapshot.Unreadable:
        """A costly fact. If the snapshot lacks it, this plan is thrown away and made again with it."""
        self.consulted.add(reading)
        if reading not in self.seen.readings:
            self.needs.add(reading)
            return _NOT_READ
        return cast(T | snapshot.Unreadable, self.seen.readings[reading])

    def with_recent_health(self) -> "Draft":
        """For questions that every plan asks: tablet health is the last poll's, and is not read afresh."""
        if self.doris is None or self.doris.recent_health is None:
            return self
        view = copy.copy(self)
        view.seen = replace(
            self.seen, readings={snapshot.TABLET_HEALTH: self.doris.recent_health, **self.seen.readings}
        )
        return view

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """A result that many nodes share, so that planning stays linear."""
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])

    def recheck(self, seconds: float) -> None:
        self.recheck_after = min(self.recheck_after, max(seconds, self.timings.busy_poll))

    def has_passed(self, moment: float) -> bool:
        """Whether it is that late. If not, the cluster is looked at again when it is."""
        if self.now < moment:
            self.recheck(moment - self.now)
        return self.now >= moment

    def clear(self, node: roster.Node, checks: Iterable[Check]) -> tuple[str, ...] | None:
        """Run guards in order. Returns the overrides that it took to pass them, or None at the first hold."""
        return self.clear_holds((check(self, node) for check in checks), node.incarnation, node.lane)

    def clear_holds(
        self, found: Iterable[Hold | None], incarnation: str = "", group: str = ""
    ) -> tuple[str, ...] | None:
        used = []
        for hold in found:
            if hold is None:
                continue
            entry = self.override_for(hold.override, incarnation)
            if entry is None:
                self.holds.append(replace(hold, group=group))
                return None
            used.append(entry)
        self.memory.overrides.update(dict.fromkeys(used, self._occasion(incarnation)))
        return tuple(dict.fromkeys(used))

    def override_for(self, override: str, incarnation: str) -> str | None:
        """An entry serves one occasion, however many plans and restarts of the operator that takes."""
        occasion = self._occasion(incarnation)
        for entry in self._overrides:
            if subject(entry) == override and self.memory.overrides.get(entry, occasion) == occasion:
                return entry
        return None

    def _occasion(self, incarnation: str) -> str:
        return f"{self.cluster.generation}/{incarnation}"

    def replacements_asked_for(self) -> dict[str, str]:
        """By pod, the entries of the replace annotation that have not been carried out."""
        asked = entries(self.cluster, names.REPLACE)
        return {subject(entry): entry for entry in asked if not self.memory.has_carried_out(entry)}

    def outcome(self, key: str) -> snapshot.Outcome | None:
        return self.seen.outcomes.get(key)

    def refusal(self, statement: statements.Name, member: str) -> str | None:
        """Doris's words, if it refused the statement's last try."""
        outcome = self.outcome(steps.statement_key(statement, member))
        return outcome.error if outcome and outcome.refused else None

    def just_did(self, statement: statements.Name, member: str) -> bool:
        """Whether a statement succeeded so lately that a decoupled FE may not show it yet."""
        outcome = self.outcome(steps.statement_key(statement, member))
        if not self.cluster.decoupled or outcome is None or outcome.error is not None:
            return False
        return not self.has_passed(outcome.time + self.timings.view_lag)

    def add(self, step: Step) -> bool:
        """Add a step. Returns False instead if it, or an earlier one of its queue, is waiting to be tried again."""
        failed = [outcome for key in step.keys if (outcome := self.outcome(key)) and outcome.error is not None]
        if failed:
            last = max(failed, key=lambda outcome: outcome.time)
            remark = Remark("StepFailed", f"{step.message} It failed, and is retried: {last.error}", step.lane)
            if step.about is None:
                (self.troubles if last.failures >= _FAILURES_BEFORE_STALLED else self.progress).append(remark)
            is_audited = isinstance(step, steps.HandOver) or (last.refused and isinstance(step, steps.RunSql))
            if not self._retry_is_due(last, is_audited):
                self._stopped_queues.add(step.queue)
        elif isinstance(step, steps.Request) and self._was_just_sent(step):
            if step.about is None:
                self.progress.append(Remark(step.reason, step.message, step.lane))
            self._stopped_queues.add(step.queue)
        if step.queue in self._stopped_queues:
            return False
        self.steps.append(step)
        return True

    def awaits_retry(self, statement: statements.Name, member: str) -> bool:
        """Whether the statement failed, and `add` would not send it again yet."""
        outcome = self.outcome(steps.statement_key(statement, member))
        return outcome is not None and outcome.error is not None and not self._retry_is_due(outcome, outcome.refused)

    def _retry_is_due(self, failure: snapshot.Outcome, is_audited: bool) -> bool:
        longest = self.timings.last_refused_retry if is_audited else self.timings.last_retry
        return self.has_passed(
            failure.time + min(self.timings.first_retry * 2 ** min(failure.failures - 1, 16), longest)
        )

    def _was_just_sent(self, step: Step) -> bool:
        """A statement that succeeds and changes nothing must not be sent in a tight loop."""
        done = self.outcome(step.keys[0])
        return done is not None and not self.has_passed(done.time + self.timings.first_retry)

    def postpone_restarts(self, lane: str) -> None:
        """Take back the lane's deletions of pods and their claims. A later plan asks for them again."""

        def restarts(step: Step) -> bool:
            if not isinstance(step, steps.Delete) or step.lane != lane:
                return False
            return step.kind == kinds.POD or step.reason == steps.Reason.REPLACE

        for step in (step for step in self.steps if isinstance(step, steps.Delete) and restarts(step)):
            absence = self.memory.absences.get(step.name)
            if absence and absence.pod_uid == step.uid and step.name not in self.memory.renewals:
                del self.memory.absences[step.name]
        self.steps = [step for step in self.steps if not restarts(step)]

    def working_on(self, group: str, reason: str, message: str, poll: float | None = None) -> None:
        self.progress.append(Remark(reason, message, group))
        self.recheck(self.timings.heartbeat / 2 if poll is None else poll)

    def warn(self, reason: str, message: str) -> None:
        self.warnings.append(Remark(reason, message))

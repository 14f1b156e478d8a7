"""The steps that write a backup's or restore's status, and its finalizer."""

from dataclasses import dataclass

from doris_admin_operator.api import kinds
from doris_admin_operator.api.backup.status import RunStatus
from doris_admin_operator.plan.model import backup_resources, clock, conditions, steps
from doris_admin_operator.plan.model.backup_resources import Phase
from doris_admin_operator.plan.model.reasons import AnyReason, Reason, Remark

_ANNOUNCED = {Phase.SUCCEEDED: Reason.SUCCEEDED, Phase.FAILED: Reason.FAILED}
_PASSING = ("state", "percent", "error")


@dataclass(frozen=True, slots=True)
class Verdict:
    phase: Phase
    reason: AnyReason
    message: str


@dataclass(frozen=True, kw_only=True)
class Commit(steps.SetStatus):
    """A status that later steps rest on, so it must not be made from an old one."""

    @property
    def risky(self) -> bool:
        return True


def cannot_cancel(why: str) -> Verdict:
    """The verdict on a deleted resource whose job cannot be cancelled yet."""
    way_out = f"To leave the job running, remove the finalizer {backup_resources.FINALIZER}."
    return Verdict(Phase.WAITING, Reason.CANCELLING, f"Its job cannot be cancelled yet. {why.rstrip('.')}. {way_out}")


def write(body: kinds.Object, status: RunStatus, verdict: Verdict, now: float) -> list[steps.Step]:
    """The steps that store a run's status. The finalizer comes first, so that no job starts without it."""
    remark = Remark(verdict.reason, verdict.message)
    verdicts: dict[str, conditions.Verdict] = {"Ready": (verdict.phase == Phase.SUCCEEDED, remark)}
    if verdict.phase == Phase.FAILED:
        verdicts["Stalled"] = (True, remark)
    done = sum(job.phase == Phase.SUCCEEDED or bool(job.empty and job.phase == Phase.SKIPPED) for job in status.jobs)
    fields: dict[str, object] = {
        "observed_generation": body["metadata"].get("generation"),
        "phase": verdict.phase.value,
        "conditions": conditions.build(body, now, verdicts),
        "progress": f"{done}/{len(status.jobs)}" if status.jobs else None,
    }
    if verdict.phase in _ANNOUNCED:
        ended = None if recalled(body) else _completion_time(status, verdict, now)
        fields |= {"yielding_since": None, "unreadable_since": None, "completion_time": ended}
    report = status.model_copy(update=fields).model_dump(mode="json", by_alias=True, exclude_none=True)
    planned: list[steps.Step] = []
    needs_finalizer = verdict.phase == Phase.RUNNING and not backup_resources.is_deleted(body)
    if needs_finalizer and not backup_resources.has_finalizer(body):
        finalizers = [*(body["metadata"].get("finalizers") or ()), backup_resources.FINALIZER]
        planned.append(_patch(body, "Adding the finalizer of", {"finalizers": finalizers}))
    if report != backup_resources.status(body):
        is_progress = verdict.phase == Phase.RUNNING and _course(report) == _course(backup_resources.status(body))
        planned.append(
            (steps.SetStatus if is_progress else Commit)(
                reason=_ANNOUNCED.get(verdict.phase, Reason.RECORD),
                message=verdict.message,
                lane=backup_resources.title(body),
                about=body,
                kind=kinds.of(body),
                name=backup_resources.name(body),
                uid=body["metadata"]["uid"],
                status=report,
            )
        )
    return planned


def _completion_time(status: RunStatus, verdict: Verdict, now: float) -> str:
    """When a run ended: for a success, when its last job did.

    The operator may learn of a success days later, and the alerts go by its age.
    """
    ends = [job.completion_time for job in status.jobs if job.completion_time]
    return max(ends) if ends and verdict.phase == Phase.SUCCEEDED else clock.stamp(now)


def restate(body: kinds.Object, verdict: Verdict, now: float) -> list[steps.Step]:
    """The steps that store a new verdict, with the run's jobs as they were last seen."""
    status = RunStatus.model_validate(backup_resources.status(body))
    return write(body, status.model_copy(update={"unreadable_since": None}), verdict, now)


def _course(report: kinds.Object) -> tuple[object, ...]:
    """The parts of a status that later steps rest on."""
    jobs = [{key: value for key, value in job.items() if key not in _PASSING} for job in report.get("jobs", ())]
    return report.get("phase"), jobs


def release(body: kinds.Object) -> list[steps.Step]:
    """The step that removes the finalizer and notes the outcome.

    It is for a resource that has ended, or is being deleted and has no job running.
    """
    meta = body["metadata"]
    changes: kinds.Object = {}
    if backup_resources.has_finalizer(body):
        changes["finalizers"] = [each for each in meta["finalizers"] if each != backup_resources.FINALIZER]
    if not backup_resources.is_deleted(body) and recalled(body) is None:
        changes["annotations"] = {backup_resources.OUTCOME: f"{meta['name']}={backup_resources.status(body)['phase']}"}
    return [_patch(body, "Closing", changes)] if changes else []


def recalled(body: kinds.Object) -> Verdict | None:
    """How it ended, by its annotation. A copy under another name is a new request."""
    name, _, phase = (body["metadata"].get("annotations") or {}).get(backup_resources.OUTCOME, "").partition("=")
    if name != backup_resources.name(body) or phase not in _ANNOUNCED:
        return None
    message = f"It ended before its status was lost. To run it again, create it without {backup_resources.OUTCOME}."
    return Verdict(Phase(phase), Reason.ENDED_EARLIER, message)


def _patch(body: kinds.Object, doing: str, metadata: kinds.Object) -> steps.Step:
    return steps.Patch(
        reason=Reason.RECORD,
        message=f"{doing} {backup_resources.title(body)}.",
        lane=backup_resources.title(body),
        about=body,
        kind=kinds.of(body),
        name=backup_resources.name(body),
        changes={"metadata": metadata | {"resourceVersion": body["metadata"]["resourceVersion"]}},
    )

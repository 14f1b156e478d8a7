"""Starting, following and cancelling the jobs of a backup or a restore.

A job is ours when it has our label and came after the job that was its database's latest when we stored our intention.
The label alone would not do: every restore of a snapshot has the same. Nor would its JobId: a job has none while it is
pending, never gets one if it is cancelled then, and gets another if the master changes early on.
"""

import re
from collections.abc import Sequence

from doris_admin_operator.api.backup.status import JobStatus
from doris_admin_operator.doris import errors, jobs, statements
from doris_admin_operator.plan.backups import job_settings, obstacles, readings, timeouts
from doris_admin_operator.plan.backups.run import Run
from doris_admin_operator.plan.model import clock, snapshot
from doris_admin_operator.plan.model.backup_resources import Phase
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.view import View

_JOBS_THAT_DORIS_LISTS = 10
_TRY_AGAIN = re.compile(r"Can only run one backup or restore job|is being submitted|Try again")


def history(view: View, database: str) -> list[jobs.Job] | None:
    """The database's recent jobs of both kinds, or None if it does not exist."""
    wanted = [readings.recent_jobs(kind, database) for kind in jobs.JobKind]
    failed = any(isinstance(view.seen.readings.get(reading), snapshot.Unreadable) for reading in wanted)
    if failed and database not in obstacles.read(view, readings.DATABASES):
        return None
    return [job for listed in obstacles.read_all(view, wanted) for job in listed]


def occupant(view: View, database: str) -> jobs.Job | None:
    """The backup or restore job that runs in a database, whoever started it."""
    return next((job for job in history(view, database) or () if job.running), None)


def _ours(run: Run, job: JobStatus, recent: Sequence[jobs.Job]) -> jobs.Job | None:
    """The job in Doris's list that is this one of ours, if it is listed."""
    namesakes = [listed for listed in recent if (listed.kind, listed.label) == (run.kind, job.label)]
    if job.job_id is not None:
        same = next((listed for listed in namesakes if listed.id == job.job_id), None)
        if same or _may_be_forgotten(job, recent):
            return same
    return next((listed for listed in namesakes if _is_after_the_intention(job, listed)), None)


def _is_after_the_intention(job: JobStatus, listed: jobs.Job) -> bool:
    """Whether a listed job was submitted after we stored our intention.

    Doris lists at most one job without an id, because the next submission takes its place.
    """
    if listed.id is not None:
        return listed.id > _last_known_id(job)
    return listed.running or job.phase == Phase.RUNNING or listed.create_time != job.after_create_time


def _last_known_id(job: JobStatus) -> int:
    return job.job_id or job.after_job_id or 0


def _may_be_forgotten(job: JobStatus, recent: Sequence[jobs.Job]) -> bool:
    """Whether Doris's list is full, and has nothing that is known to be older than the job."""
    has_older = any(each.id is not None and each.id <= _last_known_id(job) for each in recent)
    return len(recent) >= _JOBS_THAT_DORIS_LISTS and not has_older


def follow(run: Run) -> None:
    """Bring each job that may have been sent up to what Doris lists."""
    for job in run.in_phase(Phase.STARTING, Phase.RUNNING):
        recent = history(run.draft, job.database) or []
        if listed := _ours(run, job, recent):
            run.update(_as_listed(run, job, listed))
        elif job.phase == Phase.RUNNING or _may_be_forgotten(job, recent):
            run.update(run.after_being_forgotten(job))


def _as_listed(run: Run, job: JobStatus, listed: jobs.Job) -> JobStatus:
    if _is_stuck(job, listed):
        return _start_again(run, job, listed)
    job = job.model_copy(update={"state": listed.state, "stuck": None})
    if listed.id is not None:
        job = job.model_copy(update={"job_id": listed.id, "after_job_id": None, "after_create_time": None})
    if not listed.running:
        job = job.model_copy(update={"completion_time": _end(run.draft, job, listed)})
    if listed.succeeded:
        return run.ended(job, Phase.SUCCEEDED)
    if not listed.running:
        cause = timeouts.explain(run, job, listed) or listed.error or "Doris cancelled the job, and gave no cause."
        return run.after_cancellation(job, cause)
    job = timeouts.enforce(run, job, listed)
    done, total = listed.progress or (0, 0)
    percent = 100 * done // total if total else None
    error = run.redact(listed.error) or None
    return job.model_copy(update={"phase": Phase.RUNNING.value, "percent": percent, "error": error})


def _is_stuck(job: JobStatus, listed: jobs.Job) -> bool:
    """Whether a job must be cancelled and started again.

    On 4.0 a new master cannot prepare a backup that the old one took. Each try stays pending, under another id.
    """
    if job.stuck:
        return listed.running or listed.was_cancelled_on_request
    stays_pending = job.state == listed.state == "PENDING" and not job.timed_out
    return stays_pending and None not in (job.job_id, listed.id) and job.job_id != listed.id


def _start_again(run: Run, job: JobStatus, listed: jobs.Job) -> JobStatus:
    if not listed.running:
        return JobStatus(
            database=job.database, source_database=job.source_database, label=job.label, timestamp=job.timestamp
        )
    message = f"Cancelling {job.label} in database {job.database}, to start it again: the new master cannot begin it."
    run.send(Reason.CANCEL_JOB, message, statements.cancel_job(run.kind, job.database), job)
    return job.model_copy(update={"stuck": True})


def _end(view: View, job: JobStatus, listed: jobs.Job) -> str:
    """When a job ended. Doris's times name no zone, so only the span between two of them is used."""
    if job.start_time is None:
        return clock.stamp(view.now)
    return clock.stamp(min(clock.parse(job.start_time) + (listed.seconds or 0) * view.timings.second, view.now))


def intend(run: Run, job: JobStatus) -> None:
    """Mark a job as Starting, with what tells it from the jobs that its database has had so far."""
    recent = history(run.draft, job.database) or []
    intention = {
        "phase": Phase.STARTING.value,
        "after_job_id": max((listed.id or 0 for listed in recent), default=0),
        "after_create_time": next((listed.create_time for listed in recent if listed.id is None), None),
        "start_time": clock.stamp(run.draft.now),
    }
    run.update(job.model_copy(update=intention))


def start(run: Run, job: JobStatus, settings: job_settings.JobSettings) -> None:
    """Send the next statement of a job whose intention is stored, and which Doris does not list."""
    try:
        submission = run.next_statement(job, database_exists=history(run.draft, job.database) is not None)
    except errors.Unsendable as error:
        submission = run.ended(job, Phase.FAILED, str(error))
    if isinstance(submission, JobStatus):
        run.update(submission)
        return
    job = submission.job
    refusal = run.refusal(submission.statement, job)
    if refusal and not _TRY_AGAIN.search(refusal):
        run.update(run.after_refusal(job, refusal))
        return
    if not settings.allow(run, job, submission.settings):
        return
    if run.draft.now > clock.latest(job.start_time) + run.draft.timings.heartbeat:
        # It has been held up since its intention was stored.
        job = job.model_copy(update={"start_time": clock.stamp(run.draft.now)})
    run.update(job)
    run.send(run.reason, submission.message, submission.statement, job)


def cancel(run: Run) -> bool:
    """Cancel the run's jobs, and return whether none runs.

    CANCEL takes no label, so it is sent only while our job is the one listed.
    """
    for job in run.in_phase(Phase.STARTING, Phase.RUNNING):
        listed = _ours(run, job, history(run.draft, job.database) or [])
        if listed and listed.running:
            message = f"Cancelling {job.label} in database {job.database}: its resource is being deleted."
            run.send(Reason.CANCEL_JOB, message, statements.cancel_job(run.kind, job.database), job)
    return not run.steps

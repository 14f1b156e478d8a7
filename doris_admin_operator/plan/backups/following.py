"""Starting, following and cancelling the jobs of a backup or a restore.

A job is ours when it has our label and came after the job that was its database's latest when we stored our intention.
The label alone would not do: every restore of a snapshot has the same.
"""

import re

from doris_admin_operator.api.backup_status import JobStatus
from doris_admin_operator.doris import errors, jobs, statements
from doris_admin_operator.plan import clock, snapshot, steps
from doris_admin_operator.plan.backups import obstacles, readings
from doris_admin_operator.plan.backups.resources import Phase
from doris_admin_operator.plan.backups.run import Run
from doris_admin_operator.plan.draft import Draft

_JOBS_THAT_DORIS_LISTS = 10
_TRY_AGAIN = re.compile(r"Can only run one backup or restore job|is being submitted|Try again")


def history(draft: Draft, database: str) -> list[jobs.Job] | None:
    """The database's recent jobs of both kinds, or None if it does not exist."""
    wanted = [readings.recent_jobs(kind, database) for kind in jobs.JobKind]
    failed = any(isinstance(draft.seen.readings.get(reading), snapshot.Unreadable) for reading in wanted)
    if failed and database not in obstacles.read(draft, readings.DATABASES):
        return None
    return [job for listed in obstacles.read_all(draft, wanted) for job in listed]


def occupant(draft: Draft, database: str) -> jobs.Job | None:
    return next((job for job in history(draft, database) or () if job.running), None)


def _is_ours(run: Run, job: JobStatus, listed: jobs.Job) -> bool:
    if (listed.kind, listed.label) != (run.kind, job.label):
        return False
    return listed.id == job.job_id if job.job_id is not None else listed.id > (job.after_job_id or 0)


def follow(run: Run) -> None:
    for job in run.in_phase(Phase.STARTING, Phase.RUNNING):
        recent = history(run.draft, job.database) or []
        listed = next((each for each in recent if _is_ours(run, job, each)), None)
        later = sum(each.id > (job.after_job_id or 0) for each in recent)
        if listed:
            run.update(_as_listed(run, job, listed))
        elif job.phase == Phase.RUNNING or later >= _JOBS_THAT_DORIS_LISTS:
            run.update(run.after_being_forgotten(job))


def _as_listed(run: Run, job: JobStatus, listed: jobs.Job) -> JobStatus:
    job = job.model_copy(update={"job_id": listed.id, "after_job_id": None, "state": listed.state})
    if not listed.running:
        job = job.model_copy(update={"completion_time": _end(run.draft, job, listed)})
    if listed.succeeded:
        return run.ended(job, Phase.SUCCEEDED)
    if not listed.running:
        return run.ended(job, Phase.FAILED, listed.error or "Doris cancelled the job, as it does at timeoutSeconds.")
    done, total = listed.progress or (0, 0)
    percent = 100 * done // total if total else None
    error = run.redact(listed.error) or None
    return job.model_copy(update={"phase": Phase.RUNNING.value, "percent": percent, "error": error})


def _end(draft: Draft, job: JobStatus, listed: jobs.Job) -> str:
    """Doris's times name no zone, so only the span between two of them is used."""
    if job.start_time is None:
        return clock.stamp(draft.now)
    return clock.stamp(min(clock.parse(job.start_time) + (listed.seconds or 0) * draft.timings.second, draft.now))


def intend(run: Run, job: JobStatus) -> None:
    latest = max((each.id for each in history(run.draft, job.database) or ()), default=0)
    intention = {"phase": Phase.STARTING.value, "after_job_id": latest, "start_time": clock.stamp(run.draft.now)}
    run.update(job.model_copy(update=intention))


def start(run: Run, job: JobStatus) -> None:
    """For a job whose intention is stored, and which Doris does not list."""
    try:
        change = run.next_statement(job, database_exists=history(run.draft, job.database) is not None)
    except errors.Unsendable as error:
        change = run.ended(job, Phase.FAILED, str(error))
    if isinstance(change, JobStatus):
        run.update(change)
        return
    statement, message = change
    refusal = run.refusal(statement, job)
    if refusal and not _TRY_AGAIN.search(refusal):
        run.update(run.ended(job, Phase.FAILED, refusal))
        return
    if run.draft.now > clock.latest(job.start_time) + run.draft.timings.heartbeat:
        # It has been held up since its intention was stored.
        run.update(job.model_copy(update={"start_time": clock.stamp(run.draft.now)}))
    run.send(run.reason, message, statement, job)


def cancel(run: Run) -> bool:
    """Returns whether nothing of it runs. CANCEL takes no label, so it is sent only while our job is the one listed."""
    for job in run.in_phase(Phase.STARTING, Phase.RUNNING):
        listed = occupant(run.draft, job.database)
        if listed and _is_ours(run, job, listed):
            message = f"Cancelling {job.label} in database {job.database}: its resource is being deleted."
            run.send(steps.Reason.CANCEL_JOB, message, statements.cancel_job(run.kind, job.database), job)
    return not run.steps

"""Holding a job to `spec.timeoutSeconds`. Doris 4.0 refuses a timeout in the statement, so the operator cancels."""

from doris_admin_operator.api.backup.status import JobStatus
from doris_admin_operator.doris import jobs, statements
from doris_admin_operator.plan.backups.run import Run
from doris_admin_operator.plan.model import clock
from doris_admin_operator.plan.model.reasons import Reason

# A restore is replacing tablets by then, and one that is cancelled can leave a table half replaced.
_COMMITTING = ("COMMIT", "COMMITTING")


def enforce(run: Run, job: JobStatus, listed: jobs.Job) -> JobStatus:
    """Cancel a running job whose time is up. The job that is returned records why, before the statement is sent."""
    if job.start_time is None or listed.state in _COMMITTING:
        return job
    if not run.draft.has_passed(clock.latest(job.start_time) + run.timeout_seconds * run.draft.timings.second):
        return job
    message = f"Cancelling {job.label} in database {job.database}: it has run for {run.timeout_seconds} seconds."
    run.send(Reason.CANCEL_JOB, message, statements.cancel_job(run.kind, job.database), job)
    return job.model_copy(update={"timed_out": True})


def explain(run: Run, job: JobStatus, listed: jobs.Job) -> str | None:
    """Return why a cancelled job ended, if a timeout ended it. `job` still has the error of its last running state."""
    limit = listed.timed_out_after
    if limit is not None and limit < run.timeout_seconds:
        cause = f"Doris cancelled the job after {limit} seconds, the longest that it allowed."
    elif limit is not None or (job.timed_out and listed.was_cancelled_on_request):
        cause = f"It was cancelled because it took longer than spec.timeoutSeconds, {run.timeout_seconds}."
    else:
        return None
    last_error = listed.task_error or job.error
    return f"{cause} Its last error: {last_error}" if last_error else cause

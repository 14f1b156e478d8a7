"""The guard `no_running_job`. A backup or a restore fails if a member that it needs stops or leaves."""

from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def no_running_job(view: View, proposal: Proposal) -> Hold | None:
    """Hold a member while a backup or a restore runs, or a resource has the turn to start one."""
    node = proposal.node
    if view.cluster.decoupled or view.doris is None:
        return None
    jobs = view.read(snapshot.RUNNING_JOBS)
    if isinstance(jobs, snapshot.Unreadable):
        # A user that may not see jobs must still be able to scale and roll.
        cause = None if jobs.missing_privilege else f"running jobs cannot be read: {jobs.message}"
    else:
        cause = next((f"{job.kind.lower()} {job.label} of database {job.database} is running" for job in jobs), None)
    if cause is None and (resource := view.seen.objects.backups.with_turn()):
        cause = f"{resource} is running"
    return Hold(Guard.NO_RUNNING_JOB, node.name, f"{node.name} waits: {cause}.", waiting=True) if cause else None

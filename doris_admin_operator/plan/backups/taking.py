"""What is particular to a backup."""

from doris_admin_operator.api import backup, kinds
from doris_admin_operator.api.backup_repository import BackupRepository
from doris_admin_operator.api.backup_status import JobStatus
from doris_admin_operator.doris import jobs, statements
from doris_admin_operator.plan import steps, wording
from doris_admin_operator.plan.backups import labels, obstacles, readings, run
from doris_admin_operator.plan.backups.resources import Phase
from doris_admin_operator.plan.draft import Draft


class Backup(run.Run):
    kind = jobs.JobKind.BACKUP
    reason = steps.Reason.BACKUP

    def __init__(self, draft: Draft, body: kinds.Object, spec: backup.BackupSpec) -> None:
        super().__init__(draft, body)
        self._spec = spec
        self._chosen = {database.name: database for database in spec.databases}
        self._prefix = self.stored.snapshot or labels.prefix(body)
        self.note(snapshot=self._prefix)

    def repository(self) -> BackupRepository:
        return self._spec.repository

    def list_jobs(self) -> list[JobStatus]:
        databases = list(self._chosen) or list(obstacles.read(self.draft, readings.DATABASES))
        if not databases:
            # A success would quieten the alert for a cluster that has lost its data.
            raise obstacles.Fail("NoDatabases", "The cluster has no database to back up.")
        if len(databases) > backup.MAX_DATABASES:
            message = (
                f"The cluster has {wording.count(len(databases), 'database')}, and one backup takes at most "
                f"{backup.MAX_DATABASES}. Share them among several with spec.databases."
            )
            raise obstacles.Fail("TooManyDatabases", message)
        return [JobStatus(database=database, label=labels.of(self._prefix, database)) for database in databases]

    def next_statement(self, job: JobStatus, *, database_exists: bool) -> tuple[statements.Statement, str] | JobStatus:
        chosen = self._chosen.get(job.database)
        if not database_exists and chosen:
            return self.ended(job, Phase.FAILED, "The database does not exist.")
        if not database_exists:
            return self.ended(job, Phase.SKIPPED, "The database was dropped before its turn.")
        statement = statements.backup(
            job.database,
            job.label,
            self.repository().name_in_doris,
            tables=chosen.tables if chosen else (),
            exclude=chosen.exclude_tables if chosen else (),
            timeout_seconds=self._spec.timeout_seconds,
        )
        return statement, f"Backing up database {job.database} as {job.label}."

    def after_being_forgotten(self, job: JobStatus) -> JobStatus:
        try:
            found = obstacles.read(self.draft, readings.snapshots(self.repository().name_in_doris, job.label))
        except obstacles.Unread as unread:
            if not self.has_tried_reading():
                raise
            return self.ended(job, Phase.FAILED, f"Doris no longer lists the job, nor its snapshot. {unread.message}")
        if any(snapshot.timestamp for snapshot in found):
            # Its end is unknown, and a backup must not seem newer than it is.
            return self.ended(job.model_copy(update={"completion_time": job.start_time}), Phase.SUCCEEDED)
        if job.phase == Phase.STARTING:
            # Doris refuses a label that has been used, so trying cannot repeat it.
            return job
        cause = found[0].error if found else "it is absent"
        return self.ended(job, Phase.FAILED, f"Doris no longer lists the job, and its snapshot is unusable: {cause}")

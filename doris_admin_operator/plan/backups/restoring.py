"""What is particular to a restore. Doris overwrites a table without a word, so the look for one is ours."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.backup import specs
from doris_admin_operator.api.backup.repository import BackupRepository
from doris_admin_operator.api.backup.status import JobStatus
from doris_admin_operator.api.checks import parsing
from doris_admin_operator.doris import jobs, statements
from doris_admin_operator.plan.backups import finding, job_settings, obstacles, readings, run
from doris_admin_operator.plan.model import backup_resources, wording
from doris_admin_operator.plan.model.backup_resources import Phase
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason


class Restore(run.Run):
    kind = jobs.JobKind.RESTORE
    reason = Reason.RESTORE

    def __init__(self, draft: Draft, body: kinds.Object, spec: specs.RestoreSpec) -> None:
        super().__init__(draft, body, spec.timeout_seconds)
        self._spec = spec
        self._tables = {database.into or database.name: database.tables for database in spec.databases}

    def repository(self) -> BackupRepository:
        if self.jobs and self.stored.repository and self._spec.repository is None:
            # From here on the DorisBackup may go.
            return BackupRepository.model_validate(backup_resources.status(self.body)["repository"])
        source = finding.source(self.draft, self._spec) if self._spec.backup and not self.jobs else None
        if self._spec.repository:
            return self._spec.repository
        repository, _ = parsing.parse(BackupRepository, source["spec"].get("repository") if source else None)
        if repository is None:
            raise obstacles.Fail(Reason.BACKUP_FAILED, f"DorisBackup {self._spec.backup} has no valid repository.")
        return repository

    def list_jobs(self) -> list[JobStatus]:
        """A job for each database.

        Refuses the whole restore before any of it begins, if a part of it would be refused.
        """
        found = finding.snapshots(self.draft, self._spec, self.repository().name_in_doris)
        recorded = finding.recorded_jobs(self.draft, self._spec)
        saved = {str(snapshot.database): snapshot for snapshot in found}
        # A database that had nothing to save has no snapshot, and comes back empty.
        saved |= {name: jobs.Snapshot(job.label, database=name) for name, job in recorded.items() if job.empty}
        finding.require_databases([database.name for database in self._spec.databases], list(saved))
        targets = {each.into or each.name: saved[each.name] for each in self._spec.databases} or saved
        for database, snapshot in targets.items():
            if absent := [table.name for table in self._tables.get(database, ()) if table.name not in snapshot.tables]:
                has = wording.listing(snapshot.tables) or "none"
                message = f"Snapshot {snapshot.label} lacks table {wording.listing(absent)}. It has {has}."
                raise obstacles.Fail(Reason.TABLE_NOT_IN_SNAPSHOT, message)
        if not self._spec.overwrite:
            databases = obstacles.read(self.draft, readings.DATABASES)
            existing = [database for database in targets if database in databases]
            obstacles.read_all(self.draft, [readings.tables(database) for database in existing])
            if taken := [table for database in existing for table in self._in_the_way(database, targets[database])]:
                raise obstacles.Fail(Reason.TABLE_EXISTS, _refusal(taken))
        return [self._job(database, each, recorded.get(str(each.database))) for database, each in targets.items()]

    def _job(self, database: str, snapshot: jobs.Snapshot, backed_up: JobStatus | None) -> JobStatus:
        return JobStatus(
            database=database,
            source_database=snapshot.database,
            label=snapshot.label,
            timestamp=snapshot.timestamp,
            empty=backed_up.empty if backed_up else None,
            left_out=backed_up.left_out if backed_up and not self._tables.get(database) else None,
        )

    def next_statement(self, job: JobStatus, *, database_exists: bool) -> run.Submission | JobStatus:
        if not database_exists:
            message = f"Creating database {job.database} to restore into."
            return run.Submission(job, statements.create_database(job.database), message)
        if job.empty:
            return self.ended(job, Phase.SUCCEEDED)
        repository, spec = self.repository().name_in_doris, self._spec
        if not spec.overwrite:
            found = obstacles.read(self.draft, readings.snapshots(repository, job.label, job.timestamp))
            if not found or found[0].timestamp is None:
                return self.ended(job, Phase.FAILED, found[0].error if found else "Its snapshot is gone.")
            if taken := self._in_the_way(job.database, found[0]):
                return self.ended(job, Phase.FAILED, _refusal(taken))
        # Doris's own default is three replicas, whatever the table had.
        replicas = {"replication_num": str(spec.replicas)} if spec.replicas else {"reserve_replica": "true"}
        tables = self._tables.get(job.database, ())
        statement = statements.restore(
            job.database,
            job.label,
            repository,
            str(job.timestamp),
            tables=[table.name for table in tables],
            renames={table.name: table.into for table in tables if table.into},
            properties=({} if "replication_allocation" in spec.properties else replicas) | spec.properties,
        )
        message = f"Restoring {job.label} into database {job.database}."
        return run.Submission(job, statement, message, job_settings.for_timeout(self.timeout_seconds))

    def after_being_forgotten(self, job: JobStatus) -> JobStatus:
        error = "Doris no longer lists the job, so its outcome is unknown. Look at the tables before restoring again."
        return self.ended(job, Phase.FAILED, error)

    def _in_the_way(self, database: str, snapshot: jobs.Snapshot) -> list[str]:
        """The existing tables that the restore would overwrite.

        Case is ignored, because a cluster with lower_case_table_names ignores it.
        """
        wanted = [table.into or table.name for table in self._tables.get(database, ())] or snapshot.tables
        folded = {name.casefold() for name in wanted}
        existing = obstacles.read(self.draft, readings.tables(database))
        return [f"{database}.{name}" for name in existing if name.casefold() in folded]


def _refusal(tables: Sequence[str]) -> str:
    return (
        f"It would overwrite {wording.listing(tables)}. Create another DorisRestore with overwrite: true, "
        "or with `into` for another name."
    )

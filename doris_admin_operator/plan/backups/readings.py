"""What this stage reads from Doris."""

from collections.abc import Mapping, Sequence

from doris_admin_operator.doris import jobs
from doris_admin_operator.plan.model.snapshot import Reading

DATABASES: Reading[Sequence[str]] = Reading("databases")
REPOSITORIES: Reading[Sequence[jobs.Repository]] = Reading("repositories")


def tables(database: str) -> Reading[Sequence[str]]:
    return Reading("tables", (database,))


def table_types(database: str) -> Reading[Mapping[str, str] | None]:
    return Reading("table_types", (database,))


def setting(key: str) -> Reading[str | None]:
    return Reading("frontend_setting", (key,))


def recent_jobs(kind: jobs.JobKind, database: str) -> Reading[Sequence[jobs.Job]]:
    return Reading("recent_jobs", (kind, database))


def snapshots(repository: str, label: str, timestamp: str | None = None) -> Reading[Sequence[jobs.Snapshot]]:
    return Reading("snapshots", (repository, label, timestamp))


def all_snapshots(repository: str) -> Reading[Sequence[jobs.Snapshot]]:
    return Reading("all_snapshots", (repository,))

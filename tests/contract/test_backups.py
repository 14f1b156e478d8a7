import os

import pytest

from doris_admin_operator.doris import errors, jobs, rows, statements, version

BACKUP, RESTORE = jobs.JobKind.BACKUP, jobs.JobKind.RESTORE
BUCKET = os.environ.get("DORIS_CONTRACT_S3_BUCKET", "backups")
KEYS = {
    "s3.access_key": os.environ.get("DORIS_CONTRACT_S3_ACCESS_KEY", "contract-access"),
    "s3.secret_key": os.environ.get("DORIS_CONTRACT_S3_SECRET_KEY", "contract-secret"),
}


@pytest.fixture
def create_repository(target, doris, undo):
    if not target.s3_endpoint:
        pytest.skip("DORIS_CONTRACT_S3_ENDPOINT is not set")
    properties = {"s3.endpoint": target.s3_endpoint, "s3.region": "us-east-1", "use_path_style": "true"}

    def create(name, **options):
        undo(statements.drop_repository(name))
        location = f"s3://{BUCKET}/{name}"
        doris.execute(statements.create_repository(name, jobs.Storage.S3, location, properties, KEYS, **options))
        return name

    return create


@pytest.fixture
def repository(create_repository, unique):
    return create_repository(unique())


@pytest.fixture
def run(target, doris, database):
    def run_to_its_end(kind, statement):
        doris.execute(statement)
        job = target.until(lambda: not (last := doris.recent_jobs(kind, database)[-1]).running and last)
        assert (job.succeeded, job.error) == (True, "")
        (row,) = (row for row in target.sql(f"SHOW {kind} FROM {database}") if int(row["JobId"]) == job.id)
        assert rows.optional(row, "FinishedTime")
        return job

    return run_to_its_end


def test_a_repository_is_created_once_altered_and_dropped(doris, repository, create_repository):
    assert jobs.Repository(repository, f"s3://{BUCKET}/{repository}") in doris.repositories()
    with pytest.raises(errors.Refused):
        create_repository(repository)
    doris.execute(statements.alter_repository(repository, {}, KEYS))
    doris.execute(statements.drop_repository(repository))
    assert repository not in [listed.name for listed in doris.repositories()]


def test_a_dropped_table_comes_back_through_a_read_only_repository(
    target, doris, database, create_table, repository, create_repository, run
):
    create_table("orders")
    backup = run(BACKUP, statements.backup(database, "night-1", repository))
    assert (backup.database, backup.label) == (database, "night-1")
    with pytest.raises(errors.Refused):
        doris.execute(statements.backup(database, "night-1", repository))

    doris.execute(statements.drop_repository(repository))
    create_repository(repository, read_only=True)
    with pytest.raises(errors.Refused):
        doris.execute(statements.backup(database, "night-2", repository))
    (snapshot,) = doris.snapshots(repository, "night-1")
    assert doris.all_snapshots(repository) == (snapshot,)
    (details,) = doris.snapshots(repository, "night-1", snapshot.timestamp)
    assert (details.database, details.tables) == (database, ("orders",))

    target.sql(f"DROP TABLE {database}.orders FORCE")
    restore = run(RESTORE, statements.restore(database, "night-1", repository, snapshot.timestamp))
    assert (restore.label, restore.timestamp) == ("night-1", snapshot.timestamp)
    assert doris.tables(database) == ("orders",)


@pytest.mark.parametrize(("choice", "saved"), [("tables", "a"), ("exclude", "b")])
def test_chosen_tables_are_saved_and_restored_under_another_name(
    doris, database, create_table, repository, run, choice, saved
):
    create_table("a")
    create_table("b")
    run(BACKUP, statements.backup(database, "some", repository, **{choice: ["a"]}))
    timestamp = doris.snapshots(repository, "some")[0].timestamp
    assert doris.snapshots(repository, "some", timestamp)[0].tables == (saved,)
    run(RESTORE, statements.restore(database, "some", repository, timestamp, tables=[saved], renames={saved: "c"}))
    assert doris.tables(database) == ("a", "b", "c")


def test_a_table_name_stays_text(doris, database, create_table, repository, run):
    if version.parse(doris.frontends()[0].version).major < 4:
        pytest.skip("earlier lines allow few characters in a table's name")
    name = "it's a `订单\" table"
    create_table(name)
    run(BACKUP, statements.backup(database, "odd", repository, tables=[name]))
    timestamp = doris.snapshots(repository, "odd")[0].timestamp
    assert doris.snapshots(repository, "odd", timestamp)[0].tables == doris.tables(database) == (name,)


def test_a_running_backup_holds_its_database_and_repository_until_cancelled(doris, database, create_table, repository):
    create_table("t")
    doris.execute(statements.backup(database, "first", repository))
    assert [(job.kind, job.database, job.label) for job in doris.running_jobs()] == [(BACKUP, database, "first")]
    for refused in (statements.backup(database, "second", repository), statements.drop_repository(repository)):
        with pytest.raises(errors.Refused):
            doris.execute(refused)
    doris.execute(statements.cancel_job(BACKUP, database))
    (job,) = doris.recent_jobs(BACKUP, database)
    assert (job.state, bool(job.error), doris.running_jobs()) == ("CANCELLED", True, ())
    with pytest.raises(errors.Refused):
        doris.execute(statements.cancel_job(BACKUP, database))


def test_a_running_restore_is_seen_and_cancelled(doris, database, create_table, repository, run):
    create_table("t")
    run(BACKUP, statements.backup(database, "saved", repository))
    doris.execute(statements.restore(database, "saved", repository, doris.snapshots(repository, "saved")[0].timestamp))
    assert [job.kind for job in doris.running_jobs()] == [RESTORE]
    doris.execute(statements.cancel_job(RESTORE, database))
    assert doris.recent_jobs(RESTORE, database)[-1].state == "CANCELLED"


def test_an_absent_snapshot_has_an_error_and_no_timestamp(doris, repository):
    (snapshot,) = doris.snapshots(repository, "never")
    assert (snapshot.timestamp, bool(snapshot.error)) == (None, True)


def test_repositories_need_admin_priv(target, create_user, unique):
    with target.login(create_user("NODE_PRIV")) as doris, pytest.raises(errors.MissingPrivilege) as caught:
        doris.execute(statements.drop_repository(unique()))
    assert caught.value.privilege == "ADMIN_PRIV"

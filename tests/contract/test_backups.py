import os

import pytest

from doris_admin_operator.doris import errors, jobs, rows, statements, version
from doris_admin_operator.doris.credentials import Credentials

BACKUP, RESTORE = jobs.JobKind.BACKUP, jobs.JobKind.RESTORE
BUCKET = os.environ.get("DORIS_CONTRACT_S3_BUCKET", "backups")
KEYS = {
    "s3.access_key": os.environ.get("DORIS_CONTRACT_S3_ACCESS_KEY", "contract-access"),
    "s3.secret_key": os.environ.get("DORIS_CONTRACT_S3_SECRET_KEY", "contract-secret"),
}
TIMEOUT, IGNORE_TEMPORARY = "backup_job_default_timeout_ms", "ignore_backup_tmp_partitions"
RESTORE_PROPERTIES = [
    {"reserve_replica": "true", "reserve_dynamic_partition_enable": "true"},
    {"replication_num": "2"},
    {"replication_allocation": "tag.location.default: 2"},
    {"atomic_restore": "true"},
]
NEWER_RESTORE_PROPERTIES = [{"reserve_colocate": "true", "atomic_restore": "true", "force_replace": "true"}]


@pytest.fixture(params=["root", "ADMIN_PRIV alone"])
def doris(request, target, unique):
    """Every check runs as root, and with only what the manual says that backups need."""
    name = unique()
    target.sql(f"CREATE USER '{name}' IDENTIFIED BY 'secret'", f"GRANT ADMIN_PRIV ON *.*.* TO '{name}'")
    with target.login(None if request.param == "root" else Credentials(name, "secret")) as connection:
        yield connection
    target.sql(f"DROP USER '{name}'")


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
    def run_to_its_end(kind, statement, then=None):
        doris.execute(statement)
        if then:
            doris.execute(then)
        job = target.until(lambda: not (last := doris.recent_jobs(kind, database)[-1]).running and last)
        assert (job.succeeded, job.error) == (True, "")
        (row,) = (row for row in target.sql(f"SHOW {kind} FROM {database}") if int(row["JobId"]) == job.id)
        assert rows.optional(row, "FinishedTime")
        return job

    return run_to_its_end


def is_line_four(doris):
    return version.parse(doris.frontends()[0].version).major >= 4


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
    if not is_line_four(doris):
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


@pytest.mark.parametrize("doris", ["root"], indirect=True)
def test_repositories_need_admin_priv(target, doris, create_user, unique):
    with target.login(create_user("NODE_PRIV")) as limited, pytest.raises(errors.MissingPrivilege) as caught:
        limited.execute(statements.drop_repository(unique()))
    assert caught.value.privilege == "ADMIN_PRIV"


def test_an_empty_database_has_no_snapshot(target, doris, database, repository):
    assert doris.table_types(database) == {}
    if not is_line_four(doris):
        pytest.skip("earlier lines save an empty snapshot, which the operator never asks for")
    doris.execute(statements.backup(database, "empty", repository))
    job = target.until(lambda: not (last := doris.recent_jobs(BACKUP, database)[-1]).running and last)
    assert (job.state, job.error) == ("CANCELLED", "no valid tables found for backup")
    assert doris.all_snapshots(repository) == ()


def test_an_absent_database_has_no_tables_and_an_absent_setting_no_value(doris, unique):
    assert (doris.table_types(unique()), doris.frontend_setting(unique())) == (None, None)


def test_a_view_is_saved_and_an_excluded_materialized_view_is_no_obstacle(
    target, doris, database, create_table, repository, run
):
    create_table("t")
    target.sql(
        f"CREATE VIEW {database}.v AS SELECT k FROM {database}.t",
        f"CREATE MATERIALIZED VIEW {database}.mv BUILD DEFERRED REFRESH AUTO ON MANUAL "
        f'DISTRIBUTED BY HASH(k) BUCKETS 2 PROPERTIES ("replication_num" = "1") AS SELECT k FROM {database}.t',
    )
    assert doris.table_types(database) == {"t": "OLAP", "v": "VIEW", "mv": "MATERIALIZED_VIEW"}
    run(BACKUP, statements.backup(database, "views", repository, exclude=["mv", "absent"]))
    timestamp = doris.snapshots(repository, "views")[0].timestamp
    assert doris.snapshots(repository, "views", timestamp)[0].tables == ("t", "v")
    target.sql(f"DROP TABLE {database}.t FORCE")
    run(RESTORE, statements.restore(database, "views", repository, timestamp))
    assert doris.table_types(database) == {"t": "OLAP", "v": "VIEW", "mv": "MATERIALIZED_VIEW"}


def test_a_job_keeps_the_timeout_that_the_master_had_when_it_was_submitted(
    target, doris, database, create_table, repository, undo
):
    create_table("t")
    original = doris.frontend_setting(TIMEOUT)
    undo(statements.set_frontend_config(TIMEOUT, original))
    undo(statements.cancel_job(BACKUP, database))
    doris.execute(statements.set_frontend_config(TIMEOUT, str(2**31 - 1)))
    assert doris.frontend_setting(TIMEOUT) == str(2**31 - 1)
    doris.execute(statements.backup(database, "long", repository))
    doris.execute(statements.set_frontend_config(TIMEOUT, "1000"))
    assert target.sql(f"SHOW BACKUP FROM {database}")[-1]["Timeout"] == "2147483"

    doris.execute(statements.cancel_job(BACKUP, database))
    doris.execute(statements.backup(database, "short", repository))
    job = target.until(lambda: not (last := doris.recent_jobs(BACKUP, database)[-1]).running and last)
    assert (job.label, job.timed_out_after) == ("short", 1)


def test_temporary_partitions_refuse_a_backup_unless_the_master_ignores_them(
    target, doris, database, repository, run, undo
):
    target.sql(
        f"CREATE TABLE {database}.t (k INT) PARTITION BY RANGE(k) (PARTITION p VALUES LESS THAN (10)) "
        "DISTRIBUTED BY HASH(k) BUCKETS 2",
        f"ALTER TABLE {database}.t ADD TEMPORARY PARTITION staging VALUES LESS THAN (10)",
    )
    statement = statements.backup(database, "staged", repository)
    with pytest.raises(errors.Refused, match=r"Do not support backup table (t )?with temp partitions"):
        doris.execute(statement)
    original = doris.frontend_setting(IGNORE_TEMPORARY)
    if original is None:
        pytest.skip(f"this release has no {IGNORE_TEMPORARY}")
    undo(statements.set_frontend_config(IGNORE_TEMPORARY, original))
    doris.execute(statements.set_frontend_config(IGNORE_TEMPORARY, "true"))
    run(BACKUP, statement, then=statements.set_frontend_config(IGNORE_TEMPORARY, original))
    timestamp = doris.snapshots(repository, "staged")[0].timestamp
    run(RESTORE, statements.restore(database, "staged", repository, timestamp, tables=["t"], renames={"t": "copy"}))
    assert doris.tables(database) == ("copy", "t")


def test_a_restore_takes_each_documented_property(doris, database, create_table, repository, run):
    create_table("t")
    run(BACKUP, statements.backup(database, "saved", repository))
    timestamp = doris.snapshots(repository, "saved")[0].timestamp

    def restore(name, properties):
        chosen = {"tables": ["t"], "renames": {"t": name}}
        return statements.restore(database, "saved", repository, timestamp, properties=properties, **chosen)

    for number, properties in enumerate(RESTORE_PROPERTIES + (NEWER_RESTORE_PROPERTIES if is_line_four(doris) else [])):
        run(RESTORE, restore(f"copy{number}", properties))
        assert f"copy{number}" in doris.tables(database)
    with pytest.raises(errors.Refused, match="no_such_property"):
        doris.execute(restore("t", {"no_such_property": "true"}))


def test_cleaning_goes_by_the_names_in_the_snapshot_and_so_drops_a_renamed_copy(
    target, doris, database, create_table, repository, run
):
    create_table("t")
    run(BACKUP, statements.backup(database, "saved", repository))
    create_table("later")
    snapshot = database, "saved", repository, doris.snapshots(repository, "saved")[0].timestamp
    cleaning = {"clean_tables": "true", "clean_partitions": "true"}
    run(RESTORE, statements.restore(*snapshot, tables=["t"], renames={"t": "copy"}, properties=cleaning))
    assert doris.tables(database) == ("t",)
    # Left in the recycle bin of a database that is gone, they would hold a later drain on 4.0 for an hour.
    target.sql(f"RECOVER TABLE {database}.copy", f"RECOVER TABLE {database}.later")


def test_only_an_atomic_restore_changes_the_replica_count_of_a_table_that_exists(
    target, doris, database, create_table, repository, run
):
    create_table("t")
    run(BACKUP, statements.backup(database, "saved", repository))
    snapshot = database, "saved", repository, doris.snapshots(repository, "saved")[0].timestamp
    doris.execute(statements.restore(*snapshot, properties={"replication_num": "2"}))
    job = target.until(lambda: not (last := doris.recent_jobs(RESTORE, database)[-1]).running and last)
    assert "has different replication num '3'" in job.error
    if not is_line_four(doris):
        pytest.skip("in 2.1.7 and 3.0.2 an atomic restore does not change it either")
    run(RESTORE, statements.restore(*snapshot, properties={"replication_num": "2", "atomic_restore": "true"}))


def test_a_job_that_never_got_an_id_gives_its_place_to_the_next(doris, database, create_table, repository):
    create_table("t")
    for label in "first", "second", "third":
        doris.execute(statements.backup(database, label, repository))
        doris.execute(statements.cancel_job(BACKUP, database))
    *earlier, last = doris.recent_jobs(BACKUP, database)
    assert (last.label, [job for job in earlier if job.id is None]) == ("third", [])
    assert last.create_time


def test_a_missing_database_is_created_once(target, doris, unique):
    name = unique()
    for _ in range(2):
        doris.execute(statements.create_database(name))
    try:
        assert doris.tables(name) == ()
    finally:
        target.sql(f"DROP DATABASE {name} FORCE")

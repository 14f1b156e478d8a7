"""What Doris cannot save fails no backup, and status names it."""

import json

import pytest

from doris_admin_operator.api.backup import specs as backup_api
from doris_admin_operator.api.backup.status import JobStatus
from doris_admin_operator.plan.backups import contents
from doris_admin_operator.sandbox.doris.state import catalog, settings
from tests.backups import samples
from tests.backups.samples import REPOSITORY, backup, finish, jobs, restore, sent, status, tables

Kind = catalog.TableKind
IGNORE = "ignore_backup_tmp_partitions"


@pytest.fixture
def rig():
    return samples.cluster()


def job_of(rig, body, database="sales"):
    return next(job for job in status(rig, body)["jobs"] if job["database"] == database)


def saved(rig):
    return {job.database.name: sorted(table.name for table in job.tables) for job in rig.doris.jobs}


def stage_a_partition(rig):
    rig.sql("ALTER TABLE sales.orders ADD TEMPORARY PARTITION staging VALUES LESS THAN (10)")


@pytest.mark.parametrize("databases", [[], [{"name": "sales"}, {"name": "new"}]], ids=["all", "named"])
def test_an_empty_database_is_skipped_and_comes_back_empty(rig, databases):
    rig.sql("CREATE DATABASE new")
    assert finish(rig, backup(databases=databases)) == "Finished sales. There was nothing to save in new."
    assert (job_of(rig, backup(), "new")["phase"], status(rig, backup())["progress"]) == ("Skipped", "2/2")
    rig.sql("DROP DATABASE new FORCE")
    rig.sql("DROP DATABASE sales FORCE")
    finish(rig, restore(databases=databases))
    assert (tables(rig), tables(rig, "new")) == ({"orders": 6}, {})


def test_an_empty_database_alone_can_be_restored_under_another_name(rig):
    rig.sql("CREATE DATABASE new")
    finish(rig, backup())
    finish(rig, restore(databases=[{"name": "new", "into": "newer"}]))
    assert (tables(rig, "newer"), sent(rig, "RESTORE")) == ({}, [])


def test_a_database_that_is_emptied_after_its_statement_is_skipped(rig):
    rig.seed(database="zoo")
    rig.apply(backup())
    while not rig.doris.jobs:
        rig.world.advance(1)
        rig.reconcile()
    rig.sql("DROP TABLE zoo.orders FORCE")
    assert "nothing to save in zoo" in finish(rig, backup())
    assert ("backup", "zoo", "CANCELLED") in jobs(rig)


def test_a_backup_that_saves_nothing_is_no_success(rig):
    rig.sql("CREATE DATABASE new")
    body = backup(databases=[{"name": "sales", "excludeTables": ["orders"]}, {"name": "new"}])
    assert "nothing to save in sales, new" in finish(rig, body, "NoDatabases")
    assert jobs(rig) == []
    assert "lastSuccessfulBackup" not in rig.status()


@pytest.mark.parametrize(
    ("kind", "named", "words"),
    [
        (Kind.MATERIALIZED_VIEW, "MaterializedView", "asynchronous materialized views sales.other"),
        (Kind.EXTERNAL, "ExternalTable", "external tables sales.other"),
    ],
)
@pytest.mark.parametrize("choice", [{}, {"tables": ["orders", "other"]}, {"excludeTables": ["absent"]}], ids=str)
def test_what_is_left_out_is_named_by_the_backup_and_by_its_restore(rig, kind, named, words, choice):
    rig.seed("other", kind=kind)
    assert words in finish(rig, backup(databases=[{"name": "sales", **choice}]))
    assert job_of(rig, backup())["leftOut"] == [{"kind": named, "count": 1, "tables": ["other"]}]
    assert words in finish(rig, restore(databases=[{"name": "sales", "into": "copy"}]))
    assert tables(rig, "copy") == {"orders": 6}


def test_what_the_user_excluded_is_not_reported(rig):
    rig.seed("daily", kind=Kind.MATERIALIZED_VIEW)
    assert finish(rig, backup(databases=[{"name": "sales", "excludeTables": ["daily"]}])) == "Finished sales."


def test_a_database_of_materialized_views_gets_no_snapshot_that_holds_nothing(rig):
    rig.seed("daily", database="reports", kind=Kind.MATERIALIZED_VIEW)
    message = finish(rig, backup())
    assert "nothing to save in reports" in message
    assert "reports.daily" in message
    assert saved(rig) == {"sales": ["orders"]}


def test_naming_only_a_materialized_view_fails_its_job(rig):
    rig.seed("daily", kind=Kind.MATERIALIZED_VIEW)
    assert "sales.daily" in finish(rig, backup(databases=[{"name": "sales", "tables": ["daily"]}]), "JobFailed")
    assert jobs(rig) == []


def test_a_database_of_views_is_saved_and_restored(rig):
    rig.seed("recent", database="reports", kind=Kind.VIEW)
    assert finish(rig, backup()) == "Finished reports, sales."
    assert "reports.recent" in finish(rig, restore("refused", databases=[{"name": "reports"}]), "TableExists")
    finish(rig, restore(databases=[{"name": "reports", "into": "copy"}]))
    assert rig.doris.catalog.databases["copy"].tables["recent"].kind == Kind.VIEW


def test_a_table_is_saved_without_its_temporary_partitions(rig):
    stage_a_partition(rig)
    assert "temporary partitions, such as those of sales.orders" in finish(rig, backup())
    assert saved(rig) == {"sales": ["orders"]}
    assert not rig.doris.master.flag(IGNORE)


def test_the_advice_comes_also_where_doris_does_not_name_the_table(rig):
    rig.doris.faults.refuse["BACKUP SNAPSHOT"] = "Do not support backup table with temp partitions"
    assert "table with temp partitions. Drop or replace them" in finish(rig, backup(), "JobFailed")


def test_temporary_partitions_fail_the_job_with_advice_where_doris_cannot_ignore_them(rig, monkeypatch):
    monkeypatch.delitem(settings.FRONTEND, IGNORE)
    stage_a_partition(rig)
    assert "table orders with temp partitions. Drop or replace them" in finish(rig, backup(), "JobFailed")


def test_a_database_named_null_is_restored_under_its_name(rig):
    rig.seed("N/A", database="NULL")
    finish(rig, backup(databases=[{"name": "NULL"}]))
    rig.sql("DROP DATABASE `NULL` FORCE")
    finish(rig, restore(repository=REPOSITORY, snapshot="first"))
    assert tables(rig, "NULL") == {"N/A": 6}


def test_a_sessions_temporary_table_goes_by_the_name_that_its_user_gave_it():
    selection = contents.select({"033c8506_#TEMP#_scratch": "OLAP"}, None)
    assert selection.is_empty
    assert [(each.kind, each.tables) for each in contents.left_out(selection.unsaved, 1)] == [
        ("TemporaryTable", ["scratch"])
    ]


def test_a_name_in_another_case_is_not_excluded_twice():
    chosen = backup_api.BackupDatabase.model_validate({"name": "d", "excludeTables": ["DAILY"]})
    selection = contents.select({"daily": "MATERIALIZED_VIEW", "t": "OLAP"}, chosen)
    assert (selection.exclude, selection.unsaved) == (["daily"], {})


def test_status_stays_small_and_counts_what_it_does_not_name():
    unsaved = {f"view_{number:059}": contents.Kind.MATERIALIZED_VIEW for number in range(500)}
    entries = contents.left_out(unsaved, backup_api.MAX_DATABASES)
    many = [JobStatus(database=f"d{n}", label="l", left_out=entries) for n in range(backup_api.MAX_DATABASES)]
    assert len(json.dumps([job.model_dump(exclude_none=True) for job in many])) < 300_000
    assert contents.describe(many).endswith("and 499995 more.")

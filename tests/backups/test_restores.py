import pytest

from doris_admin_operator.api import kinds
from tests.backups import samples
from tests.backups.samples import REPOSITORY, backup, finish, jobs, reaches, restore, sent, status, tables
from tests.proof.kubernetes import NAMESPACE


@pytest.fixture(scope="module")
def backed_up():
    rig = samples.cluster(tables=({}, {"table": "items", "replicas": 1}, {"database": "销售"}))
    finish(rig, backup())
    return rig


@pytest.fixture
def rig(backed_up):
    return backed_up.copy()


@pytest.fixture
def new(rig):
    """Another cluster, with nothing in common but the storage."""
    new = samples.cluster(tables=())
    new.world.storage = rig.world.storage
    return new


def test_a_dropped_table_comes_back_with_its_tablets_and_replicas(rig):
    before = tables(rig)
    rig.sql("DROP TABLE sales.items FORCE")
    finish(rig, restore(databases=[{"name": "sales", "tables": [{"name": "items"}]}]))
    assert tables(rig) == before
    assert rig.doris.catalog.databases["sales"].tables["items"].partitions[0].allocation == {"default": 1}


def test_one_existing_table_refuses_the_whole_restore(rig):
    rig.sql("DROP DATABASE sales FORCE")
    assert "销售.orders" in finish(rig, restore(), "TableExists")
    assert sent(rig, "RESTORE") == sent(rig, "CREATE DATABASE") == []
    finish(rig, restore("forced", overwrite=True))
    assert tables(rig) == {"orders": 6, "items": 6}


def test_a_table_that_appears_while_the_restore_waits_is_not_overwritten(rig):
    rig.sql("DROP TABLE sales.items FORCE")
    samples.begin(rig, backup("second"))
    body = restore(databases=[{"name": "sales", "tables": [{"name": "items"}]}])
    rig.apply(body)
    reaches(rig, body, "DatabaseBusy")
    rig.seed("items")
    samples.resume(rig)
    assert "sales.items" in finish(rig, body, "JobFailed")
    assert not sent(rig, "RESTORE")


def test_a_database_and_a_table_can_take_other_names(rig):
    copy = {"name": "sales", "into": "copy", "tables": [{"name": "orders", "into": "old orders"}]}
    finish(rig, restore(databases=[copy], replicas=2))
    assert tables(rig, "copy") == {"old orders": 6}
    assert rig.doris.catalog.databases["copy"].tables["old orders"].partitions[0].allocation == {"default": 2}


def test_overwriting_with_another_replica_count_takes_an_atomic_restore(rig):
    spec = {"overwrite": True, "replicas": 2, "databases": [{"name": "销售"}]}
    assert "different replication num" in finish(rig, restore(**spec), "JobFailed")
    finish(rig, restore("atomic", properties={"atomic_restore": "true"}, **spec))
    assert rig.doris.catalog.databases["销售"].tables["orders"].partitions[0].allocation == {"default": 2}


def test_a_second_restore_of_a_snapshot_is_not_mistaken_for_the_first(rig):
    for name in "once", "twice":
        finish(rig, restore(name, overwrite=True, databases=[{"name": "sales"}]))
    assert jobs(rig).count(("restore", "sales", "FINISHED")) == 2


@pytest.mark.parametrize("by", ["name", "status.snapshot", "label"])
def test_a_new_cluster_restores_from_the_repository_alone(rig, new, by):
    saved = status(rig, backup())
    snapshot = {"name": "first", "status.snapshot": saved["snapshot"], "label": saved["jobs"][0]["label"]}[by]
    finish(new, restore(repository=REPOSITORY, snapshot=snapshot))
    assert tables(new) == tables(rig)
    assert ("销售" in new.doris.catalog.databases) == (by != "label")
    assert [each.read_only for each in new.doris.repositories.values()] == [True]
    finish(new, backup("own"))


def test_two_backups_of_one_name_are_told_apart_by_their_ids(rig, new):
    first = status(rig, backup())["snapshot"]
    samples.delete(rig, backup())
    finish(rig, backup())
    assert first in finish(new, restore(repository=REPOSITORY, snapshot="first"), "SnapshotAmbiguous")
    finish(new, restore("by-id", repository=REPOSITORY, snapshot=first, databases=[{"name": "销售"}]))


@pytest.mark.parametrize(
    ("spec", "reason", "words"),
    [
        ({"repository": REPOSITORY, "snapshot": "frist"}, "SnapshotNotFound", "It has first_"),
        ({"databases": [{"name": "salse"}]}, "SnapshotNotFound", "lacks salse"),
        ({"timestamp": "2001-01-01-00-00-00"}, "SnapshotNotFound", "spec.timestamp"),
        ({"databases": [{"name": "sales", "tables": [{"name": "x"}]}]}, "TableNotInSnapshot", "lacks table x"),
        ({"databases": [{"name": "sales", "into": "wide"}], "replicas": 9}, "JobFailed", "replication num"),
    ],
)
def test_what_cannot_be_restored_is_named(rig, spec, reason, words):
    assert words in finish(rig, restore(**spec), reason)


def test_a_restore_waits_for_its_backup_and_refuses_a_failed_one(rig):
    body = restore(backup="later")
    rig.apply(body)
    reaches(rig, body, "BackupNotFound")
    samples.begin(rig, backup("later"))
    reaches(rig, body, "BackupUnfinished")
    rig.world.faults.job_failures = ["disk error"]
    samples.resume(rig)
    finish(rig, body, "BackupFailed")
    finish(rig, restore("part", backup="later", databases=[{"name": "销售", "into": "saved"}]))


def test_a_backup_that_saved_nothing_is_not_mistaken_for_an_older_one_of_its_name(rig):
    samples.delete(rig, backup())
    rig.apply(samples.keys(secret="not-the-key"))
    finish(rig, backup(), "RepositoryRefused")
    rig.apply(samples.keys())
    assert "nothing that it saved" in finish(
        rig, restore(overwrite=True, databases=[{"name": "sales"}]), "BackupFailed"
    )
    assert not sent(rig, "RESTORE")


def test_a_backup_that_came_back_without_its_status_is_found_by_its_name(rig):
    annotations = samples.stored(rig, backup())["metadata"]["annotations"]
    samples.delete(rig, backup())
    rig.apply(backup() | {"metadata": {"name": "first", "annotations": annotations}})
    finish(rig, restore(databases=[{"name": "sales", "into": "copy"}]))
    assert tables(rig, "copy") == tables(rig)


def test_a_listing_that_doris_keeps_refusing_ends_the_restore_and_frees_the_repository(rig, monkeypatch):
    samples.refuse_reads(monkeypatch, "SHOW SNAPSHOT", f"Access Denied (403) for {samples.ACCESS_KEY}")
    body = restore(repository=REPOSITORY | {"credentialsSecret": "others"}, snapshot="first")
    rig.apply(samples.keys(name="others"), body)
    reaches(rig, body, "DorisUnavailable")
    rig.apply(backup("second"))
    assert "Access Denied (403) for ***" in finish(rig, body, "ReadFailed", seconds=400)
    finish(rig, backup("second"))


def test_a_listing_that_is_refused_for_a_moment_is_tried_again(rig, monkeypatch):
    with monkeypatch.context() as briefly:
        samples.refuse_reads(briefly, "SHOW SNAPSHOT", "Slow down (503)")
        rig.apply(restore(overwrite=True))
        rig.run(60)
    finish(rig, restore())


def test_a_restore_goes_on_when_its_backup_is_deleted(rig):
    samples.begin(rig, restore(overwrite=True))
    samples.delete(rig, backup())
    samples.resume(rig)
    finish(rig, restore())


def test_a_restore_that_comes_back_without_its_status_does_not_run_again(rig):
    finish(rig, restore(overwrite=True))
    saved = samples.stored(rig, restore())
    samples.delete(rig, restore())
    rig.apply(restore(overwrite=True) | {"metadata": {"name": "back", "annotations": saved["metadata"]["annotations"]}})
    reaches(rig, restore(), "EndedEarlier")
    rig.run(60)
    assert rig.kube.get(kinds.RESTORE, NAMESPACE, "back")["status"]["phase"] == "Succeeded"
    assert len(sent(rig, "RESTORE")) == 2


def test_odd_table_names_stay_text():
    rig = samples.cluster(tables=[{"table": name} for name in samples.ODD_TABLES])
    finish(rig, backup(databases=[{"name": "sales", "tables": samples.ODD_TABLES}]))
    renamed = [{"name": name, "into": f"{name}`;"} for name in samples.ODD_TABLES]
    finish(rig, restore(databases=[{"name": "sales", "tables": renamed}]))
    assert sorted(tables(rig)) == sorted(samples.ODD_TABLES + [table["into"] for table in renamed])


def test_deleting_a_running_restore_cancels_its_job(rig):
    samples.begin(rig, restore(databases=[{"name": "sales", "into": "copy"}]))
    samples.delete(rig, restore())
    rig.until(lambda: samples.stored(rig, restore()) is None, 60)
    assert jobs(rig)[-1] == ("restore", "copy", "CANCELLED")


def test_a_restore_that_doris_no_longer_lists_is_not_run_again(rig):
    samples.begin(rig, restore(overwrite=True, databases=[{"name": "sales"}]))
    rig.doris.jobs.clear()
    assert "outcome is unknown" in finish(rig, restore(), "JobFailed")
    assert len(sent(rig, "RESTORE")) == 1


def test_a_cache_that_shows_an_old_status_does_not_repeat_a_restore(rig):
    rig.apply(restore(overwrite=True, databases=[{"name": "sales"}]))
    before = rig.kube.frozen()
    finish(rig, restore())
    rig.stale = before
    rig.run(120)
    assert (len(sent(rig, "RESTORE")), status(rig, restore())["phase"]) == (1, "Succeeded")

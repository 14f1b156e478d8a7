import json

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.backup import specs as backup_api
from doris_admin_operator.plan.backups import course, labels
from doris_admin_operator.plan.model import clock
from tests.backups import samples
from tests.backups.samples import backup, begin, finish, jobs, reaches, resume, sent, status
from tests.e2e import harness_manifests as manifests
from tests.proof import rig as rigs
from tests.proof import wiring

HAND_MADE = (
    'CREATE REPOSITORY theirs WITH S3 ON LOCATION "s3://other/place" PROPERTIES ("s3.endpoint" = "s3.test", '
    f'"s3.access_key" = "{samples.ACCESS_KEY}", "s3.secret_key" = "{samples.SECRET_KEY}")'
)


@pytest.fixture
def rig():
    return samples.cluster()


def test_every_database_gets_a_job_and_a_few_run_at_once(rig):
    databases = ["sales", "销售", *(f"d{n}" for n in range(4))]
    for database in databases[1:]:
        rig.seed(database=database)
    begin(rig, backup())
    assert len(jobs(rig)) == course.JOBS_AT_ONCE
    assert "UPLOADING 0%" in samples.ready(rig, backup())["message"]
    assert rig.is_true("Ready")
    resume(rig)
    finish(rig, backup())
    assert sorted(jobs(rig)) == sorted(("backup", database, "FINISHED") for database in databases)
    assert status(rig, backup())["progress"] == "6/6"


def test_the_last_success_is_in_the_clusters_status_and_outlasts_its_resource(rig):
    finish(rig, backup())
    ended = status(rig, backup())["completionTime"]
    samples.delete(rig, backup())
    rig.run(60)
    assert rig.status()["lastSuccessfulBackup"] == ended
    assert [len(folder) for folder in rig.world.storage.folders.values()] == [1]


@pytest.mark.parametrize(("field", "saved"), [("tables", ["orders"]), ("excludeTables", ["items"])])
def test_chosen_tables_are_saved(rig, field, saved):
    rig.seed("items")
    rig.seed(database="other")
    finish(rig, backup(databases=[{"name": "sales", field: ["orders"]}]))
    assert [[table.name for table in job.tables] for job in rig.doris.jobs] == [saved]


def test_hdfs_takes_its_name_node_from_the_location_and_its_user_from_the_secret(rig):
    rig.apply(manifests.secret("keys", {"hadoop.username": "warehouse"}))
    finish(rig, backup(repository={"location": "hdfs://namenode:8020/doris/", "s3": None}))
    (repository,) = rig.doris.repositories.values()
    assert (repository.type, repository.location) == ("HDFS", "hdfs://namenode:8020/doris")
    assert repository.properties == {"fs.defaultFS": "hdfs://namenode:8020", "hadoop.username": "warehouse"}


def test_a_failed_job_is_reported_in_doriss_words_and_the_others_go_on(rig):
    rig.seed(database="zoo")
    rig.world.faults.job_failures = ["failed to upload: No space left"]
    assert "Database sales: failed to upload: No space left" in finish(rig, backup(), "JobFailed")
    assert [job["phase"] for job in status(rig, backup())["jobs"]] == ["Failed", "Succeeded"]
    assert "lastSuccessfulBackup" not in rig.status()
    assert [e["type"] for e in rig.kube.all("Event").values() if e["reason"] == "Failed"] == ["Warning"]


@pytest.mark.parametrize(
    ("database", "words"), [({"name": "salse"}, "does not exist"), ({"name": "sales", "tables": ["nope"]}, "nope")]
)
def test_a_name_that_doris_does_not_know_fails_the_job(rig, database, words):
    assert words in finish(rig, backup(databases=[database]), "JobFailed")
    assert len(sent(rig, "BACKUP")) <= 1


def test_a_cluster_without_data_has_no_successful_backup():
    finish(samples.cluster(tables=()), backup(), "NoDatabases")


def test_two_backups_of_one_database_take_turns(rig):
    begin(rig, backup())
    rig.apply(backup("second"))
    assert "DorisBackup first" in reaches(rig, backup("second"), "DatabaseBusy")
    resume(rig)
    finish(rig, backup("second"))
    assert jobs(rig) == [("backup", "sales", "FINISHED")] * 2


def test_somebody_elses_job_is_waited_for_and_never_cancelled(rig):
    rig.world.faults.transfer_seconds = 10**6
    rig.sql(HAND_MADE)
    rig.sql("BACKUP SNAPSHOT sales.by_hand TO theirs")
    rig.apply(backup(), backup("second"))
    assert "by_hand" in reaches(rig, backup(), "DatabaseBusy")
    samples.delete(rig, backup())
    rig.run(30)
    resume(rig)
    finish(rig, backup("second"))
    assert jobs(rig) == [("backup", "sales", "FINISHED")] * 2


def test_deleting_a_running_backup_cancels_its_job(rig):
    begin(rig, backup())
    samples.delete(rig, backup())
    rig.until(lambda: samples.stored(rig, backup()) is None, 60)
    assert jobs(rig) == [("backup", "sales", "CANCELLED")]


def test_deleting_one_whose_job_has_been_followed_by_another_cancels_nothing(rig):
    begin(rig, backup())
    rig.sql("CANCEL BACKUP FROM sales")
    rig.sql(HAND_MADE)
    rig.sql("BACKUP SNAPSHOT sales.by_hand TO theirs")
    samples.delete(rig, backup())
    rig.until(lambda: samples.stored(rig, backup()) is None, 60)
    assert not sent(rig, "CANCEL")


def test_a_change_of_master_neither_repeats_nor_loses_a_job():
    rig = samples.cluster(fe=3)
    begin(rig, backup())
    rig.make_master(next(pod for pod in rig.pods("fe") if pod != rig.master()))
    resume(rig)
    finish(rig, backup())
    assert len(sent(rig, "BACKUP")) == 1


def test_a_job_that_doris_no_longer_lists_is_judged_by_its_snapshot(rig):
    begin(rig, backup())
    rig.operator_runs = False
    resume(rig)
    rig.run(120)
    rig.doris.jobs.clear()
    rig.operator_runs = True
    finish(rig, backup())
    assert len(sent(rig, "BACKUP")) == 1


def test_a_forgotten_job_fails_in_the_end_if_its_snapshot_cannot_be_read(rig, monkeypatch):
    begin(rig, backup())
    samples.refuse_reads(monkeypatch, "SHOW SNAPSHOT", "Access Denied (403)")
    rig.doris.jobs.clear()
    assert "Access Denied (403)" in finish(rig, backup(), "JobFailed")


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_success_is_dated_when_its_job_ended_and_not_when_it_was_noticed(rig, forgotten):
    begin(rig, backup())
    rig.run(60)
    rig.annotate(names.PAUSED, "true")
    resume(rig)
    (job,) = rig.doris.jobs
    rig.until(lambda: not job.running)
    rig.world.advance(5 * 86400)
    if forgotten:
        rig.doris.jobs.clear()
    rig.annotate(names.PAUSED, None)
    finish(rig, backup())
    rig.run(10)
    expected = job.created_at if forgotten else job.entered_at["FINISHED"]
    assert expected - 15 <= clock.parse(rig.status()["lastSuccessfulBackup"]) <= expected


def test_a_success_is_not_dated_early_when_its_job_was_held_up(rig):
    rig.world.faults.refuse = {"BACKUP SNAPSHOT": "Another job is being submitted. Try again"}
    rig.apply(backup())
    rig.until(lambda: sent(rig, "BACKUP") or any(each.reason == "Backup" for each in rig.audit()))
    rig.world.advance(3600)
    rig.world.faults.refuse = {}
    finish(rig, backup())
    ended = rig.doris.jobs[0].entered_at["FINISHED"]
    assert ended - 15 <= clock.parse(status(rig, backup())["completionTime"]) <= ended


def test_finished_backups_cost_no_write_and_no_read(rig, monkeypatch):
    rig.apply(samples.schedule(schedule="0 0 29 2 *"))
    finish(rig, backup())
    rig.run(60)
    asked, query = [], wiring._TappedConnection.query
    monkeypatch.setattr(wiring._TappedConnection, "query", lambda c, sql, **_: asked.append(sql) or query(c, sql))
    rig.tap.writes.clear()
    rig.run(300)
    assert rig.tap.writes == []
    assert asked
    assert not [sql for sql in asked if any(word in sql for word in ("BACKUP", "RESTORE", "REPOSITOR", "/jobs"))]


def test_a_changed_secret_reaches_the_repository_of_a_running_job(rig):
    begin(rig, backup())
    rig.world.faults.storage_keys = {"new-access": "new-secret"}
    rig.apply(samples.keys("new-access", "new-secret"))
    rig.run(30)
    resume(rig)
    finish(rig, backup())
    assert (len(sent(rig, "ALTER REPOSITORY")), sent(rig, "DROP")) == (1, [])


def test_keys_that_gain_a_session_token_reach_the_repository_of_a_running_job(rig):
    begin(rig, backup())
    rig.world.faults.storage_keys = {"new-access": "new-secret"}
    temporary = {"AWS_ACCESS_KEY_ID": "new-access", "AWS_SECRET_ACCESS_KEY": "new-secret", "AWS_SESSION_TOKEN": "t0ken"}
    rig.apply(manifests.secret("keys", temporary))
    rig.run(30)
    assert [each.properties.get("s3.session_token") for each in rig.doris.repositories.values()] == ["t0ken"]
    resume(rig)
    finish(rig, backup())
    rig.delete(kinds.SECRET, "keys")
    rig.apply(samples.keys("new-access", "new-secret"))
    finish(rig, backup("second"))
    assert [each.properties.get("s3.session_token") for each in rig.doris.repositories.values()] == [None]


def test_a_change_that_needs_a_new_repository_waits_quietly_for_our_own_job(rig):
    hdfs = {"location": "hdfs://namenode:8020/doris", "s3": None}
    rig.apply(manifests.secret("keys", {"hadoop.username": "before"}))
    begin(rig, backup(repository=hdfs))
    rig.apply(manifests.secret("keys", {"hadoop.username": "after"}), backup("second", repository=hdfs))
    rig.run(130)
    assert [record.reason for record in rig.audit()][-2:] == ["Repository", "Backup"]
    assert "UPLOADING" in samples.ready(rig, backup())["message"]
    assert samples.ready(rig, backup("second"))["reason"] == "RepositoryBusy"
    resume(rig)
    finish(rig, backup("second"))
    assert [each.properties["hadoop.username"] for each in rig.doris.repositories.values()] == ["after"]
    assert {record.outcome for record in rig.audit()} == {"ok"}


def test_another_endpoint_waits_for_the_repository_and_then_replaces_it(rig):
    begin(rig, backup())
    moved = backup("moved", repository={"s3": {"endpoint": "http://other.test"}})
    rig.apply(moved)
    reaches(rig, moved, "RepositoryBusy")
    resume(rig)
    finish(rig, moved)
    finish(rig, backup())
    assert [each.properties["s3.endpoint"] for each in rig.doris.repositories.values()] == ["http://other.test"]


def test_wrong_keys_fail_with_doriss_error_and_right_ones_work_next_time(rig):
    rig.apply(samples.keys(secret="not-the-key"))
    assert "signature" in finish(rig, backup(), "RepositoryRefused")
    rig.apply(samples.keys())
    finish(rig, backup("second"))


def test_a_secret_is_waited_for_and_read_as_people_save_it(rig):
    body = backup(repository={"credentialsSecret": "late"})
    rig.apply(body)
    assert "late" in reaches(rig, body, "SecretNotFound")
    rig.apply(manifests.secret("late", {"AWS_ACCESS_KEY_ID": samples.ACCESS_KEY}))
    assert "AWS_SECRET_ACCESS_KEY" in reaches(rig, body, "SecretUnusable")
    rig.apply(samples.keys(f"\ufeff{samples.ACCESS_KEY}\r\n", f"{samples.SECRET_KEY}\n", "late"))
    finish(rig, body)


def test_somebody_elses_repository_is_used_where_it_fits_and_never_dropped(rig):
    rig.sql(HAND_MADE)
    assert "s3://other/place" in finish(rig, backup(repository={"name": "theirs"}), "RepositoryConflict")
    finish(rig, backup("second", repository={"name": "theirs", "location": "s3://other/place"}))
    finish(rig, backup("third", repository={"name": "theirs"}), "RepositoryConflict")
    assert not sent(rig, "DROP")


@pytest.mark.parametrize("after_our_own_try", [False, True])
def test_somebody_elses_repository_keeps_its_keys(rig, after_our_own_try):
    theirs = {"name": "theirs", "location": "s3://other/place", "credentialsSecret": "ours"}
    rig.apply(samples.keys("our-access", "our-secret", "ours"))
    if after_our_own_try:
        finish(rig, backup("refused", repository=theirs), "RepositoryRefused")
    rig.world.faults.storage_keys |= {"our-access": "our-secret"}
    rig.sql(HAND_MADE)
    before = dict(rig.doris.repositories["theirs"].properties)
    finish(rig, backup(repository=theirs))
    finish(rig, samples.restore(overwrite=True))
    assert rig.doris.repositories["theirs"].properties == before


def test_no_key_shows_anywhere_even_when_doris_quotes_it(rig):
    rig.world.faults.refuse = {"CREATE REPOSITORY": f"cannot sign with {samples.SECRET_KEY}"}
    finish(rig, backup(), "RepositoryRefused")
    rig.world.faults.refuse = {"BACKUP SNAPSHOT": f"{samples.ACCESS_KEY} is denied"}
    finish(rig, backup("second"), "JobFailed")
    rig.world.faults.job_failures = [f"403 for {samples.ACCESS_KEY}:{samples.SECRET_KEY}"]
    assert "403 for ***" in finish(rig, backup("third"), "JobFailed")
    written = json.dumps([rig.kube.all(kind) for kind in ("DorisBackup", "DorisCluster", "Event", "ConfigMap")])
    assert "CREATE REPOSITORY" in written
    assert samples.ACCESS_KEY not in written
    assert samples.SECRET_KEY not in written


def test_decoupled_mode_is_refused_at_once():
    rig = rigs.running(manifests.disaggregated_cluster(groups={"cg1": 1}), tables=())
    cluster = {"kind": kinds.DISAGGREGATED_CLUSTER.name}
    bodies = backup(cluster=cluster), samples.restore(cluster=cluster), samples.schedule(cluster=cluster)
    rig.apply(*bodies)
    rig.tick()
    assert [samples.ready(rig, body)["reason"] for body in bodies] == ["DecoupledMode"] * 3
    assert rig.statements() == []


def test_a_missing_privilege_is_named_at_once(rig):
    rig.apply(manifests.auth_secret("auth", "operator", "pw"))
    rig.sql('CREATE USER "operator" IDENTIFIED BY "pw"')
    rig.sql('GRANT NODE_PRIV ON *.*.* TO "operator"')
    rig.patch({"authSecret": "auth"})
    rig.apply(backup(), samples.schedule(schedule="@yearly"))
    assert "ADMIN_PRIV" in finish(rig, backup(), "MissingPrivilege", seconds=10)
    reaches(rig, samples.schedule(), "MissingPrivilege", seconds=10)
    rig.sql('GRANT ADMIN_PRIV ON *.*.* TO "operator"')
    reaches(rig, samples.schedule(), "Scheduled")


def test_an_invalid_spec_that_no_webhook_stopped_fails_by_name(rig):
    assert "spec.repository.location" in finish(rig, backup(repository={"location": "/tmp"}), "InvalidSpec")


def test_more_databases_than_one_backup_takes_are_refused_before_any_job(rig, monkeypatch):
    monkeypatch.setattr(backup_api, "MAX_DATABASES", 1)
    rig.seed(database="zoo")
    assert "spec.databases" in finish(rig, backup(), "TooManyDatabases")
    assert jobs(rig) == []


def test_a_backup_waits_while_its_cluster_is_invalid(rig):
    rig.edit("be", requests={"cpu": "much"})
    rig.apply(backup())
    assert "DorisCluster doris" in reaches(rig, backup(), "ClusterInvalid")
    rig.edit("be", requests=None)
    finish(rig, backup())


def test_a_backup_waits_while_another_operator_writes_its_cluster(rig):
    entry = {"manager": "dorisoperator", "subresource": "status", "time": clock.stamp(rig.world.now)}
    rig.kube.patch(rig.key.kind, rig.key.namespace, rig.key.name, {"metadata": {"managedFields": [entry]}})
    rig.apply(backup())
    assert "dorisoperator" in reaches(rig, backup(), "AnotherOperator")
    assert jobs(rig) == []
    finish(rig, backup())


def test_a_backup_fails_when_its_cluster_is_made_anew_under_it(rig):
    begin(rig, backup())
    rig.delete(rig.key.kind, rig.key.name)
    for claim in rig.claims():
        rig.delete(kinds.CLAIM, claim)
    rig.operator_runs = False
    rig.run(300)
    rig.apply(manifests.doris_cluster())
    rig.operator_runs = True
    finish(rig, backup(), "ClusterReplaced")
    assert [job["phase"] for job in status(rig, backup())["jobs"]] == ["Failed"]


def test_a_paused_cluster_starts_and_cancels_nothing_until_it_is_resumed(rig):
    begin(rig, backup())
    rig.annotate(names.PAUSED, "true")
    rig.apply(backup("second"))
    samples.delete(rig, backup())
    reaches(rig, backup("second"), "ClusterPaused")
    assert names.PAUSED in reaches(rig, backup(), "Cancelling")
    assert jobs(rig) == [("backup", "sales", "UPLOADING")]
    rig.annotate(names.PAUSED, None)
    rig.until(lambda: samples.stored(rig, backup()) is None, 60)
    resume(rig)
    finish(rig, backup("second"))


def test_a_backup_of_a_hibernating_cluster_runs_when_it_wakes(rig):
    rig.patch({"hibernate": True})
    rig.apply(backup())
    reaches(rig, backup(), "ClusterHibernated")
    rig.until(lambda: rig.is_true("Hibernated"))
    rig.patch({"hibernate": False})
    finish(rig, backup())


def test_without_its_cluster_a_backup_says_so_and_can_be_deleted(rig):
    begin(rig, backup())
    rig.delete(rig.key.kind, rig.key.name)
    rig.run(10)
    assert samples.ready(rig, backup())["reason"] == "ClusterNotFound"
    samples.delete(rig, backup())
    rig.run(10)
    assert samples.stored(rig, backup()) is None


def test_labels_never_change_their_form():
    prefix = labels.prefix({"metadata": {"name": "v1.2", "uid": "abc"}})
    assert [labels.of(prefix, name) for name in ("sales", "销售a")] == [
        "v1-2_ba7816bf_sales",
        "v1-2_ba7816bf_a-f91ac876",
    ]
    longest = labels.prefix({"metadata": {"name": "n" * 253, "uid": "abc"}})
    assert {len(labels.of(longest, "d" * length)) for length in (55, 56, 256)} == {128}

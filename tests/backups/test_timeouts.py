import pytest

from tests.backups import samples
from tests.backups.samples import backup, begin, finish, jobs, restore, resume, sent, status

LIMIT = "backup_job_default_timeout_ms"
DAY = 86400
COPY = [{"name": "sales", "into": "copy"}]


@pytest.fixture
def rig():
    return samples.cluster()


def limit(rig):
    return rig.doris.master.number(LIMIT) // 1000


def duration(job):
    return job.entered_at[job.state] - job.created_at


@pytest.mark.parametrize("version", ["2.1.8", "3.0.8", "4.0.2"])
def test_a_backup_and_a_restore_with_a_timeout_work_on_every_line(version):
    rig = samples.cluster(version=version)
    finish(rig, backup(timeoutSeconds=600))
    finish(rig, restore(databases=COPY, timeoutSeconds=600))
    assert samples.tables(rig, "copy") == samples.tables(rig)
    assert not sent(rig, "ADMIN SET")


@pytest.mark.parametrize(
    "body", [backup("slow", timeoutSeconds=600), restore(databases=COPY, timeoutSeconds=600)], ids=["backup", "restore"]
)
def test_a_job_is_cancelled_at_the_users_timeout_though_the_operator_restarts(rig, body):
    finish(rig, backup())
    begin(rig, body)
    rig.run(300)
    rig.restart_operator()
    assert "longer than spec.timeoutSeconds, 600" in finish(rig, body, "JobFailed")
    job = rig.doris.jobs[-1]
    assert job.state == "CANCELLED"
    assert 590 <= duration(job) <= 615
    assert status(rig, body)["jobs"][0]["timedOut"]


@pytest.mark.parametrize("state", ["UPLOADING", "UPLOAD_INFO"])
@pytest.mark.parametrize("returns", [True, False], ids=["comes back", "stays away"])
def test_storage_that_fails_under_a_job_is_reported_and_tried_until_the_timeout(rig, state, returns):
    rig.apply(backup(timeoutSeconds=600))
    while jobs(rig) != [("backup", "sales", state)]:
        rig.world.advance(1)
        rig.reconcile()
    rig.world.faults.storage_down = True
    rig.run(120)
    assert "Connection refused" in samples.reaches(rig, backup(), "Running")
    rig.world.faults.storage_down = not returns
    message = finish(rig, backup(), "Succeeded" if returns else "JobFailed")
    assert ("spec.timeoutSeconds" in message, "Connection refused" in message) == (not returns, not returns)


def test_the_storages_error_is_kept_when_doris_ends_a_job_that_the_operator_never_saw_fail(rig):
    begin(rig, backup())
    resume(rig)
    rig.world.faults.storage_down = True
    rig.doris.jobs[0].created_at -= DAY - 120
    rig.world.advance(300)
    assert "Connection refused" in finish(rig, backup(), "JobFailed")


def test_each_database_has_the_whole_timeout(rig):
    for number in range(4):
        rig.seed(database=f"d{number}")
    rig.world.faults.transfer_seconds = 400
    finish(rig, backup(timeoutSeconds=600))
    assert [state for *_, state in jobs(rig)] == ["FINISHED"] * 5


def test_a_job_that_finished_late_while_the_operator_was_away_is_kept(rig):
    begin(rig, backup(timeoutSeconds=600))
    rig.world.advance(900)
    resume(rig)
    rig.world.advance(120)
    finish(rig, backup())


def test_a_persons_cancel_is_not_called_a_timeout_however_late_it_is_noticed(rig):
    begin(rig, backup(timeoutSeconds=600))
    rig.sql("CANCEL BACKUP FROM sales")
    rig.world.advance(900)
    assert finish(rig, backup(), "JobFailed") == "Database sales: user cancelled"


def test_a_restore_that_is_replacing_tablets_is_let_finish(rig):
    finish(rig, backup())
    body = restore(overwrite=True, timeoutSeconds=600)
    begin(rig, body)
    rig.world.advance(900)
    resume(rig)
    while rig.doris.jobs[-1].state != "COMMIT":
        rig.world.advance(1)
    rig.reconcile()
    finish(rig, body)


def test_doriss_own_cancel_at_the_default_timeout_reads_the_same(rig):
    begin(rig, backup())
    rig.world.advance(DAY + 60)
    assert "longer than spec.timeoutSeconds, 86400" in finish(rig, backup(), "JobFailed")


@pytest.mark.parametrize(
    "body",
    [backup("long", timeoutSeconds=3 * DAY), restore(databases=COPY, timeoutSeconds=3 * DAY)],
    ids=["backup", "restore"],
)
def test_a_job_outlasts_doriss_default_and_the_setting_is_put_back_at_once(rig, body):
    finish(rig, backup())
    begin(rig, body)
    rig.run(10)
    assert (rig.doris.jobs[-1].timeout, limit(rig)) == (3 * DAY, DAY)
    assert "job_settings" not in rig.memory()
    rig.world.advance(2 * DAY)
    resume(rig)
    finish(rig, body)


def test_a_default_that_somebody_lowered_is_raised_and_put_back(rig):
    rig.sql(f'ADMIN SET FRONTEND CONFIG ("{LIMIT}" = "3600000")')
    finish(rig, backup())
    assert (rig.doris.jobs[0].timeout, limit(rig)) == (DAY, 3600)


def test_backups_with_different_long_timeouts_each_get_theirs(rig):
    rig.seed(database="zoo")
    two = backup("two", databases=[{"name": "sales"}], timeoutSeconds=2 * DAY)
    three = backup("three", databases=[{"name": "zoo"}], timeoutSeconds=3 * DAY)
    rig.apply(two, three)
    finish(rig, two)
    finish(rig, three)
    limits = {job.database.name: job.timeout for job in rig.doris.jobs}
    assert limits["sales"] >= 2 * DAY
    assert (limits["zoo"], limit(rig)) == (3 * DAY, DAY)


def test_the_longest_timeout_gets_the_most_that_doris_can_count(rig):
    begin(rig, backup(timeoutSeconds=30 * DAY))
    (job,) = rig.doris.jobs
    job.created_at -= 25 * DAY
    assert "after 2147483 seconds, the longest that it allowed" in finish(rig, backup(), "JobFailed")


@pytest.mark.parametrize(("meanwhile", "left"), [(None, DAY), ("7200000", 7200)], ids=["ours", "somebody else's"])
def test_deleting_a_backup_that_raised_the_setting_puts_back_only_our_value(rig, meanwhile, left):
    rig.world.faults.refuse = {"BACKUP SNAPSHOT": "Another job is being submitted. Try again"}
    rig.apply(backup(timeoutSeconds=2 * DAY))
    rig.until(lambda: limit(rig) == 2 * DAY)
    samples.delete(rig, backup())
    if meanwhile:
        rig.sql(f'ADMIN SET FRONTEND CONFIG ("{LIMIT}" = "{meanwhile}")')
    rig.run(30)
    assert (limit(rig), rig.memory().get("job_settings")) == (left, None)


def test_a_setting_that_doris_will_not_raise_fails_the_backup_by_name(rig):
    rig.world.faults.refuse = {"ADMIN SET": "not here"}
    assert LIMIT in finish(rig, backup(timeoutSeconds=2 * DAY), "SettingRefused")
    assert (jobs(rig), rig.memory().get("job_settings")) == ([], None)

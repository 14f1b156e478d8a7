"""A job has no JobId while it is pending, and gets a new one if the master changes before its snapshots are made."""

import pytest

from tests.backups import samples
from tests.backups.samples import backup, finish, jobs, restore, sent, status

RESTORE = restore(overwrite=True)
EITHER = pytest.mark.parametrize("body", [backup("second"), RESTORE], ids=["backup", "restore"])


@pytest.fixture
def rig():
    rig = samples.cluster(fe=3)
    finish(rig, backup())
    return rig


def submit(rig, body):
    """Returns its job, which is still pending."""
    before = rig.doris.jobs[-1]
    rig.apply(body)
    for _ in range(60):
        rig.world.advance(1)
        rig.reconcile()
        if rig.doris.jobs[-1] is not before:
            break
    assert rig.doris.jobs[-1].state == "PENDING"
    return rig.doris.jobs[-1]


def cancel(rig, job):
    rig.sql(f"CANCEL {job.kind} FROM sales")


@EITHER
def test_a_pending_job_is_known_as_ours(rig, body):
    submit(rig, body)
    rig.reconcile()
    (job,) = status(rig, body)["jobs"]
    assert (status(rig, body)["phase"], job["phase"], job["state"]) == ("Running", "Running", "PENDING")
    assert "jobId" not in job


@EITHER
def test_deleting_a_resource_cancels_its_pending_job(rig, body):
    job = submit(rig, body)
    samples.delete(rig, body)
    rig.reconcile()
    rig.until(lambda: samples.stored(rig, body) is None, 60)
    assert job.state == "CANCELLED"


@EITHER
def test_a_job_that_a_person_cancels_while_it_is_pending_is_not_sent_again(rig, body):
    cancel(rig, submit(rig, body))
    assert "user cancelled" in finish(rig, body, "JobFailed")
    assert len(jobs(rig)) == 2


def test_an_earlier_restore_that_never_got_an_id_is_not_taken_for_ours(rig):
    cancel(rig, submit(rig, RESTORE))
    finish(rig, RESTORE, "JobFailed")
    finish(rig, restore("again", overwrite=True))
    assert len(sent(rig, "RESTORE")) == 2


def test_a_restore_that_takes_the_place_of_one_without_an_id_is_not_sent_again_when_it_is_cancelled_too(rig):
    for body in RESTORE, restore("again", overwrite=True):
        cancel(rig, submit(rig, body))
        finish(rig, body, "JobFailed")
    assert (len(sent(rig, "RESTORE")), jobs(rig)[1:]) == (2, [("restore", "sales", "CANCELLED")])


@pytest.mark.parametrize(("body", "version"), [(backup("second"), "3.0.8"), (RESTORE, "4.0.2")])
def test_a_job_is_followed_under_the_id_that_a_new_master_gives_it(body, version):
    rig = samples.cluster(fe=3, version=version)
    finish(rig, backup())
    job = submit(rig, body)
    while job.state != "SNAPSHOTING":
        rig.world.advance(1)
    rig.reconcile()
    first_id = status(rig, body)["jobs"][0]["jobId"]
    rig.make_master(next(pod for pod in rig.pods("fe") if pod != rig.master()))
    finish(rig, body)
    assert status(rig, body)["jobs"][0]["jobId"] == job.id != first_id
    assert len(sent(rig, "BACKUP") + sent(rig, "RESTORE")) == 2


def test_a_backup_that_a_new_master_cannot_begin_is_started_again(rig):
    samples.strand(rig, submit(rig, backup("second")))
    finish(rig, backup("second"))
    assert jobs(rig)[1:] == [("backup", "sales", "CANCELLED"), ("backup", "sales", "FINISHED")]
    assert "stuck" not in status(rig, backup("second"))["jobs"][0]


def test_a_backup_that_is_deleted_while_it_is_stuck_is_not_started_again(rig):
    rig.doris.faults.refuse["CANCEL BACKUP"] = "Not now"
    samples.strand(rig, submit(rig, backup("second")))
    samples.wait(rig, lambda: status(rig, backup("second"))["jobs"][0].get("stuck"), backup("second"))
    samples.delete(rig, backup("second"))
    rig.doris.faults.refuse.clear()
    rig.run(600)
    assert (samples.stored(rig, backup("second")), jobs(rig)[1:]) == (None, [("backup", "sales", "CANCELLED")])

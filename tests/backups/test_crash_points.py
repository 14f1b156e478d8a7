"""With the operator stopped at any write, each job still runs, or is cancelled, exactly once."""

from tests.backups import samples
from tests.backups.samples import backup, restore
from tests.proof import crashes


def outcome(rig):
    runs = (*rig.kube.all("DorisBackup").values(), *rig.kube.all("DorisRestore").values())
    return samples.jobs(rig), [body["status"]["phase"] for body in runs], samples.tables(rig)


def prove(rig, finish):
    assert crashes.every_crash_point(rig, finish, outcome) > 5


def test_a_backup():
    rig = samples.cluster()
    rig.apply(backup())
    prove(rig, lambda rig: samples.finish(rig, backup()))


def test_a_cancellation():
    rig = samples.cluster()
    samples.begin(rig, backup())
    samples.delete(rig, backup())
    prove(rig, lambda rig: rig.until(lambda: samples.stored(rig, backup()) is None, 300))


def test_a_restore_of_a_dropped_database_with_new_keys():
    rig = samples.cluster()
    samples.finish(rig, backup())
    rig.sql("DROP DATABASE sales FORCE")
    rig.world.faults.storage_keys = {"new-access": "new-secret"}
    rig.apply(samples.keys("new-access", "new-secret"), restore())
    prove(rig, lambda rig: samples.finish(rig, restore()))


def test_a_scheduled_run():
    rig = samples.cluster()
    samples.finish(rig, backup())
    rig.apply(samples.schedule())
    rig.until(lambda: rig.world.now % 600 > 590)
    prove(rig, lambda rig: rig.until(lambda: "lastSuccessfulTime" in samples.status(rig, samples.schedule()), 300))


def test_a_backup_that_needs_a_longer_default_timeout():
    def limits(rig):
        return [job.timeout for job in rig.doris.jobs], rig.doris.master.number("backup_job_default_timeout_ms")

    def run_to_its_end(rig):
        samples.finish(rig, backup())
        assert limits(rig) == ([2 * 86400], 86400_000)

    rig = samples.cluster()
    rig.apply(backup(timeoutSeconds=2 * 86400))
    prove(rig, run_to_its_end)


def test_a_timeout():
    def run_to_its_end(rig):
        assert "spec.timeoutSeconds" in samples.finish(rig, backup(), "JobFailed")

    rig = samples.cluster()
    samples.begin(rig, backup(timeoutSeconds=600))
    rig.run(540)
    prove(rig, run_to_its_end)


def test_a_backup_that_is_started_again_after_a_change_of_master():
    rig = samples.cluster(fe=3)
    rig.apply(backup())
    while not rig.doris.jobs:
        rig.world.advance(1)
        rig.reconcile()
    samples.strand(rig, rig.doris.jobs[0])
    prove(rig, lambda rig: samples.finish(rig, backup()))

import pytest

from doris_admin_operator.api import names
from doris_admin_operator.plan.model import timings
from tests.backups import samples
from tests.backups.samples import backup, begin, finish, reaches, resume, sent

PATIENCE = timings.Timings().job_patience


def roll(rig):
    rig.annotate(names.RESTART_PREFIX + "be", "1")


def scale_in(rig):
    rig.scale("be", 3)


@pytest.fixture
def rig():
    return samples.cluster(be=4)


@pytest.mark.parametrize("change", [roll, scale_in])
def test_a_change_waits_for_a_whole_backup_says_so_and_goes_before_the_next(rig, change):
    for number in range(5):
        rig.seed(database=f"d{number}")
    begin(rig, backup())
    change(rig)
    rig.apply(backup("second"))
    assert "is running" in rig.until(lambda: rig.holds("no_running_job"))[0]["message"]
    resume(rig)
    finish(rig, backup("second"), seconds=3000)
    order = [write[1].split()[0] for write in rig.actions() if write[1].startswith(("BACKUP", "Pod", "ALTER SYSTEM"))]
    assert order[:6] == order[-6:] == ["BACKUP"] * 6
    assert len(order) > 12
    assert rig.is_true("Ready")


@pytest.mark.parametrize("change", [roll, scale_in])
def test_a_backup_that_comes_with_a_change_waits_for_its_end(rig, change):
    change(rig)
    rig.apply(backup())
    reaches(rig, backup(), "ClusterChanging")
    rig.until(lambda: sent(rig, "BACKUP"))
    assert list(rig.members("BACKENDS").values()) == ["true"] * (4 if change is roll else 3)
    assert len(rig.restarts()) == (4 if change is roll else 0)
    finish(rig, backup())


def test_a_long_roll_lets_a_backup_in_between_two_pods(rig):
    roll(rig)
    rig.apply(backup())
    reaches(rig, backup(), "ClusterChanging")
    rig.world.advance(PATIENCE - 30)
    rig.until(lambda: sent(rig, "BACKUP"))
    assert set(rig.members("BACKENDS").values()) == {"true"}
    restarts = len(rig.restarts())
    assert 0 < restarts < 4
    rig.until(lambda: samples.status(rig, backup())["phase"] == "Succeeded" or len(rig.restarts()) > restarts)
    assert samples.jobs(rig) == [("backup", "sales", "FINISHED")]
    rig.until(lambda: len(rig.restarts()) > restarts)


def test_a_change_that_waits_for_a_person_holds_no_backup(rig):
    rig.scale("be", 1)
    rig.held("replicas_fit")
    finish(rig, backup(), seconds=300)

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import clock
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, verdict, waits
from tests.plan.snapshots import BE, BROKER, COMPUTE, FE, HOUR, NOW

GUARD = Guard.NO_RUNNING_JOB
ROLL = given.integrated() + given.out_of_date(BE[2])
REPLACE = given.integrated() + given.replacement(BE[2])
SCALE_IN = given.integrated(be=4) + given.backends(3)
FEWER_FRONTENDS = given.integrated(fe=4) + given.frontends(3)
FEWER_BROKERS = given.integrated(broker=2) + given.spec(brokerSpec={"replicas": 1})
HIBERNATE = given.integrated() + given.hibernation()
BACKUP = given.running_backup()
IS_RUNNING = "backup nightly of database sales is running"


def backup_resource(phase):
    metadata = {"name": "weekly", "generation": 1, "creationTimestamp": clock.stamp(NOW - 60)}
    body = {"apiVersion": kinds.BACKUP.api_version, "kind": kinds.BACKUP.name, "metadata": metadata}
    return given.stored(body | {"spec": {}, "status": {"phase": phase}})


@cases(
    {
        "no job runs": (ROLL, ALLOWED),
        "a backup runs": (ROLL + BACKUP, waits(BE[2], IS_RUNNING)),
        "a DorisBackup is between two of its jobs": (
            ROLL + backup_resource("Running"),
            waits(BE[2], "DorisBackup weekly is running"),
        ),
        "a DorisBackup has ended": (ROLL + backup_resource("Succeeded"), ALLOWED),
        "the jobs timed out": (
            ROLL + given.answer("running_jobs", given.TIMED_OUT),
            waits(BE[2], "cannot be read: it timed out"),
        ),
        "a user that may not see jobs can still roll": (ROLL + given.answer("running_jobs", given.DENIED), ALLOWED),
        "a pod that is down serves no job": (ROLL + BACKUP + given.down(BE[2], HOUR), ALLOWED),
        "the override risks the job": (ROLL + BACKUP + given.override(GUARD, BE[2]), overridden(GUARD, BE[2])),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


def test_a_decoupled_cluster_has_no_jobs_to_wait_for():
    scene = given.decoupled() + given.out_of_date(COMPUTE[2]) + BACKUP
    assert verdict(scene, GUARD, verdicts.restart(COMPUTE[2])) == ALLOWED


@cases(
    {
        "no job runs": (REPLACE, ALLOWED),
        "a backup runs": (REPLACE + BACKUP, waits(BE[2], IS_RUNNING)),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "no job runs": (SCALE_IN, ALLOWED),
        "a backup runs": (SCALE_IN + BACKUP, waits(BE[3], IS_RUNNING)),
    }
)
def test_before_a_drain(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected


@cases(
    {
        "no job runs": (FEWER_FRONTENDS, ALLOWED),
        "a backup runs": (FEWER_FRONTENDS + BACKUP, waits(FE[3], IS_RUNNING)),
    }
)
def test_before_a_frontend_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[3])) == expected


@cases(
    {
        "no job runs": (FEWER_BROKERS, ALLOWED),
        "a backup runs": (FEWER_BROKERS + BACKUP, waits(BROKER[1], IS_RUNNING)),
    }
)
def test_before_a_broker_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(BROKER[1])) == expected


@cases(
    {
        "no job runs": (HIBERNATE, ALLOWED),
        "a backup runs": (HIBERNATE + BACKUP, waits(FE[0], IS_RUNNING)),
    }
)
def test_before_hibernation(scene, expected):
    assert verdict(scene, GUARD, verdicts.hibernation()) == expected

from doris_admin_operator.api import kinds
from doris_admin_operator.doris import health, view_health
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, HOUR

GUARD = Guard.TABLETS_KEEP_MAJORITY
ROLL = given.integrated() + given.out_of_date(BE[2])
REPLACE = given.integrated() + given.replacement(BE[2])
SHORT_VIEW = given.answer("view_health", view_health.ViewHealth(view_health.ShortPartition(1, 2, 3, "sales.daily", 4)))


def tablets(**counts):
    return given.answer("tablet_health", health.TabletHealth(total=10, **counts))


@cases(
    {
        "every tablet is healthy": (ROLL, ALLOWED),
        "some tablets lack a replica": (
            ROLL + tablets(replica_missing=2, version_incomplete=1),
            waits(BE[2], "3 tablets would be left short"),
        ),
        "a tablet is past repair, which is no reason to wait": (ROLL + tablets(unrecoverable=1), ALLOWED),
        "the scheduler that would repair them is off": (
            ROLL
            + tablets(replica_missing=2)
            + given.answer("settings", health.Settings(disable_tablet_scheduler=True)),
            refused(BE[2], "disable_tablet_scheduler is true"),
        ),
        "a dead backend has replicas that read healthy": (
            ROLL + given.down(BE[1]),
            refused(BE[2], f"still on the dead {BE[1]}"),
        ),
        "Doris is cloning a dead backend's replicas": (
            ROLL + given.down(BE[1]) + tablets(cloning=1),
            waits(BE[2], f"still on the dead {BE[1]}"),
        ),
        "a dead backend has no replicas": (ROLL + given.down(BE[1]) + given.member(BE[1], tablets=0), ALLOWED),
        "a peer's pod is gone before Doris has noticed": (
            ROLL + given.deleted(kinds.POD, BE[1]),
            waits(BE[2], f"{BE[1]} has no pod yet, which tablet health does not show"),
        ),
        "it stores no tablet itself": (ROLL + tablets(replica_missing=2) + given.member(BE[2], tablets=0), ALLOWED),
        "tablet health timed out": (
            ROLL + given.answer("tablet_health", given.TIMED_OUT),
            waits(BE[2], "cannot be read: it timed out"),
        ),
        "the user may not read tablet health": (
            ROLL + given.answer("tablet_health", given.DENIED),
            refused(BE[2], "access is denied"),
        ),
        "the last look finds a materialized view short": (
            ROLL + SHORT_VIEW,
            waits(BE[2], "4 tablets of the view sales.daily"),
        ),
        "the override restarts it": (
            ROLL + tablets(replica_missing=2) + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


def test_a_restart_that_the_first_look_holds_reads_no_view():
    assert snapshot.VIEW_HEALTH in snapshots.plan(ROLL).consulted
    assert snapshot.VIEW_HEALTH not in snapshots.plan(ROLL + tablets(replica_missing=2)).consulted


@cases(
    {
        "every tablet is healthy": (REPLACE, ALLOWED),
        "a tablet lacks a replica": (
            REPLACE + tablets(replica_missing=1),
            waits(BE[2], "1 tablet would be left short"),
        ),
        "the replicas that are missing are its own": (
            REPLACE + tablets(replica_missing=10) + given.down(BE[2], HOUR),
            ALLOWED,
        ),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "every tablet is healthy": (given.integrated(), ALLOWED),
        "a tablet has lost a replica since the last poll": (
            given.integrated() + tablets(replica_missing=1),
            NOT_PLANNED,
        ),
        "a materialized view is short": (given.integrated() + SHORT_VIEW, NOT_PLANNED),
    }
)
def test_before_an_eviction(scene, expected):
    assert verdicts.eviction_verdict(scene, GUARD, "doris-be") == expected

from doris_admin_operator.doris import health, statements
from doris_admin_operator.plan.model import clock, steps
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, cases, overridden, refused, verdict
from tests.plan.snapshots import BE, DAY, HOUR, NOW

GUARD = Guard.DRAIN_FIRST
SCALE_IN = given.integrated(be=4) + given.backends(3)
DORIS_REFUSES = given.refusal(steps.statement_key(statements.Name.DECOMMISSION_BACKENDS, BE[3]), "Too few backends.")
OVERRIDE = given.override(GUARD, BE[3])
REPORTED = given.status(holds=[{"override": f"{GUARD}={BE[3]}"}])


def unmoved_for(seconds, tablets_then=10):
    progress = {"backends": 1, "tabletsLeft": tablets_then, "lastProgressTime": clock.stamp(NOW - seconds)}
    return SCALE_IN + given.draining(BE[3], DAY) + given.status(beStatus={"drain": progress})


STALLED = unmoved_for(HOUR)


@cases(
    {
        "Doris refuses the drain": (
            SCALE_IN + DORIS_REFUSES,
            refused(BE[3], "Doris refuses to drain it: Too few backends."),
        ),
        "the override drops it once Doris has refused": (SCALE_IN + DORIS_REFUSES + OVERRIDE, overridden(GUARD, BE[3])),
        "the drain has stood still for four minutes": (unmoved_for(240), NOT_PLANNED),
        "the drain has just moved": (unmoved_for(HOUR, tablets_then=11), NOT_PLANNED),
        "the drain has stood still for six minutes": (
            unmoved_for(360),
            refused(BE[3], "has not moved since", "10 tablets left", "history_tablets"),
        ),
        "Doris gets longer for a dead backend": (unmoved_for(360) + given.down(BE[3]), NOT_PLANNED),
        "the tablet scheduler is off": (
            STALLED + given.answer("settings", health.Settings(disable_tablet_scheduler=True)),
            refused(BE[3], "disable_tablet_scheduler is true"),
        ),
        "a table has since got more replicas": (
            STALLED + given.table(4),
            refused(BE[3], "has not moved", "sales.orders needs 4 backends"),
        ),
        "it is dead with a last replica": (
            STALLED
            + given.down(BE[3])
            + given.override(Guard.LOADS_ARE_FLUSHED, BE[3])
            + given.answer("tablet_health", health.TabletHealth(unrecoverable=2)),
            refused(BE[3], "the last replica of 2 tablets"),
        ),
        "the override waits until status has shown the hold": (STALLED + OVERRIDE, refused(BE[3], "has not moved")),
        "the override drops it once status has shown the hold": (
            STALLED + REPORTED + OVERRIDE,
            overridden(GUARD, BE[3]),
        ),
    }
)
def test_before_a_backend_is_dropped_with_its_data(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(BE[3])) == expected


@cases(
    {
        "nothing has gone wrong": (SCALE_IN, ALLOWED),
        "an early override does not spare it": (SCALE_IN + OVERRIDE, ALLOWED),
    }
)
def test_the_drain_is_tried(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected

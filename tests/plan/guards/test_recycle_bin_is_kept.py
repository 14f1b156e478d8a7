from doris_admin_operator.doris import recycle_bin
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, DAY, NOW

GUARD = Guard.RECYCLE_BIN_IS_KEPT
SCALE_IN = given.integrated(be=4) + given.backends(3)
REPLACE = given.integrated() + given.replacement(BE[2])
ON_NO_VOLUME = given.integrated(persistent=False)


@cases(
    {
        "the recycle bin is empty": (SCALE_IN, ALLOWED),
        "a dropped table has three replicas": (SCALE_IN + given.dropped_table(3), ALLOWED),
        "a dropped table has one replica": (
            SCALE_IN + given.dropped_table(1),
            refused(BE[3], "stays", "dropped table sales.returns", "within 23 hours"),
        ),
        "a dropped table's replication was never seen": (
            SCALE_IN + given.dropped_table(None),
            refused(BE[3], "sales.returns"),
        ),
        "two of its three replicas may have gone since the drop": (
            SCALE_IN + given.dropped_table(3) + given.remembered(departures={"8/a": NOW - 60, "9/b": NOW - 60}),
            refused(BE[3], "sales.returns"),
        ),
        "two backends left before the drop": (
            SCALE_IN + given.dropped_table(3) + given.remembered(departures={"8/a": NOW - DAY, "9/b": NOW - DAY}),
            ALLOWED,
        ),
        "the backend's volume is newer than the drop": (SCALE_IN + given.dropped_table(1, ago=40 * DAY), ALLOWED),
        "the backend is dead, so its share is lost as it is": (
            SCALE_IN + given.dropped_table(1) + given.down(BE[3]) + given.override(Guard.LOADS_ARE_FLUSHED, BE[3]),
            verdicts.overridden(Guard.LOADS_ARE_FLUSHED, BE[3]),
        ),
        "only the last look shows the drop": (
            SCALE_IN + given.dropped_table(1, Freshness.FRESH),
            refused(BE[3], "sales.returns"),
        ),
        "the recycle bin timed out": (
            SCALE_IN + given.answer("recycle_bin", given.TIMED_OUT),
            waits(BE[3], "cannot be read: it timed out"),
        ),
        "the user may not see what is in it": (
            SCALE_IN + given.answer("recycle_bin", recycle_bin.RecycleBin(12, None)),
            refused(BE[3], "12 replicas in the recycle bin", "ADMIN_PRIV"),
        ),
        "the override goes on": (
            SCALE_IN + given.dropped_table(1) + given.override(GUARD, BE[3]),
            overridden(GUARD, BE[3]),
        ),
    }
)
def test_before_a_drain(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected


@cases(
    {
        "a dropped table has three replicas": (REPLACE + given.dropped_table(3), ALLOWED),
        "a dropped table has one replica": (
            REPLACE + given.dropped_table(1),
            refused(BE[2], "is not emptied", "sales.returns"),
        ),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "the pod keeps its volume": (given.integrated() + given.out_of_date(BE[2]) + given.dropped_table(1), ALLOWED),
        "the pod has no volume": (
            ON_NO_VOLUME + given.out_of_date(BE[2]) + given.dropped_table(1),
            refused(BE[2], "sales.returns", "A restart would empty it"),
        ),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


@cases(
    {
        "the pods keep their volumes": (given.integrated() + given.dropped_table(1), ALLOWED),
        "the pods have no volumes": (ON_NO_VOLUME + given.dropped_table(1), NOT_PLANNED),
    }
)
def test_before_an_eviction(scene, expected):
    assert verdicts.eviction_verdict(scene, GUARD, "doris-be") == expected

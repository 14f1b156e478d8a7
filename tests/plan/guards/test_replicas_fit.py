from doris_admin_operator.doris import members, replication
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE

GUARD = Guard.REPLICAS_FIT
SCALE_IN = given.integrated(be=4) + given.backends(3)


@cases(
    {
        "three backends stay for three replicas": (SCALE_IN, ALLOWED),
        "three backends stay for four replicas": (
            SCALE_IN + given.table(4),
            refused(BE[3], "sales.orders needs 4 backends, 3 would remain", "Raise beSpec.replicas"),
        ),
        "a dead backend does not count": (
            SCALE_IN + given.down(BE[0]),
            refused(BE[3], "needs 3 backends, 2 would remain alive"),
        ),
        "a backend that somebody else drains does not count": (
            SCALE_IN + given.member(BE[0], decommissioned=True),
            refused(BE[3], "2 would remain"),
        ),
        "a backend that only computes does not count": (
            SCALE_IN + given.member(BE[0], compute_only=True),
            refused(BE[3], "2 would remain"),
        ),
        "a backend that is not ours counts": (
            SCALE_IN + given.table(4) + given.foreign(members.Backend(99, "machine.example.test")),
            ALLOWED,
        ),
        "it is the only backend on a tag that a table names": (
            SCALE_IN + given.member(BE[3], location="cold") + given.table(1, location="cold"),
            refused(BE[3], "needs 1 backend on location cold, 0 would remain"),
        ),
        "no table names its tag": (SCALE_IN + given.member(BE[3], location="cold", data_bytes=0), ALLOWED),
        "partitions that are yet to come need four": (
            SCALE_IN + given.table(4, source=replication.Source.DYNAMIC),
            refused(BE[3], "for its dynamic partitions", "dynamic_partition.replication_allocation"),
        ),
        "only the last look shows a table of four replicas": (
            SCALE_IN + given.table(4, Freshness.FRESH),
            refused(BE[3], "needs 4 backends"),
        ),
        "the tables timed out": (
            SCALE_IN + given.answer("replication", given.TIMED_OUT),
            waits(BE[3], "cannot be read: it timed out"),
        ),
        "the user may not read the tables": (
            SCALE_IN + given.answer("replication", given.DENIED),
            refused(BE[3], "access is denied"),
        ),
        "the user may not read the default of a table with no partition": (
            SCALE_IN + given.answer("replication", replication.Replication(unreadable=("sales.later",))),
            refused(BE[3], "sales.later has no partition yet"),
        ),
        "the override asks Doris anyway": (
            SCALE_IN + given.table(4) + given.override(GUARD, BE[3]),
            overridden(GUARD, BE[3]),
        ),
    }
)
def test_before_a_drain(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected


def test_a_drain_that_the_first_look_holds_costs_no_fresh_reading():
    fresh = snapshot.replication(Freshness.FRESH)
    assert fresh in snapshots.plan(SCALE_IN).consulted
    assert fresh not in snapshots.plan(SCALE_IN + given.table(4)).consulted

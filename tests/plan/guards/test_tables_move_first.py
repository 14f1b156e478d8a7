import math

from doris_admin_operator.doris import health, recycle_bin, replication
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards import placing, verdicts
from tests.plan.guards.placing import IN_ZONES, ON_DEFAULT, ZONES, orders
from tests.plan.guards.verdicts import ALLOWED, cases, verdict
from tests.plan.snapshots import BE, DAY, NOW, TABLE_ID

GUARD = Guard.TABLES_MOVE_FIRST
LEAVING = placing.with_pools() + given.spec(replicaPlacement=ZONES, beSpec={"replicas": 0})
MOVED = LEAVING + placing.moved()
MOVING = health.TabletHealth(total=10, on_other_tags=4)
RESTORED = replication.Replication((replication.Demand("sales", "restored", ON_DEFAULT),))
DROPPED = recycle_bin.RecycleBin(3, (recycle_bin.Dropped("sales", "p1", TABLE_ID, True, NOW - DAY / 2),))
UNSEEN = MOVED + orders(IN_ZONES, history={TABLE_ID: {IN_ZONES: math.inf}}) + given.answer("recycle_bin", DROPPED)


def all_held(phrase, waiting=True):
    return verdicts.Verdict(False, [], [(pod, waiting, verdicts.Saying(phrase)) for pod in BE[:3]])


@cases(
    {
        "the tables and their replicas have moved": (MOVED, ALLOWED),
        "no table has moved": (LEAVING, all_held("until the tables have moved")),
        "the replicas have yet to follow": (
            LEAVING + placing.in_force() + orders(IN_ZONES) + given.answer("tablet_health", MOVING),
            all_held("until the tables have moved"),
        ),
        "only the last look shows a table that was restored there": (
            MOVED + given.answer(snapshot.replication(Freshness.FRESH), RESTORED),
            all_held("sales.restored has moved off the tag default"),
        ),
        "a user still has the tag": (
            MOVED + given.answer("user_tags", {"app": frozenset({"default", *ZONES})}),
            all_held("no user depends on it"),
        ),
        "a partition was dropped before the move, unseen": (UNSEEN, all_held("partition p1 in sales", waiting=False)),
        "the override lets one go": (
            UNSEEN + given.override(GUARD, BE[2]),
            verdicts.Verdict(True, [f"{GUARD}={BE[2]}"], all_held("partition p1", waiting=False).holds[:2]),
        ),
    }
)
def test_before_a_drain(scene, expected):
    found = verdict(scene, GUARD, verdicts.drain(BE[2]))
    found.holds.sort()
    assert found == expected


def test_backends_that_wait_for_the_tables_do_not_stall_the_cluster():
    conditions = {each["type"]: each["status"] for each in snapshots.plan(LEAVING).status["conditions"]}
    assert (conditions["Stalled"], conditions["Progressing"]) == ("False", "True")

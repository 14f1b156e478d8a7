"""A backend leaves only once the pool that is to take its tablets has started."""

from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict, waits

GUARD, LEAVER, NEW = Guard.NEWCOMERS_FIRST, "doris-be-3", "doris-be-big-0"
WITH_A_POOL = given.integrated(be=4, bePools=[{"name": "big"}]) + given.backends(3)
EMPTY = given.member(NEW, tablets=0)


def adding(**pool):
    return given.integrated(be=4) + given.backends(3) + given.spec(bePools=[{"name": "big", **pool}])


@cases(
    {
        "the new pool serves": (WITH_A_POOL + EMPTY, ALLOWED),
        "the new pool has no pod yet": (adding(), waits(LEAVER, f"{NEW} has no pod yet")),
        "it has not reported its disks": (
            WITH_A_POOL + given.member(NEW, tablets=0, total_bytes=0),
            waits(LEAVER, "has not yet reported its disks"),
        ),
        "it does not start": (
            WITH_A_POOL + EMPTY + given.down(NEW, given.HOUR),
            refused(LEAVER, "Correct bePools[big]"),
        ),
        "the new pool is for another tag": (adding(location="tenant"), ALLOWED),
        "the override drains it now": (adding() + given.override(GUARD, LEAVER), overridden(GUARD, LEAVER)),
    }
)
def test_before_a_drain(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(LEAVER)) == expected

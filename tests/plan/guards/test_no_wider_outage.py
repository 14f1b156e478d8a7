from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import BE, COMPUTE, FE

GUARD = Guard.NO_WIDER_OUTAGE
ONE_OF_THREE = given.integrated() + given.long_dead(BE[2])
TWO_OF_SIX = given.integrated(be=6) + given.long_dead(BE[2]) + given.down(BE[1])
TWO_GROUPS = given.decoupled(groups={"cg1": 3, "cg2": 1}) + given.long_dead(COMPUTE[2])


@cases(
    {
        "one of three is dead": (ONE_OF_THREE, ALLOWED),
        "two of three are dead": (ONE_OF_THREE + given.down(BE[1]), refused(BE[2], "2 of 3 are dead", "common cause")),
        "two of six are dead": (TWO_OF_SIX, ALLOWED),
        "three of six are dead": (TWO_OF_SIX + given.down(BE[0]), refused(BE[2], "3 of 6 are dead")),
        "a dead FE is no peer of a backend": (ONE_OF_THREE + given.down(FE[1]), ALLOWED),
        "the override restarts it": (
            ONE_OF_THREE + given.down(BE[1]) + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
    }
)
def test_before_a_dead_backend_is_restarted(scene, expected):
    assert verdict(scene, GUARD, verdicts.revival(BE[2])) == expected


@cases(
    {
        "the other dead node is of another group": (TWO_GROUPS + given.down("doris-cg2-0"), ALLOWED),
        "the other dead node is of its group": (
            TWO_GROUPS + given.down(COMPUTE[1]),
            refused(COMPUTE[2], "2 of 3 are dead"),
        ),
    }
)
def test_before_a_dead_compute_node_is_restarted(scene, expected):
    assert verdict(scene, GUARD, verdicts.revival(COMPUTE[2])) == expected

from doris_admin_operator.doris import members
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import FE

GUARD = Guard.LAST_FRONTEND
ELSEWHERE = {"feAddress": {"endpoints": {"address": ["machine.example.test"]}}}
FRONTENDS_REMOVED = given.spec(feSpec=None, beSpec=ELSEWHERE)
ONE = given.integrated(fe=1) + FRONTENDS_REMOVED
FOREIGN_MASTER = given.member(FE[0], is_master=False) + given.foreign(
    members.Frontend("other", "machine.example.test", is_master=True, cluster_id=snapshots.CLUSTER_ID)
)


@cases(
    {
        "the only FE leaves the spec": (ONE, refused(FE[0], "no follower would remain", "Put feSpec back")),
        "three followers leave the spec": (
            given.integrated() + FRONTENDS_REMOVED,
            refused(FE[2], "no follower would remain"),
        ),
        "the override stops them": (ONE + given.override(GUARD, FE[0]), overridden(GUARD, FE[0])),
    }
)
def test_before_the_frontends_stop(scene, expected):
    assert verdict(scene, GUARD, verdicts.resize("doris-fe", 0)) == expected


@cases(
    {
        "one of ours remains": (given.integrated(fe=2) + given.frontends(1), ALLOWED),
        "none would remain, so not even the first goes": (
            given.integrated(fe=2) + FRONTENDS_REMOVED,
            refused(FE[1], "Doris cannot drop its master"),
        ),
    }
)
def test_before_a_follower_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[1])) == expected


def test_our_last_frontend_may_go_while_a_follower_that_is_not_ours_remains():
    assert verdict(ONE + FOREIGN_MASTER, GUARD, verdicts.drop(FE[0])) == ALLOWED

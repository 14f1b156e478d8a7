from doris_admin_operator.doris import members
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import FE

GUARD = Guard.QUORUM_OF_THREE
TO_TWO = given.integrated() + given.frontends(2)


@cases(
    {
        "three followers would become two": (
            TO_TWO,
            refused(FE[2], "2 of 3 would remain", "Set feSpec.replicas to 3", "allowQuorumBelowThree"),
        ),
        "a follower would become an observer": (
            given.integrated() + given.frontends(3, electionNumber=2),
            refused(FE[2], "2 of 3 would remain", "Set feSpec.electionNumber to 3"),
        ),
        "an edit to one follower is not even begun": (
            given.integrated() + given.frontends(1),
            refused(FE[1], "1 of 3 would remain"),
        ),
        "the spec allows fewer than three": (
            given.integrated() + given.frontends(2, allowQuorumBelowThree=True),
            ALLOWED,
        ),
        "a follower that is not ours makes three": (
            TO_TWO + given.foreign(members.Frontend("other", "machine.example.test", cluster_id=snapshots.CLUSTER_ID)),
            ALLOWED,
        ),
        "it is only an observer": (
            given.integrated(fe={"replicas": 3, "electionNumber": 1}) + given.frontends(2),
            ALLOWED,
        ),
        "the override lets the edit through": (TO_TWO + given.override(GUARD, FE[2]), overridden(GUARD, FE[2])),
    }
)
def test_before_a_frontend_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[2])) == expected


def test_five_followers_may_become_three():
    scene = given.integrated(fe={"replicas": 5, "electionNumber": 5}) + given.frontends(3)
    assert verdict(scene, GUARD, verdicts.drop(FE[4])) == ALLOWED


def test_two_followers_may_become_one():
    assert verdict(given.integrated(fe=2) + given.frontends(1), GUARD, verdicts.drop(FE[1])) == ALLOWED

from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import FE, HOUR

GUARD = Guard.QUORUM_IS_KEPT
FIVE = given.integrated(fe={"replicas": 5, "electionNumber": 5})
ROLL = given.out_of_date(FE[1])
TO_TWO = given.integrated() + given.frontends(2, allowQuorumBelowThree=True)
TWO_TO_ONE = given.integrated(fe=2) + given.frontends(1)
TO_FOUR = given.integrated() + given.frontends(4, electionNumber=4)
REPLACE_MASTER = given.integrated() + given.replacement(FE[0])


@cases(
    {
        "both other followers are well": (given.integrated() + ROLL, ALLOWED),
        "one of three has just gone down": (
            given.integrated() + ROLL + given.down(FE[2]),
            waits(FE[1], "is not restarted", "takes 2 other followers", "there is 1", FE[2]),
        ),
        "one of three stays down": (
            given.integrated() + ROLL + given.down(FE[2], HOUR),
            refused(FE[1], "there is 1", "Bring those back first"),
        ),
        "one of three lags": (
            given.integrated() + ROLL + given.member(FE[2], journal_id=400),
            waits(FE[1], f"{FE[2]} is behind the master's journal"),
        ),
        "one of five is down": (FIVE + ROLL + given.down(FE[4]), ALLOWED),
        "two of five are down": (
            FIVE + ROLL + given.down(FE[3]) + given.down(FE[4]),
            waits(FE[1], "takes 3 other followers", "there are 2"),
        ),
        "of two followers the other is well": (given.integrated(fe=2) + ROLL, ALLOWED),
        "an observer has no vote to lose": (
            given.integrated(fe={"replicas": 3, "electionNumber": 1}) + ROLL + given.down(FE[2]),
            ALLOWED,
        ),
        "the override risks the quorum": (
            given.integrated() + ROLL + given.down(FE[2]) + given.override(GUARD, FE[1]),
            overridden(GUARD, FE[1]),
        ),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(FE[1])) == expected


@cases(
    {
        "both that stay are well": (TO_TWO, ALLOWED),
        "it is itself down": (TO_TWO + given.down(FE[2]), ALLOWED),
        "one that stays is down": (
            TO_TWO + given.down(FE[1]),
            waits(FE[2], "is not dropped", "takes 2 other followers", "there is 1"),
        ),
    }
)
def test_before_one_of_three_followers_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[2])) == expected


@cases(
    {
        "it can vote for that": (TWO_TO_ONE, ALLOWED),
        "it cannot be counted on to vote": (
            TWO_TO_ONE + given.just_started(FE[1]),
            waits(FE[1], "it must itself vote"),
        ),
    }
)
def test_before_one_of_two_followers_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[1])) == expected


@cases(
    {
        "all three are well": (TO_FOUR, ALLOWED),
        "two could not be the majority of four": (
            TO_FOUR + given.down(FE[2]),
            waits(FE[3], "is not added", "takes 3 other followers", "there are 2"),
        ),
    }
)
def test_before_a_follower_joins(scene, expected):
    assert verdict(scene, GUARD, verdicts.resize("doris-fe", 4)) == expected


@cases(
    {
        "both other followers are well": (REPLACE_MASTER, ALLOWED),
        "another follower is down": (REPLACE_MASTER + given.down(FE[2]), waits(FE[0], "takes 2 other followers")),
    }
)
def test_before_the_master_steps_down(scene, expected):
    assert verdict(scene, GUARD, verdicts.handover(FE[0])) == expected

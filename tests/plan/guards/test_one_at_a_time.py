from doris_admin_operator.doris import members
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, COMPUTE, FE, HOUR

GUARD = Guard.ONE_AT_A_TIME
ROLL = given.integrated() + given.out_of_date(BE[2])
REPLACE = given.integrated() + given.replacement(BE[2])
SCALE_IN = given.integrated(be=4) + given.backends(3)
ROLL_COMPUTE = given.decoupled(groups={"cg1": 2, "cg2": 1}) + given.out_of_date(COMPUTE[1])
FEWER_FOLLOWERS = given.integrated(fe={"replicas": 5, "electionNumber": 5}) + given.frontends(4)
NEIGHBOUR_STARTS = given.foreign(members.Backend(99, "machine.example.test", tablets=10))


def neighbour_with_turn(has_turn):
    """Resources take turns in the order of their hosts, and `NOW` lies in the first turn."""
    name = "analytics" if has_turn else "warehouse"
    host = f"{name}-be-0.{name}-be-internal.sales.svc.cluster.local"
    return given.foreign(members.Backend(99, host, tablets=10))


@cases(
    {
        "every other pod has settled": (ROLL, ALLOWED),
        "a peer has only just started": (
            ROLL + given.just_started(BE[1]),
            waits(BE[2], f"{BE[1]} has only just started"),
        ),
        "a peer has not reported its tablets since its start": (
            ROLL + given.member(BE[1], last_tablet_report="2027-01-01 00:00:00"),
            waits(BE[2], f"{BE[1]} has not yet reported its tablets"),
        ),
        "a peer is stopping": (ROLL + given.stopping(BE[1]), waits(BE[2], f"{BE[1]} is stopping")),
        "an FE that we did not restart has only just started": (ROLL + given.just_started(FE[1]), ALLOWED),
        "an FE that we restarted is not back yet": (
            ROLL + given.restarting(FE[1]),
            waits(BE[2], f"{FE[1]} runs, but is not Ready"),
        ),
        "an FE that we restarted stays down": (
            ROLL + given.restarting(FE[1], HOUR),
            refused(BE[2], f"Bring {FE[1]} back first"),
        ),
        "the last look finds that a backend which is not ours has just started": (
            ROLL + NEIGHBOUR_STARTS,
            waits(BE[2], "not this resource's has just stopped or started"),
        ),
        "the override takes a second pod down": (
            ROLL + given.restarting(FE[1]) + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


@cases(
    {
        "its peer serves": (ROLL_COMPUTE, ALLOWED),
        "another compute group is restarting": (ROLL_COMPUTE + given.restarting("doris-cg2-0"), ALLOWED),
        "it is the last of its group to serve": (
            ROLL_COMPUTE + given.down(COMPUTE[0]),
            waits(COMPUTE[1], "the only pod of computeGroups[cg1] that serves"),
        ),
    }
)
def test_before_a_compute_node_restarts(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(COMPUTE[1])) == expected


@cases(
    {
        "every other pod has settled": (REPLACE, ALLOWED),
        "a peer has only just started": (REPLACE + given.just_started(BE[1]), waits(BE[2], "has only just started")),
        "it is dead, so it waits for no peer": (REPLACE + given.down(BE[2], HOUR) + given.just_started(BE[1]), ALLOWED),
        "it is down only because we restarted it": (
            REPLACE + given.restarting(BE[2]),
            waits(BE[2], "is not emptied while it restarts"),
        ),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "a peer has only just started": (SCALE_IN + given.just_started(BE[1]), ALLOWED),
        "a backend that is not ours has just started": (SCALE_IN + NEIGHBOUR_STARTS, ALLOWED),
        "it is our turn": (SCALE_IN + neighbour_with_turn(False), ALLOWED),
        "it is another resource's turn": (SCALE_IN + neighbour_with_turn(True), waits(BE[3], "they take turns")),
    }
)
def test_before_a_drain(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected


@cases(
    {
        "every other pod has settled": (FEWER_FOLLOWERS, ALLOWED),
        "a backend that we restarted is not back": (FEWER_FOLLOWERS + given.restarting(BE[1]), waits(FE[4], BE[1])),
        "it is down, so its drop takes nothing away": (
            FEWER_FOLLOWERS + given.restarting(BE[1]) + given.down(FE[4]),
            ALLOWED,
        ),
    }
)
def test_before_a_frontend_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[4])) == expected


@cases(
    {
        "no other resource has backends": (given.integrated(), ALLOWED),
        "a backend that is not ours has just started": (given.integrated() + NEIGHBOUR_STARTS, NOT_PLANNED),
    }
)
def test_before_an_eviction(scene, expected):
    assert verdicts.eviction_verdict(scene, GUARD, "doris-be") == expected

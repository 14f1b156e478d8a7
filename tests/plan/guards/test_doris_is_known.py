from doris_admin_operator.plan.model import clock, snapshot
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, FE, HOUR, NOW

GUARD = Guard.DORIS_IS_KNOWN
ROLL = given.integrated() + given.out_of_date(BE[2])
REPLACE = given.integrated() + given.replacement(BE[2])
SHRINK = given.integrated(be=4) + given.backends(3) + given.unlisted(BE[3])
JOIN = given.integrated(fe=1) + given.frontends(3)
HIBERNATE = given.integrated() + given.hibernation()


def unreachable_for(seconds):
    condition = {"type": "Connected", "status": "False", "reason": snapshot.Cause.UNREACHABLE}
    return given.outage() + given.status(conditions=[condition | {"lastTransitionTime": clock.stamp(NOW - seconds)}])


@cases(
    {
        "Doris answers": (ROLL, ALLOWED),
        "Doris has not answered for a minute": (
            ROLL + unreachable_for(60),
            waits(BE[2], "until Doris can be read: no FE answers"),
        ),
        "the FEs are Ready and have not answered for ten minutes": (
            ROLL + unreachable_for(600),
            refused(BE[2], "Check the operator's way to the FEs", "spec.tls"),
        ),
        "Doris refuses the login": (
            ROLL + given.outage(snapshot.Cause.LOGIN_REFUSED, "access denied."),
            refused(BE[2], "access denied"),
        ),
        "a pod that is down anyway needs no Doris": (ROLL + given.down(BE[2], HOUR) + given.outage(), ALLOWED),
        "the override restarts it blind": (
            ROLL + given.outage() + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
        "an override for another pod does nothing": (
            ROLL + given.outage() + given.override(GUARD, BE[1]),
            waits(BE[2], "no FE answers"),
        ),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


@cases(
    {
        "Doris answers": (REPLACE, ALLOWED),
        "Doris does not answer": (REPLACE + given.outage(), waits(BE[2], "no FE answers")),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "Doris no longer lists the backend": (SHRINK, ALLOWED),
        "no answer is no proof that it has left": (SHRINK + given.outage(), waits(BE[3], "no FE answers")),
        "the override removes it blind": (
            SHRINK + given.outage() + given.override(GUARD, BE[3]),
            overridden(GUARD, BE[3]),
        ),
    }
)
def test_before_a_statefulset_shrinks(scene, expected):
    assert verdict(scene, GUARD, verdicts.resize("doris-be", 3)) == expected


@cases(
    {
        "Doris answers": (JOIN, ALLOWED),
        "Doris has no master": (
            JOIN + given.outage(snapshot.Cause.NO_MASTER, "it has no master."),
            waits(FE[1], "it has no master"),
        ),
    }
)
def test_before_a_follower_joins(scene, expected):
    assert verdict(scene, GUARD, verdicts.resize("doris-fe", 2)) == expected


@cases(
    {
        "Doris answers": (HIBERNATE, ALLOWED),
        "Doris does not answer": (HIBERNATE + given.outage(), waits(FE[0], "no FE answers")),
    }
)
def test_before_hibernation(scene, expected):
    assert verdict(scene, GUARD, verdicts.hibernation()) == expected

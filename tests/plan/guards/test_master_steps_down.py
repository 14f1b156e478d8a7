from doris_admin_operator.plan.model import memory
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.model.reasons import Reason
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import FE, HOUR, NOW

GUARD = Guard.MASTER_STEPS_DOWN
MASTER_LEAVES = given.integrated() + given.master(FE[2]) + given.frontends(1, allowQuorumBelowThree=True)
NO_SUCCESSOR = MASTER_LEAVES + given.down(FE[0]) + given.override(Guard.QUORUM_IS_KEPT, FE[2])
JOURNAL_IS_SILENT = given.failed_handover(FE[2], "Connection timed out.")
OVERRIDE = given.override(GUARD, FE[2])


def earlier_step_downs(count):
    told = [memory.StepDown(pod=FE[2], last_start=f"run {n}", time=NOW - HOUR) for n in range(count)]
    return given.remembered(step_downs=told)


@cases(
    {
        "a follower that stays can take over": (MASTER_LEAVES, ALLOWED),
        "no follower that stays is alive": (NO_SUCCESSOR, refused(FE[2], "no follower that stays is alive")),
        "two masters have stepped down in vain": (MASTER_LEAVES + earlier_step_downs(2), ALLOWED),
        "three masters have stepped down in vain": (
            MASTER_LEAVES + earlier_step_downs(3),
            refused(FE[2], "3 masters stepped down"),
        ),
    }
)
def test_before_a_handover(scene, expected):
    assert verdict(scene, GUARD, verdicts.handover(FE[2])) == expected


@cases(
    {
        "its journal is silent, and any winner will do": (
            given.integrated() + given.master(FE[2]) + given.replacement(FE[2]) + JOURNAL_IS_SILENT,
            ALLOWED,
        ),
        "its journal is silent, and an FE that must leave could win": (
            MASTER_LEAVES + JOURNAL_IS_SILENT,
            refused(FE[2], "Connection timed out.", "port 9010"),
        ),
        "the override restarts it when its journal is silent": (
            MASTER_LEAVES + JOURNAL_IS_SILENT + OVERRIDE,
            overridden(GUARD, FE[2]),
        ),
        "the override restarts it after three tries": (
            MASTER_LEAVES + earlier_step_downs(3) + OVERRIDE,
            overridden(GUARD, FE[2]),
        ),
    }
)
def test_before_the_master_is_restarted_for_an_election(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(FE[2], Reason.STEP_DOWN)) == expected

from doris_admin_operator.doris import health
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import BE

GUARD = Guard.RESTART_LIMIT


def dead_after(restarts):
    return given.integrated() + given.long_dead(BE[2], restarts)


@cases(
    {
        "it has had no restart": (dead_after(0), ALLOWED),
        "it has had two of its three restarts": (dead_after(2), ALLOWED),
        "it has had all three": (dead_after(3), refused(BE[2], "after 3 restarts", f"replace={BE[2]}")),
        "the spec allows four": (dead_after(3) + given.spec(recovery={"maxRestarts": 4}), ALLOWED),
        "the spec allows one": (
            dead_after(1) + given.spec(recovery={"maxRestarts": 1}),
            refused(BE[2], "after 1 restart."),
        ),
        "the override restarts it once more": (dead_after(3) + given.override(GUARD, BE[2]), overridden(GUARD, BE[2])),
        "an override that an earlier pod has used is spent": (
            dead_after(4)
            + given.override(GUARD, BE[2])
            + given.remembered(overrides={f"{GUARD}={BE[2]}": "1/an earlier pod/6"}),
            refused(BE[2], "after 4 restarts"),
        ),
    }
)
def test_before_a_dead_member_is_restarted(scene, expected):
    assert verdict(scene, GUARD, verdicts.revival(BE[2])) == expected


def test_it_advises_no_replacement_that_could_lose_a_last_replica():
    scene = dead_after(3) + given.doris(recent_health=health.TabletHealth(unrecoverable=1))
    assert verdict(scene, GUARD, verdicts.revival(BE[2])) == refused(BE[2], "Find the cause in its log.")

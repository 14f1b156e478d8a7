from doris_admin_operator.doris import health, members
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, Saying, Verdict, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, GIB

GUARD = Guard.DATA_FITS
SCALE_IN = given.integrated(be=4) + given.backends(3)
REPLACE = given.replacement(BE[2])


def free(gib):
    """Each disk has 100 GiB, of which the watermark keeps 15 free."""
    return given.every_member(members.Backend, available_bytes=gib * GIB)


def holding(pod, gib):
    return given.member(pod, data_bytes=gib * GIB)


@cases(
    {
        "the data just fits below the watermark": (SCALE_IN + free(20) + holding(BE[3], 15), ALLOWED),
        "the data is a little too much": (
            SCALE_IN + free(20) + holding(BE[3], 16),
            refused(BE[3], "16.0 GiB would move", "have 15.0 GiB below the 85% watermark"),
        ),
        "the master has a lower watermark": (
            SCALE_IN + free(20) + given.answer("settings", health.Settings(high_watermark_percent=80)),
            refused(BE[3], "below the 80% watermark"),
        ),
        "the settings timed out": (SCALE_IN + given.answer("settings", given.TIMED_OUT), waits(BE[3], "it timed out")),
        "a user that may not read the settings goes by the defaults": (
            SCALE_IN + given.answer("settings", given.DENIED),
            ALLOWED,
        ),
        "the override starts the drain": (SCALE_IN + free(15) + given.override(GUARD, BE[3]), overridden(GUARD, BE[3])),
    }
)
def test_before_a_drain(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected


def test_backends_that_leave_together_share_the_room():
    scene = given.integrated(be=5) + given.backends(3) + free(20)
    holds = [(pod, False, Saying("20.0 GiB would move", "have 15.0 GiB")) for pod in BE[3:5]]
    assert verdict(scene, GUARD, verdicts.drain(BE[4])) == Verdict(False, [], holds)


@cases(
    {
        "its data fits on its new volume": (given.integrated() + REPLACE + holding(BE[2], 85), ALLOWED),
        "its data is past the watermark of its new volume": (
            given.integrated() + REPLACE + holding(BE[2], 90),
            refused(BE[2], "90.0 GiB must be copied again", "85.0 GiB for that"),
        ),
        "a spare peer takes the rest of a dead one's data": (
            given.integrated(be=4) + REPLACE + given.long_dead(BE[2]) + holding(BE[2], 90),
            ALLOWED,
        ),
        "the override starts the replacement": (
            given.integrated() + REPLACE + holding(BE[2], 90) + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected

from doris_admin_operator.doris import jobs, replication
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.model.reasons import Reason
from tests.plan import given, snapshots
from tests.plan.guards import placing, verdicts
from tests.plan.guards.placing import ON_DEFAULT, ZONES, orders
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import GIB

GUARD = Guard.PLACEMENT_FITS
ASKED = placing.with_pools() + given.spec(replicaPlacement=ZONES)
IN_FORCE = ASKED + placing.in_force()
NIGHTLY = jobs.Job(jobs.JobKind.BACKUP, 1, "sales", "nightly", "UPLOADING")
TWO_IN_A = (
    placing.with_pools(2)
    + given.spec(replicaPlacement={"zone_a": 2})
    + given.member("doris-be-a-1", total_bytes=1000 * GIB, available_bytes=1000 * GIB)
)


def forcing(step):
    return step.reason == Reason.FORCE_ALLOCATION


@cases(
    {
        "each zone has room for a replica": (ASKED + orders(ON_DEFAULT, 85), ALLOWED),
        "a zone has not": (
            ASKED + orders(ON_DEFAULT, 86),
            refused("doris", "zone_a would hold 86.0 GiB", "85.0 GiB for that below the 85% watermark"),
        ),
        "only the last zone has not": (
            ASKED + given.member("doris-be-c-0", available_bytes=20 * GIB),
            refused("doris", "zone_c would hold 10.0 GiB", "5.0 GiB"),
        ),
        "a large backend does not make up for a small one that needs every tablet": (
            TWO_IN_A + orders(ON_DEFAULT, 90),
            refused("doris", "would hold 180.0 GiB", "170.0 GiB"),
        ),
        "a zone's backend is down": (ASKED + given.down("doris-be-b-0"), NOT_PLANNED),
        "the settings timed out": (ASKED + given.answer("settings", given.TIMED_OUT), waits("doris", "it timed out")),
    }
)
def test_before_the_allocation_is_forced(scene, expected):
    assert verdict(scene, GUARD, forcing) == expected


@cases(
    {
        "it fits": (IN_FORCE, ALLOWED),
        "it has grown since": (IN_FORCE + orders(ON_DEFAULT, 90), refused("doris", "would hold 90.0 GiB")),
        "a full tag that gains nothing is no obstacle": (
            IN_FORCE + orders(replication.Allocation.of(ZONES | {"default": 1}), 90),
            ALLOWED,
        ),
        "a backup runs": (IN_FORCE + given.answer("recent_jobs", [NIGHTLY]), NOT_PLANNED),
        "it is in a schema change": (IN_FORCE + orders(ON_DEFAULT, state="SCHEMA_CHANGE"), NOT_PLANNED),
        "a backend is being restarted": (IN_FORCE + given.restarting("doris-be-1"), NOT_PLANNED),
        "the override moves it anyway": (
            IN_FORCE + orders(ON_DEFAULT, 90) + given.override(GUARD, "doris"),
            overridden(GUARD, "doris"),
        ),
    }
)
def test_before_a_table_moves(scene, expected):
    assert verdict(scene, GUARD, verdicts.request(Reason.MOVE_TABLE, "sales.orders")) == expected


def test_a_stored_placement_without_backends_forces_nothing_and_calls_a_person():
    made = snapshots.plan(placing.with_pools() + given.spec(replicaPlacement=ZONES | {"zone_d": 1}))
    (stalled,) = (each for each in made.status["conditions"] if each["type"] == "Stalled")
    assert "replicaPlacement.zone_d has no backends" in stalled["message"]
    assert not any(map(forcing, made.steps))

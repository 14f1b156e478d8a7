import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import clock, steps
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.model.reasons import Reason
from tests.e2e import harness_manifests as manifests
from tests.plan import given, snapshots
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, Saying, cases, refused, verdict
from tests.plan.snapshots import BE, DAY, HOUR, NOW

GUARD = Guard.VOLUME_CAN_GROW
CLAIM = f"storage-{BE[2]}"


def asks_for(size):
    return {"resources": {"requests": {"storage": size}}}


def grown(pod):
    return given.claims(pod, spec=asks_for("200Gi"), status={"capacity": {"storage": "200Gi"}})


def growing_for(seconds, **status):
    noted = {"annotations": {names.GROWING_SINCE: f"200Gi {clock.stamp(NOW - seconds)}"}}
    return ONE_IS_LEFT + given.claims(BE[2], metadata=noted, spec=asks_for("200Gi"), status=status)


def condition(name, message=""):
    return [{"type": name, "status": "True", "message": message, "lastTransitionTime": clock.stamp(NOW - DAY)}]


def holds(scene):
    return [(hold.guard, hold.member, hold.waiting, hold.message) for hold in snapshots.plan(scene).holds]


ONE_IS_LEFT = (
    given.integrated()
    + given.spec(beSpec={"persistentVolumes": manifests.volumes("storage", manifests.STORAGE_DIR, "200Gi")})
    + grown(BE[0])
    + grown(BE[1])
)
REFUSED = ONE_IS_LEFT + given.refusal(
    steps.write_key(Reason.GROW_VOLUME, kinds.CLAIM, CLAIM), "It cannot be resized.", ago=1
)
INFEASIBLE = {"allocatedResourceStatuses": {"storage": "ControllerResizeInfeasible"}}


@cases(
    {
        "nothing has refused it": (ONE_IS_LEFT, ALLOWED),
        "Kubernetes has just refused it": (
            REFUSED,
            refused(CLAIM, "cannot grow to 200Gi: It cannot be resized.", "storage class standard"),
        ),
        "the override leaves it at its size": (REFUSED + given.override(GUARD, CLAIM), NOT_PLANNED),
    }
)
def test_before_a_claim_is_asked_to_grow(scene, expected):
    assert verdict(scene, GUARD, lambda step: bool(verdicts.written_spec(step, kinds.CLAIM, CLAIM))) == expected


@cases(
    {
        "every claim has grown": (ONE_IS_LEFT + grown(BE[2]), ALLOWED),
        "Kubernetes refuses one claim": (REFUSED, refused(CLAIM, "cannot grow to 200Gi")),
        "the override goes on without that claim": (REFUSED + given.override(GUARD, CLAIM), ALLOWED),
    }
)
def test_before_the_statefulset_gets_the_new_size(scene, expected):
    assert verdict(scene, GUARD, verdicts.deletion(kinds.STATEFUL_SET, "doris-be", Reason.UPDATE)) == expected


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(growing_for(HOUR - 60), id="it has been under an hour"),
        pytest.param(
            growing_for(60, conditions=condition("ControllerResizeError")), id="its driver has failed for a minute"
        ),
        pytest.param(growing_for(DAY, **INFEASIBLE) + given.override(GUARD, CLAIM), id="the override excuses it"),
    ],
)
def test_a_claim_that_has_accepted_its_size_is_not_held(scene):
    assert holds(scene) == []


@cases(
    {
        "its driver refuses the size": (growing_for(60, **INFEASIBLE), "its storage driver refuses"),
        "its driver keeps failing": (
            growing_for(600, conditions=condition("ControllerResizeError", "No quota")),
            "keeps failing (No quota)",
        ),
        "its file system does not follow": (
            growing_for(900, conditions=condition("FileSystemResizePending")),
            "its file system has not",
        ),
        "it has been over an hour": (growing_for(HOUR + 60), "it has not in an hour"),
    }
)
def test_a_claim_that_has_accepted_its_size_and_does_not_grow_calls_a_person(scene, expected):
    assert holds(scene) == [(GUARD, CLAIM, False, Saying("does not grow to 200Gi", expected))]

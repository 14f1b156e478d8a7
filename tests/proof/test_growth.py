"""A claim that Kubernetes has accepted a size for, and that does not reach it."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.sandbox.nodes.storage import HOLD_GROWTH, LARGEST_SIZE
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.kubernetes import CLAIM, NAMESPACE

SLOW = "storage-doris-be-1"


def resize(cluster, size):
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, size))


def growing(annotation, value="true"):
    cluster = clusters.integrated()
    cluster.kube.patch(kinds.CLAIM, NAMESPACE, SLOW, {"metadata": {"annotations": {annotation: value}}})
    resize(cluster, "1Ti")
    cluster.run(30)
    return cluster


def report(cluster, **status):
    cluster.kube.set_claim_status(cluster.kube.all(CLAIM)[SLOW], status)
    cluster.run(20)


def is_waited_for(cluster):
    return not cluster.holds() and f"still growing: {SLOW}" in cluster.condition("Progressing")["message"]


def test_a_size_that_the_driver_refuses_is_held_and_a_smaller_one_is_tried():
    cluster = growing(LARGEST_SIZE, "500Gi")
    (hold,) = cluster.holds("volume_can_grow")
    assert f"{SLOW} does not grow to 1Ti: its storage driver refuses (the limit is 500Gi)" in hold["message"]
    assert cluster.is_true("Stalled")
    cluster.annotate(names.ALLOW_VOLUME_CHANGE, "true")
    resize(cluster, "400Gi")
    cluster.settle()
    assert cluster.kube.all(CLAIM)[SLOW]["status"]["capacity"] == {"storage": "400Gi"}
    assert not cluster.restarts()


def test_a_refused_size_can_be_taken_back():
    cluster = growing(LARGEST_SIZE, "500Gi")
    cluster.annotate(names.ALLOW_VOLUME_CHANGE, "true")
    resize(cluster, "100Gi")
    cluster.settle()
    assert SLOW in cluster.warnings()["VolumeNotGrown"]


def test_a_refused_claim_can_be_excused():
    cluster = growing(LARGEST_SIZE, "500Gi")
    cluster.override(cluster.held("volume_can_grow"))
    cluster.settle()
    assert not cluster.holds()


@pytest.mark.parametrize(
    ("state", "tried", "held"),
    [
        ("NodeResizeInfeasible", "1Ti", True),
        ("ControllerResizeFailed", "1Ti", True),
        ("NodeResizeFailed", "1024Gi", True),
        ("ControllerResizeInfeasible", "2Ti", False),
        ("ControllerResizeInProgress", "1Ti", False),
    ],
)
def test_only_a_refusal_of_the_present_size_is_held_at_once(state, tried, held):
    cluster = growing(HOLD_GROWTH)
    report(cluster, allocatedResourceStatuses={"storage": state}, allocatedResources={"storage": tried})
    assert (bool(cluster.holds("volume_can_grow")), is_waited_for(cluster)) == (held, not held)


@pytest.mark.parametrize(
    ("condition", "patience", "words"),
    [
        ("ControllerResizeError", 300, "keeps failing (quota exceeded)"),
        ("NodeResizeError", 300, "keeps failing (quota exceeded)"),
        ("FileSystemResizePending", 600, "the annotation restart.doris-admin.io/be"),
        ("Resizing", 3600, "has not in an hour"),
        (None, 3600, "has not in an hour"),
    ],
)
def test_a_growth_that_does_not_end_is_held_until_it_does(condition, patience, words):
    cluster = growing(HOLD_GROWTH)
    report(cluster, conditions=[{"type": condition, "status": "True", "message": "quota exceeded."}] * bool(condition))
    cluster.run(patience - 100)
    assert is_waited_for(cluster)
    cluster.restart_operator()
    assert words in cluster.held("volume_can_grow", 200)["message"]
    cluster.kube.patch(kinds.CLAIM, NAMESPACE, SLOW, {"metadata": {"annotations": {HOLD_GROWTH: None}}})
    cluster.settle()


@pytest.mark.parametrize("note", [None, "1Ti yesterday", "200Gi 2020-01-01T00:00:00Z"])
def test_a_growth_with_no_true_date_is_timed_from_now(note):
    cluster = growing(HOLD_GROWTH)
    cluster.kube.patch(kinds.CLAIM, NAMESPACE, SLOW, {"metadata": {"annotations": {names.GROWING_SINCE: note}}})
    cluster.run(3000)
    assert is_waited_for(cluster)
    assert cluster.held("volume_can_grow")


def test_a_request_that_kubernetes_keeps_refusing_stays_a_hold(monkeypatch):
    cluster = clusters.integrated(writing=False)
    patch = cluster.kube.patch

    def refusing(kind, namespace, name, changes):
        if kind == kinds.CLAIM and "spec" in changes:
            raise KubeError(403, "only dynamically provisioned pvc can be resized")
        return patch(kind, namespace, name, changes)

    monkeypatch.setattr(cluster.kube, "patch", refusing)
    resize(cluster, "1Ti")
    cluster.run(300)
    assert cluster.condition("Stalled")["reason"] == "VolumeCanGrow"


def test_the_excuse_for_a_claim_outlasts_the_change():
    cluster = growing(LARGEST_SIZE, "200Gi")
    cluster.override(cluster.held("volume_can_grow"))
    cluster.run(600)
    cluster.scale("be", 4)
    cluster.run(600)
    assert (cluster.is_true("Ready"), cluster.holds()) == (True, [])

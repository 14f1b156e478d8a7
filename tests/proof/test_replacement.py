"""Replacing a backend loses no load, and leaves room for its replicas."""

import pytest

from doris_admin_operator.api import names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import GIB, harmless


def storage(size):
    return manifests.volumes("storage", manifests.STORAGE_DIR, size)


def begin_loads_as_a_pod_stops(cluster):
    def begin(write):
        if write[:2] == ("delete", "Pod"):
            cluster.doris.writing = True

    cluster.world.faults.query_seconds = 20
    cluster.tap.observers.append(begin)


@pytest.mark.parametrize(
    ("start", "shape", "pod"),
    [
        (clusters.integrated, {"be": 4}, "doris-be-1"),
        (clusters.decoupled, {}, "doris-cg1-1"),
        (clusters.decoupled, {"groups": {"cg1": 1}}, "doris-cg1-0"),
    ],
    ids=["a backend", "a compute node", "an only compute node"],
)
def test_a_load_that_begins_as_the_pod_stops_is_not_lost(start, shape, pod):
    cluster = start(writing=False, **shape)
    claim = cluster.claims()[f"storage-{pod}"]
    begin_loads_as_a_pod_stops(cluster)
    cluster.annotate(names.REPLACE, pod)
    cluster.settle()
    assert cluster.claims()[f"storage-{pod}"] != claim
    assert harmless(cluster)


def test_one_of_three_backends_keeps_the_volume_that_a_late_load_reached_until_that_is_flushed():
    cluster = clusters.integrated(be=3, writing=False)
    claim = cluster.claims()["storage-doris-be-1"]
    begin_loads_as_a_pod_stops(cluster)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.held("loads_are_flushed")
    assert cluster.claims()["storage-doris-be-1"] == claim
    cluster.tap.observers.pop()
    cluster.doris.writing = False
    cluster.settle()
    assert cluster.claims()["storage-doris-be-1"] != claim
    assert harmless(cluster)


def test_loads_that_reach_it_at_every_stop_end_in_a_hold_that_a_new_request_lifts():
    cluster = clusters.integrated(be=3, writing=False)
    claim = cluster.claims()["storage-doris-be-1"]
    begin_loads_as_a_pod_stops(cluster)

    def pause_once_it_is_back():
        cluster.doris.writing &= "deletionTimestamp" in cluster.kube.all("Pod").get("doris-be-1", {}).get(
            "metadata", {}
        )

    cluster.before_pass = pause_once_it_is_back
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.until(lambda: any("stopped 3 times" in hold["message"] for hold in cluster.holds()))
    assert (cluster.restarts(), cluster.claims()["storage-doris-be-1"]) == (["doris-be-1"] * 3, claim)
    cluster.tap.observers.pop()
    cluster.annotate(names.REPLACE, "doris-be-1@2")
    cluster.settle()
    assert cluster.claims()["storage-doris-be-1"] != claim
    assert harmless(cluster)


def test_a_request_that_is_withdrawn_during_the_check_leaves_the_backend_its_volume():
    cluster = clusters.integrated(be=3, writing=False)
    claims, pod = cluster.claims(), cluster.pods()["doris-be-1"]
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.until(lambda: cluster.pods().get("doris-be-1") not in (None, pod))
    cluster.tick()
    cluster.annotate(names.REPLACE, None)
    cluster.settle()
    assert cluster.claims() == claims
    assert harmless(cluster)


def test_a_backend_whose_peers_die_during_the_check_starts_again_on_its_volume():
    cluster = clusters.integrated(be=3, writing=False)
    claims = cluster.claims()
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.until(cluster.restarts)
    for pod in "doris-be-0", "doris-be-2":
        clusters.keep_down(cluster, pod)
    cluster.run(400)
    assert cluster.claims() == claims
    assert cluster.members("BACKENDS")["doris-be-1"] == "true"


@pytest.mark.parametrize("way", ["larger volumes", "less data"])
def test_a_dead_backend_whose_data_would_pass_the_watermark_again_keeps_its_volume(way):
    cluster = clusters.integrated(tables=({"buckets": 22, "tablet_bytes": 4 * GIB},), writing=False)
    claim = cluster.claims()["storage-doris-be-1"]
    clusters.keep_down(cluster, "doris-be-1")
    cluster.run(60)
    cluster.annotate(names.REPLACE, "doris-be-1")
    assert "88.0 GiB must be copied again" in cluster.held("data_fits")["message"]
    cluster.run(300)
    assert cluster.actions() == []
    if way == "larger volumes":
        cluster.edit("be", persistentVolumes=storage("200Gi"))
    else:
        cluster.sql("DROP TABLE sales.orders FORCE")
    cluster.until(lambda: cluster.claims().get("storage-doris-be-1") != claim, 600)
    clusters.keep_down(cluster, "doris-be-1", False)
    cluster.settle()
    assert cluster.harm().tablets_lost == 0


@pytest.mark.parametrize("backends", [3, 4])
def test_a_smaller_volume_takes_the_place_of_a_full_one_only_where_peers_can_take_the_rest(backends):
    cluster = clusters.integrated(be=backends, tables=({"buckets": 40},), writing=False)
    cluster.annotate(names.ALLOW_VOLUME_CHANGE, "true")
    cluster.edit("be", persistentVolumes=storage("20Gi"))
    cluster.annotate(names.REPLACE, "doris-be-1")
    if backends == 3:
        assert "17.0 GiB for that" in cluster.held("data_fits")["message"]
        assert cluster.restarts() == []
    else:
        cluster.settle()
        assert cluster.restarts() == ["doris-be-1"]
        assert harmless(cluster)


@pytest.mark.parametrize("dropped", [False, True], ids=["a table", "a dropped table"])
def test_a_backend_that_is_only_restarting_keeps_its_last_replicas_whatever_is_said_of_its_loads(dropped):
    cluster = clusters.integrated(be=4, tables=({"replicas": 1, "buckets": 8},), writing=False)
    if dropped:
        cluster.sql("DROP TABLE sales.orders")
    claims = cluster.claims()
    clusters.restart(cluster, "be")
    cluster.until(cluster.restarts)
    cluster.annotate(names.REPLACE, "doris-be-3")
    cluster.annotate(names.OVERRIDE, "loads_are_flushed=doris-be-3")
    cluster.run(600)
    assert cluster.claims() == claims

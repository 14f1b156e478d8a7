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


@pytest.mark.parametrize("way", ["one more backend", "the override"])
def test_a_backend_that_cannot_be_drained_is_emptied_only_when_a_person_gives_up_late_loads(way):
    cluster = clusters.integrated(be=3, writing=False)
    claim = cluster.claims()["storage-doris-be-1"]
    begin_loads_as_a_pod_stops(cluster)
    cluster.annotate(names.REPLACE, "doris-be-1")
    hold = cluster.held("loads_are_flushed")
    assert "Raise beSpec.replicas" in hold["message"]
    assert hold["override"] in hold["message"]
    assert cluster.actions() == []
    if way == "the override":
        cluster.override(hold)
    else:
        cluster.scale("be", 4)
    cluster.settle()
    assert cluster.claims()["storage-doris-be-1"] != claim
    assert (cluster.harm().loads_lost > 0) == (way == "the override")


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

"""Stopping a whole cluster, and waking it."""

import pytest

from doris_admin_operator.api import kinds
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import names_of
from tests.proof.kubernetes import NAMESPACE

NO_VOLUME = {"replicas": 2, "persistentVolumes": None, "ephemeral": True}


def put_to_sleep(cluster):
    cluster.patch({"hibernate": True})
    cluster.until(lambda: cluster.is_true("Hibernated"))


@pytest.mark.parametrize("start", [lambda: clusters.integrated(fe=3, broker=1), clusters.decoupled], ids=["dcr", "ddc"])
def test_hibernation_stops_pods_in_order_and_keeps_members_and_volumes(start):
    cluster = start()
    claims, members = cluster.claims(), cluster.members("BACKENDS", "BackendId")
    cluster.patch({"hibernate": True})
    gone = []

    def asleep():
        kinds_left = {pod.split("-")[1] for pod in cluster.pods()}
        gone.extend(kind for kind in ("be", "cg1", "fe", "ms") if kind not in kinds_left and kind not in gone)
        return cluster.is_true("Hibernated")

    cluster.until(asleep)
    assert gone.index("fe") > max(gone.index("be"), gone.index("cg1"))
    cluster.run(3600)
    assert not cluster.is_true("Stalled")
    cluster.patch({"hibernate": False})
    cluster.settle()
    assert (cluster.claims(), cluster.members("BACKENDS", "BackendId")) == (claims, members)
    assert cluster.statements() == []
    assert cluster.harm().tablets_lost == cluster.harm().loads_lost == 0


def test_a_scale_in_while_asleep_waits_for_the_waking_and_drains():
    cluster = clusters.integrated(be=4)
    put_to_sleep(cluster)
    cluster.scale("be", 3)
    cluster.run(60)
    cluster.patch({"hibernate": False})
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(3))
    assert cluster.harm().tablets_lost == cluster.harm().loads_lost == cluster.harm().loads_stranded == 0


def test_a_cluster_with_no_volumes_does_not_hibernate():
    cluster = clusters.integrated(persistent=False)
    cluster.patch({"hibernate": True})
    cluster.held("last_copy")
    assert cluster.actions() == []


@pytest.mark.parametrize(
    "edited", [None, manifests.volumes("data", manifests.STORAGE_DIR)], ids=["volume removed", "volume renamed"]
)
def test_backends_do_not_wake_without_the_volumes_that_they_slept_on(edited):
    cluster = clusters.integrated(writing=False)
    original = cluster.body()["spec"]["beSpec"]["persistentVolumes"]
    cluster.patch({"hibernate": True, "beSpec": {"persistentVolumes": edited}})
    cluster.until(lambda: not cluster.pods(), 900)
    cluster.patch({"hibernate": False})
    cluster.run(600)
    assert not cluster.pods("be")
    cluster.override(cluster.held("data_stays_on_claim"))
    cluster.run(300)
    assert not cluster.pods("be")
    assert "would wake empty" in cluster.condition("Valid")["message"]
    cluster.edit("be", persistentVolumes=original)
    cluster.settle()
    assert cluster.harm().tablets_lost == 0


def test_a_group_that_is_removed_while_asleep_wakes_to_flush_its_loads():
    cluster = clusters.decoupled(groups={"cg1": 2, "cg2": 1})
    put_to_sleep(cluster)
    cluster.doris.writing = False
    cluster.patch({"hibernate": False, "computeGroups": cluster.body()["spec"]["computeGroups"][1:]})
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == {"doris-cg2-0"}
    assert cluster.harm().loads_lost == 0


def test_volumes_grow_while_asleep_and_the_statefulset_stays():
    cluster = clusters.integrated()
    put_to_sleep(cluster)
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "200Gi"))
    cluster.run(120)
    assert cluster.kube.all("StatefulSet")["doris-be"]["spec"]["replicas"] == 0
    cluster.patch({"hibernate": False})
    cluster.settle()
    assert cluster.kube.all(kinds.CLAIM.name)["storage-doris-be-0"]["status"]["capacity"]["storage"] == "200Gi"


def test_a_lost_config_does_not_lift_the_hold_on_data_that_is_on_no_volume():
    config, fields = clusters.with_conf("be", "be.conf", "")
    log_only = {
        "replicas": 3,
        "ephemeral": True,
        "persistentVolumes": manifests.volumes("log", "/opt/apache-doris/be/log"),
    }
    cluster = clusters.integrated(config, be=fields | log_only, writing=False)
    cluster.delete(kinds.CONFIG_MAP, "be")
    cluster.patch({"hibernate": True})
    cluster.held("last_copy")
    assert cluster.actions() == []


def test_a_group_that_is_removed_in_the_same_edit_drains_before_the_rest_stop():
    cluster = clusters.decoupled(groups={"cg1": 2, "cg2": NO_VOLUME})
    cluster.patch({"computeGroups": cluster.body()["spec"]["computeGroups"][:1]})
    put_to_sleep(cluster)
    assert "doris-cg2" not in cluster.kube.all("StatefulSet")
    assert cluster.harm().loads_lost == 0


@pytest.mark.parametrize("path", ["/data/doris", f"{manifests.STORAGE_DIR}/inner"])
def test_backends_do_not_wake_on_another_data_path(path):
    config, fields = clusters.with_conf("be", "be.conf", "")
    cluster = clusters.integrated(config, be=fields | {"replicas": 3}, writing=False)
    put_to_sleep(cluster)
    cluster.apply(manifests.config_map("be", {"be.conf": f"storage_root_path = {path}\n"}))
    cluster.patch({"hibernate": False})
    cluster.run(300)
    assert not cluster.pods("be")
    assert manifests.STORAGE_DIR in cluster.held("data_stays_on_claim")["message"]
    cluster.apply(config)
    cluster.settle()
    assert cluster.is_true("TabletsHealthy")


def test_a_compute_group_does_not_wake_without_the_volume_that_has_its_loads():
    cluster = clusters.decoupled()
    put_to_sleep(cluster)
    cluster.edit("cg1", persistentVolumes=None, ephemeral=True)
    cluster.patch({"hibernate": False})
    cluster.run(300)
    assert not cluster.pods("cg1")
    assert cluster.holds("data_stays_on_claim")


def test_a_drain_that_slept_waits_for_its_node_to_wake_and_flush():
    cluster = clusters.decoupled(groups={"cg1": 1})
    cluster.scale("cg1", 0)
    cluster.run(10)
    put_to_sleep(cluster)
    cluster.run(300)
    cluster.patch({"hibernate": False})
    cluster.settle()
    assert not cluster.pods("cg1")
    assert cluster.harm().loads_lost == cluster.harm().loads_stranded == 0


def test_the_guards_are_asked_again_after_a_waking_that_one_group_missed():
    configured = {"replicas": 1, "configMaps": [{"name": "cg2", "mountPath": "/etc/doris"}]}
    config = manifests.config_map("cg2", {"be.conf": ""})
    cluster = clusters.decoupled(config, groups={"cg1": NO_VOLUME, "cg2": configured}, writing=False)
    put_to_sleep(cluster)
    cluster.delete(kinds.CONFIG_MAP, "cg2")
    cluster.patch({"hibernate": False})
    cluster.run(300)
    cluster.doris.writing = True
    cluster.run(60)
    cluster.patch({"hibernate": True})
    cluster.held("loads_are_flushed")
    assert len(cluster.pods("cg1")) == 2


def test_a_quorum_that_does_not_wake_is_reported_as_lost():
    cluster = clusters.integrated(fe=3, writing=False)
    put_to_sleep(cluster)
    for pod in names_of("fe", (1, 2)):
        cluster.nodes.refuse_scheduling(NAMESPACE, pod, True)
    cluster.patch({"hibernate": False})
    cluster.run(60)
    assert not cluster.is_true("Stalled")
    cluster.until(lambda: cluster.condition("Quorum")["reason"] == "QuorumLost", 900)
    assert ".." not in cluster.condition("Quorum")["message"]

"""Status is written whatever else fails, is not Ready while data is unreadable, and no wait lasts for ever."""

import json

import pytest

from doris_admin_operator.api import kinds, limits, names
from doris_admin_operator.runtime.ports import KubeError
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig
from tests.proof.kubernetes import NAMESPACE

MEMORY = "doris-dcr-memory"


@pytest.mark.parametrize("code", [403, 422, 500])
def test_a_refused_write_of_the_memory_is_reported_with_what_is_seen(code, monkeypatch):
    cluster = clusters.integrated()
    patch = cluster.kube.patch

    def refusing(kind, namespace, name, changes):
        if name == MEMORY:
            raise KubeError(code, "a policy says no")
        return patch(kind, namespace, name, changes)

    with monkeypatch.context() as during:
        during.setattr(cluster.kube, "patch", refusing)
        cluster.nodes.hang(NAMESPACE, "doris-be-0")
        cluster.run(200)
    stalled = cluster.condition("Stalled")
    assert (cluster.is_true("Ready"), stalled["reason"]) == (False, "MemoryNotWritten")
    assert "a policy says no" in stalled["message"]
    assert cluster.status()["beStatus"]["ready"] == 2
    cluster.settle()


def test_a_cluster_whose_data_is_lost_is_not_ready_until_the_table_is_dropped():
    cluster = clusters.integrated(tables=({"table": "t", "replicas": 1, "buckets": 6},), writing=False)
    cluster.nodes.lose_volume(NAMESPACE, "doris-be-1")
    cluster.run(900)
    assert (cluster.is_true("Ready"), cluster.condition("Ready")["reason"]) == (False, "Unrecoverable")
    cluster.sql("DROP TABLE sales.t FORCE")
    cluster.settle()


def test_a_roll_whose_repair_stands_still_calls_a_person_and_goes_on_by_itself():
    cluster = clusters.integrated()
    clusters.stall_drains(cluster)
    clusters.restart(cluster, "be")
    cluster.run(3000)
    assert not cluster.is_true("Stalled")
    cluster.run(1200)
    assert cluster.condition("Stalled")["reason"] == "RepairStalled"
    clusters.stall_drains(cluster, False)
    cluster.settle()
    assert len(cluster.restarts()) == 3


@pytest.mark.parametrize("sizes", [{"be": limits.REPLICAS + 1}, {"be": -1}, {"recycler": 1}])
def test_a_size_in_the_memory_that_cannot_be_is_refused(sizes):
    cluster = clusters.integrated(writing=False)
    text = json.dumps(cluster.memory() | {"sizes": sizes})
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, MEMORY, {"data": {"memory.json": text}})
    cluster.reconcile()
    assert cluster.condition("Valid")["reason"] == "UnreadableMemory"


def test_a_statefulset_that_is_scaled_past_the_limit_by_hand_is_put_back():
    cluster = clusters.integrated(writing=False)
    cluster.kube.patch(kinds.STATEFUL_SET, NAMESPACE, "doris-be", {"spec": {"replicas": 10**9}})
    cluster.reconcile()
    assert cluster.kube.all("StatefulSet")["doris-be"]["spec"]["replicas"] <= limits.REPLICAS
    assert cluster.memory()["sizes"]["be"] <= limits.REPLICAS


def test_a_secret_of_the_users_with_the_operators_name_is_left_alone():
    cluster, name = rig.Rig(), "doris-dcr-credentials"
    cluster.apply(manifests.auth_secret(name, "root", "one"), manifests.doris_cluster(authSecret=name))
    before = cluster.kube.all("Secret")[name]
    cluster.run(300)
    assert cluster.kube.all("Secret")[name] == before
    assert cluster.condition("Valid")["reason"] == "NameTaken"


def test_a_repair_that_is_slow_but_moves_calls_nobody():
    cluster = clusters.integrated(tables=({"buckets": 60, "tablet_bytes": 2**30},), writing=False)
    cluster.world.faults.clone_bytes_per_second = 2**20
    cluster.annotate(names.REPLACE, "doris-be-1")
    for _ in range(12):
        cluster.run(600)
        assert cluster.condition("Stalled")["reason"] != "RepairStalled"
    assert not cluster.is_true("TabletsHealthy")


def test_a_roll_quotes_no_heartbeat_that_failed_before_the_pod_was_back():
    cluster, said = clusters.zoned(), set()
    cluster.upgrade("3.0.9", "be")
    cluster.before_pass = lambda: said.add(cluster.condition("Ready").get("message", ""))
    cluster.settle()
    assert any("has only just started" in each for each in said)
    assert not [each for each in said if "Exception" in each]


def test_a_scale_under_a_pause_is_said_to_be_paused():
    cluster = clusters.integrated()
    cluster.annotate(names.PAUSED, "true")
    cluster.scale("be", 6)
    cluster.run(30)
    assert cluster.condition("Ready")["message"].endswith("stays so while the cluster is paused.")


def test_a_hold_names_the_field_that_a_pool_has_its_image_or_setting_from():
    cluster = clusters.zoned()
    cluster.upgrade("2.1.8", "be")
    cluster.edit("be-c", image=manifests.image("be", "2.1.7"))
    cluster.held("upgrade_path")
    assert {hold["message"].split()[0] for hold in cluster.holds()} == {"beSpec.image", "bePools[c].image"}
    cluster = clusters.zoned()
    cluster.edit("be", config={"no_such_key": 1})
    cluster.held("setting_is_known")
    assert {hold["message"].split()[0] for hold in cluster.holds()} == {"beSpec.config"}


def test_the_advice_for_a_mistyped_zone_works():
    cluster = clusters.zoned()
    pools = cluster.body()["spec"]["bePools"]
    cluster.patch({"bePools": [*pools, {"name": "d", "zone": "zone-x", "replicas": 1}]})
    cluster.until(lambda: cluster.is_true("Stalled"))
    assert "If zone-x is the wrong zone, give the pool another name too" in cluster.condition("Stalled")["message"]
    cluster.patch({"bePools": [*pools, {"name": "e", "zone": "zone-a", "replicas": 1}]})
    cluster.settle()
    assert (list(cluster.pods("be-d")), list(cluster.pods("be-e"))) == ([], ["doris-be-e-0"])

"""Compute groups under a write load."""

import json
import random

import pytest

from doris_admin_operator.api import kinds
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import harmless, names_of
from tests.proof.kubernetes import NAMESPACE


def groups_in_doris(cluster):
    tags = {pod: json.loads(tag) for pod, tag in cluster.members("BACKENDS", "Tag").items()}
    return {pod: (tag["compute_group_name"], tag["compute_group_id"]) for pod, tag in tags.items()}


def lists_exactly(cluster, pods):
    cluster.run(60)
    assert cluster.members("BACKENDS") == dict.fromkeys(pods, "true")
    assert not clusters.draining(cluster)
    assert set(cluster.pods("cg")) == set(pods)
    return True


@pytest.mark.parametrize("view_delay", [0, 20], ids=["a prompt view", "a view that lags"])
@pytest.mark.parametrize("sizes", [(2,), (0, 3), (1, 0)], ids=str)
def test_scaling_loses_no_load(sizes, view_delay):
    cluster = clusters.decoupled(groups={"cg1": 5})
    cluster.world.faults.view_delay_seconds = view_delay
    for size in sizes:
        cluster.scale("cg1", size)
        cluster.settle()
        assert lists_exactly(cluster, names_of("cg1", range(size)))
    assert harmless(cluster)


@pytest.mark.parametrize("delay", range(5, 160, 15))
@pytest.mark.parametrize("low", [2, 0])
def test_nodes_that_are_wanted_again_finish_their_drain_and_come_back(low, delay):
    cluster = clusters.decoupled(groups={"cg1": 5})
    cluster.scale("cg1", low)
    cluster.run(delay)
    cluster.scale("cg1", 6)
    cluster.settle()
    assert lists_exactly(cluster, names_of("cg1", range(6)))
    assert harmless(cluster)


def test_without_the_drain_loads_are_lost():
    cluster = clusters.decoupled(groups={"cg1": 5}, enableDecommission=False)
    cluster.scale("cg1", 2)
    cluster.settle()
    assert not any("DECOMMISSION" in sql for sql in cluster.statements())
    assert cluster.harm().loads_lost > 0


def test_the_last_node_stays_until_its_own_loads_are_flushed():
    cluster = clusters.decoupled(groups={"cg1": 1})
    cluster.world.faults.wal_flush_seconds = 900
    cluster.scale("cg1", 0)
    assert "unflushed loads" in cluster.held("loads_are_flushed")["message"]
    assert cluster.status()["computeGroupStatuses"][0]["phase"] == "ScaleDownFailed"
    cluster.settle()
    assert harmless(cluster)


def test_a_removed_group_leaves_doris_and_then_kubernetes():
    cluster = clusters.decoupled(groups={"cg1": 2, "cg_2": 2})
    cluster.patch({"computeGroups": [manifests.compute_group("cg1", 2)]})
    cluster.settle()
    assert lists_exactly(cluster, names_of("cg1", range(2)))
    assert not [name for kind in ("StatefulSet", "Service") for name in cluster.kube.all(kind) if "cg-2" in name]
    assert cluster.status()["clusterHealth"]["cgCount"] == 1
    assert harmless(cluster)


def test_a_renamed_group_is_the_same_group_even_after_zero():
    cluster = clusters.decoupled(groups={"cg1": 3})
    ((_, identity),) = set(groups_in_doris(cluster).values())
    cluster.sql("ALTER SYSTEM RENAME COMPUTE GROUP cg1 etl")
    cluster.run(40)
    for size in (0, 3):
        cluster.scale("cg1", size)
        cluster.settle()
    assert set(groups_in_doris(cluster).values()) == {("etl", identity)}
    assert cluster.restarts() == []
    assert harmless(cluster)


def test_a_node_that_joins_under_any_old_name_is_brought_back():
    cluster = clusters.decoupled(groups={"cg1": 2})
    ((_, identity),) = set(groups_in_doris(cluster).values())
    cluster.sql("ALTER SYSTEM RENAME COMPUTE GROUP cg1 etl")
    cluster.run(45)
    cluster.scale("cg1", 3)
    cluster.run(5)
    cluster.sql("ALTER SYSTEM RENAME COMPUTE GROUP etl nightly")
    cluster.until(lambda: len({group for _, group in groups_in_doris(cluster).values()}) == 2, 120)
    cluster.run(30)
    cluster.settle()
    assert groups_in_doris(cluster) == dict.fromkeys(names_of("cg1", range(3)), ("nightly", identity))
    assert cluster.restarts() == []
    assert harmless(cluster)


@pytest.mark.parametrize("forgets", [False, True])
def test_a_node_that_a_person_moved_to_another_group_is_reported_and_left(forgets):
    cluster = clusters.decoupled(groups={"cg1": 3})
    cluster.operator_runs = False
    address = clusters.address(cluster, "doris-cg1-0")
    cluster.sql(f'ALTER SYSTEM DROPP BACKEND "{address}"')
    cluster.sql(f'ALTER SYSTEM ADD BACKEND "{address}" PROPERTIES ("tag.compute_group_name" = "vip")')
    if forgets:
        cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.run(45)
    cluster.operator_runs = True
    cluster.run(300)
    assert "doris-cg1-0 outside compute group cg1" in cluster.warnings()["SplitComputeGroup"]
    assert cluster.statements() == []


def test_a_meta_service_outage_only_delays_a_drain():
    cluster = clusters.decoupled(groups={"cg1": 4})
    cluster.scale("cg1", 2)
    cluster.run(15)
    clusters.keep_down(cluster, "doris-ms-0")
    cluster.run(900)
    assert len(cluster.pods("cg1")) == 4
    assert cluster.status()["clusterHealth"]["health"] == "red"
    clusters.keep_down(cluster, "doris-ms-0", False)
    cluster.settle()
    assert lists_exactly(cluster, names_of("cg1", range(2)))
    assert cluster.status()["clusterHealth"]["health"] == "green"
    assert harmless(cluster)


def test_a_stuck_group_holds_up_no_other():
    cluster = clusters.decoupled(groups={"cg1": 2, "cg2": 3})
    cluster.upgrade("3.0.9-broken", "cg1")
    cluster.until(lambda: cluster.is_true("Stalled"))
    cluster.scale("cg2", 2)
    cluster.upgrade("3.0.9", "cg2")
    cluster.until(lambda: [each["phase"] for each in cluster.status().get("computeGroupStatuses", ())][1:] == ["Ready"])
    assert cluster.status()["clusterHealth"]["health"] == "yellow"
    assert set(cluster.restarts()) == {"doris-cg1-1", "doris-cg2-0", "doris-cg2-1"}


@pytest.mark.parametrize("seed", range(6))
def test_after_twenty_quick_autoscaler_changes_doris_lists_exactly_the_running_pods(seed):
    cluster = clusters.decoupled(groups={"cg1": {"replicas": 3, "autoScalingPolicy": {"external": True}}})
    chance, spec = random.Random(seed), cluster.body()["spec"]
    for _ in range(20):
        size = chance.randrange(7)
        cluster.kube.patch(kinds.SCALER, NAMESPACE, "doris-cg1", {"spec": {"replicas": size}})
        cluster.run(chance.choice([5, 5, 15, 40]))
    cluster.settle()
    assert lists_exactly(cluster, names_of("cg1", range(size)))
    assert cluster.body()["spec"] == spec
    assert harmless(cluster)


def test_a_roll_drains_each_node_whose_loads_are_on_no_volume():
    cluster = clusters.decoupled(groups={"cg1": 3}, persistent=False)
    ((name, identity),) = set(groups_in_doris(cluster).values())
    clusters.restart(cluster, "cg-cg1")
    cluster.settle()
    assert cluster.restarts() == ["doris-cg1-2", "doris-cg1-1", "doris-cg1-0"]
    assert set(groups_in_doris(cluster).values()) == {(name, identity)}
    assert harmless(cluster)


def test_an_upgrade_takes_the_meta_service_first_and_the_fe_last():
    cluster = clusters.decoupled(ms=2, fe={"replicas": 3, "electionNumber": 3}, groups={"cg1": 2})
    cluster.upgrade("3.1.0", "fe", "cg1", "ms")
    cluster.settle()
    assert [pod.split("-")[1] for pod in cluster.restarts()] == ["ms"] * 2 + ["cg1"] * 2 + ["fe"] * 3
    assert harmless(cluster)


def test_an_fe_leaves_once_the_meta_service_lets_it():
    cluster = clusters.decoupled(fe=3)
    cluster.scale("fe", 1)
    cluster.settle()
    assert cluster.members("FRONTENDS") == {"doris-fe-0": "true"}
    assert harmless(cluster)


def test_the_last_node_is_not_given_up_on_when_it_restarts_late_in_its_drain():
    cluster = clusters.decoupled(groups={"cg1": 1})
    cluster.world.faults.wal_flush_seconds = 900
    cluster.scale("cg1", 0)
    cluster.held("loads_are_flushed")
    cluster.nodes.restart_container(NAMESPACE, "doris-cg1-0")
    cluster.settle()
    assert not cluster.pods("cg1")
    assert harmless(cluster)


def test_nodes_that_lose_their_volume_from_the_spec_leave_no_load_on_it():
    cluster = clusters.decoupled()
    volumes = [cluster.process(pod).volumes[0] for pod in cluster.pods("cg1")]
    cluster.edit("cg1", persistentVolumes=None, ephemeral=True)
    cluster.override(cluster.held("data_stays_on_claim"))
    cluster.settle()
    assert len(cluster.restarts()) == 3
    assert [volume.unflushed_loads for volume in volumes] == [0, 0, 0]


def test_a_node_with_no_volume_is_not_restarted_while_doris_cannot_be_read():
    cluster = clusters.decoupled(groups={"cg1": {"replicas": 3, "persistentVolumes": None, "ephemeral": True}})
    clusters.keep_down(cluster, "doris-fe-0")
    cluster.run(10)
    clusters.restart(cluster, "cg-cg1")
    cluster.nodes.kill(NAMESPACE, "doris-cg1-0")
    cluster.run(300)
    assert cluster.restarts() == []
    clusters.keep_down(cluster, "doris-fe-0", False)
    cluster.settle()
    assert cluster.harm().loads_lost == 0


def test_a_group_that_is_removed_while_it_has_no_statefulset_still_goes():
    cluster = clusters.decoupled(groups={"cg1": 2, "cg2": 2})
    cluster.delete(kinds.STATEFUL_SET, "doris-cg2", cascade="Orphan")
    cluster.patch({"computeGroups": cluster.body()["spec"]["computeGroups"][:1]})
    cluster.settle(1200)
    assert not cluster.pods("cg2")
    assert not [name for name in cluster.kube.all("Service") if "cg2" in name]
    assert harmless(cluster)


def test_an_autoscaler_takes_no_node_away_that_is_down():
    cluster = clusters.decoupled(groups={"cg1": {"replicas": 3, "autoScalingPolicy": {"external": True}}})
    clusters.keep_down(cluster, "doris-cg1-2")
    cluster.kube.patch(kinds.SCALER, NAMESPACE, "doris-cg1", {"spec": {"replicas": 2}})
    assert "Bring it back" in cluster.held("loads_are_flushed")["message"]
    clusters.keep_down(cluster, "doris-cg1-2", False)
    cluster.settle()
    assert (sorted(cluster.pods("cg1")), cluster.harm().loads_stranded) == (["doris-cg1-0", "doris-cg1-1"], 0)

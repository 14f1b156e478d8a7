"""A DorisDisaggregatedCluster's compute groups, under a write load."""

import json

from doris_admin_operator.sandbox.doris import faults, harm
from tests.e2e import harness_manifests as manifests

CLONE_SPEED = faults.Faults().clone_bytes_per_second


def loaded(env, **groups):
    cluster = env.deploy(manifests.disaggregated_cluster(groups=groups))
    cluster.seed(replicas=1, buckets=8)
    cluster.write_load()
    env.wait_until(lambda: cluster.doris(every_node_has_unflushed_loads))
    return cluster


def every_node_has_unflushed_loads(doris):
    return all(backend.process.volumes[0].unflushed_loads for backend in doris.backends.values())


def assert_settles_at(cluster, **sizes):
    """Doris lists exactly the running pods, each of which takes loads."""
    cluster.wait_ready()
    expected = sorted(f"doris-{group}-{ordinal}" for group, size in sizes.items() for ordinal in range(size))
    rows = cluster.backends()
    assert sorted(rows) == cluster.env.names("Pod", "app.doris.disaggregated.type=compute") == expected
    assert all((row["Alive"], row["SystemDecommissioned"]) == ("true", "false") for row in rows.values())
    cluster.env.wait_until(lambda: cluster.doris(every_node_has_unflushed_loads))
    assert cluster.harm() == harm.Harm()


def stall_a_scale_in(cluster, group, replicas):
    cluster.env.set_faults(clone_bytes_per_second=0)
    cluster.scale(group, replicas)
    cluster.env.wait_until(lambda: cluster.group_status(group)["drain"])
    assert cluster.group_status(group)["phase"] == "Decommissioning"


def test_five_to_two_loses_nothing_and_a_control_without_the_drain_loses_loads(env):
    cluster = loaded(env, cg1=5)
    cluster.scale("cg1", 2)
    assert_settles_at(cluster, cg1=2)
    reasons = [record.reason for record in cluster.audit()]
    assert (reasons[0], set(reasons[1:])) == ("Drain", {"DropMember"})
    header, row = env.kubectl("get", "ddc").stdout.splitlines()
    assert dict(zip(header.split()[1:8], row.split()[1:8], strict=True)) == {
        "CLUSTERHEALTH": "green",
        "MSPHASE": "Ready",
        "FEPHASE": "Ready",
        "CGCOUNT": "1",
        "CGAVAILABLECOUNT": "1",
        "CGFULLAVAILABLECOUNT": "1",
        "READY": "True",
    }

    cluster.patch({"enableDecommission": False})
    cluster.scale("cg1", 1)
    cluster.wait_ready()
    assert env.harm().loads_lost > 0


def test_a_renamed_group_goes_to_zero_and_comes_back_under_its_new_name(env):
    cluster = loaded(env, cg1=3)
    identity, pods = cluster.group_status("cg1")["computeGroupId"], env.pod_uids()
    cluster.sql("ALTER SYSTEM RENAME COMPUTE GROUP cg1 reports")
    env.wait_until(lambda: cluster.group_status("cg1")["computeGroupName"] == "reports")
    assert_settles_at(cluster, cg1=3)
    assert env.pod_uids() == pods

    cluster.scale("cg1", 0)
    assert_settles_at(cluster, cg1=0)
    assert cluster.status()["clusterHealth"]["health"] == "green"

    cluster.scale("cg1", 3)
    assert_settles_at(cluster, cg1=3)
    tags = [json.loads(row["Tag"]) for row in cluster.backends().values()]
    assert {(tag["compute_group_id"], tag["compute_group_name"]) for tag in tags} == {(identity, "reports")}


def test_nodes_that_are_wanted_again_mid_drain_finish_it_and_are_added_back_while_the_view_lags(env):
    cluster = loaded(env, cg1=5)
    pods, before = env.pod_uids(), cluster.backends()
    env.set_faults(view_delay_seconds=15)
    stall_a_scale_in(cluster, "cg1", 2)
    cluster.scale("cg1", 6)
    env.wait_until(lambda: "doris-cg1-5" in cluster.backends())
    assert cluster.condition("Ready")["status"] == "False"

    env.set_faults(clone_bytes_per_second=CLONE_SPEED)
    assert_settles_at(cluster, cg1=6)
    after = cluster.backends()
    renewed = {pod for pod in before if after[pod]["BackendId"] != before[pod]["BackendId"]}
    assert renewed == {"doris-cg1-2", "doris-cg1-3", "doris-cg1-4"}
    assert env.pod_uids().items() > pods.items()


def test_a_drain_waits_out_a_meta_service_outage_and_a_view_that_lags_by_minutes(env):
    cluster = loaded(env, cg1=3)
    stall_a_scale_in(cluster, "cg1", 2)
    env.refuse_scheduling("doris-ms-0")
    env.delete_and_await_another("Pod", "doris-ms-0")
    env.wait_until(lambda: cluster.status()["clusterHealth"]["health"] == "red")
    env.set_faults(clone_bytes_per_second=CLONE_SPEED)
    env.stays(lambda: "doris-cg1-2" in env.ready_pods(), seconds=90)

    env.set_faults(view_delay_seconds=120)
    env.refuse_scheduling("doris-ms-0", False)
    assert_settles_at(cluster, cg1=2)


def test_a_removed_group_leaves_doris_and_then_kubernetes_while_another_is_stuck(env):
    cluster = loaded(env, stuck=2, gone=2)
    env.hang("doris-stuck-0")
    env.wait_until(lambda: cluster.group_status("stuck")["alive"] == 1)
    env.refuse_scheduling("doris-stuck-2")
    cluster.patch({"computeGroups": [manifests.compute_group("stuck", 3)]})

    env.wait_until(lambda: env.get("StatefulSet", "doris-gone") is None)
    assert sorted(cluster.backends()) == ["doris-stuck-0", "doris-stuck-1"]
    assert cluster.condition("Ready")["status"] == "False"
    env.wait_until(lambda: not [name for name in env.names("Service") if "gone" in name])

    env.hang("doris-stuck-0", False)
    env.refuse_scheduling("doris-stuck-2", False)
    assert_settles_at(cluster, stuck=3)


def test_foundationdb_is_waited_for_by_name_and_clashing_group_ids_are_refused(env):
    for ids in (["etl_a", "etl-a"], ["etl", "etl"], ["Etl!"], ["e" * 60]):
        groups = [manifests.compute_group(each, 1) for each in ids]
        refusal = env.apply(
            manifests.merged(manifests.disaggregated_cluster(), {"spec": {"computeGroups": groups}}), check=False
        )
        assert refusal.returncode == 1
        assert all(each in refusal.stderr for each in ids), refusal.stderr

    ms = {"fdb": {"address": None, "configMapNamespaceName": {"name": "fdb-config", "namespace": env.namespace}}}
    cluster = env.deploy(manifests.disaggregated_cluster(ms=ms, groups={"cg1": 1}), wait=False)
    assert "fdb-config" in cluster.wait_condition("Ready", "False", "MissingConfigMap")["message"]
    env.apply(manifests.config_map("fdb-config", {"cluster-file": ""}))
    cluster.wait_condition("Ready", "False", "MissingFoundationDB")
    assert env.names("Pod") == []
    env.apply(manifests.config_map("fdb-config", {"cluster-file": "sandbox:sandbox@127.0.0.1:4500\n"}))
    cluster.wait_ready()
    assert list(cluster.backends()) == ["doris-cg1-0"]

"""Scaling the backends of a DorisCluster."""

import json

from doris_admin_operator.api import names
from doris_admin_operator.sandbox.doris import faults, harm
from tests.e2e import harness_manifests as manifests

CLONE_SPEED = faults.Faults().clone_bytes_per_second


def backends(*ordinals):
    return {f"doris-be-{ordinal}" for ordinal in ordinals}


def draining(cluster):
    return {pod for pod, row in cluster.backends().items() if row["SystemDecommissioned"] == "true"}


def claims(env):
    return {name.removeprefix("storage-") for name in env.names("PersistentVolumeClaim") if "-be-" in name}


def test_twelve_to_nine_drains_the_top_three_together_and_leaves_a_trail(env):
    cluster = env.deploy(manifests.doris_cluster(be=12))
    cluster.seed(buckets=24)
    cluster.write_load()
    pods = env.pod_uids()

    edit = json.dumps({"spec": {"beSpec": {"replicas": 9}}})
    env.kubectl("patch", "dcr/doris", "--type=merge", "--field-manager=capacity-bot", f"--patch={edit}")
    env.kubectl("label", "dcr/doris", "edited=later")
    env.kubectl("wait", "dcr/doris", "--for=condition=Ready", "--timeout=120s")

    assert set(cluster.backends()) == backends(*range(9))
    assert env.pod_uids() == {name: uid for name, uid in pods.items() if name not in backends(9, 10, 11)}
    assert env.harm() == harm.Harm()
    assert cluster.group_status("be")["keptVolumes"] == [f"storage-doris-be-{ordinal}" for ordinal in (9, 10, 11)]
    assert claims(env) == backends(*range(12))
    env.wait_until(lambda: env.events("Drain") and env.events("ScaleIn"))

    (record,) = cluster.audit()
    assert (record.reason, record.outcome, record.generation) == ("Drain", "ok", 2)
    assert (record.field_manager, record.target.split()[0]) == ("capacity-bot", "doris-fe-0")
    assert {pod for pod in pods if f"{pod}." in record.sql} == backends(9, 10, 11)
    sent = cluster.doris(lambda doris: [entry.sql for entry in doris.changes if "DECOMMISSION" in entry.sql])
    assert sent == [f"/* doris-admin-operator audit={record.id} */ {record.sql}"]
    logged = [json.loads(line)["audit"]["outcome"] for line in env.log_lines() if record.id in line]
    assert logged == ["unknown", "ok"]


def test_control_shrinking_the_statefulset_loses_the_tablets_that_an_edit_keeps(env):
    cluster = env.deploy(manifests.doris_cluster(be=5, persistent=False))
    # Doris copies small tablets away in the seconds that a backend takes to stop.
    cluster.seed(replicas=1, tablet_bytes=4 * 2**30)
    cluster.scale("be", 4)
    cluster.wait_ready()
    assert env.harm().tablets_lost == 0

    cluster.annotate(names.PAUSED, "true")
    cluster.wait_condition("Paused")
    env.kubectl("scale", "statefulset/doris-be", "--replicas=3")
    env.wait_until(lambda: env.harm().tablets_lost > 0)


def test_a_stalled_drain_is_reported_never_forced_and_cancelled_by_raising_the_replicas(env):
    cluster = env.deploy(manifests.doris_cluster(be={"replicas": 5, "deleteDrainedVolumes": True}))
    cluster.seed()
    cluster.write_load()
    pods = env.pod_uids()
    env.set_faults(lose_reply_to=["DECOMMISSION BACKEND"])
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_tablet_scheduler" = "true")')

    cluster.scale("be", 3)
    drain = env.wait_until(lambda: cluster.group_status("be")["drain"])
    assert {member["pod"] for member in drain["members"]} == draining(cluster) == backends(3, 4)
    assert drain["tabletsLeft"] == drain["tabletsAtStart"] > 0
    assert [(record.reason, record.outcome) for record in cluster.audit()] == [("Drain", "unknown")]

    assert "disable_tablet_scheduler" in cluster.wait_hold("drain_first")["message"]
    assert cluster.condition("Stalled")["status"] == "True"
    assert env.pod_uids() == pods

    cluster.scale("be", 4)
    env.wait_until(lambda: draining(cluster) == backends(4))
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_tablet_scheduler" = "false")')
    cluster.wait_ready()
    assert set(cluster.backends()) == backends(0, 1, 2, 3)
    assert [record.reason for record in cluster.audit()] == ["Drain", "CancelDrain"]
    env.wait_until(lambda: claims(env) == backends(0, 1, 2, 3))
    assert env.harm() == harm.Harm()


def test_an_unsafe_edit_is_held_with_its_numbers_until_a_person_overrides_it(env):
    cluster = env.deploy(manifests.doris_cluster(be=4))
    cluster.seed(buckets=88, tablet_bytes=2**30)
    pods = env.pod_uids()

    cluster.scale("be", 2)
    hold = cluster.wait_hold("replicas_fit")
    assert "needs 3 backends, 2 would remain" in hold["message"]
    assert "Raise beSpec.replicas" in hold["message"]
    env.wait_until(lambda: [event for event in env.events("Held") if event["type"] == "Warning"])

    cluster.scale("be", 3)
    hold = cluster.wait_hold("data_fits")
    assert "85% watermark" in hold["message"]
    assert cluster.condition("Ready")["message"] == hold["message"]
    assert (cluster.audit(), draining(cluster), env.pod_uids()) == ([], set(), pods)
    assert cluster.body()["spec"]["beSpec"]["replicas"] == 3

    cluster.annotate(names.OVERRIDE, hold["override"])
    (record,) = env.wait_until(cluster.audit)
    assert (record.override, record.field_manager) == ("data_fits=doris-be-3", "kubectl-annotate")
    env.wait_until(lambda: draining(cluster) == backends(3))


def test_a_scale_out_ends_when_doris_says_so_and_a_dead_leaver_keeps_its_volume(env):
    be = {"replicas": 3, "deleteDrainedVolumes": True}
    cluster = env.deploy(manifests.doris_cluster(be=be, version="4.0.1", recovery={"maxRestarts": 0}))
    env.set_faults(add_columns=True, reverse_columns=True, drop_columns=frozenset({"CpuCores", "LiveSince", "ErrMsg"}))
    cluster.scale("be", 4)
    env.kubectl("wait", "dcr/doris", "--for=condition=Ready", "--timeout=120s")
    assert [row["Alive"] for row in cluster.backends().values()] == ["true"] * 4

    cluster.seed()
    cluster.write_load()
    env.hang("doris-be-3")
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 3)
    cluster.scale("be", 3)
    cluster.annotate(names.OVERRIDE, cluster.wait_hold("loads_are_flushed")["override"])
    cluster.wait_ready()
    assert set(cluster.backends()) == backends(0, 1, 2)
    assert env.harm().tablets_lost == 0
    assert cluster.group_status("be")["keptVolumes"] == ["storage-doris-be-3"]


def test_a_cn_that_holds_tablets_drains_and_drains_again_if_it_registers_again(own_env):
    env = own_env
    operator = env.start_operator()
    cluster = env.deploy(manifests.doris_cluster(be=3, cn=1))
    cluster.seed(replicas=1)
    first = cluster.backends()["doris-cn-0"]
    assert int(first["TabletNum"]) > 0

    env.set_faults(clone_bytes_per_second=0)
    cluster.scale("cn", 0)
    env.wait_until(lambda: [record.outcome for record in cluster.audit()] == ["ok"])
    operator.kill()
    env.set_faults(clone_bytes_per_second=CLONE_SPEED)
    env.wait_until(lambda: "doris-cn-0" not in cluster.backends())
    env.restart_container("doris-cn-0")
    env.wait_until(lambda: cluster.backends()["doris-cn-0"]["Alive"] == "true")
    cluster.seed("returns", replicas=1)
    second = cluster.backends()["doris-cn-0"]
    assert second["BackendId"] != first["BackendId"]
    assert int(second["TabletNum"]) > 0

    env.start_operator()
    cluster.wait_ready()
    assert set(cluster.backends()) == backends(0, 1, 2)
    assert [record.reason for record in cluster.audit()] == ["Drain", "Drain"]
    assert env.harm() == harm.Harm()

"""Every wait ends in a call for a person, with a way out that works, and Ready means that loads can commit."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import clock
from doris_admin_operator.runtime.ports import KubeError
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig
from tests.proof.kubernetes import NAMESPACE

QUOTA = 'pods "{}" is forbidden: exceeded quota: team'
PATIENCE = 4200


def refuse_pods(during, cluster, prefix):
    """As Kubernetes does: the pod is not created, and its StatefulSet gets an Event."""
    make_pod = cluster.kube._make_pod

    def admit(spec, name, owner):
        if not name.startswith(prefix):
            return make_pod(spec, name, owner)
        (statefulset,) = owner["ownerReferences"]
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{name}.refused"},
            "involvedObject": statefulset,
            "reason": "FailedCreate",
            "message": f"create Pod {name} in StatefulSet {statefulset['name']} failed error: {QUOTA.format(name)}",
            "lastTimestamp": clock.stamp(cluster.world.now),
        }
        return cluster.kube.apply(event)

    during.setattr(cluster.kube, "_make_pod", admit)


def retry_pods(cluster):
    cluster.annotate("example.com/touched", str(cluster.world.now))


def stalled(cluster, seconds):
    cluster.until(lambda: cluster.is_true("Stalled"), seconds)
    assert not cluster.is_true("Ready")
    return cluster.condition("Stalled")


def a_new_cluster():
    cluster = rig.Rig()
    cluster.apply(manifests.doris_cluster())
    return cluster, "doris-be-0"


def a_scale_out():
    cluster = clusters.integrated(writing=False)
    cluster.scale("be", 4)
    return cluster, "doris-be-3"


def a_roll():
    cluster = clusters.integrated(writing=False)
    clusters.restart(cluster, "be")
    return cluster, "doris-be-2"


def a_deleted_frontend():
    cluster = clusters.integrated(writing=False)
    cluster.delete(kinds.POD, "doris-fe-0")
    return cluster, "doris-fe-0"


@pytest.mark.parametrize("start", [a_new_cluster, a_scale_out, a_roll, a_deleted_frontend])
def test_a_pod_that_kubernetes_refuses_calls_a_person_with_its_reason(start):
    cluster, pod = start()
    with pytest.MonkeyPatch.context() as during:
        refuse_pods(during, cluster, pod)
        cluster.run(400)
        cluster.restart_operator()
        cluster.tick()
        assert (cluster.is_true("Ready"), cluster.condition("Stalled")["reason"]) == (False, "PodRefused")
        assert QUOTA.format(pod) in cluster.condition("Stalled")["message"]
        assert QUOTA.format(pod) in cluster.status()[pod.split("-")[1] + "Status"]["message"]
    retry_pods(cluster)
    cluster.settle()


def test_a_roll_reads_no_events():
    cluster, _ = a_roll()
    asked = []
    cluster.kube.events_about = lambda *arguments: asked.append(arguments) or []
    cluster.settle()
    assert (len(cluster.restarts()), asked) == (3, [])


def test_a_refused_pod_calls_a_person_though_its_events_may_not_be_read():
    def forbidden(*_):
        raise KubeError(403, "events is forbidden")

    cluster, pod = a_scale_out()
    cluster.kube.events_about = forbidden
    with pytest.MonkeyPatch.context() as during:
        refuse_pods(during, cluster, pod)
        assert f"{pod} has no pod yet" in stalled(cluster, PATIENCE + 100)["message"]


def test_a_pod_that_finds_no_node_calls_a_person_after_ten_minutes():
    cluster, pod = a_scale_out()
    cluster.nodes.refuse_scheduling(NAMESPACE, pod)
    cluster.run(550)
    assert not cluster.is_true("Stalled")
    found = stalled(cluster, 100)
    assert (found["reason"], f"{pod} cannot be scheduled" in found["message"]) == ("PodCannotStart", True)
    cluster.nodes.refuse_scheduling(NAMESPACE, pod, False)
    cluster.settle()


def test_a_wait_with_no_deadline_of_its_own_ends_across_restarts_of_the_operator():
    cluster = clusters.integrated(fe=4, writing=False)
    claim = "meta-doris-fe-3"
    cluster.kube.patch(kinds.CLAIM, NAMESPACE, claim, {"metadata": {"finalizers": ["example.com/snapshot"]}})
    cluster.scale("fe", 3)
    cluster.until(lambda: "doris-fe-3" not in cluster.pods())
    cluster.run(60)
    cluster.scale("fe", 4)
    for _ in range(4):
        cluster.run(1000)
        assert cluster.is_true("Progressing")
        assert not cluster.is_true("Stalled")
        cluster.restart_operator()
    found = stalled(cluster, 300)
    assert found["reason"] == "NoProgress"
    assert f"{claim} has been" in found["message"]
    assert "example.com/snapshot" in found["message"]
    cluster.kube.patch(kinds.CLAIM, NAMESPACE, claim, {"metadata": {"finalizers": None}})
    cluster.settle()
    assert "wait" not in cluster.status()


def test_a_write_that_is_always_in_conflict_is_not_retried_for_ever():
    def conflicting(body):
        raise KubeError(409, "the object has been modified")

    cluster, _ = a_scale_out()
    with pytest.MonkeyPatch.context() as during:
        during.setattr(cluster.kube, "apply", conflicting)
        assert "Growing doris-be" in stalled(cluster, PATIENCE + 100)["message"]
    cluster.settle()


def test_a_long_change_that_keeps_moving_calls_nobody():
    cluster = clusters.integrated(be=4, tables=({"buckets": 80},), writing=False)
    cluster.world.faults.clone_bytes_per_second = 2**20
    cluster.scale("be", 3)
    began, reasons = cluster.world.now, set()
    cluster.tick()
    cluster.until(lambda: reasons.add(cluster.condition("Stalled")["reason"]) or cluster.is_true("Ready"), 20000)
    assert cluster.world.now > began + PATIENCE
    assert "NoProgress" not in reasons


def test_a_paused_cluster_has_no_deadline():
    cluster = clusters.integrated(writing=False)
    cluster.annotate(names.PAUSED, "true")
    cluster.scale("be", 4)
    cluster.run(PATIENCE + 100)
    assert not cluster.is_true("Stalled")


def test_a_cluster_with_a_full_disk_is_not_ready_until_it_has_grown():
    cluster = clusters.integrated(writing=False)
    disk = cluster.process("doris-be-1").volumes[0]
    disk.other_bytes = disk.capacity - disk.data_bytes - clusters.GIB // 2
    cluster.doris.touch()
    cluster.run(120)
    ready = cluster.condition("Ready")
    assert (ready["status"], ready["reason"], "doris-be-1" in ready["message"]) == ("False", "DiskFull", True)
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "200Gi"))
    cluster.settle()


@pytest.mark.parametrize(("replicas", "reason"), [(2, "TooFewReplicas"), (3, "Ready")])
def test_a_missing_replica_ends_ready_only_where_loads_need_it(replicas, reason):
    cluster = clusters.integrated(tables=({"replicas": replicas},), writing=False)
    clusters.stall_drains(cluster)
    clusters.lose_claims(cluster, "doris-be-1")
    cluster.run(400)
    assert not cluster.is_true("TabletsHealthy")
    assert cluster.condition("Ready")["reason"] == reason
    clusters.stall_drains(cluster, False)
    cluster.settle()

"""Scheduling and storage."""

import pytest

from tests.sandbox.nodes.bench import NAMESPACE, ROOT, claim, pod, resource


def zone_affinity(operator, *zones):
    term = {"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": operator, "values": zones}]}
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    }


@pytest.mark.parametrize(
    ("wants", "why"),
    [
        ({"spec": {"nodeSelector": {"disk": "nvme"}}}, "6 node(s) didn't match Pod's node affinity/selector"),
        ({"spec": zone_affinity("In", "mars")}, "6 node(s) didn't match Pod's node affinity/selector"),
        ({"resources": {"requests": {"memory": "2Ti"}}}, "6 Insufficient memory"),
        ({"claim": "absent"}, 'persistentvolumeclaim "absent" not found'),
        ({"claim": "classless"}, "pod has unbound immediate PersistentVolumeClaims"),
        ({"claim": "leaving"}, 'persistentvolumeclaim "leaving" is being deleted'),
    ],
)
def test_an_unschedulable_pod_says_why(bench, wants, why):
    bench.add(claim("classless", storageClassName="gp3"), claim("leaving"), pod("a-fe-0", **wants))
    bench.edit("PersistentVolumeClaim", "leaving", "metadata", deletionTimestamp="2026-01-01T00:00:00Z")
    bench.run(20)
    condition = bench.condition("a-fe-0", "PodScheduled")
    assert (condition["reason"], condition["message"]) == ("Unschedulable", f"0/6 nodes are available: {why}.")


def test_a_pod_goes_only_to_a_node_that_it_accepts_and_that_is_not_cordoned(bench):
    bench.edit("Node", "node-2", "spec", unschedulable=True)
    bench.start(pod("a-fe-0", spec=zone_affinity("NotIn", "zone-a", "zone-b")))
    assert bench.objects["Pod", "a-fe-0"]["spec"]["nodeName"] == "node-5"


def test_a_refused_pod_starts_when_there_is_room_again(bench):
    bench.nodes.refuse_scheduling(NAMESPACE, "a-fe-0")
    bench.add(pod("a-fe-0"))
    bench.run(5)
    assert bench.condition("a-fe-0", "PodScheduled")["status"] == "False"
    bench.nodes.refuse_scheduling(NAMESPACE, "a-fe-0", refused=False)
    bench.until(lambda: bench.is_ready("a-fe-0"))


def test_a_claim_is_provisioned_once_its_class_exists(bench):
    bench.add(claim("data", storageClassName="gp3"))
    bench.run(5)
    assert not bench.volumes
    bench.add(resource("StorageClass", "gp3", provisioner="ebs.csi.aws.com"))
    bench.run(1)
    assert len(bench.volumes) == 1


def test_a_local_volume_ties_its_pod_to_a_lost_node(with_fe):
    with_fe.start(claim("data", storageClassName="local"), pod("a-be-1", claim="data"))
    with_fe.nodes.lose_node(NAMESPACE, "node-1")
    with_fe.remove("Pod", "a-be-1")
    with_fe.add(pod("a-be-1", claim="data"))
    with_fe.run(5)
    assert "5 node(s) had volume node affinity conflict" in with_fe.condition("a-be-1", "PodScheduled")["message"]


def test_a_grown_claim_gives_doris_a_larger_disk(with_fe):
    with_fe.start(claim("data", "10Gi"), pod("a-be-0", claim="data"))
    with_fe.edit("PersistentVolumeClaim", "data", "spec", resources={"requests": {"storage": "20Gi"}})
    with_fe.until(lambda: with_fe.members("BACKENDS", "TotalCapacity") == {"a-be-0": "20.000 GB"})
    assert with_fe.objects["PersistentVolumeClaim", "data"]["status"]["capacity"] == {"storage": "20Gi"}


ON_CLAIM = {"claim": "data"}
BESIDE_CLAIM = {
    "mounts": {f"{ROOT}/be/storage": None, f"{ROOT}/be/stor": {"persistentVolumeClaim": {"claimName": "data"}}}
}


@pytest.mark.parametrize(
    ("storage", "event", "lost"),
    [
        pytest.param(ON_CLAIM, "pod", 0, id="a claim outlives its pod"),
        pytest.param(ON_CLAIM, "claim", 4, id="a deleted claim takes its data"),
        pytest.param(ON_CLAIM, "volume", 4, id="a lost volume takes its data"),
        pytest.param({}, "container", 0, id="an emptyDir outlives its container"),
        pytest.param({}, "pod", 4, id="an emptyDir goes with its pod"),
        pytest.param(BESIDE_CLAIM, "container", 4, id="data on no mount goes with its container"),
    ],
)
def test_data_lasts_as_long_as_what_holds_it(with_fe, storage, event, lost):
    with_fe.start(claim("data"), pod("a-be-0", **storage))
    with_fe.run(70)
    with_fe.world.clusters()[0].create_table("sales", "orders", buckets=4, replicas=1)
    if event == "container":
        with_fe.nodes.kill(NAMESPACE, "a-be-0")
    elif event == "volume":
        with_fe.nodes.lose_volume(NAMESPACE, "a-be-0")
    else:
        with_fe.remove("Pod", "a-be-0")
    if event == "claim":
        with_fe.remove("PersistentVolumeClaim", "data")
    with_fe.run(5)
    assert min(with_fe.world.harm().tablets_lost, 4) == lost
    assert len(with_fe.volumes) == (1 if event == "claim" else 2)


def spreading(name, when="ScheduleAnyway", **spec):
    selector = {"matchExpressions": [{"key": "set", "operator": "Exists"}]}
    keys = ("topology.kubernetes.io/zone", "kubernetes.io/hostname")
    spread = [{"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when, "labelSelector": selector} for key in keys]
    return pod(name, spec={"topologySpreadConstraints": spread, **spec})


def nodes_of(bench):
    return sorted(body["spec"].get("nodeName", "") for (kind, _), body in bench.objects.items() if kind == "Pod")


def test_pods_in_one_zone_spread_over_its_nodes(bench):
    bench.add(*(spreading(f"{name}-be-0", nodeSelector={"topology.kubernetes.io/zone": "zone-b"}) for name in "abcd"))
    bench.run(1)
    assert nodes_of(bench) == ["node-1", "node-1", "node-4", "node-4"]


@pytest.mark.parametrize(("when", "third"), [("ScheduleAnyway", ["node-3"]), ("DoNotSchedule", [""])])
def test_only_a_hard_spread_waits_for_a_zone(bench, when, third):
    for node in ("node-2", "node-5"):
        bench.edit("Node", node, "spec", unschedulable=True)
    bench.add(*(spreading(f"{name}-be-0", when) for name in "abc"))
    bench.run(1)
    assert nodes_of(bench) == sorted(["node-0", "node-1", *third])


@pytest.mark.parametrize(("mode", "moves"), [("ReadWriteOnce", False), ("ReadWriteMany", True)])
def test_a_volume_stays_in_the_zone_of_its_first_pod_unless_it_is_shared(bench, mode, moves):
    bench.start(claim("data", accessModes=[mode]), pod("a-fe-0", claim="data"))
    bench.remove("Pod", "a-fe-0")
    bench.add(pod("a-fe-0", claim="data", spec=zone_affinity("NotIn", "zone-a")))
    bench.run(5)
    assert bench.condition("a-fe-0", "PodScheduled")["status"] == str(moves)

"""A draining backend leaves the client Service, and the Service is never left with nobody."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.objects import backend_traffic
from tests import apache_objects
from tests.proof import clusters
from tests.proof.clusters import names_of
from tests.proof.kubernetes import NAMESPACE, matches

BACKENDS, COMPUTE = "doris-be-service", "doris-cg1-external"


def selector(cluster, service):
    return cluster.kube.all("Service")[service]["spec"]["selector"]


def selected(cluster, service=BACKENDS):
    pods = cluster.kube.all("Pod").items()
    wanted = selector(cluster, service)
    return {name for name, pod in pods if matches(pod, wanted) and "deletionTimestamp" not in pod["metadata"]}


def keep_watch(cluster, service, always):
    """Before each write of the operator's, which is also after the one before it."""

    def check(write):
        assert selected(cluster, service) >= always, write

    cluster.tap.observers.append(check)


def in_mid_drain():
    cluster = clusters.integrated(be=5)
    keep_watch(cluster, BACKENDS, names_of("be", range(3)))
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.run(60)
    return cluster


@pytest.mark.parametrize("left_out", [True, False], ids=["left out", "left in"])
@pytest.mark.parametrize("kind", ["integrated", "decoupled"])
def test_loads_through_the_service_do_not_keep_a_backend_from_leaving(kind, left_out, monkeypatch):
    if kind == "integrated":
        cluster, group, service = clusters.integrated(be=5), "be", BACKENDS
    else:
        cluster, group, service = clusters.decoupled(groups={"cg1": 5}), "cg1", COMPUTE
    if not left_out:
        monkeypatch.setattr(backend_traffic, "split", lambda draft, each: backend_traffic.Split(()))
    before = selector(cluster, service)
    keep_watch(cluster, service, names_of(group, range(3)))
    cluster.nodes.send_loads(NAMESPACE, service)
    cluster.scale(group, 3)
    cluster.run(900)
    assert set(cluster.pods(group)) == names_of(group, range(3 if left_out else 5))
    assert selector(cluster, service) == before
    assert clusters.harmless(cluster)


def test_a_draining_backend_keeps_its_name_and_comes_back_when_the_drain_is_cancelled():
    cluster = in_mid_drain()
    pods = cluster.pods()
    assert selected(cluster) == names_of("be", range(3))
    assert selected(cluster, "doris-be-internal") == names_of("be", range(5))
    assert set(cluster.members("BACKENDS").values()) == {"true"}
    cluster.scale("be", 4)
    cluster.run(60)
    assert selected(cluster) == names_of("be", range(4))
    cluster.scale("be", 5)
    cluster.settle()
    assert selected(cluster) == names_of("be", range(5))
    assert names.SERVING_LABEL not in selector(cluster, BACKENDS)
    assert cluster.pods() == pods


def test_pods_that_are_made_again_while_the_operator_is_down_are_served():
    cluster = in_mid_drain()
    cluster.operator_runs = False
    for pod in names_of("be", range(4)):
        cluster.delete(kinds.POD, pod)
    cluster.run(300)
    assert selected(cluster) == names_of("be", range(4))
    cluster.operator_runs = True
    cluster.run(60)
    assert selected(cluster) == names_of("be", range(3))


def test_a_draining_backend_stays_out_while_doris_cannot_be_read():
    cluster = in_mid_drain()
    clusters.keep_down(cluster, "doris-fe-0")
    cluster.run(120)
    assert selected(cluster) == names_of("be", range(3))


def test_draining_backends_serve_when_no_other_is_ready():
    cluster = in_mid_drain()
    cluster.tap.observers.pop()
    for pod in names_of("be", range(3)):
        clusters.keep_down(cluster, pod)
    cluster.run(30)
    assert {each.pod["metadata"]["name"] for each in cluster.nodes.network.endpoints(NAMESPACE, BACKENDS)} == names_of(
        "be", (3, 4)
    )


def test_a_compute_group_that_empties_is_served_to_the_last():
    cluster = clusters.decoupled(groups={"cg1": 3, "cg2": 1})
    seen = []
    cluster.tap.observers.append(lambda write: seen.append(selected(cluster, COMPUTE)) if cluster.pods("cg1") else None)
    cluster.scale("cg1", 0)
    cluster.until(lambda: not any(cluster.process(pod) and cluster.process(pod).ready for pod in cluster.pods("cg1")))
    while not seen[-1]:
        seen.pop()
    assert all(seen)
    assert min(map(len, seen)) == 1


def test_adopted_pods_get_the_label_only_when_one_of_them_drains():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster(be=5))
    name = cluster.key.name
    service, stayers = f"{name}-be-service", names_of("be", range(3), name)
    keep_watch(cluster, service, stayers)
    cluster.operator_runs = True
    cluster.settle()
    assert not [write for write in cluster.actions() if write[1] == "Pod"]
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.run(60)
    assert selected(cluster, service) == stayers
    assert not cluster.restarts()

"""Two resources that have backends in one Doris."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.kubernetes import NAMESPACE


@pytest.fixture
def shared():
    cluster = clusters.integrated(fe=3, tables=(), writing=False)
    address = {"endpoints": {"address": ["doris-fe-service"], "port": 9030}}
    cluster.apply_beside(manifests.doris_cluster("guest", fe=None, be={"replicas": 3, "feAddress": address}))
    cluster.tap.observers = []
    cluster.run(400)
    cluster.seed(buckets=24)
    cluster.run(300)
    return cluster


def restart_guest(cluster):
    annotations = {f"{names.RESTART_PREFIX}be": "1"}
    cluster.kube.patch(kinds.DORIS_CLUSTER, NAMESPACE, "guest", {"metadata": {"annotations": annotations}})


def balancer_is_off(cluster):
    return cluster.sql("SHOW FRONTEND CONFIG LIKE 'disable_balance'")[0]["Value"] == "true"


@pytest.mark.parametrize("lag", [0, 20, 100])
def test_two_rolls_take_one_backend_at_a_time_and_leave_balancing_on(shared, lag):
    clusters.restart(shared, "be")
    shared.run(lag)
    restart_guest(shared)
    shared.run(1800)
    assert len(shared.restarts()) == 6
    assert (shared.harm().tablets_unavailable, balancer_is_off(shared)) == (0, False)


def test_a_node_drain_takes_one_backend_at_a_time_across_both(shared):
    waiting = [pod for pod in shared.kube.all("Pod") if "-be-" in pod]
    for _ in range(400):
        shared.tick()
        waiting = [pod for pod in waiting if not shared.kube.evict(pod)]
    assert (waiting, shared.harm().tablets_unavailable) == ([], 0)


@pytest.mark.parametrize("damaged_first", [False, True])
def test_a_memory_lost_in_mid_roll_does_not_leave_balancing_off(damaged_first):
    cluster = clusters.integrated()
    clusters.restart(cluster, "be")
    cluster.run(40)
    assert cluster.status()["pausedSettings"] == ["disable_balance", "disable_colocate_balance"]
    if damaged_first:
        cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, cluster.key.companion("memory"), {"data": {"memory.json": "{"}})
        cluster.run(30)
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.settle()
    assert not balancer_is_off(cluster)
    assert "pausedSettings" not in cluster.status()


def test_the_fes_wait_for_the_other_resources_backends_to_be_upgraded(shared):
    shared.upgrade("3.1.0", "fe", "be")
    assert "not this resource's runs 3.0" in shared.held("upgrade_path")["message"]
    shared.run(1200)
    assert not [version for version in shared.members("FRONTENDS", "Version").values() if "3.1" in version]
    changes = {"spec": {"beSpec": {"image": manifests.image("be", "3.1.0")}}}
    shared.kube.patch(kinds.DORIS_CLUSTER, NAMESPACE, "guest", changes)
    shared.settle()
    assert all("3.1" in version for version in shared.members("FRONTENDS", "Version").values())

"""Two resources that have backends in one Doris."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.kubernetes import NAMESPACE


@pytest.fixture
def shared():
    cluster = clusters.integrated(fe=3, tables=(), writing=False)
    host, tick = cluster.key, cluster.tick
    address = {"endpoints": {"address": [cluster.process(cluster.master()).launch.ip], "port": 9030}}
    cluster.apply(manifests.doris_cluster("guest", fe=None, be={"replicas": 3, "feAddress": address}))
    guest, cluster.key, cluster.tap.observers = cluster.key, host, []
    cluster.tick = lambda: (tick(), cluster._reconciler.reconcile(guest))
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


def test_a_memory_lost_in_mid_roll_does_not_leave_balancing_off():
    cluster = clusters.integrated()
    clusters.restart(cluster, "be")
    cluster.run(40)
    assert cluster.status()["pausedSettings"] == ["disable_balance", "disable_colocate_balance"]
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.settle()
    assert not balancer_is_off(cluster)
    assert "pausedSettings" not in cluster.status()

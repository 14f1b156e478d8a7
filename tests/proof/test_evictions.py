"""A disruption budget lets out no pod that the operator itself would refuse to restart."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import harmless
from tests.proof.kubernetes import NAMESPACE

ONE_REPLICA = ({"table": "t", "replicas": 1, "buckets": 8},)


@pytest.mark.parametrize("pod", ["doris-be-2", "doris-fe-0"])
def test_a_last_copy_on_no_volume_is_not_evicted(pod):
    cluster = clusters.integrated(persistent=False, tables=ONE_REPLICA, writing=False)
    cluster.run(120)
    assert not cluster.kube.evict(pod)
    assert "no volume" in cluster.warnings()["EvictionsRefused"]


def test_backends_on_no_volume_are_evicted_once_every_table_has_more_replicas():
    cluster = clusters.integrated(fe=3, persistent=False, tables=ONE_REPLICA, writing=False)
    cluster.sql('ALTER TABLE sales.t MODIFY PARTITION (*) SET ("replication_num" = "3")')
    cluster.run(900)
    assert "EvictionsRefused" not in cluster.warnings()
    assert cluster.kube.evict("doris-be-2")
    cluster.run(600)
    assert harmless(cluster)


def test_an_fe_that_doris_knows_by_ip_is_not_evicted():
    config, fields = clusters.with_conf("conf", "fe.conf", "enable_fqdn_mode = false\n")
    cluster = clusters.integrated(config, fe={"replicas": 3, **fields})
    assert not cluster.kube.evict("doris-fe-2")
    assert "by its IP" in cluster.warnings()["EvictionsRefused"]


def test_with_one_backend_the_advice_for_a_last_copy_is_to_scale_out_first():
    cluster = clusters.integrated(be=1, tables=ONE_REPLICA, writing=False)
    cluster.annotate(names.REPLACE, "doris-be-0")
    assert "Scale out to 3 backends" in cluster.held("last_copy")["message"]


def test_a_node_drain_under_a_pause_takes_one_backend_at_a_time():
    cluster = clusters.integrated()
    cluster.annotate(names.PAUSED, "true")
    waiting = sorted(cluster.pods("be"))
    for _ in range(300):
        cluster.tick()
        if waiting and cluster.kube.evict(waiting[0]):
            waiting.pop(0)
    assert (waiting, cluster.harm().tablets_unavailable) == ([], 0)


def budget(cluster, name="doris-be"):
    return cluster.kube.all(kinds.DISRUPTION_BUDGET.name)[name]["spec"]


def test_a_last_copy_on_no_volume_is_not_evicted_while_its_pod_is_down_either():
    cluster = clusters.integrated(persistent=False, tables=ONE_REPLICA, writing=False)
    cluster.nodes.hang(NAMESPACE, "doris-be-1")
    cluster.run(120)
    assert budget(cluster)["unhealthyPodEvictionPolicy"] == "IfHealthyBudget"
    assert budget(clusters.integrated())["unhealthyPodEvictionPolicy"] == "AlwaysAllow"


def test_the_last_replica_of_a_dropped_table_on_no_volume_is_not_evicted():
    cluster = clusters.integrated(fe=3, persistent=False, tables=ONE_REPLICA, writing=False)
    cluster.sql("DROP TABLE sales.t")
    cluster.run(300)
    assert not cluster.kube.evict("doris-be-2")
    assert "RECOVER" in cluster.warnings()["EvictionsRefused"]


def test_the_budget_stays_and_is_closed_while_a_statefulset_is_made_again_for_a_larger_volume():
    cluster = clusters.integrated()
    without_statefulset = []
    cluster.before_pass = lambda: (
        "doris-be" in cluster.kube.all("StatefulSet") or without_statefulset.append(budget(cluster))
    )
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "1Ti"))
    cluster.settle()
    assert {each.get("minAvailable") for each in without_statefulset} == {3}
    assert not [write for write in cluster.tap.writes if write[:2] == ("delete", kinds.DISRUPTION_BUDGET.name)]
    assert (budget(cluster).get("minAvailable"), budget(cluster)["maxUnavailable"]) == (None, 1)

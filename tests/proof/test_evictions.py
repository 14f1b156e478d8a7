"""A disruption budget lets out no pod that the operator itself would refuse to restart."""

import pytest

from doris_admin_operator.api import names
from tests.proof import clusters
from tests.proof.clusters import harmless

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

"""A restart spares the write-ahead log wherever the config puts it."""

import pytest

from tests.e2e import harness_manifests as manifests
from tests.proof import clusters

ON_THE_CLAIM = f"{manifests.STORAGE_DIR}/wal"


def restarting_backends(wal_path, replicas=3):
    config_map, mount = clusters.with_conf("be-conf", "be.conf", f"group_commit_wal_path = {wal_path}")
    cluster = clusters.integrated(config_map, be={"replicas": replicas, "ephemeral": True, **mount})
    clusters.restart(cluster, "be")
    return cluster


@pytest.mark.parametrize("wal_path", ["/wal", f"{ON_THE_CLAIM};/wal"], ids=["its only path", "its second path"])
def test_a_backend_whose_log_is_on_no_claim_restarts_only_once_its_loads_pause(wal_path):
    cluster = restarting_backends(wal_path)
    assert "unflushed loads" in cluster.held("loads_are_flushed")["message"]
    assert cluster.restarts() == []
    cluster.doris.writing = False
    cluster.doris.touch()
    cluster.settle()
    assert cluster.restarts() == ["doris-be-2", "doris-be-1", "doris-be-0"]


def test_a_backend_whose_log_is_on_a_claim_restarts_under_load():
    cluster = restarting_backends(ON_THE_CLAIM)
    cluster.settle()
    assert cluster.restarts() == ["doris-be-2", "doris-be-1", "doris-be-0"]


def test_with_a_backend_to_spare_each_is_drained_for_its_restart():
    cluster = restarting_backends("/wal", replicas=4)
    cluster.settle()
    assert sorted(cluster.restarts()) == sorted(clusters.names_of("be", range(4)))
    assert sum("DECOMMISSION" in sql for sql in cluster.statements()) == 4
    assert cluster.members("BACKENDS") == dict.fromkeys(clusters.names_of("be", range(4)), "true")
    assert clusters.harmless(cluster)

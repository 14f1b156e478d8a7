"""A new cluster goes by host names and keeps them. One that runs by IP stays as it is."""

import pytest

from doris_admin_operator.api import kinds
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters

SILENT = "qe_max_connection = 2048\n"
BY_IP = "enable_fqdn_mode = false\n"
MOUNTED = {"configMapInfo": {"configMapName": "conf"}}


def config(text):
    return manifests.config_map("conf", {"fe.conf": text})


def founded(kind, text):
    if kind == "integrated":
        return clusters.integrated(config(text), fe=MOUNTED)
    return clusters.decoupled(config(text), fe={"configMaps": [{"name": "conf"}]})


def by_name(cluster):
    rows = [*cluster.sql("SHOW FRONTENDS"), *cluster.sql("SHOW BACKENDS")]
    return all(row["Host"].startswith("doris-") for row in rows)


def survives_a_new_pod(cluster):
    before = cluster.pods("fe")
    cluster.delete(kinds.POD, "doris-fe-0")
    cluster.until(lambda: cluster.pods("fe") not in ({}, before))
    cluster.run(60)
    cluster.settle(900)
    return by_name(cluster)


def lose_memory(cluster):
    if cluster.memory():
        cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.restart_operator()


@pytest.mark.parametrize("kind", ["integrated", "decoupled"])
def test_a_new_cluster_has_host_names_whatever_its_fe_conf_leaves_out(kind):
    assert survives_a_new_pod(founded(kind, SILENT))


def test_they_outlast_the_line_that_asked_for_them():
    cluster = founded("integrated", "enable_fqdn_mode = true\n")
    cluster.apply(config(SILENT))
    cluster.run(60)
    assert survives_a_new_pod(cluster)
    assert cluster.process("doris-fe-0").launch.conf["qe_max_connection"] == "2048"


def test_they_outlast_a_first_config_map():
    cluster = clusters.integrated()
    cluster.apply(config(SILENT))
    cluster.edit("fe", **MOUNTED)
    cluster.settle()
    assert cluster.restarts() == ["doris-fe-0"]
    assert by_name(cluster)


def test_an_edit_that_turns_them_off_reaches_no_pod():
    cluster = founded("integrated", SILENT)
    cluster.apply(config(BY_IP))
    cluster.run(60)
    assert "enable_fqdn_mode" in cluster.condition("Valid")["message"]
    cluster.delete(kinds.POD, "doris-fe-0")
    cluster.run(300)
    assert by_name(cluster)
    cluster.apply(config(SILENT))
    cluster.settle()


@pytest.mark.parametrize("kind", ["integrated", "decoupled"])
@pytest.mark.parametrize("keeps_memory", [True, False])
def test_they_outlast_the_resource(kind, keeps_memory):
    cluster = founded(kind, SILENT)
    stored = cluster.body()
    cluster.delete(cluster.key.kind, "doris")
    cluster.until(lambda: not cluster.pods())
    if not keeps_memory:
        lose_memory(cluster)
    cluster.apply({key: stored[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "doris"}})
    cluster.settle(1200)
    assert by_name(cluster)


def test_they_outlast_a_memory_that_is_lost_while_doris_is_down():
    cluster = founded("integrated", SILENT)
    clusters.keep_down(cluster, "doris-fe-0")
    lose_memory(cluster)
    cluster.run(60)
    clusters.keep_down(cluster, "doris-fe-0", down=False)
    cluster.settle(900)
    assert survives_a_new_pod(cluster)


@pytest.mark.parametrize("doris_is_up", [True, False])
def test_a_cluster_that_runs_by_ip_stays_so(doris_is_up):
    cluster = founded("integrated", BY_IP)
    cluster.apply(config(SILENT))
    cluster.run(60)
    if not doris_is_up:
        cluster.nodes.kill("test", "doris-fe-0")
    lose_memory(cluster)
    cluster.run(120)
    cluster.settle(900)
    assert not by_name(cluster)
    assert "enable_fqdn_mode" not in str(cluster.kube.all("StatefulSet")["doris-fe"]["spec"])
    assert not [each for each in cluster.kube.all("ConfigMap").values() if each.get("immutable")]
    assert cluster.restarts() == []

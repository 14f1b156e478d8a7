"""Which .conf a container reads, what counts as a change of it, and what status says meanwhile."""

import base64
import json

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.render import conf_copy, fingerprint
from doris_admin_operator.sandbox.nodes import view
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig
from tests.proof.kubernetes import NAMESPACE

FILES = {"fe.conf": "enable_fqdn_mode = true\n", "be.conf": "mem_limit = 80%\n"}
MARK_OF_4DB192A = "740af6c29d4bd0cd"
"""What that release wrote on the pods of every component that mounts FILES."""
SHARED = {"configMapInfo": {"configMapName": "conf"}}
BACKENDS = {"integrated": "be", "decoupled": "cg1"}
both_kinds = pytest.mark.parametrize("kind", BACKENDS)


def config(**edits):
    return manifests.config_map("conf", FILES | {f"{name}.conf": text for name, text in edits.items()})


def sharing(kind, **spec):
    """A cluster whose FE and backends mount one ConfigMap."""
    if kind == "integrated":
        return clusters.integrated(config(), fe=SHARED, be=SHARED | {"replicas": 3}, **spec)
    mounted = {"configMaps": [{"name": "conf"}]}
    return clusters.decoupled(config(), fe=mounted, groups={"cg1": mounted | {"replicas": 3}}, **spec)


def copies(cluster):
    return {each["metadata"]["name"] for each in cluster.kube.all("ConfigMap").values() if each.get("immutable")}


def after_a_crash(cluster, pod):
    before = cluster.process(pod)
    cluster.nodes.kill(NAMESPACE, pod)
    return cluster.until(lambda: cluster.process(pod) not in (None, before) and cluster.process(pod)).launch.conf


def in_a_new_pod(cluster, pod):
    before = cluster.process(pod)
    cluster.delete(kinds.POD, pod)
    return cluster.until(lambda: cluster.process(pod) not in (None, before) and cluster.process(pod)).launch.conf


@both_kinds
def test_a_pod_keeps_its_conf_until_it_is_replaced(kind):
    cluster, pod = sharing(kind), f"doris-{BACKENDS[kind]}-1"
    cluster.apply(config(be="mem_limit = 70%\n", be_custom="sys_log_level = WARNING\n"))
    cluster.run(60)
    kept = after_a_crash(cluster, pod)
    assert (kept["mem_limit"], kept.get("sys_log_level")) == ("80%", None)
    new = in_a_new_pod(cluster, pod)
    assert (new["mem_limit"], new["sys_log_level"]) == ("70%", "WARNING")


@both_kinds
def test_an_invalid_edit_reaches_neither_a_container_nor_a_new_pod(kind):
    cluster, pod = sharing(kind, enableRestartWhenConfigChange=True), f"doris-{BACKENDS[kind]}-1"
    before = copies(cluster)
    cluster.apply(config(be="be_port = soon\n"))
    cluster.run(60)
    assert not cluster.is_true("Valid")
    assert after_a_crash(cluster, pod)["mem_limit"] == in_a_new_pod(cluster, pod)["mem_limit"] == "80%"
    assert copies(cluster) == before


def test_a_custom_file_in_a_directory_of_its_own_is_kept_too():
    mounts = [{"configMapName": "conf"}, {"configMapName": "custom", "mountPath": "/etc/custom"}]
    cluster = clusters.integrated(
        config(be="custom_config_dir = /etc/custom\n"),
        manifests.config_map("custom", {"be_custom.conf": "mem_limit = 60%\n"}),
        be={"replicas": 3, "configMapInfo": {"configMaps": mounts}},
    )
    cluster.apply(manifests.config_map("custom", {"be_custom.conf": "mem_limit = 50%\n"}))
    cluster.run(60)
    assert after_a_crash(cluster, "doris-be-0")["mem_limit"] == "60%"
    assert in_a_new_pod(cluster, "doris-be-0")["mem_limit"] == "50%"


def test_a_config_map_over_doriss_own_directory_has_the_copy_laid_over_it():
    mounts = [{"configMapName": "conf", "mountPath": "/opt/apache-doris/be/conf"}]
    cluster = clusters.integrated(config(), be={"replicas": 3, "configMapInfo": {"configMaps": mounts}})
    cluster.apply(config(be="mem_limit = 70%\n", be_custom="a = 1\n", other="b = 2\n"))
    cluster.run(60)
    pod = cluster.kube.all("Pod")["doris-be-0"]
    volume = next(each for each in pod["spec"]["volumes"] if each["name"] == "conf")
    files = view.volume_files(cluster.nodes._machine.objects, pod, volume)
    assert files == FILES | {"be_custom.conf": "", "other.conf": "b = 2\n"}


def test_a_pods_data_is_where_its_own_conf_says():
    """The edit names a path on the claim, but the running pod's tablets are still on no volume."""
    volumes = {"replicas": 1, "ephemeral": True, "persistentVolumes": manifests.volumes("disk", "/disk")}
    cluster = clusters.integrated(
        config(be="storage_root_path = /scratch\n"), be=SHARED | volumes, tables=({"replicas": 1},)
    )
    cluster.apply(config(be="storage_root_path = /disk\n"))
    clusters.restart(cluster, "be")
    cluster.held("last_copy")
    assert cluster.restarts() == []


def test_a_file_that_is_not_utf_8_is_copied_byte_for_byte():
    encoded = base64.b64encode("# 内存\nmem_limit = 60%\n".encode("gbk")).decode()
    binary = manifests.config_map("conf", {}) | {"binaryData": {"be.conf": encoded}}
    cluster = clusters.integrated(binary, be=SHARED | {"replicas": 3})
    (name,) = copies(cluster)
    assert cluster.kube.all("ConfigMap")[name]["binaryData"] == {"be.conf": encoded}
    assert cluster.process("doris-be-0").launch.conf["mem_limit"] == "60%"


def test_a_copy_is_made_before_its_template_and_goes_after_its_last_pod():
    cluster = sharing("integrated")
    before = copies(cluster)
    cluster.apply(config(be="mem_limit = 70%\n"))
    cluster.run(60)
    (new,) = copies(cluster) - before
    assert before < copies(cluster)
    writes = cluster.tap.writes
    assert writes.index(("apply", "ConfigMap", new)) < writes.index(("apply", "StatefulSet", "doris-be"))
    clusters.restart(cluster, "be")
    cluster.settle()
    assert copies(cluster) == {new, *(name for name in before if name.startswith("doris-fe-"))}


def test_a_deleted_copy_is_made_again_or_reported():
    cluster = sharing("integrated")
    before = copies(cluster)
    (name,) = (name for name in before if name.startswith("doris-be-"))
    cluster.delete(kinds.CONFIG_MAP, name)
    cluster.run(30)
    assert copies(cluster) == before
    cluster.apply(config(be="be_port = soon\n"))
    cluster.delete(kinds.CONFIG_MAP, name)
    cluster.run(30)
    assert name in json.dumps(cluster.status())
    cluster.apply(config())
    cluster.settle()
    assert (copies(cluster), cluster.restarts()) == (before, [])


def test_a_pod_that_fails_on_its_conf_gets_the_correction_unasked():
    cluster = sharing("integrated")
    cluster.apply(config(be="sandbox_fail_start = true\n"))
    clusters.restart(cluster, "be")
    cluster.run(600)
    assert len(cluster.restarts()) == 1
    cluster.apply(config())
    cluster.settle()
    assert clusters.harmless(cluster)


@both_kinds
def test_only_the_component_whose_settings_change_restarts(kind):
    cluster = sharing(kind, enableRestartWhenConfigChange=True)
    cluster.apply(config(be="# As agreed.\r\n\r\n  mem_limit=80%", fe="# Ours.\n" + FILES["fe.conf"]))
    cluster.run(300)
    assert cluster.restarts() == []
    cluster.apply(config(be="mem_limit = 70%\n"))
    cluster.settle()
    assert sorted(cluster.restarts()) == sorted(clusters.names_of(BACKENDS[kind], range(3)))
    cluster.apply(config(be="mem_limit = 70%\n", fe=FILES["fe.conf"] + "qe_max_connection = 2048\n"))
    cluster.settle()
    assert cluster.restarts()[3:] == ["doris-fe-0"]


@both_kinds
def test_status_names_the_pods_that_lack_an_edit_until_its_advice_is_followed(kind):
    cluster, group = sharing(kind), BACKENDS[kind]
    cluster.apply(config(be="# A comment.\n" + FILES["be.conf"]))
    cluster.run(60)
    assert "ConfigNotApplied" not in cluster.warnings()
    cluster.apply(config(be="mem_limit = 70%\n"))
    cluster.run(60)
    in_a_new_pod(cluster, f"doris-{group}-0")
    cluster.settle()
    message = cluster.warnings()["ConfigNotApplied"]
    assert [pod for pod in sorted(cluster.pods()) if pod in message] == [f"doris-{group}-1", f"doris-{group}-2"]
    cluster.annotate(next(word for word in message.split() if word.startswith("restart.")), "1")
    cluster.settle()
    assert "ConfigNotApplied" not in cluster.warnings()
    assert cluster.process(f"doris-{group}-2").launch.conf["mem_limit"] == "70%"


def as_4db192a_left_it(monkeypatch, adopted):
    """Its pods mount the ConfigMap alone. Its mark is on each, or else in the memory."""
    cluster = rig.Rig()
    with monkeypatch.context() as earlier:
        earlier.setattr(conf_copy, "is_used", lambda conf: False)
        shape = {"fe": SHARED, "be": SHARED | {"replicas": 3}, "enableRestartWhenConfigChange": True}
        cluster.apply(config(), manifests.doris_cluster(**shape))
        cluster.settle()
    old = {"metadata": {"annotations": {fingerprint.CONFIG: MARK_OF_4DB192A}}}
    unmarked = {"metadata": {"annotations": dict.fromkeys(fingerprint.KEYS)}}
    memory = {key: value for key, value in cluster.memory().items() if key != "host_names"}
    for group in ("fe", "be"):
        live = cluster.kube.patch(kinds.STATEFUL_SET, NAMESPACE, f"doris-{group}", {"spec": {"template": old}})
        if adopted:
            baselines = memory.setdefault("adoption", {"baselines": {}})["baselines"]
            baselines[group] = live["spec"]["template"]["metadata"]["annotations"]
    for pod in cluster.pods():
        cluster.kube.patch(kinds.POD, NAMESPACE, pod, unmarked if adopted else old)
    stored = {"data": {"memory.json": json.dumps(memory)}}
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, cluster.key.companion("memory"), stored)
    cluster.restart_operator()
    return cluster


@pytest.mark.parametrize("adopted", [False, True], ids=["its own pods", "pods that it adopted"])
def test_pods_of_4db192a_restart_only_for_a_change_of_their_own_settings(monkeypatch, adopted):
    cluster = as_4db192a_left_it(monkeypatch, adopted)
    cluster.run(120)
    assert cluster.is_true("Ready")
    cluster.apply(config(be="# A comment.\n" + FILES["be.conf"]))
    cluster.run(120)
    assert cluster.restarts() == []
    cluster.apply(config(be="mem_limit = 70%\n"))
    cluster.settle()
    assert sorted(cluster.restarts()) == sorted(clusters.names_of("be", range(3)))


def test_an_edit_made_while_the_operator_is_upgraded_is_not_missed(monkeypatch):
    cluster = as_4db192a_left_it(monkeypatch, adopted=False)
    cluster.apply(config(be="mem_limit = 70%\n"))
    cluster.settle()
    assert clusters.names_of("be", range(3)) <= set(cluster.restarts())

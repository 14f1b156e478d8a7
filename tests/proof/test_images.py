"""Configurations that the images' entry scripts cannot take by themselves, from the resource to a serving cluster."""

import json

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.render import volumes
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig
from tests.proof.kubernetes import NAMESPACE

FQDN = "enable_fqdn_mode = true\n"
FORCED = FQDN + "enable_ssl = true\nssl_force_client_auth = true\n"
CERTIFICATE = manifests.secret("client", {"ca.crt": "ca", "tls.crt": "certificate", "tls.key": "key"})
BY_TEMPLATE = [{"name": "data", "persistentVolumeClaimSpec": manifests.claim()}]


def mounting(name, **fields):
    return {"configMapInfo": {"configMapName": name}, **fields}


def started(*bodies):
    cluster = rig.Rig()
    cluster.apply(*bodies)
    cluster.settle(1200)
    return cluster


def restarts_of_containers(cluster):
    return sum(pod["status"]["containerStatuses"][0]["restartCount"] for pod in cluster.kube.all("Pod").values())


@pytest.mark.parametrize("version", ["3.0.8", "4.0.2"])
@pytest.mark.parametrize("ending", ["", "\r\n", " # ours", " \n"], ids=["no newline", "CRLF", "a comment", "a space"])
def test_a_decoupled_cluster_starts_on_files_as_people_save_them(version, ending):
    files = {
        "ms": {"doris_cloud.conf": f"brpc_listen_port = 5001{ending}"},
        "fe": {"fe.conf": f"enable_fqdn_mode = true{ending}"},
        "cg": {"be.conf": f"heartbeat_service_port = 9051{ending}"},
    }
    ms, fe, cg = ({"configMaps": [{"name": name}], "replicas": 2} for name in files)
    manifest = manifests.disaggregated_cluster(ms=ms, fe=fe, groups={"cg1": cg}, version=version)
    cluster = started(*(manifests.config_map(*each) for each in files.items()), manifest)
    assert cluster.members("BACKENDS", "HeartbeatPort") == {"doris-cg1-0": "9051", "doris-cg1-1": "9051"}
    assert restarts_of_containers(cluster) == 0


def test_data_paths_below_their_mount_points_are_created():
    fe = mounting("fe", persistentVolumes=manifests.volumes("meta", "/meta"))
    be = mounting("be", replicas=3, persistentVolumes=manifests.volumes("disk", "/disk"))
    cluster = started(
        manifests.config_map("fe", {"fe.conf": FQDN + "meta_dir = /meta/doris"}),
        manifests.config_map("be", {"be.conf": "storage_root_path = /disk/a.SSD;/disk/b\nspill_storage_root_path=/s"}),
        manifests.doris_cluster(fe=fe, be=be),
    )
    assert restarts_of_containers(cluster) == 0


def test_a_path_that_moves_within_its_volume_empties_no_backend():
    conf = manifests.config_map("be", {"be.conf": "storage_root_path = /disk/old"})
    be = mounting("be", replicas=3, persistentVolumes=manifests.volumes("disk", "/disk"))
    cluster = clusters.integrated(conf, be=be, enableRestartWhenConfigChange=True)
    cluster.apply(manifests.config_map("be", {"be.conf": "storage_root_path = /disk/new"}))
    cluster.override(cluster.held("data_stays_on_claim"))
    cluster.doris.writing = False
    cluster.run(1800)
    (stuck,) = cluster.restarts()
    ending = cluster.kube.all("Pod")[stuck]["status"]["containerStatuses"][0]["lastState"]["terminated"]
    assert "already has Doris's data in /disk/old" in ending["message"]
    cluster.apply(conf)
    cluster.settle()
    assert clusters.harmless(cluster)


def test_frontends_on_older_images_find_their_metadata_after_an_outage():
    fe = mounting("fe", replicas=3, persistentVolumes=manifests.volumes("meta", "/meta"))
    conf = manifests.config_map("fe", {"fe.conf": FQDN + "meta_dir = /meta\n"})
    cluster = clusters.integrated(conf, fe=fe, version="2.1.7")
    for pod in cluster.pods("fe"):
        cluster.nodes.kill(NAMESPACE, pod)
    cluster.run(60)
    cluster.settle(600)
    assert set(cluster.members("FRONTENDS").values()) == {"true"}


def test_the_custom_files_win():
    custom_fe = FQDN + "query_port = 9031\nedit_log_port = 9011\nmeta_dir = /meta"
    custom_be = "heartbeat_service_port = 9051\nstorage_root_path = /disk"
    cluster = started(
        manifests.config_map("fe", {"fe.conf": "query_port = 9030", "fe_custom.conf": custom_fe}),
        manifests.config_map("be", {"be_custom.conf": custom_be}),
        manifests.doris_cluster(
            fe=mounting("fe", replicas=3, persistentVolumes=BY_TEMPLATE),
            be=mounting("be", replicas=3, persistentVolumes=BY_TEMPLATE),
        ),
    )
    cluster.seed()
    assert set(cluster.members("FRONTENDS", "EditLogPort").values()) == {"9011"}
    assert cluster.members("BACKENDS", "HeartbeatPort") == dict.fromkeys(clusters.names_of("be", range(3)), "9051")
    clusters.restart(cluster, "be")
    clusters.restart(cluster, "fe")
    cluster.settle()
    assert len(cluster.restarts()) == 6
    assert clusters.harmless(cluster)


def test_a_claim_that_holds_the_custom_path_stays_where_it_is_mounted():
    files = {"be.conf": "storage_root_path = /a;/b", "be_custom.conf": "storage_root_path = /a/doris"}
    cluster = started(
        manifests.config_map("be", files), manifests.doris_cluster(be=mounting("be", persistentVolumes=BY_TEMPLATE))
    )
    mounts = cluster.kube.all("Pod")["doris-be-0"]["spec"]["containers"][0]["volumeMounts"]
    assert mounts[:2] == [{"name": "data-a", "mountPath": "/a"}, {"name": "data-b", "mountPath": "/b"}]


@pytest.mark.parametrize(("custom_path", "wakes"), [("/a/doris", True), ("/a/moved", False)])
def test_a_cluster_that_fell_asleep_under_the_main_files_path_wakes_on_the_same_files(custom_path, wakes):
    def conf(path):
        files = {"be.conf": "storage_root_path = /a", "be_custom.conf": f"storage_root_path = {path}"}
        return manifests.config_map("be", files)

    cluster = clusters.integrated(conf("/a/doris"), be=mounting("be", replicas=3, persistentVolumes=BY_TEMPLATE))
    cluster.patch({"hibernate": True})
    cluster.until(lambda: cluster.is_true("Hibernated"))
    memory = cluster.memory()
    memory["asleep"]["be"] = {"/a": "data"}
    stored = {"data": {"memory.json": json.dumps(memory)}}
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, cluster.key.companion("memory"), stored)
    cluster.restart_operator()
    cluster.apply(conf(custom_path))
    cluster.patch({"hibernate": False})
    cluster.run(600)
    assert (not cluster.holds("data_stays_on_claim"), cluster.is_true("Ready")) == (wakes, wakes)


def test_a_fault_in_a_custom_file_reaches_no_pod():
    conf = manifests.config_map("be", {"be.conf": ""})
    cluster = clusters.integrated(conf, be=mounting("be", replicas=3), enableRestartWhenConfigChange=True)
    cluster.apply(manifests.config_map("be", {"be.conf": "", "be_custom.conf": "be_port = soon"}))
    cluster.run(300)
    assert "be_custom.conf, line 1: be_port" in cluster.condition("Valid")["message"]
    assert not cluster.restarts()


def test_pods_from_before_the_launcher_keep_running(monkeypatch):
    files = {"be.conf": "sys_log_level = INFO", "be_custom.conf": "be_port = 9061\n"}
    with monkeypatch.context() as earlier:
        earlier.setattr(volumes, "needs_launcher", lambda conf: False)
        cluster = started(manifests.config_map("be", files), manifests.doris_cluster(be=mounting("be", replicas=3)))
    pods = cluster.pods()
    cluster.restart_operator()
    cluster.run(300)
    template = cluster.kube.all(kinds.STATEFUL_SET.name)["doris-be"]["spec"]["template"]
    assert template["spec"]["containers"][0]["command"][0] == "bash"
    assert cluster.is_true("Ready")
    assert cluster.pods() == pods


def test_without_tls_pods_register_with_an_fe_that_demands_certificates():
    manifest = manifests.doris_cluster(fe=mounting("fe", replicas=3), be=2, broker=1)
    cluster = started(manifests.config_map("fe", {"fe.conf": FORCED}), manifest)
    assert restarts_of_containers(cluster) == 0


def test_with_tls_they_present_the_operators_certificate():
    cluster = rig.Rig()
    tls = {"caSecret": "client", "clientSecret": "client"}
    manifest = manifests.doris_cluster(fe=mounting("fe", replicas=3), be=2, tls=tls)
    cluster.apply(CERTIFICATE, manifests.config_map("fe", {"fe.conf": FORCED}), manifest)
    cluster.settle(1200)
    assert restarts_of_containers(cluster) == 0
    assert "DISABLED" not in str(cluster.kube.all("Pod"))


def test_demanding_certificates_is_refused_while_tls_names_none():
    conf = manifests.config_map("fe", {"fe.conf": FQDN + "enable_ssl = true"})
    tls = {"caSecret": "client"}
    manifest = manifests.doris_cluster(fe=mounting("fe"), tls=tls, enableRestartWhenConfigChange=True)
    cluster = started(CERTIFICATE, conf, manifest)
    cluster.apply(manifests.config_map("fe", {"fe.conf": FORCED}))
    cluster.run(300)
    assert "tls.clientSecret: is required" in cluster.condition("Valid")["message"]
    assert not cluster.restarts()


def test_a_backend_from_before_the_demand_is_made_again_once_it_cannot_start():
    cluster = clusters.integrated(manifests.config_map("fe", {"fe.conf": FQDN}), fe=mounting("fe"))
    cluster.apply(manifests.config_map("fe", {"fe.conf": FORCED}))
    clusters.restart(cluster, "fe")
    cluster.settle()
    assert cluster.restarts() == ["doris-fe-0"]
    cluster.nodes.kill(NAMESPACE, "doris-be-1")
    cluster.run(30)
    cluster.settle(600)
    assert cluster.restarts() == ["doris-fe-0", "doris-be-1"]


def test_new_backends_get_in_until_the_fes_have_restarted_without_the_demand():
    cluster = started(manifests.config_map("fe", {"fe.conf": FORCED}), manifests.doris_cluster(fe=mounting("fe")))
    cluster.apply(manifests.config_map("fe", {"fe.conf": FQDN}))
    cluster.scale("be", 4)
    cluster.settle(600)
    assert restarts_of_containers(cluster) == 0

"""The copies of .conf files on a real API server, under the chart's RBAC and through the real caches."""

from doris_admin_operator.render import conf_copy
from tests.e2e import harness_manifests as manifests


def config(mem_limit):
    files = {"fe.conf": "qe_max_connection = 2048\n", "be.conf": f"mem_limit = {mem_limit}\n"}
    return manifests.config_map("conf", files)


def test_a_shared_config_map_rolls_only_the_component_that_was_edited(env):
    mounted = {"configMapInfo": {"configMapName": "conf"}}
    manifest = manifests.doris_cluster(fe=mounted, be=mounted | {"replicas": 1}, enableRestartWhenConfigChange=True)
    cluster = env.deploy(manifest, config("80%"))
    assert cluster.sql("SHOW FRONTENDS")[0]["Host"].startswith("doris-fe-0.")
    pods = env.pod_uids()

    def backend_files():
        return [each["data"]["be.conf"] for each in env.list("ConfigMap", conf_copy.LABEL) if "be.conf" in each["data"]]

    env.apply(config("70%"))
    env.wait_until(lambda: backend_files() == ["mem_limit = 70%\n"])
    cluster.wait_ready()
    assert [name for name, uid in env.pod_uids().items() if uid != pods[name]] == ["doris-be-0"]

    copies = env.names("ConfigMap", conf_copy.LABEL)
    env.kubectl("delete", "configmap", "--selector", conf_copy.LABEL, "--wait=false")
    env.wait_until(lambda: env.names("ConfigMap", conf_copy.LABEL) == copies)

"""The nodes under the real control plane, with StatefulSets written by hand and no operator."""

import pymysql
import pytest

from doris_admin_operator.sandbox import certificates
from tests import apache_objects
from tests.e2e import harness_manifests as manifests
from tests.sandbox.nodes import bench


def start(env, cluster):
    cluster["metadata"]["uid"] = "unused"
    bodies = apache_objects.objects(cluster)
    for body in bodies:
        del body["metadata"]["ownerReferences"]
        env.api.create(body)
    pods = sum(body["spec"]["replicas"] for body in bodies if body["kind"] == "StatefulSet")
    env.wait_until(lambda: len(env.ready_pods()) == pods)
    handle = env.cluster(cluster["metadata"]["name"], cluster["kind"])
    env.wait_until(lambda: {row["Alive"] for row in handle.backends().values()} == {"true"})
    return handle


def test_doris_answers_on_the_pod_ip_and_shrinking_the_statefulset_loses_tablets(own_env):
    env = own_env
    cluster = start(env, apache_objects.doris_cluster("shop", env.namespace, fe=2, be=3, broker=1, volumes=False))
    address = env.get("Pod", "shop-fe-1")["status"]["podIP"]
    with pymysql.connect(host=address, port=9030, user="root", ssl_disabled=True) as doris, doris.cursor() as cursor:
        assert cursor.execute("SHOW BACKENDS") == 3
    # Doris copies small tablets away in the seconds that a backend takes to stop.
    cluster.seed(replicas=1, tablet_bytes=4 * 2**30)
    env.kubectl("scale", "statefulset/shop-be", "--replicas=2")
    env.wait_until(lambda: env.get("Pod", "shop-be-2") is None)
    assert env.harm().tablets_lost > 0


def test_claims_grow_outlive_their_pods_and_take_their_volumes_with_them(own_env):
    env = own_env
    cluster = start(env, apache_objects.doris_cluster("shop", env.namespace, fe=1, be=1))
    cluster.seed(replicas=1, buckets=4)
    (name,) = [name for name in env.names("PersistentVolumeClaim") if name.endswith("-shop-be-0")]
    env.kubectl("patch", f"pvc/{name}", '--patch={"spec": {"resources": {"requests": {"storage": "1Ti"}}}}')
    env.wait_until(lambda: env.get("PersistentVolumeClaim", name)["status"]["capacity"] == {"storage": "1Ti"})
    volume = env.get("PersistentVolumeClaim", name)["spec"]["volumeName"]
    env.kubectl("scale", "statefulset/shop-be", "--replicas=0")
    env.wait_until(lambda: env.get("Pod", "shop-be-0") is None)
    assert env.harm().tablets_lost == 0
    env.kubectl("delete", f"pvc/{name}")
    env.wait_until(lambda: env.get("PersistentVolume", volume) is None)
    assert env.harm().tablets_lost >= 4


def test_a_decoupled_cluster_comes_up(own_env):
    cluster = start(own_env, apache_objects.disaggregated_cluster("lake", own_env.namespace, ms=1, fe=1))
    pods = own_env.names("Pod", "app.doris.disaggregated.type=compute")
    own_env.wait_until(lambda: sorted(cluster.backends()) == pods)


def test_a_wait_that_fails_shows_the_namespace(own_env):
    with pytest.raises(pytest.fail.Exception, match=r"(?s)lambda: own_env.ready_pods.*--- Pods.*tablets_lost=0"):
        own_env.wait_until(lambda: own_env.ready_pods(), timeout=0)


def test_a_frontend_serves_the_certificate_that_is_mounted_beside_its_key_store(own_env, tmp_path):
    certificates.write_self_signed(tmp_path / "tls.crt", tmp_path / "tls.key")
    conf = "enable_ssl = true\nmysql_ssl_default_server_certificate = /etc/tls/keystore.p12"
    mounts = {"/etc/doris": {"configMap": {"name": "conf"}}, "/etc/tls": {"secret": {"secretName": "tls"}}}
    own_env.apply(
        manifests.config_map("conf", {"fe.conf": conf}),
        manifests.secret("tls", {path.name: path.read_text() for path in tmp_path.iterdir()}),
        bench.pod("a-fe-0", mounts=mounts),
    )
    own_env.wait_until(own_env.ready_pods)
    address = own_env.get("Pod", "a-fe-0")["status"]["podIP"]
    tls = {"ssl_ca": str(tmp_path / "tls.crt"), "ssl_verify_cert": True}
    with pymysql.connect(host=address, port=9030, user="root", **tls) as doris, doris.cursor() as cursor:
        assert cursor.execute("SHOW FRONTENDS") == 1

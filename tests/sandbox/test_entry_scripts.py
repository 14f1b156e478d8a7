import json

import pytest

from tests.sandbox.bench import NAMESPACE, ROOT, claim, pod, resource, secret

AUTH = {"/etc/basic_auth": {"secret": {"secretName": "auth"}}}
CONF = {"/etc/doris": {"configMap": {"name": "conf"}}}


def test_frontends_below_the_election_number_are_followers(with_fe):
    with_fe.start(*(pod(f"a-fe-{ordinal}", env={"ELECT_NUMBER": "2"}) for ordinal in (1, 2)))
    assert with_fe.members("FRONTENDS", "Role") == {"a-fe-0": "FOLLOWER", "a-fe-1": "FOLLOWER", "a-fe-2": "OBSERVER"}


def test_only_pod_0_founds_a_cluster(bench):
    bench.add(pod("a-fe-1"))
    bench.run(200)
    assert "Found no master at a-fe-service" in bench.container("a-fe-1")["lastState"]["terminated"]["message"]
    assert not bench.world.clusters()


def test_a_backend_and_a_broker_register_themselves(with_fe):
    with_fe.start(pod("a-be-0"), pod("a-broker-0"))
    with_fe.until(
        lambda: with_fe.members("BACKENDS") | with_fe.members("BROKER") == {"a-be-0": "true", "a-broker-0": "true"}
    )
    assert with_fe.sql("SHOW BACKENDS")[0]["Host"] == f"a-be-0.a-be-internal.{NAMESPACE}.svc.cluster.local"


def test_a_backend_can_register_by_ip(with_fe):
    with_fe.start(pod("a-be-0", env={"HOST_TYPE": "IP"}))
    assert with_fe.sql("SHOW BACKENDS")[0]["Host"] == with_fe.status("a-be-0")["podIP"]


def test_a_backend_is_dead_to_doris_without_its_headless_service(with_fe):
    with_fe.start(pod("a-be-0"))
    with_fe.until(lambda: with_fe.members("BACKENDS") == {"a-be-0": "true"})
    with_fe.remove("Service", "a-be-internal")
    with_fe.until(lambda: with_fe.members("BACKENDS") == {"a-be-0": "false"})


def test_a_dropped_backend_comes_back_under_a_new_id_when_its_container_restarts(with_fe):
    with_fe.start(pod("a-be-0"))
    (before,) = with_fe.sql("SHOW BACKENDS")
    with_fe.sql(f'ALTER SYSTEM DROPP BACKEND "{before["Host"]}:9050"')
    with_fe.run(60)
    assert not with_fe.members("BACKENDS")
    with_fe.nodes.kill(NAMESPACE, "a-be-0")
    with_fe.until(lambda: with_fe.members("BACKENDS"))
    assert with_fe.members("BACKENDS", "BackendId") != {"a-be-0": before["BackendId"]}


def test_the_last_uncommented_port_in_the_conf_wins(with_fe):
    text = "heartbeat_service_port=1\r\n heartbeat_service_port = 9051 # ours\r\n#heartbeat_service_port=2"
    with_fe.add(resource("ConfigMap", "conf", data={"be.conf": text}), pod("a-be-0", mounts=CONF))
    with_fe.until(lambda: with_fe.members("BACKENDS", "HeartbeatPort") == {"a-be-0": "9051"})


@pytest.mark.parametrize(("text", "by_name"), [("enable_fqdn_mode = true", True), ("http_port = 8030", False)])
def test_a_frontend_with_its_own_conf_goes_by_name_only_if_that_says_so(bench, text, by_name):
    bench.start(resource("ConfigMap", "conf", data={"fe.conf": text}), pod("a-fe-0", mounts=CONF))
    assert bench.sql("SHOW FRONTENDS")[0]["Host"].startswith("a-fe-0.") == by_name


def test_the_configured_user_exists_only_once_a_second_node_has_started(bench):
    bench.start(secret("auth", username="ops", password="s3cret\n"), pod("a-fe-0", mounts=AUTH))
    assert "ops" not in json.dumps(bench.sql("SHOW ALL GRANTS"))
    bench.start(pod("a-be-0", mounts=AUTH))
    assert bench.sql("SHOW BACKENDS", user="ops", password="s3cret")


@pytest.mark.parametrize(("password", "joins"), [("s3cret", True), ("wrong", False)])
def test_once_root_has_a_password_a_backend_needs_it(with_fe, password, joins):
    with_fe.sql("SET PASSWORD = PASSWORD('s3cret')")
    with_fe.add(pod("a-be-0", env={"USER": "root", "PASSWD": password}))
    with_fe.run(100)
    assert len(with_fe.sql("SHOW BACKENDS", password="s3cret")) == joins


@pytest.mark.parametrize(("guarded", "clusters"), [(False, 2), (True, 1)])
def test_an_emptied_pod_0_founds_a_second_cluster_unless_it_waits_for_the_master(with_fe, guarded, clusters):
    with_fe.start(pod("a-fe-1"), pod("a-fe-2"))
    cluster_id = with_fe.members("FRONTENDS", "ClusterId")["a-fe-0"]
    emptied = pod("a-fe-0", claim="new-meta", env={"DORIS_CLUSTER_ID": cluster_id})
    if guarded:
        command = ["bash", "-c", "...", "wait-for-master", f"{ROOT}/fe/doris-meta"]
        guard = {key: emptied["spec"]["containers"][0][key] for key in ("image", "env", "volumeMounts")}
        emptied["spec"]["initContainers"] = [{**guard, "name": "wait-for-master", "command": command}]
    with_fe.remove("Pod", "a-fe-0")
    with_fe.nodes.hang(NAMESPACE, "a-fe-1")
    with_fe.add(claim("new-meta"), emptied)
    with_fe.run(300)
    assert len(with_fe.world.clusters()) == clusters
    with_fe.nodes.hang(NAMESPACE, "a-fe-1", hung=False)
    with_fe.until(lambda: with_fe.condition("a-fe-0", "Initialized")["status"] == "True")


def test_compute_nodes_join_the_group_of_their_pod_0(bench):
    def node(ordinal, group):
        return pod(f"a-be-{ordinal}", decoupled=True, env={"STATEFULSET_NAME": "a-be", "COMPUTE_GROUP_NAME": group})

    bench.start(
        pod("a-ms-0", decoupled=True, env={"FDB_ENDPOINT": "a:b@127.0.0.1:4500"}),
        pod("a-fe-0", decoupled=True, env={"MS_ENDPOINT": f"a-ms-service.{NAMESPACE}:5000"}),
        node(0, "first"),
        node(1, "ignored"),
    )
    bench.until(lambda: len(bench.members("BACKENDS")) == 2)
    assert {json.loads(tag)["compute_group_name"] for tag in bench.members("BACKENDS", "Tag").values()} == {"first"}


@pytest.mark.parametrize(
    "host", ["a-fe-service", "a-fe-service.test", "a-fe-service.test.svc.cluster.local", "a-fe-0.a-fe-internal"]
)
def test_a_name_is_completed_from_the_search_path(with_fe, host):
    assert with_fe.nodes.network.route(NAMESPACE, host, 9030) == (with_fe.status("a-fe-0")["podIP"], 9030)


def test_a_service_routes_only_to_ready_pods_that_it_selects(with_fe):
    def served():
        return [each.pod["metadata"]["name"] for each in with_fe.nodes.network.endpoints(NAMESPACE, "a-fe-service")]

    with_fe.start(pod("a-fe-1"), pod("a-fe-2"))
    with_fe.add(pod("a-fe-3", readinessProbe={"tcpSocket": {"port": 1}}))
    with_fe.edit("Pod", "a-fe-1", "metadata", labels={})
    with_fe.terminate("a-fe-2")
    with_fe.run(2)
    assert served() == ["a-fe-0"]

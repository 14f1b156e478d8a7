import json

import pytest

from tests.sandbox.nodes.bench import NAMESPACE, ROOT, claim, pod, resource, secret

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
    text = "heartbeat_service_port=1\r\n heartbeat_service_port = 9051\r\n#heartbeat_service_port=2"
    backend = pod("a-be-0", mounts=CONF, image="apache/doris:be-4.0.2")
    with_fe.add(resource("ConfigMap", "conf", data={"be.conf": text}), backend)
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


def last_words(bench, name):
    bench.until(lambda: bench.status(name).get("containerStatuses") and bench.container(name)["lastState"])
    return bench.container(name)["lastState"]["terminated"].get("message")


def test_the_meta_services_script_glues_its_line_to_a_file_with_no_final_newline(bench):
    conf = resource("ConfigMap", "conf", data={"doris_cloud.conf": "log_level = info"})
    bench.add(conf, pod("a-ms-0", decoupled=True, mounts=CONF, env={"FDB_ENDPOINT": "a:b@127.0.0.1:4500"}))
    assert last_words(bench, "a-ms-0") == "fdb_cluster is not set"


def test_nothing_creates_a_data_path_below_a_mount_point(with_fe):
    conf = resource("ConfigMap", "conf", data={"be.conf": f"storage_root_path = {ROOT}/be/storage/a\n"})
    with_fe.add(conf, pod("a-be-0", mounts=CONF))
    assert last_words(with_fe, "a-be-0") == f"{ROOT}/be/storage/a does not exist"


@pytest.mark.parametrize(("version", "resumes"), [("3.0.8", False), ("4.0.2", True)])
def test_older_scripts_look_for_the_role_in_doris_meta_alone(with_fe, version, resumes):
    conf = resource("ConfigMap", "conf", data={"fe.conf": "enable_fqdn_mode = true\nmeta_dir = /meta\n"})
    with_fe.start(conf, pod("a-fe-1", mounts=CONF | {"/meta": {"emptyDir": {}}}, image=f"apache/doris:fe-{version}"))
    with_fe.remove("Service", "a-fe-service")
    with_fe.run(2)  # Until its name is withdrawn.
    with_fe.nodes.kill(NAMESPACE, "a-fe-1")
    with_fe.run(60)
    assert (with_fe.nodes.process(NAMESPACE, "a-fe-1") is not None) == resumes


def test_doris_reads_the_custom_file_and_its_script_does_not(with_fe):
    conf = resource("ConfigMap", "conf", data={"be_custom.conf": "heartbeat_service_port = 9051\n"})
    with_fe.add(conf, pod("a-be-0", mounts=CONF))
    with_fe.run(60)
    assert with_fe.nodes.process(NAMESPACE, "a-be-0").ports["heartbeat_service_port"] == 9051
    assert with_fe.members("BACKENDS", "HeartbeatPort") == {"a-be-0": "9050"}


def test_an_fe_that_demands_a_certificate_refuses_the_scripts(bench):
    text = "enable_fqdn_mode = true\nenable_ssl = true\nssl_force_client_auth = true\n"
    bench.start(resource("ConfigMap", "conf", data={"fe.conf": text}), pod("a-fe-0", mounts=CONF))
    bench.add(pod("a-fe-1"))
    assert "SSL connection error" in last_words(bench, "a-fe-1")

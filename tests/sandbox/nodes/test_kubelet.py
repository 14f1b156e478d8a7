import pickle

import pytest

from tests.sandbox.nodes.bench import NAMESPACE, ROOT, pod, resource, secret


def reason(bench, name):
    return bench.container(name)["state"].get("waiting", {}).get("reason")


def test_a_ready_pod_has_the_status_that_a_kubelet_would_give(with_fe):
    status, container = with_fe.status("a-fe-0"), with_fe.container("a-fe-0")
    assert (status["phase"], status["podIP"]) == ("Running", "127.100.0.1")
    assert {each["status"] for each in status["conditions"]} == {"True"}
    assert (container["ready"], container["started"], container["restartCount"]) == (True, True, 0)
    assert container["state"]["running"]["startedAt"] < with_fe.condition("a-fe-0", "Ready")["lastTransitionTime"]


def test_pods_at_rest_cost_no_write(with_fe):
    with_fe.start(pod("a-be-0"))
    writes = with_fe.writes
    with_fe.run(300)
    assert with_fe.writes == writes


def test_a_copy_of_the_nodes_goes_on_as_the_original_does(with_fe):
    with_fe.add(pod("a-be-0"), pod("a-fe-1"))
    with_fe.run(3)
    twin = pickle.loads(pickle.dumps(with_fe))
    for each in (with_fe, twin):
        each.run(90)
    assert twin.is_ready("a-fe-1")
    assert twin.objects == with_fe.objects


def test_a_pod_of_another_image_is_left_alone(bench):
    bench.add(pod("a-fe-0", image="doris-admin-operator:0.1.0", command=[]))
    bench.run(30)
    assert bench.writes == 0


@pytest.mark.parametrize(
    ("image", "pulled"),
    [
        ("apache/doris:be-2.1.8", True),
        ("registry.example:5000/doris.be-ubuntu:4.0.1", True),
        ("apache/doris:be-3.0.8@sha256:00", True),
        ("apache/doris:be-9.9.9", False),
        ("apache/doris:be-3.0.8-typo", False),
        ("apache/doris:nope", False),
    ],
)
def test_only_a_tag_that_names_a_release_can_be_pulled(with_fe, image, pulled):
    with_fe.add(pod("a-be-0", image=image))
    with_fe.run(60)
    assert (with_fe.is_ready("a-be-0"), reason(with_fe, "a-be-0")) == (pulled, None if pulled else "ImagePullBackOff")


@pytest.mark.parametrize(
    ("mistake", "exit_code"),
    [
        pytest.param({"image": "apache/doris:be-3.0.8-broken"}, 1, id="an image whose Doris crashes"),
        pytest.param({"image": "apache/doris:fe-3.0.8"}, 128, id="another component's image"),
        pytest.param({"command": [f"{ROOT}/be/be_entrypoint.sh"]}, 128, id="a script at the wrong path"),
        pytest.param({"command": []}, 1, id="no command"),
        pytest.param({"args": []}, 1, id="no FE address"),
    ],
)
def test_a_container_that_keeps_failing_backs_off(with_fe, mistake, exit_code):
    with_fe.add(pod("a-be-0", **mistake))
    with_fe.run(200)
    with_fe.until(lambda: reason(with_fe, "a-be-0") == "CrashLoopBackOff")
    container = with_fe.container("a-be-0")
    assert container["lastState"]["terminated"]["exitCode"] == exit_code
    assert 3 <= container["restartCount"] <= 6


@pytest.mark.parametrize(
    "mistake",
    [
        pytest.param({"env": {"ENV_FE_ADDR": "a-fe"}}, id="a Service that does not exist"),
        pytest.param({"env": {"FE_QUERY_PORT": "9031"}}, id="a port that the Service lacks"),
        pytest.param({"args": ["$$(ENV_FE_ADDR)"]}, id="an escaped variable"),
        pytest.param({"readinessProbe": {"httpGet": {"port": 8041, "path": "/api/health"}}}, id="a probe's port"),
        pytest.param({"readinessProbe": {"exec": {"command": [f"{ROOT}/ready.sh"]}}}, id="a probe's command"),
    ],
)
def test_a_wrongly_rendered_pod_is_never_ready(with_fe, mistake):
    with_fe.add(pod("a-be-0", **mistake))
    with_fe.run(120)
    assert with_fe.condition("a-be-0", "Ready")["reason"] == "ContainersNotReady"


def test_a_failed_liveness_probe_restarts_the_container(with_fe):
    with_fe.add(pod("a-be-0", livenessProbe={"tcpSocket": {"port": 1}}))
    with_fe.run(120)
    assert with_fe.container("a-be-0")["restartCount"] >= 1


@pytest.mark.parametrize(
    ("needs", "waiting"),
    [
        ({"mounts": {"/etc/x": {"configMap": {"name": "x"}}}}, "ContainerCreating"),
        ({"mounts": {"/etc/x": {"secret": {"secretName": "x"}}}}, "ContainerCreating"),
        ({"env": {"X": {"secretKeyRef": {"name": "x", "key": "k"}}}}, "CreateContainerConfigError"),
    ],
)
def test_a_pod_waits_for_a_missing_config_map_or_secret(with_fe, needs, waiting):
    with_fe.add(pod("a-be-0", **needs))
    with_fe.run(30)
    assert (with_fe.status("a-be-0")["phase"], reason(with_fe, "a-be-0")) == ("Pending", waiting)
    with_fe.add(resource("ConfigMap", "x"), secret("x", k="v"))
    with_fe.until(lambda: with_fe.is_ready("a-be-0"))


def test_a_failing_init_container_holds_doris_back(with_fe):
    init = {"name": "init", "image": "alpine", "command": ["sh", "-c", "exit 3"]}
    with_fe.add(pod("a-be-0", spec={"initContainers": [init]}))
    with_fe.run(60)
    assert reason(with_fe, "a-be-0") == "PodInitializing"
    assert with_fe.status("a-be-0")["initContainerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 3
    assert with_fe.members("BACKENDS") == {}


@pytest.mark.parametrize(("hook", "graceful"), [({}, True), ({"lifecycle": None}, False)])
def test_without_its_stop_hook_a_pod_runs_until_it_is_killed(with_fe, hook, graceful):
    with_fe.start(pod("a-be-0", **hook))
    with_fe.terminate("a-be-0", grace=300)
    assert (with_fe.until(lambda: ("Pod", "a-be-0") not in with_fe.objects) < 300) == graceful


def test_a_pod_that_never_started_goes_at_once(bench):
    bench.add(pod("a-be-0", image="apache/doris:be-9.9.9"))
    bench.run(10)
    bench.terminate("a-be-0")
    assert bench.until(lambda: ("Pod", "a-be-0") not in bench.objects) == 1


@pytest.mark.parametrize("fault", ["kill", "restart_container"])
def test_a_container_restarts_in_the_same_pod(with_fe, fault):
    address = with_fe.status("a-fe-0")["podIP"]
    getattr(with_fe.nodes, fault)(NAMESPACE, "a-fe-0")
    while not (with_fe.container("a-fe-0")["restartCount"] == 1 and with_fe.is_ready("a-fe-0")):
        with_fe.run(1)
        assert reason(with_fe, "a-fe-0") is None
    assert with_fe.status("a-fe-0")["podIP"] == address


def test_a_hung_process_is_unready_but_passes_its_liveness_probe(with_fe):
    with_fe.nodes.hang(NAMESPACE, "a-fe-0")
    with_fe.run(120)
    assert (with_fe.is_ready("a-fe-0"), with_fe.container("a-fe-0")["restartCount"]) == (False, 0)


def test_a_pod_annotated_for_debugging_runs_without_doris(with_fe):
    with_fe.add(pod("a-be-0", annotations={"apache.org.doris/runmode": "debug"}))
    with_fe.run(500)
    assert (with_fe.container("a-be-0")["restartCount"], with_fe.is_ready("a-be-0")) == (0, False)
    assert with_fe.members("BACKENDS") == {"a-be-0": "false"}


def test_the_pod_of_a_lost_node_is_evicted_and_stays_until_the_node_is_back(with_fe):
    with_fe.start(pod("a-be-1"))
    with_fe.nodes.lose_node(NAMESPACE, "node-1")
    with_fe.run(500)
    assert "deletionTimestamp" in with_fe.objects["Pod", "a-be-1"]["metadata"]
    assert (with_fe.is_ready("a-be-1"), with_fe.members("BACKENDS")) == (False, {"a-be-1": "false"})
    with_fe.nodes.lose_node(NAMESPACE, "node-1", lost=False)
    with_fe.until(lambda: ("Pod", "a-be-1") not in with_fe.objects)

"""A DorisCluster from `kubectl apply` to `kubectl delete`."""

import json
import re

from tests.e2e import harness_manifests as manifests

WRITES = {"create", "update", "patch", "delete", "deletecollection"}
COMPUTE_ONLY = manifests.config_map("cn-conf", {"be.conf": "be_node_role = computation\n"})


def table(env, *arguments):
    """The one row of a `kubectl get`, by column."""
    header, row = env.kubectl("get", *arguments).stdout.splitlines()
    starts = [match.start() for match in re.finditer(r"\S+", header)]
    return {header[a:b].strip(): row[a:b].strip() for a, b in zip(starts, [*starts[1:], None], strict=True)}


def reconciles(env):
    lines = [line for line in env.metrics().splitlines() if line.startswith("doris_operator_reconciles_total")]
    return sum(float(line.split()[-1]) for line in lines if f'"{env.namespace}"' in line)


def writes_during_reconciles(env, count):
    earlier, start = len(env.operator_requests()), reconciles(env)
    env.wait_until(lambda: reconciles(env) >= start + count)
    return [request["requestURI"] for request in env.operator_requests()[earlier:] if request["verb"] in WRITES]


def test_every_component_comes_up_rests_without_a_write_and_leaves_doris_before_kubernetes(env):
    cn = {"replicas": 2, "ephemeral": True, "configMapInfo": {"configMapName": "cn-conf"}}
    manifest = manifests.doris_cluster(be=1, cn=cn, broker=2, version="2.1.7")
    cluster = env.deploy(manifest, COMPUTE_ONLY, wait=False)
    env.kubectl("wait", "dcr/doris", "--for=condition=Ready", "--timeout=120s")

    members = {**cluster.frontends(), **cluster.backends(), **cluster.brokers()}
    assert sorted(members) == env.ready_pods()
    assert {row["Alive"] for row in members.values()} == {"true"}
    for component, count in {"fe": 1, "be": 1, "cn": 2, "broker": 2}.items():
        status = cluster.group_status(component)
        assert (status["desired"], status["ready"], status["alive"]) == (count, count, count)
    columns = table(env, "dcr", "--output=wide")
    assert {columns[f"{each}STATUS"] for each in ("FE", "BE", "CN", "BROKER")} == {"available"}
    assert (columns["READY"], columns["MASTER"], columns["VERSION"]) == ("True", "doris-fe-0", "2.1.7")
    assert {condition["observedGeneration"] for condition in cluster.status()["conditions"]} == {1}

    # The budgets open some time after Ready, and tablet health is read once in six passes.
    env.wait_until(lambda: all(budget["spec"]["maxUnavailable"] for budget in env.list("PodDisruptionBudget")))
    env.wait_until(lambda: not writes_during_reconciles(env, 8), "a first quiet spell")
    assert writes_during_reconciles(env, 8) == []
    assert env.kubectl("diff", "--filename=-", stdin=json.dumps(manifest)).stdout == ""

    pods = env.pod_uids()
    cluster.patch({"cnSpec": {"replicas": 1}, "brokerSpec": {"replicas": 1}})
    cluster.wait_ready()
    assert sorted({**cluster.backends(), **cluster.brokers()}) == ["doris-be-0", "doris-broker-0", "doris-cn-0"]

    cluster.patch({"cnSpec": None, "brokerSpec": None})
    cluster.wait_ready()
    assert (list(cluster.backends()), cluster.brokers()) == (["doris-be-0"], {})
    assert env.pod_uids() == {name: pods[name] for name in ("doris-fe-0", "doris-be-0")}
    for kind in ("StatefulSet", "Service", "PodDisruptionBudget"):
        env.wait_until(lambda kind=kind: not [name for name in env.names(kind) if re.search("-(cn|broker)", name)])
    env.wait_until(lambda: not {"cnStatus", "brokerStatus"} & cluster.status().keys())


def test_objects_are_repaired_and_a_deleted_cluster_needs_no_doris_and_keeps_its_volumes(env):
    cluster = env.deploy(manifests.doris_cluster(fe={"service": {"type": "NodePort"}}, be=2))
    pods = env.pod_uids()

    def addresses():
        spec = env.get("Service", "doris-fe-service")["spec"]
        return spec["clusterIP"], {port["name"]: port["nodePort"] for port in spec["ports"]}

    def annotations():
        return env.get("Service", "doris-fe-service")["metadata"]["annotations"]

    allocated = addresses()
    env.kubectl("annotate", "service/doris-fe-service", "theirs=kept")
    cluster.edit("fe", service={"annotations": {"ours": "set"}})
    env.wait_until(lambda: annotations()["ours"] == "set")
    cluster.edit("fe", service={"type": "LoadBalancer", "annotations": None})
    env.wait_until(lambda: "ours" not in annotations())
    assert (addresses(), annotations()["theirs"]) == (allocated, "kept")

    def spec_of(kind, name):
        return (env.get(kind, name) or {})["spec"]

    statefulset, service = spec_of("StatefulSet", "doris-be"), spec_of("Service", "doris-be-service")
    env.kubectl("set", "image", "statefulset/doris-be", "be=apache/doris:be-9.9.9")
    env.wait_until(lambda: spec_of("StatefulSet", "doris-be") == statefulset)
    env.kubectl("set", "env", "statefulset/doris-be", "ADDED_BY_HAND=1")
    env.wait_until(lambda: spec_of("StatefulSet", "doris-be") == statefulset)
    pinned = {"spec": {"template": {"spec": {"nodeSelector": {"disk": "tape"}}}}}
    env.kubectl("patch", "statefulset/doris-be", f"--patch={json.dumps(pinned)}")
    env.wait_until(lambda: spec_of("StatefulSet", "doris-be") == statefulset)
    env.kubectl("patch", "service/doris-be-service", f"--patch={json.dumps({'spec': {'selector': {'stray': 'x'}}})}")
    env.wait_until(lambda: spec_of("Service", "doris-be-service") == service)
    env.delete_and_await_another("Service", "doris-fe-internal")
    env.wait_until(lambda: spec_of("Service", "doris-fe-internal")["clusterIP"] == "None")
    env.delete_and_await_another("StatefulSet", "doris-be", "--cascade=orphan")
    env.wait_until(lambda: spec_of("StatefulSet", "doris-be") == statefulset)
    cluster.wait_ready()
    assert env.pod_uids() == pods

    claims = env.names("PersistentVolumeClaim")
    env.hang("doris-fe-0")
    cluster.wait_condition("Connected", "False")
    cluster.delete()
    env.wait_until(lambda: not [*env.list("StatefulSet"), *env.list("Service"), *env.list("Pod")])
    assert env.names("PersistentVolumeClaim") == claims
    assert len(claims) == 3


def test_status_says_why_pods_do_not_start_and_that_the_backends_wait_for_the_frontend(env):
    def explains(component, phase, *words):
        condition = cluster.group_status(component)["componentCondition"]
        return condition["phase"] == phase and all(word in condition["message"] for word in words)

    fe = {"image": manifests.image("fe", "9.9.9"), "nodeSelector": {"disk": "tape"}}
    cluster = env.deploy(manifests.doris_cluster(fe=fe, be=1), wait=False)
    env.wait_until(lambda: explains("fe", "waitScheduling", "doris-fe-0", "selector"))
    env.wait_until(lambda: explains("be", "initializing", "waits for", "feSpec", "selector"))

    cluster.edit("fe", nodeSelector=None)
    env.wait_until(lambda: explains("fe", "haveMemberFailed", "doris-fe-0", "9.9.9"))
    env.wait_until(lambda: explains("be", "initializing", "waits for", "feSpec", "9.9.9"))
    assert "9.9.9" in cluster.wait_condition("Ready", "False")["message"]
    assert env.names("Pod") == ["doris-fe-0"]

    cluster.edit("fe", image=manifests.image("fe"))
    cluster.wait_ready()


def test_a_missing_object_or_a_bad_port_is_named_and_an_untidy_conf_gives_the_ports_that_doris_uses(env):
    fe = {"configMapInfo": {"configMapName": "fe-conf"}}
    be = {"configMapInfo": {"configMapName": "be-conf"}, "secrets": [{"secretName": "keys", "mountPath": "/keys"}]}
    cluster = env.deploy(manifests.doris_cluster(fe=fe, be=be), wait=False)

    def is_invalid(*words):
        valid = cluster.condition("Valid")
        return valid["status"] == "False" and all(word in valid["message"] for word in words)

    env.wait_until(lambda: is_invalid("ConfigMap fe-conf", "ConfigMap be-conf", "Secret keys"))
    be_conf = "heartbeat_service_port=9051\r\n  heartbeat_service_port =  19050 \r\nwebserver_port = 18040"
    env.apply(
        manifests.secret("keys", {"key": "value"}),
        manifests.config_map("be-conf", {"be.conf": be_conf}),
        manifests.config_map("fe-conf", {"fe.conf": "query_port = 90300\n"}),
    )
    env.wait_until(lambda: is_invalid("fe-conf", "query_port", "90300"))
    assert env.names("Pod") == []

    fe_conf = "\ufeff# Ports\r\nquery_port = 9031\r\n#query_port = 1\r\nenable_fqdn_mode=true\r\nquery_port  = 19030"
    env.apply(manifests.config_map("fe-conf", {"fe.conf": fe_conf}))
    cluster.wait_ready()
    ports = {port["port"] for service in env.list("Service") for port in service["spec"]["ports"]}
    assert ports >= {19030, 19050, 18040}
    assert not ports & {9030, 9031, 9050, 9051, 8040}
    assert cluster.frontends()["doris-fe-0"]["QueryPort"] == "19030"
    assert cluster.backends()["doris-be-0"]["HeartbeatPort"] == "19050"

import copy

import pytest

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.render import statefulset
from tests.render import builders
from tests.render.builders import configured, decoupled, env, integrated, read

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def http(port, scheme="HTTP"):
    return {"httpGet": {"path": "/api/health", "port": port, "scheme": scheme}}


@pytest.mark.parametrize(
    ("kind", "role", "text", "handler"),
    [
        pytest.param(integrated, "fe", "http_port = 8031", http(8031), id="an FE is asked over HTTP"),
        pytest.param(integrated, "fe", "enable_https = true", http(8050, "HTTPS"), id="or HTTPS"),
        pytest.param(
            decoupled,
            "fe",
            "enable_https = true\nhttps_port = 8443",
            http(8443, "HTTPS"),
            id="also in place of a script that takes a redirect for a failure",
        ),
        pytest.param(
            integrated, "be", "enable_https = true", http(8040), id="a backend's HTTPS is not on its web port"
        ),
        pytest.param(
            integrated,
            "fe",
            "enable_all_http_auth = true",
            {"tcpSocket": {"port": 9030}},
            id="an FE that wants a login is ready when it takes SQL",
        ),
        pytest.param(
            decoupled,
            "compute",
            "enable_all_http_auth = true",
            {"tcpSocket": {"port": 8040}},
            id="a backend that wants one is ready when it listens",
        ),
        pytest.param(
            integrated,
            "broker",
            "broker_ipc_port = 8001",
            {"exec": {"command": ["/opt/apache-doris/broker_is_alive.sh", "8001"]}},
            id="a broker has a script",
        ),
    ],
)
def test_readiness(kind, role, text, handler):
    timing = {"periodSeconds": 5, "failureThreshold": 3, "timeoutSeconds": 1}
    assert builders.container(configured(kind, role, text))["readinessProbe"] == handler | timing


def test_certificate_paths_reach_the_probe_as_arguments_and_not_as_shell_text():
    text = "enable_tls=true\ntls_ca_certificate_path=/a b;c\ntls_certificate_path=/crt\ntls_private_key_path=/key"
    command = builders.container(configured(integrated, "be", text))["readinessProbe"]["exec"]["command"]
    assert command[4:] == ["/a b;c", "/crt", "/key"]
    assert ":8040/api/health" in command[2]


@pytest.mark.parametrize(("seconds", "failures"), [(0, 72), (60, 72), (1800, 360)])
def test_a_start_may_take_at_least_six_minutes(seconds, failures):
    probe = builders.container(read(integrated(be={"startTimeout": seconds}), "be"))["startupProbe"]
    assert probe == {"tcpSocket": {"port": 9050}, "periodSeconds": 5, "failureThreshold": failures}


@pytest.mark.parametrize(
    ("role", "text", "seconds"),
    [
        ("be", "", 200),
        ("be", "grace_shutdown_wait_seconds = 600", 600 + 30 + 15),
        ("cn", "grace_shutdown_wait_seconds = 0", 30 + 15),
        ("be", "grace_shutdown_post_delay_seconds = 300", 120 + 300 + 15),
        ("be", "grace_shutdown_wait_seconds = 10\ngrace_shutdown_post_delay_seconds = 0", 10 + 15),
        ("be", "grace_shutdown_wait_seconds = -1", 200),
        ("be", "grace_shutdown_wait_seconds = soon", 200),
        ("fe", "", 330),
        ("fe", "grace_shutdown_wait_seconds = 600", 600),
    ],
)
def test_the_grace_period_covers_the_whole_stop(role, text, seconds):
    parts = configured(integrated, role, text)
    assert builders.pod(parts)["terminationGracePeriodSeconds"] == seconds


def test_members_are_told_the_ports_of_the_components_that_they_call():
    fe_conf = configured(integrated, "fe", "query_port = 9031")[2]
    assert env(read(integrated(), "broker"), fe_conf=fe_conf)["FE_QUERY_PORT"] == "9031"
    meta_service_conf = configured(decoupled, "ms", "brpc_listen_port = 5001")[2]
    assert env(read(decoupled(), "fe"), meta_service_conf=meta_service_conf)["MS_ENDPOINT"] == "lake-ms.team:5001"


def test_an_external_fe_is_called_as_written_and_not_on_our_own_fe_s_port():
    parts = read(integrated(be={"feAddress": {"endpoints": {"address": ["a", "b"]}}}), "be")
    found = env(parts, fe_conf=configured(integrated, "fe", "query_port = 9031")[2])
    assert (found["ENV_FE_ADDR"], found["FE_QUERY_PORT"]) == ("a,b", "9030")


def test_the_number_of_followers_is_not_capped_by_the_replicas():
    assert env(read(integrated(fe={"replicas": 1}), "fe"))["ELECT_NUMBER"] == "3"


def test_new_nodes_join_a_renamed_group_under_its_new_name():
    assert env(read(decoupled(), "compute"), compute_group_name="renamed")["COMPUTE_GROUP_NAME"] == "renamed"


def test_a_cluster_file_s_final_newline_is_not_part_of_the_endpoint():
    assert env(read(decoupled(), "ms"), fdb_endpoint="x:y@127.0.0.2:4500\n")["FDB_ENDPOINT"] == "x:y@127.0.0.2:4500"


def test_a_user_s_variable_replaces_a_default_but_not_the_membership():
    written = [{"name": "USER", "value": "$(POD_NAME)"}, {"name": "ENV_FE_ADDR", "value": "other"}]
    parts = read(integrated(be={"envVars": written}), "be")
    order = [variable["name"] for variable in builders.container(parts)["env"]]
    assert len(order) == len(set(order))
    assert order.index("POD_NAME") < order.index("USER")
    assert (env(parts)["USER"], env(parts)["ENV_FE_ADDR"]) == ("$(POD_NAME)", "shop-fe-service")


def test_the_meta_service_gets_no_credentials():
    body = decoupled(authSecret="login", adminUser={"name": "operator", "password": "hunter2"})
    assert "hunter2" in str(builders.pod(read(body, "fe")))
    assert not any(word in str(builders.pod(read(body, "ms"))) for word in ("hunter2", "login"))


@pytest.mark.parametrize(("limits", "cores"), [({"cpu": 8}, "8"), ({"cpu": "1500m"}, "2"), ({}, "0")])
def test_the_cpu_limit_reaches_doris_in_whole_cores(limits, cores):
    assert env(read(integrated(be={"autoResolveLimitCPU": True, "limits": limits}), "be"))["BE_CPU_LIMIT"] == cores


@pytest.mark.parametrize(
    ("role", "text", "path"),
    [
        ("fe", "", "/etc/krb5.conf"),
        ("fe", 'JAVA_OPTS="-Xmx1g -Djava.security.krb5.conf=/k/krb5.conf"', "/k/krb5.conf"),
        ("be", "kerberos_krb5_conf_path = /b/krb5.conf", "/b/krb5.conf"),
    ],
)
def test_krb5_conf_is_linked_to_where_doris_looks_for_it(role, text, path):
    kerberos = {"krb5ConfigMap": "krb5", "keytabSecretName": "keytab"}
    body = integrated(**{role: {"configMapInfo": {"configMapName": "conf"}}}, kerberosInfo=kerberos)
    assert env(read(body, role, text))["KRB5_CONFIG"] == path


def test_workload_groups_make_the_container_privileged():
    parts = read(
        decoupled(group={"enableWorkloadGroup": True, "containerSecurityContext": {"runAsUser": 0}}), "compute"
    )
    assert builders.container(parts)["securityContext"] == {"runAsUser": 0, "privileged": True}
    assert env(parts)["ENABLE_WORKLOAD_GROUP"] == "true"


def test_without_the_default_init_nothing_is_privileged_and_doris_skips_its_check():
    parts = read(integrated(be={"skipDefaultSystemInit": True}), "be")
    assert "privileged" not in str(builders.pod(parts))
    assert env(parts)["SKIP_CHECK_ULIMIT"] == "true"


def test_the_user_s_init_container_runs_after_the_default_one_and_lends_it_its_image():
    parts = read(integrated(cn={"systemInitialization": {"initImage": "busybox", "command": ["true"]}}), "cn")
    found = [(init["name"], init["image"]) for init in builders.pod(parts)["initContainers"]]
    assert found == [("default-init", "busybox"), ("init", "busybox")]


def test_the_user_s_affinity_is_kept_beside_ours():
    term = {"weight": 1, "podAffinityTerm": {"topologyKey": "zone", "namespaceSelector": {}}}
    written = {"podAffinity": {PREFERRED: [term]}, "podAntiAffinity": {PREFERRED: [term]}}
    affinity = builders.pod(read(integrated(broker={"affinity": written, "kickOffAffinityBe": True}), "broker"))[
        "affinity"
    ]
    for direction, component in ("podAffinity", "be"), ("podAntiAffinity", "broker"):
        ours, theirs = affinity[direction][PREFERRED]
        assert (ours["podAffinityTerm"]["labelSelector"]["matchExpressions"][0]["values"], theirs) == (
            [component],
            term,
        )


def test_pod_labels_cannot_take_a_pod_out_of_its_stateful_set():
    parts = read(integrated(be={"podLabels": {"app.kubernetes.io/component": "db", "empty": ""}}), "be")
    labels = builders.stateful_set(parts)["spec"]["template"]["metadata"]["labels"]
    assert labels.items() > {**parts[1].selector, "empty": ""}.items()


def test_a_rendered_object_shares_nothing_with_the_cached_resource():
    def clear(value):
        for item in list(value.values() if isinstance(value, dict) else value):
            if isinstance(item, dict | list):
                clear(item)
        value.clear()

    body = integrated(
        be={
            "tolerations": [{"key": "a"}],
            "nodeSelector": {"a": "b"},
            "hostAliases": [{"ip": "127.0.0.9", "hostnames": ["a"]}],
        }
    )
    parts = read(body, "be")
    expected = copy.deepcopy(builders.stateful_set(parts))
    clear(builders.stateful_set(parts))
    assert builders.stateful_set(parts) == expected


def test_a_removed_group_has_no_template():
    cluster, _, conf = read(decoupled(), "compute")
    with pytest.raises(ValueError, match=r"computeGroups\[gone\] has left the spec"):
        statefulset.statefulset(cluster, groups.group_for_key(cluster, "cg-gone"), conf, statefulset.Facts(0))

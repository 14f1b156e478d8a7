"""What the chart renders from its values."""

import pytest
import yaml

from doris_admin_operator.api import crds
from doris_admin_operator.cli import operator
from tests.packaging import helm


def test_the_chart_passes_strict_lint():
    result = helm.run("lint", "--strict", "--kube-version=1.34.0", helm.CHART)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("version", "accepted"),
    [("v1.29.0", True), ("v1.31.4-eks-2d5f260", True), ("v1.29.0-gke.1023000", True), ("v1.28.9", False)],
)
def test_a_providers_suffix_does_not_decide_whether_kubernetes_is_new_enough(version, accepted):
    assert (helm.template(kubernetes=version).returncode == 0) == accepted


@pytest.mark.parametrize(
    ("values", "named"),
    [
        pytest.param({"watchNamespace": ["a"]}, "watchNamespace", id="a misspelt key"),
        pytest.param({"watchNamespaces": ["team-*"]}, "watchNamespaces", id="a pattern for a namespace"),
        pytest.param({"watchNamespaces": ["a", "a"]}, "watchNamespaces", id="a repeated namespace"),
        pytest.param({"image": {"repository": "example.com/a:1"}}, "repository", id="a tag in the repository"),
        pytest.param({"metrics": {"port": 80}}, "port", id="a port that needs root"),
        pytest.param({"webhook": {"url": "http://127.0.0.1:1"}}, "url", id="a webhook without TLS"),
        pytest.param({"webhook": {"enabled": True, "port": 8080}}, "webhook.port", id="one port for two servers"),
        pytest.param(
            {"webhook": {"enabled": True, "certificate": "secret", "caBundle": helm.CA}},
            "webhook.secretName",
            id="an own certificate without its Secret",
        ),
        pytest.param(
            {"webhook": {"enabled": True, "certificate": "secret", "secretName": "tls"}},
            "webhook.caBundle",
            id="an own certificate without its CA",
        ),
        pytest.param({"serviceAccount": {"create": False}}, "serviceAccount.name", id="no account"),
        pytest.param({"metrics": {"alerts": {"enabled": True, "disabled": ["Nil"]}}}, "Nil", id="an unknown alert"),
        pytest.param({"release": "1st"}, "fullnameOverride", id="a release that cannot name a Service"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    result = helm.template(**values)
    assert result.returncode != 0
    assert named in result.stderr


@pytest.mark.parametrize(
    "values",
    [
        pytest.param({}, id="the defaults"),
        pytest.param({"webhook": {"enabled": True}, "watchNamespaces": ["a", "b"]}, id="its own certificate"),
        pytest.param({"webhook": {"enabled": True, "certificate": "certManager"}}, id="a mounted certificate"),
        pytest.param({"bindAddress": "::", "logLevel": "warning"}, id="IPv6"),
    ],
)
def test_the_command_line_takes_the_pods_arguments(values, tmp_path):
    objects = helm.render(**values)
    for kind in ("Deployment", "Job"):
        name, *arguments = helm.pod(objects, kind)["containers"][0]["args"]
        arguments = [part.replace("/etc/webhook", str(tmp_path)) for part in arguments]
        arguments = [part.replace("$(POD_NAMESPACE)", "doris-system") for part in arguments]
        parsed = operator.main.get_command(None, name).make_context(name, arguments)
        assert parsed.params["in_cluster"]


def test_two_replicas_share_a_lease_and_a_budget():
    objects = helm.render()
    deployment = helm.only(objects, "Deployment")["spec"]
    assert deployment["replicas"] == 2
    assert "--leader-elect" in helm.arguments(objects)
    assert helm.only(objects, "PodDisruptionBudget")["spec"]["selector"] == deployment["selector"]


def test_one_replica_still_elects_and_has_no_budget():
    objects = helm.render(replicas=1)
    assert "--leader-elect" in helm.arguments(objects)
    assert not helm.every(objects, "PodDisruptionBudget")


def test_no_label_of_the_users_moves_a_pod_into_or_out_of_the_selector():
    objects = helm.render(podLabels={"app.kubernetes.io/component": "mine", "team": "data"})
    selector = helm.only(objects, "Deployment")["spec"]["selector"]["matchLabels"].items()
    own, job = (helm.only(objects, kind)["spec"]["template"]["metadata"]["labels"] for kind in ("Deployment", "Job"))
    assert selector <= own.items()
    assert not selector <= job.items()
    assert own["team"] == job["team"] == "data"


def test_both_pods_follow_the_image_and_placement_values():
    digest = "sha256:" + "a" * 64
    placement = {"imagePullSecrets": [{"name": "pull"}], "tolerations": [{"operator": "Exists"}]}
    objects = helm.render(image={"repository": "example.com:5000/op", "tag": "1", "digest": digest}, **placement)
    for kind in ("Deployment", "Job"):
        pod = helm.pod(objects, kind)
        assert pod["containers"][0]["image"] == f"example.com:5000/op@{digest}"
        assert {field: pod[field] for field in placement} == placement


def test_a_tracing_endpoint_reaches_the_environment():
    pod = helm.pod(helm.render(tracing={"endpoint": "http://collector:4318"}))
    assert {"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": "http://collector:4318"} in pod["containers"][0]["env"]


def test_releases_of_one_name_in_two_namespaces_share_no_object():
    def identities(namespace):
        objects = helm.render(namespace=namespace, webhook={"enabled": True})
        return {(body["kind"], body["metadata"].get("namespace"), body["metadata"]["name"]) for body in objects}

    assert not identities("one") & identities("two")


def test_long_release_names_stay_short_enough_and_apart():
    releases = [helm.render(release="r" * 52 + last, webhook={"enabled": True}) for last in "ab"]
    names = [body["metadata"]["name"] for objects in releases for body in helm.every(objects, "Service")]
    assert len(set(names)) == 4
    assert max(map(len, names)) <= 63


def test_the_crd_job_may_write_every_crd_of_ours():
    roles = helm.every(helm.render(), "ClusterRole")
    (role,) = [role for role in roles if role["metadata"]["name"].endswith("-crds")]
    assert set(role["rules"][0]["resourceNames"]) >= {crd["metadata"]["name"] for crd in crds.all_crds()}


def test_the_operators_certificate_names_the_service_that_the_api_server_calls():
    objects = helm.render(webhook={"enabled": True})
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
        configuration = helm.only(objects, kind)
        client = configuration["webhooks"][0]["clientConfig"]
        assert "caBundle" not in client
        assert client["service"]["name"] in {body["metadata"]["name"] for body in helm.every(objects, "Service")}
        assert f"--webhook-host={client['service']['name']}.doris-system.svc" in helm.arguments(objects)
        assert f"--webhook-configuration={configuration['metadata']['name']}" in helm.arguments(objects)


def test_a_webhook_url_replaces_the_service():
    objects = helm.render(webhook={"enabled": True, "url": "https://127.0.0.1:4443/"})
    client = helm.only(objects, "ValidatingWebhookConfiguration")["webhooks"][0]["clientConfig"]
    assert client == {"url": "https://127.0.0.1:4443/validate"}
    assert "--webhook-host=127.0.0.1" in helm.arguments(objects)


@pytest.mark.parametrize(("issuer", "issuers_made"), [({}, 2), ({"kind": "ClusterIssuer", "name": "ours"}, 0)])
def test_cert_manager_issues_the_mounted_certificate_and_injects_its_ca(issuer, issuers_made):
    objects = helm.render(webhook={"enabled": True, "certificate": "certManager", "issuerRef": issuer})
    annotations = helm.only(objects, "MutatingWebhookConfiguration")["metadata"]["annotations"]
    certificates = {f"doris-system/{body['metadata']['name']}": body for body in helm.every(objects, "Certificate")}
    serving = certificates[annotations["cert-manager.io/inject-ca-from"]]["spec"]
    assert serving["dnsNames"] == ["doris-admin-operator-webhook.doris-system.svc"]
    assert serving["secretName"] == helm.pod(objects)["volumes"][-1]["secret"]["secretName"]
    assert serving["issuerRef"] == (issuer or {"kind": "Issuer", "name": "doris-admin-operator-ca"})
    assert len(helm.every(objects, "Issuer")) == issuers_made


def test_the_webhook_sees_only_the_watched_namespaces():
    objects = helm.render(webhook={"enabled": True}, watchNamespaces=["a", "b"])
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
        (expression,) = helm.only(objects, kind)["webhooks"][0]["namespaceSelector"]["matchExpressions"]
        assert expression == {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["a", "b"]}


def test_the_install_page_describes_every_value():
    page = (helm.ROOT / "docs/install.md").read_text(encoding="utf-8")
    values = yaml.safe_load((helm.CHART / "values.yaml").read_text(encoding="utf-8"))
    assert [key for key in values if f"`{key}`" not in page and f"`{key}." not in page] == []

"""Whole operator processes against a real API server, with a reconcile that only signs the status."""

import collections
import contextlib
import http.server
import json
import os
import pathlib
import ssl
import sys
import threading

import pytest
import urllib3

from doris_admin_operator.api import kinds, registry
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.process.webhook import certificates
from doris_admin_operator.sandbox import certificates as self_signed
from doris_admin_operator.sandbox import processes
from tests.runtime import fakes, relay
from tests.runtime.fakes import eventually


class Replica:
    def __init__(self, name, directory, kubeconfig, flags, env):
        self.port, self.webhook_port = processes.free_ports(2)
        self.log = directory / f"{name}.log"
        command = [sys.executable, pathlib.Path(__file__).with_name("signing_operator.py"), name, "run"]
        command += ["--kubeconfig", kubeconfig, "--http-address", f"127.0.0.1:{self.port}"]
        command += flags.format(webhook=f"127.0.0.1:{self.webhook_port}").split()
        self.child = processes.Child(command, self.log, {**os.environ, **env})

    def page(self, path):
        assert self.child.running, self.child.last_words()
        try:
            return urllib3.request("GET", f"http://127.0.0.1:{self.port}{path}", retries=False).data.decode()
        except urllib3.exceptions.HTTPError:
            return ""

    def wait_until_ready(self):
        eventually(lambda: self.page("/readyz") == "ok\n", 120)

    def leads(self):
        return "doris_operator_leader 1.0" in self.page("/metrics")

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def start(api, tmp_path):
    started = []

    def start_replica(name, kubeconfig, flags, **env):
        started.append(Replica(name, tmp_path, kubeconfig, flags, env))
        return started[-1]

    yield start_replica
    for replica in started:
        replica.child.kill()
        print(replica.log.read_text())


def account(control_plane, namespace, directory, role):
    """The kubeconfig of a new ServiceAccount, which has a Role in its namespace or a ClusterRole."""
    client, rbac = control_plane.client, "rbac.authorization.k8s.io"
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "create", "patch"]}]
    named = {"metadata": {"name": namespace}}
    client.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "operator"}}, namespace)
    client.create({"apiVersion": f"{rbac}/v1", "kind": role, **named, "rules": rules}, namespace)
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": role, "name": namespace},
        "subjects": [{"kind": "ServiceAccount", "name": "operator", "namespace": namespace}],
    }
    client.create({"apiVersion": f"{rbac}/v1", "kind": f"{role}Binding", **named, **binding}, namespace)
    return client.service_account_kubeconfig(namespace, "operator", directory / "kubeconfig")


@pytest.fixture
def namespaced_kubeconfig(control_plane, namespace, tmp_path):
    return account(control_plane, namespace, tmp_path, "Role")


def signature(api, namespace):
    return api.get(kinds.DORIS_CLUSTER, namespace, "shop").get("status", {}).get("doris", {}).get("master")


def test_leadership_moves_when_the_leader_is_cut_off_and_comes_back_on_sigterm(
    api, control_plane, namespace, namespaced_kubeconfig, start, tmp_path
):
    self_signed.write_self_signed(tmp_path / "tls.crt", tmp_path / "tls.key")
    flags = f"-n {namespace} --leader-elect --lease-namespace {namespace} --lease-retry 0.3 --lease-renew-deadline 3"
    api.create(fakes.cluster("shop", namespace))
    with contextlib.closing(relay.Relay(control_plane, tmp_path, namespaced_kubeconfig)) as network:
        first = start("first", network.kubeconfig, f"{flags} --lease-duration 5")
        eventually(lambda: signature(api, namespace) == "first", 120)
        webhook = f"--webhook-address {{webhook}} --webhook-cert-dir {tmp_path}"
        second = start("second", namespaced_kubeconfig, f"{flags} --lease-duration 3600 {webhook}")
        second.wait_until_ready()

        (tmp_path / "tls.key").write_text("half written")
        served = ssl.get_server_certificate(("127.0.0.1", second.webhook_port))
        assert served == (tmp_path / "tls.crt").read_text()
        self_signed.write_self_signed(tmp_path / "tls.crt", tmp_path / "tls.key")

        network.silence()
        eventually(lambda: signature(api, namespace) == "second")
        assert (first.leads(), second.leads(), first.page("/healthz")) == (False, True, "ok\n")
        assert namespace not in first.page("/metrics")
        eventually(lambda: ssl.get_server_certificate(("127.0.0.1", second.webhook_port)) != served)

        network.mend()
        assert second.child.stop(grace=30) == 0
        eventually(first.leads)  # Long before the hour for which the second had the Lease.
        assert first.child.stop(grace=30) == 0
    assert not [line for line in second.lines() if line["level"] == "error"]


def lists_and_watches(control_plane, namespace):
    """By verb, resource and namespace, how often the audit log has the account list and watch our kinds.

    A watch that only follows one that has ended is not counted.
    """
    counts, open_watches = collections.Counter(), collections.Counter()
    lines = control_plane.audit_log.read_text().split("\n")[:-1]
    for event in map(json.loads, lines):
        target = event.get("objectRef") or {}
        what = event["verb"], target.get("resource", ""), target.get("namespace", "")
        is_ours = any(kind.plural == target.get("resource") for kind in registry.our_kinds())
        if not is_ours or event["user"]["username"] != f"system:serviceaccount:{namespace}:operator":
            continue
        if event["verb"] == "list":
            counts[what] += 1
        elif event["verb"] == "watch":
            open_watches[what] += 1 if event["stage"] == "ResponseStarted" else -1
            counts[what] = max(counts[what], open_watches[what])
    return dict(counts)


@pytest.mark.parametrize("role", ["Role", "ClusterRole"])
def test_each_of_our_kinds_is_listed_and_watched_once(api, control_plane, namespace, start, tmp_path, role):
    self_signed.write_self_signed(tmp_path / "tls.crt", tmp_path / "tls.key")
    pattern, scope = (namespace, namespace) if role == "Role" else (f"{namespace}*", "")
    flags = f"-n {pattern} --webhook-address {{webhook}} --webhook-cert-dir {tmp_path}"
    only = start("only", account(control_plane, namespace, tmp_path, role), flags)
    only.wait_until_ready()  # The webhook serves, so kopf has started too.

    api.create(fakes.cluster("shop", namespace))
    eventually(lambda: signature(api, namespace) == "only")
    once = {(verb, kind.plural, scope): 1 for verb in ("list", "watch") for kind in registry.our_kinds()}
    eventually(lambda: lists_and_watches(control_plane, namespace).keys() >= once.keys())
    assert only.child.stop(grace=30) == 0

    assert lists_and_watches(control_plane, namespace) == once
    assert [line for line in only.lines() if line["level"] != "info"] == []


@pytest.fixture
def collector():
    received = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


@contextlib.contextmanager
def webhook_configurations(api, namespace, port):
    rule = {"apiGroups": [kinds.DORIS_CLUSTER.group], "apiVersions": ["v1"], "resources": ["dorisclusters"]}
    made = {}
    for kind, path in ((certificates.VALIDATING, "validate"), (certificates.MUTATING, "default")):
        webhook = {
            "name": f"{path}.doris-admin.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{**rule, "operations": ["CREATE", "UPDATE"]}],
            "clientConfig": {"url": f"https://127.0.0.1:{port}/{path}"},
        }
        made[kind] = api.create(fakes.body(kind, namespace, "", webhooks=[webhook]), kind)
    try:
        yield
    finally:
        for kind, body in made.items():
            api.delete(kind, "", namespace, body["metadata"]["uid"])


def test_one_process_serves_the_webhook_metrics_and_traces_for_its_namespaces(
    api, control_plane, namespace, start, collector
):
    endpoint, spans = collector
    excluded = f"{namespace}-excluded"
    control_plane.client.create_namespace(excluded)
    api.create(fakes.cluster("shop", excluded))
    flags = (
        f"-n {namespace}* -n !{excluded} --lease-namespace {namespace} --log-level debug --webhook-address {{webhook}} "
        f"--webhook-cert-secret cert --webhook-configuration {namespace} --webhook-host 127.0.0.1"
    )
    only = start("only", control_plane.kubeconfig, flags, OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, no_proxy="127.0.0.1")
    with webhook_configurations(api, namespace, only.webhook_port):
        only.wait_until_ready()

        def create():  # The API server hears of the caBundle a moment after it is written.
            with contextlib.suppress(KubeError):
                return api.create(
                    fakes.cluster("shop", namespace, feSpec={"replicas": 2, "image": "apache/doris:fe-2.1.8"})
                )

        shop = eventually(create)
        assert "electionNumber" not in shop["spec"]["feSpec"]
        assert shop["spec"]["audit"] == {"reads": False, "historyLimit": 200}
        edit = ["-n", namespace, "annotate", "doriscluster", "shop"]
        refused = control_plane.client.kubectl(*edit, "doris-admin.io/override=nonsense", check=False)
        assert "denied the request" in refused.stderr
        assert "doris-admin.io/override" in refused.stderr
        assert "Warning: spec.feSpec" in control_plane.client.kubectl(*edit, "note=fine").stderr

    eventually(lambda: f'cluster="shop",cluster_namespace="{namespace}"' in only.page("/metrics"))
    assert (signature(api, namespace), signature(api, excluded)) == ("only", None)
    assert not api.get(kinds.DORIS_CLUSTER, namespace, "shop")["metadata"].get("finalizers")
    api.delete(kinds.DORIS_CLUSTER, namespace, "shop", shop["metadata"]["uid"])
    eventually(lambda: 'cluster="shop"' not in only.page("/metrics"))

    assert only.child.stop(grace=30) == 0
    assert b"kubernetes status" in b"".join(spans)
    assert any(line.get("namespace") == namespace and "trace_id" in line for line in only.lines())
    assert not [line for line in only.lines() if line["level"] == "error"]


def test_without_an_api_server_it_is_alive_but_unready_and_stops_cleanly(control_plane, start, tmp_path):
    with contextlib.closing(relay.Relay(control_plane, tmp_path)) as network:
        network.silence()
        waiting = start("waiting", network.kubeconfig, "")
        assert eventually(lambda: waiting.page("/readyz"), 120) == "the caches are not full yet\n"
        assert waiting.page("/healthz") == "ok\n"
        assert waiting.child.stop(grace=30) == 0

"""A test's own namespace in the shared sandbox.

    def test_a_scale_in_loses_nothing(env):
        cluster = env.deploy(manifests.doris_cluster(be=4))
        cluster.seed()
        cluster.scale("be", 3)
        cluster.wait_ready()
        assert env.harm().tablets_lost == 0

Timeouts are real seconds. Other durations are Doris's, whose clock runs `harness_session.SPEED` times faster.
"""

import json
import time

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.sandbox.doris import errors
from tests.e2e import harness_cluster, harness_operator, harness_report, harness_session

TIMEOUT = 120
_POLL_SECONDS = 0.2
_API_VERSIONS = {kind.name: kind.api_version for kind in vars(kinds).values() if isinstance(kind, kinds.Kind)}


class Env:
    def __init__(self, remote, api, namespace):
        self.namespace = namespace
        self.api = api
        self.operator_url = self.operator_pid = None
        """Those of the shared operator, where it serves this namespace."""
        remote.call(lambda host: host.sandbox.check())
        self.custom_kinds = remote.call(lambda host: host.custom_kinds)
        self._remote = remote
        self._operators = []
        self._log_starts = {}
        self._api_log = remote.directory / "api-audit.log"
        self._api_log_start = self._api_log.stat().st_size if self._api_log.exists() else 0
        api.create_namespace(namespace)

    # Kubernetes

    def kubectl(self, *arguments, stdin="", check=True):
        """The real one, in this namespace. Returns a CompletedProcess."""
        return self.api.kubectl(f"--namespace={self.namespace}", *arguments, stdin=stdin, check=check)

    def delete_and_await_another(self, kind, name, *options):
        """kubectl's own wait can hang when an object of that name is made again at once."""
        __tracebackhide__ = True
        uid = self.get(kind, name)["metadata"]["uid"]
        self.kubectl("delete", f"{kind}/{name}", "--wait=false", *options)
        self.wait_until(lambda: (new := self.get(kind, name)) and new["metadata"]["uid"] != uid, f"another {name}")

    def apply(self, *manifests, check=True):
        """`kubectl apply` of these dicts."""
        listing = {"apiVersion": "v1", "kind": "List", "items": manifests}
        return self.kubectl("apply", "--filename=-", stdin=json.dumps(listing), check=check)

    def deploy(self, manifest, *companions, wait=True):
        """Applies a cluster, after any ConfigMaps and Secrets that it names, and waits until it is Ready."""
        self.apply(*companions, manifest)
        cluster = self.cluster(manifest["metadata"]["name"], manifest["kind"])
        if wait:
            cluster.wait_ready()
        return cluster

    def cluster(self, name="doris", kind="DorisCluster"):
        return harness_cluster.Cluster(self, kind, name)

    def path(self, kind, name=""):
        return self.api.path(_API_VERSIONS.get(kind, "v1"), kind, self.namespace, name)

    def get(self, kind, name):
        """The object, such as `get("Pod", "doris-be-0")`, or None."""
        return self.api.get(self.path(kind, name))

    def list(self, kind, labels=""):
        return self.api.items(self.path(kind), labels)

    def names(self, kind, labels=""):
        return sorted(body["metadata"]["name"] for body in self.list(kind, labels))

    def pod_uids(self, labels=""):
        return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in self.list("Pod", labels)}

    def ready_pods(self, labels=""):
        return sorted(pod["metadata"]["name"] for pod in self.list("Pod", labels) if harness_report.is_ready(pod))

    def events(self, reason=None):
        return [event for event in self.list("Event") if reason in (None, event.get("reason"))]

    def evict(self, pod):
        """As `kubectl drain` would. Returns whether the disruption budgets allowed it."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        response = self.api.http.post(f"{self.path('Pod', pod)}/eviction", json=eviction)
        assert response.status_code in (201, 429), response.text
        return response.is_success

    def evict_when_allowed(self, pod):
        """A simulated pod can be back before Kubernetes saw it go, which would close its budget for two minutes."""

        def is_awaited():
            return any(pod in budget["status"].get("disruptedPods", ()) for budget in self.list("PodDisruptionBudget"))

        self.api.patch(self.path("Pod", pod), {"metadata": {"finalizers": ["example.com/slow-stop"]}})
        self.wait_until(lambda: self.evict(pod), f"the eviction of {pod}")
        self.wait_until(lambda: not is_awaited())
        self.api.patch(self.path("Pod", pod), {"metadata": {"finalizers": None}})

    # Waiting

    def wait_until(self, condition, what=None, timeout=TIMEOUT):
        """Returns the first true value of `condition()`. A missing key, failed assertion or Doris error is a no."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while True:
            try:
                if outcome := condition():
                    return outcome
            except (AssertionError, LookupError, errors.SimulatedError) as error:
                outcome = error
            if time.monotonic() > deadline:
                self.fail(f"Waited {timeout} s for {what or harness_report.source_of(condition)}. Last: {outcome!r}")
            time.sleep(_POLL_SECONDS)

    def stays(self, condition, what=None, seconds=60):
        """Fails if `condition()` is false at any look during this many of Doris's seconds."""
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds / harness_session.SPEED
        while condition():
            if time.monotonic() > deadline:
                return
            time.sleep(_POLL_SECONDS)
        self.fail(f"This did not stay so: {what or harness_report.source_of(condition)}")

    def sleep(self, seconds):
        time.sleep(seconds / harness_session.SPEED)

    def fail(self, message):
        __tracebackhide__ = True
        pytest.fail(f"{message}\n{harness_report.describe(self)}")

    # The simulation

    def in_sandbox(self, function):
        """Returns a copy of `function(nodes)`, run in the sandbox process with time stopped. See `nodes.world`.

        The function travels by cloudpickle, so it may be a lambda, but it cannot capture `env` or a cluster handle.
        """
        return self._remote.call(lambda host: host.sandbox.call(function))

    def harm(self):
        namespace = self.namespace
        return self.in_sandbox(lambda nodes: nodes.world.harm(namespace))

    def set_faults(self, **switches):
        """Sets fields of the simulator's `Faults`, for this namespace alone."""
        namespace = self.namespace

        def switch(nodes):
            for name, value in switches.items():
                setattr(nodes.world.faults_in(namespace), name, value)
            for cluster in nodes.world.clusters(namespace):
                cluster.touch()

        self.in_sandbox(switch)

    def kill(self, pod):
        self._fault("kill", pod)

    def restart_container(self, pod):
        self._fault("restart_container", pod)

    def hang(self, pod, hung=True):
        self._fault("hang", pod, hung)

    def lag(self, pod, lagging=True):
        """An FE stops replaying the journal."""
        namespace = self.namespace
        self.in_sandbox(lambda nodes: nodes.world.lag(nodes.process(namespace, pod), lagging))

    def lose_volume(self, pod):
        self._fault("lose_volume", pod)

    def lose_node(self, node, lost=True):
        """Only this namespace's pods feel it. Ordinal N starts on `node-N`, unless a pool's pods are there."""
        self._fault("lose_node", node, lost)

    def refuse_scheduling(self, pod, refused=True):
        self._fault("refuse_scheduling", pod, refused)

    def _fault(self, name, *arguments):
        namespace = self.namespace
        self.in_sandbox(lambda nodes: getattr(nodes, name)(namespace, *arguments))

    # The operator

    def use_shared_operator(self):
        log, self.operator_url, self.operator_pid = self._remote.call(lambda host: host.shared_operator())
        self._log_starts[log] = log.stat().st_size
        self.use_webhook(True)

    def use_webhook(self, used):
        labels = {harness_operator.WEBHOOK_LABEL: "on" if used else None}
        self.api.patch(f"/api/v1/namespaces/{self.namespace}", {"metadata": {"labels": labels}})

    def start_operator(self, *arguments, leader_elect=False, env=None):
        """For `own_env`: a new process under a release of the chart that watches only this namespace."""
        if not self._operators:
            harness_operator.install_chart(self.api, self.namespace, f"watchNamespaces={{{self.namespace}}}")
        arguments = [*harness_operator.SHORT_LEASE, *arguments]
        operator = harness_operator.Operator(self.api, self.namespace, arguments, leader_elect, env)
        self._operators.append(operator)
        self._log_starts[operator.log] = 0
        operator.wait_ready()
        return operator

    def metrics(self):
        return harness_operator.read_metrics(self.operator_url or self._operators[-1].url)

    def log_lines(self):
        """What the operators have logged about this namespace, and all that this test's own have logged."""
        return [
            line
            for log, start in self._log_starts.items()
            for line in _lines_after(log, start)
            if start == 0 or self.namespace in line
        ]

    def operator_requests(self):
        """The API server's audit events for the operators' requests in this namespace: verb, objectRef and so on."""
        lines = _lines_after(self._api_log, self._api_log_start) if self._api_log.exists() else []
        return [json.loads(line) for line in lines if f'"namespace":"{self.namespace}"' in line]

    def clear(self):
        """Removes what would cost CPU."""
        for operator in self._operators:
            operator.kill()
        self._lift_deletion_protection()
        for kind in (*self.custom_kinds, "HorizontalPodAutoscaler", "StatefulSet"):
            self.api.request("DELETE", self.path(kind))
        namespace = self.namespace
        self.in_sandbox(lambda nodes: nodes.retire(namespace))
        self.api.request("DELETE", self.path("Pod"), {"gracePeriodSeconds": 0})

    def close(self):
        """Clears the namespace, and fails if the chart's RBAC refused the operator anything."""
        self.clear()
        refused = {
            f"{request['verb']} {request['requestURI']}"
            for request in self.operator_requests()
            if request.get("annotations", {}).get("authorization.k8s.io/decision") == "forbid"
        }
        assert not refused, "The chart lacks a permission"

    def _lift_deletion_protection(self):
        """Lets `clear` delete a protected cluster. Another test may have installed the policies."""
        for kind in kinds.CLUSTERS:
            for body in self.list(kind.name):
                if body.get("spec", {}).get("deletionProtection"):
                    path = self.path(kind.name, body["metadata"]["name"])
                    self.api.patch(path, {"spec": {"deletionProtection": False}})


def _lines_after(path, start):
    with path.open("rb") as file:
        file.seek(start)
        return file.read().decode(errors="replace").split("\n")[:-1]

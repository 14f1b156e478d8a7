"""The real reconciler in charge of the Doris under test, from a Kubernetes in memory whose pods stand for its members.

A pod has its member's address, and is Ready for as long as it exists. Its deletion stops no process.
"""

import types

from doris_admin_operator.api import kinds
from doris_admin_operator.doris import version
from doris_admin_operator.plan.model import clock
from doris_admin_operator.runtime.reconcile import audit, reconciler
from tests.e2e import harness_manifests as manifests
from tests.proof.kubernetes import NAMESPACE, Kubernetes

NAME = "contract"
_PASSES_PER_LOOK = 4


class Operated:
    def __init__(self, target):
        self._target = target
        with target.login() as doris:
            frontends, backends = doris.frontends(), doris.backends()
        self.members = {f"{NAME}-fe-{ordinal}": each for ordinal, each in enumerate(frontends)}
        self.members |= {f"{NAME}-be-{ordinal}": each for ordinal, each in enumerate(backends)}
        self.stopped_while_listed = set()
        """The pods that were told to stop while Doris still listed their backend."""
        self._time = types.SimpleNamespace(now=target.clock())
        self.kube = Kubernetes(self._time)
        self._reconciler = reconciler.Reconciler(self.kube, self.kube, target.transport, clock=target.clock)
        self._key = kinds.ClusterKey(kinds.DORIS_CLUSTER, NAMESPACE, NAME)
        release = version.parse(frontends[0].version) or manifests.VERSION
        self.kube.apply(manifests.auth_secret("login", target.root.user, target.root.password))
        # The other tests share this Doris, so its accounts stay as they are.
        login = {"authSecret": "login", "generatePasswords": False}
        self.kube.apply(manifests.doris_cluster(NAME, fe=len(frontends), be=len(backends), version=release, **login))

    def scale_backends(self, replicas):
        self.kube.patch(self._key.kind, NAMESPACE, NAME, {"spec": {"beSpec": {"replicas": replicas}}})

    def until(self, read):
        """Reconciles until `read` gives a true value, and returns that."""

        def look():
            for _ in range(_PASSES_PER_LOOK):
                self._time.now = self._target.clock()
                self._reconciler.reconcile(self._key)
                self.kube.control()
                self._play_kubelet()
            return read()

        try:
            return self._target.until(look)
        except AssertionError as error:
            error.add_note(f"Status: {self.status()}")
            raise

    def status(self):
        """Empty until it describes the latest edit."""
        body = self.kube.get(self._key.kind, NAMESPACE, NAME)
        status = body.get("status", {})
        return status if status.get("observedGeneration") == body["metadata"]["generation"] else {}

    def is_ready(self):
        return any((each["type"], each["status"]) == ("Ready", "True") for each in self.status().get("conditions", ()))

    def holds(self):
        return [hold for hold in self.status().get("holds", ()) if not hold["waiting"]]

    def pods(self):
        return {name: pod["metadata"]["uid"] for name, pod in self.kube.all("Pod").items()}

    def audit(self):
        return audit.history(self.kube.get(kinds.CONFIG_MAP, NAMESPACE, self._key.companion("audit")))

    def _play_kubelet(self):
        for claim in list(self.kube.all(kinds.CLAIM.name).values()):
            if claim["status"]["phase"] != "Bound":
                capacity = claim["spec"]["resources"]["requests"]
                self.kube.provision(claim, {"metadata": claim["metadata"], "spec": {"capacity": capacity}})
        for name, pod in list(self.kube.all("Pod").items()):
            if "deletionTimestamp" in pod["metadata"]:
                self._stop(name, pod)
            elif "status" not in pod:
                self._start(name, pod)

    def _start(self, name, pod):
        now, (container,) = clock.stamp(self._time.now), pod["spec"]["containers"]
        status = {
            "phase": "Running",
            "podIP": self.members[name].host,
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now}],
            "containerStatuses": [
                {"name": container["name"], "started": True, "state": {"running": {"startedAt": now}}}
            ],
        }
        self.kube.bind_pod(pod, "node-0")
        self.kube.set_pod_status(pod, status)

    def _stop(self, name, pod):
        with self._target.login() as doris:
            if self.members[name].address in (each.address for each in (*doris.frontends(), *doris.backends())):
                self.stopped_while_listed.add(name)
        self.kube.delete_pod(pod, at_once=True)

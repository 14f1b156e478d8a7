"""A sandbox with the chart installed, a fleet in it, and the operator that is measured."""

import contextlib
import functools
import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks import calls, measured
from doris_admin_operator.api import crds, kinds
from doris_admin_operator.sandbox import client, running
from doris_admin_operator.sandbox.doris.cluster import Cluster
from doris_admin_operator.sandbox.errors import SandboxError
from tests.e2e import harness_manifests as manifests
from tests.e2e import harness_operator

T = TypeVar("T")
Start = Callable[[client.Client, float], measured.Process]

NAME = "doris"
USER = "benchmark"
SECRET = "login"
_FAST = 20
_PATIENCE_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Size:
    clusters: int = 100
    compared: int = 30
    fleet: int = 1000
    minutes: int = 120
    turns: int = 240
    """In each turn of the soak, something happens to one cluster, and the process is sampled."""
    backends: int = 1000
    unrelated: int = 5000
    users: int = 1000
    speed: float = 1
    """Of Doris's clock while measuring. At anything but 1 the figures mean nothing."""


class Bench:
    """Each cluster has a namespace of its own, and goes by that name."""

    def __init__(self, sandbox: running.Sandbox, size: Size, start: Start) -> None:
        self._start = start
        self.sandbox = sandbox
        self.size = size
        self.api = sandbox.client
        self.fleet: list[str] = []
        self._operator: measured.Operator | None = None

    @functools.cached_property
    def user(self) -> client.Client:
        """A ServiceAccount, so that its edits are in the audit log beside the operator's calls."""
        self.api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": USER}})
        self.api.kubectl(
            "create", "clusterrolebinding", USER, "--clusterrole=cluster-admin", f"--serviceaccount=default:{USER}"
        )
        return client.Client(self.api.service_account_kubeconfig("default", USER, self.sandbox.plane.directory / USER))

    @property
    def operator(self) -> measured.Operator:
        return self._operator or self.restart()

    def restart(self, speed: float | None = None) -> measured.Operator:
        self.stop()
        self.sandbox.speed = speed or self.size.speed
        self._operator = self._start(self.api, self.sandbox.speed)
        return self._operator

    def use(self, operator: measured.Operator) -> None:
        """For one that was started in some other way than `restart` would."""
        self.stop()
        self._operator = operator

    def stop(self) -> None:
        if self._operator:
            self._operator.stop()
        self._operator = None

    def grow(self, clusters: int) -> None:
        """To that many clusters of 3 FE and 3 BE, each with a login and a table."""
        added = [f"doris-{number}" for number in range(len(self.fleet), clusters)]
        if not added:
            return
        with self.fast_forward():
            for cluster in added:
                self.prepare(cluster)
                self.create(cluster)
        for cluster in added:
            self.seed(cluster)

    def prepare(self, cluster: str) -> None:
        self.api.create_namespace(cluster)
        self.api.apply(manifests.auth_secret(SECRET, "root", "first"), cluster)

    def create(self, cluster: str) -> None:
        self.api.apply(manifests.doris_cluster(NAME, fe=3, be=3, authSecret=SECRET), cluster)
        self.fleet.append(cluster)

    def seed(self, cluster: str) -> None:
        self.in_doris(cluster, lambda doris: doris.create_table("sales", "orders", tablet_bytes=2**20))

    @contextlib.contextmanager
    def fast_forward(self) -> Iterator[None]:
        """An operator that is not measured brings what is changed inside to Ready, on a fast clock."""
        self.restart(_FAST)
        yield
        self.wait_ready(self.fleet)
        self.stop()
        # Doris is simulated in this process, so a collection that walked the fleet would stall every FE at once.
        gc.freeze()

    def scale(self, cluster: str, backends: int) -> None:
        self.user.patch(self.path(kinds.DORIS_CLUSTER, cluster, NAME), {"spec": {"beSpec": {"replicas": backends}}})

    def path(self, kind: kinds.Kind, namespace: str = "", name: str = "") -> str:
        return self.api.path(kind.api_version, kind.name, namespace, name)

    def in_doris(self, cluster: str, function: Callable[[Cluster], T]) -> T:
        return self.sandbox.call(lambda nodes: function(nodes.world.clusters(cluster)[0]))

    def lost(self, cluster: str) -> int:
        """The tablets and the loads that the simulator has counted as lost."""
        harm = self.sandbox.call(lambda nodes: nodes.world.harm(cluster))
        return harm.tablets_lost + harm.recycled_tablets_lost + harm.loads_lost

    def calls(self) -> calls.Calls:
        return calls.Calls(self.sandbox.plane.audit_log)

    def sleep(self, doris_seconds: float) -> None:
        time.sleep(doris_seconds / self.sandbox.speed)

    def until(self, what: str, condition: Callable[[], T | None], every: float = 0.25) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := condition()):
            self.sandbox.check()
            if time.monotonic() > deadline or not self.operator.running:
                raise SandboxError(f"Gave up waiting for {what}. The operator said:\n{self.operator.last_words()}")
            time.sleep(every)
        return found

    def wait_ready(self, clusters: list[str]) -> None:
        for cluster in clusters:
            path = self.path(kinds.DORIS_CLUSTER, cluster, NAME)
            self.until(f"{cluster} to be Ready", lambda path=path: _is_ready(self.api.request("GET", path)))

    def wait_observed(self) -> None:
        """Until the operator has read each cluster's Doris."""
        self.until(
            "every cluster to be observed",
            lambda: self.operator.clusters_seen() >= len(self.fleet),
            every=max(0.5, len(self.fleet) / 200),  # A scrape costs more with each cluster.
        )

    def wait_for_rest(self) -> None:
        """The operator opens the disruption budgets last of all, once it trusts Doris's word on each new member."""

        def are_open() -> bool:
            return all(each["spec"]["maxUnavailable"] for each in self.api.items(self.path(kinds.DISRUPTION_BUDGET)))

        self.until("the fleet to come to rest", are_open, every=max(2, len(self.fleet) / 100) / self.sandbox.speed)
        self.sleep(2)

    def settle(self) -> None:
        """After a start on real time, on which the members are new once more and their budgets close for a while."""
        self.wait_observed()
        self.wait_for_rest()


def _is_ready(resource: kinds.Object) -> bool:
    wanted = {"type": "Ready", "status": "True", "observedGeneration": resource["metadata"]["generation"]}
    return any(wanted.items() <= each.items() for each in resource.get("status", {}).get("conditions", ()))


@contextlib.contextmanager
def opened(directory: Path, size: Size, start: Start = measured.Operator) -> Iterator[Bench]:
    with running.Sandbox(directory, speed=_FAST, crds=crds.all_crds(), audit=True) as sandbox:
        sandbox.client.create_namespace(measured.NAMESPACE)
        harness_operator.install_chart(sandbox.client, measured.NAMESPACE)
        bench = Bench(sandbox, size, start)
        try:
            yield bench
        finally:
            bench.stop()

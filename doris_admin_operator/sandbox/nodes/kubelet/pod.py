"""One pod's life, from scheduling to removal, and the status that tells of it."""

import math

from doris_admin_operator.sandbox.nodes import images, inventory, machine, network, scheduler, storage, view
from doris_admin_operator.sandbox.nodes.kubelet import container
from doris_admin_operator.sandbox.nodes.kubelet.container import Kind
from doris_admin_operator.sandbox.nodes.ports import Kubernetes, Object

_RETRY_SECONDS = 2
_SCHEDULING_PATIENCE_SECONDS = 10
_EVICTION_SECONDS = 300
_INIT_KINDS = {False: Kind.INIT, True: Kind.SIDECAR}


class Pod:
    def __init__(self, host: machine.Machine, body: Object) -> None:
        self.body = body
        self.endpoint: network.Endpoint | None = None
        self.empty_dirs: dict[str, storage.Disk] = {}
        self.due = 0.0
        self._machine = host
        spec = body["spec"]
        main = next(filter(images.runs_doris, spec["containers"]))
        self._inits = [
            container.Container(host, each, _INIT_KINDS[each.get("restartPolicy") == "Always"])
            for each in spec.get("initContainers", ())
        ]
        self._containers = [
            container.Container(host, each, Kind.DORIS if each is main else Kind.SIDECAR) for each in spec["containers"]
        ]
        self._lasting = [each for each in (*self._inits, *self._containers) if each.kind is not Kind.INIT]
        self._initialized = False
        self.doris = next(each for each in self._containers if each.kind is Kind.DORIS)
        self._seen_at = host.world.now
        self._start_time = ""
        self._lost_at: float | None = None
        self._asked: set[str] = set()
        self._conditions: dict[str, Object] = {}
        self._status: Object = {}

    @property
    def node(self) -> str | None:
        node: str | None = self.body["spec"].get("nodeName")
        return node

    def update(self, body: Object) -> None:
        self.body, self.due = body, 0.0
        for each, spec in zip(self._containers, body["spec"]["containers"], strict=True):
            each.change(spec, self._grace())

    def step(self, kube: Kubernetes) -> None:
        if self.node is None:
            self._schedule(kube)
        elif (self.body["metadata"]["namespace"], self.node) in self._machine.scheduler.lost:
            self._be_lost(kube)
        else:
            self._lost_at = None
            self._run(kube)

    def remove(self) -> None:
        """Kills whatever still runs, and loses the emptyDirs."""
        for each in (*self._inits, *self._containers):
            each.end(container.KILLED)
        for disk in self.empty_dirs.values():
            disk.wipe(self._machine.world)
        if self.endpoint:
            self._machine.network.detach(self.endpoint)
            self.endpoint = None

    def _schedule(self, kube: Kubernetes) -> None:
        now, self.due = self._machine.world.now, math.inf
        if "bind" in self._asked or inventory.is_terminating(self.body):
            return
        try:
            node = self._machine.scheduler.place(self.body)
        except scheduler.Unschedulable as error:
            self.due = now + _RETRY_SECONDS
            # Every new pod waits a moment for its claims, which is not worth a write.
            if "claim" not in str(error).lower() or now - self._seen_at >= _SCHEDULING_PATIENCE_SECONDS:
                self._set_condition("PodScheduled", False, "Unschedulable", str(error))
                self._report(kube, {"phase": "Pending"})
        else:
            self._asked.add("bind")
            kube.bind_pod(self.body, node)

    def _be_lost(self, kube: Kubernetes) -> None:
        """Steps a pod whose node is lost.

        No kubelet reports, so the containers' statuses stay as they were, and a deletion never ends.
        """
        now = self._machine.world.now
        if self._lost_at is None:
            self._lost_at = now
            for each in (*self._inits, *self._containers):
                each.end(container.KILLED)
            self._set_condition("Ready", False)
            self._report(kube, {"phase": "Pending", **self._status})
        if self.endpoint:
            self._machine.network.update(self.endpoint, self.body, ready=False)
        self.due = self._lost_at + _EVICTION_SECONDS
        if now >= self.due:
            self.due = math.inf
            if not inventory.is_terminating(self.body):
                kube.delete_pod(self.body, at_once=False)

    def _run(self, kube: Kubernetes) -> None:
        self._start_time = self._start_time or self._machine.timestamp
        leaving = inventory.is_terminating(self.body)
        if self.endpoint is None and not leaving and self._volumes_exist():
            self.endpoint = self._machine.network.attach(self.body)
        if leaving:
            for each in (*self._inits, *self._containers):
                each.stop(self.body["metadata"].get("deletionGracePeriodSeconds", self._grace()), for_good=True)
        self.due = self._step_containers(self.endpoint) if self.endpoint else self._machine.world.now + _RETRY_SECONDS
        if leaving and all(each.finished for each in (*self._inits, *self._containers)):
            self.remove()
            self.due = math.inf
            if "remove" not in self._asked:
                self._asked.add("remove")
                kube.delete_pod(self.body, at_once=True)
        else:
            self._report(kube, self._describe())

    def _step_containers(self, endpoint: network.Endpoint) -> float:
        self._machine.network.update(endpoint, self.body, endpoint.ready)
        for index, each in enumerate(self._inits):
            each.step(endpoint, self.empty_dirs)
            if not (self._initialized or each.lets_next_start):
                return min(earlier.next_step for earlier in self._inits[: index + 1])
        self._initialized = True
        for each in self._containers:
            each.step(endpoint, self.empty_dirs)
        self._machine.network.update(endpoint, self.body, all(each.ready for each in self._lasting))
        return min(each.next_step for each in self._lasting)

    def _volumes_exist(self) -> bool:
        objects, namespace = self._machine.objects, self.body["metadata"]["namespace"]
        try:
            for volume in self.body["spec"].get("volumes", ()):
                view.volume_files(objects, self.body, volume)
        except view.Missing:
            return False
        claims = [objects.get("PersistentVolumeClaim", namespace, name) for name in storage.claim_names(self.body)]
        return all(claim is not None and storage.is_bound(claim) for claim in claims)

    def _describe(self) -> Object:
        incomplete = " ".join(
            each.spec["name"] for each in self._inits if not (self._initialized or each.lets_next_start)
        )
        unready = " ".join(each.spec["name"] for each in self._lasting if not each.ready)
        self._set_condition("PodScheduled", True)
        self._set_condition("PodReadyToStartContainers", self.endpoint is not None)
        message = f"containers with incomplete status: [{incomplete}]"
        self._set_condition("Initialized", not incomplete, "ContainersNotInitialized", message)
        for name in ("ContainersReady", "Ready"):
            self._set_condition(name, not unready, "ContainersNotReady", f"containers with unready status: [{unready}]")
        statuses = [each.status() for each in self._containers]
        if incomplete:
            statuses = [{**each, "state": {"waiting": {"reason": "PodInitializing"}}} for each in statuses]
        have_run = all("waiting" not in each["state"] or each["lastState"] for each in statuses)
        status = {"phase": "Running" if have_run else "Pending", "startTime": self._start_time}
        addresses = {"podIP": self.endpoint.ip, "podIPs": [{"ip": self.endpoint.ip}]} if self.endpoint else {}
        inits = {"initContainerStatuses": [each.status() for each in self._inits]} if self._inits else {}
        return {**status, "hostIP": "127.0.0.1", **addresses, **inits, "containerStatuses": statuses}

    def _set_condition(self, name: str, holds: bool, reason: str = "", message: str = "") -> None:
        previous = self._conditions.get(name, {})
        since = previous["lastTransitionTime"] if previous.get("status") == str(holds) else self._machine.timestamp
        details = {"reason": reason, "message": message} if reason and not holds else {}
        self._conditions[name] = {"type": name, "status": str(holds), "lastTransitionTime": since, **details}

    def _report(self, kube: Kubernetes, status: Object) -> None:
        reported = self.body.get("status", {}).get("conditions", ())
        others = [condition for condition in reported if condition["type"] not in self._conditions]
        status = {**status, "conditions": [*self._conditions.values(), *others]}
        if status != self._status:
            self._status = status
            kube.set_pod_status(self.body, status)

    def _grace(self) -> float:
        return float(self.body["spec"].get("terminationGracePeriodSeconds", 30))

"""The nodes over a Kubernetes in memory that has no controllers, with hand-written pods."""

import base64
import copy

from doris_admin_operator.sandbox.doris.world import World
from doris_admin_operator.sandbox.nodes import core, fleet, ports

ROOT = "/opt/apache-doris"
NAMESPACE = "test"
_DATA = {"fe": f"{ROOT}/fe/doris-meta", "be": f"{ROOT}/be/storage"}
_PORTS = {"fe": (9030, 8030), "be": (9050, 8040), "broker": (8000, None), "ms": (5000, None)}


class Bench:
    def __init__(self):
        self.world = World()
        self.nodes = core.Nodes(self.world)
        self.objects, self.volumes, self._changes = {}, set(), []
        self.writes = self._uids = 0
        self.add(*fleet.objects())

    def add(self, *bodies):
        for body in bodies:
            self._uids += 1
            scope = {} if body["kind"] in ("Node", "StorageClass") else {"namespace": NAMESPACE}
            self._store({**body, "metadata": {**body["metadata"], **scope, "uid": f"uid-{self._uids}"}})

    def edit(self, kind, name, section, **fields):
        body = self.objects[kind, name]
        self._store({**body, section: {**body.get(section, {}), **fields}})

    def remove(self, kind, name):
        self._changes.append(ports.Change(kind, self.objects.pop((kind, name)), deleted=True))

    def terminate(self, name, grace=30):
        self.edit("Pod", name, "metadata", deletionTimestamp="2026-01-01T00:00:00Z", deletionGracePeriodSeconds=grace)

    def run(self, seconds):
        for _ in range(seconds):
            self.world.advance(1)
            self.nodes.tick(self, self.world.now)

    def until(self, condition, seconds=600):
        """Returns how many seconds it took."""
        for waited in range(seconds):
            if condition():
                return waited
            self.run(1)
        raise AssertionError({key: body.get("status") for key, body in self.objects.items() if key[0] == "Pod"})

    def start(self, *bodies):
        self.add(*bodies)
        self.until(lambda: all(self.is_ready(body["metadata"]["name"]) for body in bodies if body["kind"] == "Pod"))

    def status(self, name):
        return self.objects["Pod", name].get("status", {})

    def condition(self, name, wanted):
        return next((each for each in self.status(name).get("conditions", []) if each["type"] == wanted), {})

    def is_ready(self, name):
        return self.condition(name, "Ready").get("status") == "True"

    def container(self, name):
        return self.status(name)["containerStatuses"][0]

    def sql(self, statement, pod="a-fe-0", user="root", password=""):
        with self.world.login(self.status(pod)["podIP"], 9030, user, password) as session:
            return session.execute(statement).dicts()

    def members(self, listing, column="Alive"):
        return {row["Host"].partition(".")[0]: row[column] for row in self.sql(f"SHOW {listing}")}

    def changes(self):
        changes, self._changes = self._changes, []
        return changes

    def bind_pod(self, pod, node):
        self._write(pod, "spec", nodeName=node)

    def set_pod_status(self, pod, status):
        self._write(pod, "status", **copy.deepcopy(status))

    def delete_pod(self, pod, *, at_once):
        if at_once:
            self.remove("Pod", pod["metadata"]["name"])
        else:
            self.terminate(pod["metadata"]["name"])

    def provision(self, claim, volume):
        self.volumes.add(volume["metadata"]["name"])
        self._write(claim, "spec", volumeName=volume["metadata"]["name"])
        self._write(claim, "status", phase="Bound", capacity=volume["spec"]["capacity"])

    def expand(self, claim, size):
        self._write(claim, "status", capacity={"storage": size})

    def set_claim_status(self, claim, changes):
        self._write(claim, "status", **changes)

    def delete_volume(self, name):
        self.volumes.remove(name)

    def _write(self, body, section, **fields):
        self.writes += 1
        self.edit(body["kind"], body["metadata"]["name"], section, **fields)

    def _store(self, body):
        self.objects[body["kind"], body["metadata"]["name"]] = body
        self._changes.append(ports.Change(body["kind"], body))


def pod(name, *, decoupled=False, claim=None, env=None, mounts=None, spec=None, annotations=None, **container):
    """A pod named like `a-be-0`. `mounts` maps a path to a volume source; `claim` holds the data, else an emptyDir."""
    statefulset, component = name.rpartition("-")[0], name.split("-")[1]
    stem = f"{ROOT}/{component}{'_disaggregated' if decoupled else ''}"
    port, http_port = _PORTS[component]
    data = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
    annotation_file = {"path": "annotations", "fieldRef": {"fieldPath": "metadata.annotations"}}
    mounts = {
        _DATA.get(component, "/data"): data,
        "/etc/podinfo": {"downwardAPI": {"items": [annotation_file]}},
        **(mounts or {}),
    }
    volumes = {path: {"name": f"v{number}", **source} for number, (path, source) in enumerate(mounts.items()) if source}
    env = {"ENV_FE_ADDR": "a-fe-service", "CONFIGMAP_MOUNT_PATH": "/etc/doris", "POD_NAME": name, **(env or {})}
    alive = {"tcpSocket": {"port": port}, "periodSeconds": 5}
    main = {
        "name": component,
        "image": f"apache/doris:{component}-3.0.8",
        "command": [f"{stem}_entrypoint.sh"],
        "args": ["$(ENV_FE_ADDR)"],
        "env": [{"name": key, "value" if isinstance(value, str) else "valueFrom": value} for key, value in env.items()],
        "volumeMounts": [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()],
        "startupProbe": {**alive, "failureThreshold": 72},
        "livenessProbe": alive,
        "readinessProbe": {"httpGet": {"port": http_port, "path": "/api/health"}} if http_port else alive,
        "lifecycle": {"preStop": {"exec": {"command": [f"{stem}_prestop.sh"]}}},
        **container,
    }
    names = {"hostname": name, "subdomain": f"{statefulset}-internal"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"set": statefulset}, "annotations": annotations or {}},
        "spec": {**names, "containers": [main], "volumes": list(volumes.values()), **(spec or {})},
    }


def services(*statefulsets):
    bodies = []
    for name in statefulsets:
        common = {"selector": {"set": name}, "ports": [{"port": _PORTS[name.split("-")[1]][0]}]}
        headless = {**common, "clusterIP": "None", "publishNotReadyAddresses": True}
        bodies += [
            resource("Service", f"{name}-service", spec=common),
            resource("Service", f"{name}-internal", spec=headless),
        ]
    return bodies


def claim(name, size="100Gi", **spec):
    return resource("PersistentVolumeClaim", name, spec={"resources": {"requests": {"storage": size}}, **spec})


def secret(name, **data):
    return resource(
        "Secret", name, data={key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    )


def resource(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}

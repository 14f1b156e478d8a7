"""The real Reconciler in process, over a Kubernetes in memory, the stand-in nodes and the simulated Doris.

Time is the simulator's, so an hour takes a fraction of a second, and a run is the same every time.
"""

import base64
import contextlib
import functools
import json
import pickle

import yaml

from doris_admin_operator.api import kinds, names
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.reconcile import audit, confinement, grants, reconciler
from doris_admin_operator.sandbox.doris.world import TICK_SECONDS, World
from doris_admin_operator.sandbox.nodes import core
from tests.e2e import harness_manifests as manifests
from tests.proof import border, wiring
from tests.proof.kubernetes import NAMESPACE, Kubernetes

FIELDS = {"fe": "feSpec", "be": "beSpec", "cn": "cnSpec", "broker": "brokerSpec", "ms": "metaService"}
_PASSES_PER_TICK = 12
_IDLE_PASSES_PER_TICK = 2
"""Within a tick the clock stands still, so further passes that write nothing would see the same again."""


def running(*bodies, tables=({},), writing=False):
    """A cluster that is Ready and settled, with `tables` seeded. It is brought up once, and copied for each caller."""
    return pickle.loads(_brought_up(json.dumps([bodies, tables, writing])))


@functools.cache
def _brought_up(recipe):
    bodies, tables, writing = json.loads(recipe)
    rig = Rig()
    rig.apply(*bodies)
    rig.settle()
    for table in tables:
        rig.seed(**table)
    rig.doris.writing = writing
    rig.run(180)
    rig.tap.writes.clear()
    return pickle.dumps(rig)


class Rig:
    """One namespace with one cluster. A `component` is fe, be, cn, broker, ms, be-<pool> or a uniqueId."""

    def __init__(self, seed=0):
        self.world = World(seed)
        self.kube = Kubernetes(self.world)
        self.nodes = core.Nodes(self.world)
        self.tap = wiring.Tap()
        self.key = None
        self.stale = None
        """While set, what the operator's caches show."""
        self.trimmed = {}
        """Each object beside its cached form, which a branch then need not work out again."""
        self.operator_runs = True
        self.downtime = 0
        """How long a killed operator stays away."""
        self.login = None
        """For `sql`. Unset, it is root with the password in its generated Secret, or with none."""
        self.passes = 0
        self.before_pass = None
        self._reconciler = self._woken_at = None
        self._due, self.back_at = {}, 0
        self.resources = []
        """The keys that are reconciled beside `key`."""
        self.grants = grants.Grants(foundationdb_namespaces=frozenset({"fdb"}))
        self.trespasses = set()

    def __getstate__(self):
        return self.__dict__ | {"_reconciler": None, "_woken_at": None, "before_pass": None}

    def copy(self):
        """With an operator that has just started."""
        return pickle.loads(pickle.dumps(self))

    def branch(self):
        """A function that returns a copy of this moment, with all that the operator has in its head."""
        inner, keys = (self._reconciler and self._reconciler._namespaces.get(NAMESPACE)) or (None, None)
        head = inner and (inner._between_passes, inner._events._series, keys)
        moment = pickle.dumps((self, head, self._woken_at))

        def resume():
            rig, head, woken_at = pickle.loads(moment)
            rig._start_operator()
            rig._woken_at = woken_at
            if head:
                inner = rig._reconciler._new(NAMESPACE)
                inner._between_passes, inner._events._series, keys = head
                rig._reconciler._namespaces[NAMESPACE] = inner, keys
            return rig

        return resume

    # Time

    def tick(self):
        self.kube.control()
        self.nodes.tick(self.kube, self.world.now)
        self.kube.control()
        self.operate()
        self.kube.control()
        self.nodes.tick(self.kube, self.world.now)
        self.world.advance(TICK_SECONDS)

    def operate(self):
        """Reconciles each resource in turn, for as long as the real scheduler would at this moment."""
        idle = dict.fromkeys([*self.resources, self.key], 0)
        for _ in range(_PASSES_PER_TICK):
            passes = self.passes
            for key in idle:
                if not (self.operator_runs and key and self.world.now >= self.back_at):
                    return
                changed = self.stale is None and (self._woken_at or {}).get(key) != self._wakeups(key)
                is_due = self.world.now + 0.5 >= self._due.get(key, 0) and idle[key] < _IDLE_PASSES_PER_TICK
                if changed or is_due:
                    writes = len(self.tap.writes)
                    with self.about(key):
                        self.reconcile()
                    idle[key] = idle[key] + 1 if len(self.tap.writes) == writes else 0
                    self.kube.control()
            if self.passes == passes:
                return

    def _wakeups(self, key):
        """A change to another resource's own objects does not wake this one."""
        return self.kube.wakeups - sum(self.kube.wakeups_of[each.name] for each in self.resources if each != key)

    def reconcile(self):
        if self.before_pass:
            self.before_pass()
        if self._reconciler is None:
            self._start_operator()
        key = self.key
        self._woken_at = (self._woken_at or {}) | {key: self._wakeups(key)}
        self._due[key] = self.world.now + 1
        self.passes += 1
        try:
            with contextlib.suppress(KubeError):
                after = self._reconciler.reconcile(key).recheck_after
                self._due[key] = self.world.now + (3600 if after is None else after)
        except wiring.Killed:
            self.restart_operator()

    def _start_operator(self):
        kube, cache = border.Kube(wiring.TappedKube(self), self), border.Kube(wiring.Cache(self), self)
        transport = border.Transport(wiring.TappedTransport(self), self)
        new = functools.partial(reconciler.Reconciler, clock=lambda: self.world.now, expiry_image="operator:1")
        self._reconciler = confinement.Confined(kube, cache, transport, self.grants, "cluster.local", new)

    @contextlib.contextmanager
    def about(self, key):
        """Within it, edits and questions are about another of the resources."""
        before, self.key = self.key, key
        try:
            yield self
        finally:
            self.key = before

    def restart_operator(self):
        self._reconciler = self._woken_at = self.stale = None
        self.back_at = self.world.now + self.downtime

    def run(self, seconds):
        for _ in range(int(seconds // TICK_SECONDS)):
            self.tick()

    def until(self, condition, seconds=3600):
        __tracebackhide__ = True
        for _ in range(seconds // TICK_SECONDS):
            if found := condition():
                return found
            self.tick()
        raise AssertionError(f"Not within {seconds} s.\n{self.describe()}")

    def settle(self, seconds=7200):
        """Runs until the cluster is Ready, and stays so."""
        __tracebackhide__ = True
        self.until(lambda: self.world.now >= self.back_at)
        self.tick()
        calm = []
        self.until(lambda: calm.append(self.is_true("Ready")) or calm[-3:] == [True] * 3, seconds)

    def held(self, guard, seconds=1800):
        """Runs until a guard holds something for a person, and returns that hold."""
        __tracebackhide__ = True
        self.tick()
        return self.until(lambda: [hold for hold in self.holds(guard) if not hold["waiting"]], seconds)[0]

    def describe(self):
        status = dict((self.body() or {}).get("status", {}))
        status["conditions"] = [
            f"{c['type']}={c['status']} {c['reason']}: {c['message']}" for c in status.get("conditions", ())
        ]
        writes = [" ".join(each[: 2 if each[0] == "sql" else 3]) for each in self.actions()[-25:]]
        return yaml.safe_dump(
            {"status": status, "memory": self.memory(), "writes": writes, "pods": sorted(self.pods())}, width=200
        )

    # Edits

    def apply(self, *bodies):
        for body in bodies:
            self.kube.apply(body)
            if body["kind"] in (kind.name for kind in kinds.CLUSTERS):
                self.key = kinds.ClusterKey(kinds.of(body), NAMESPACE, body["metadata"]["name"])

    def apply_beside(self, body):
        """Applies one more resource, which is reconciled from now on, and returns its key."""
        with self.about(self.key):
            first = self.key
            self.apply(body)
            self.resources = list(dict.fromkeys([*self.resources, first, self.key]))
            return self.key

    def patch(self, spec):
        self.kube.patch(self.key.kind, NAMESPACE, self.key.name, {"spec": spec})

    def edit(self, component, **fields):
        if component in FIELDS:
            return self.patch({FIELDS[component]: fields})
        listed, key = ("bePools", "name") if component.startswith("be-") else ("computeGroups", "uniqueId")
        groups, name = self.body()["spec"][listed], component.removeprefix("be-")
        return self.patch({listed: [manifests.merged(each, fields) if each[key] == name else each for each in groups]})

    def scale(self, component, replicas):
        self.edit(component, replicas=replicas)

    def upgrade(self, version, *components):
        for component in components:
            self.edit(
                component, image=manifests.image(component if component in ("fe", "ms", "broker") else "be", version)
            )

    def annotate(self, key, value):
        self.kube.patch(self.key.kind, NAMESPACE, self.key.name, {"metadata": {"annotations": {key: value}}})

    def override(self, hold):
        self.annotate(names.OVERRIDE, hold["override"])

    def delete(self, kind, name, **options):
        self.kube.delete(kind, NAMESPACE, name, self.kube.all(kind.name)[name]["metadata"]["uid"], **options)

    # Kubernetes

    def body(self):
        return self.kube.get(self.key.kind, NAMESPACE, self.key.name)

    def status(self):
        """Empty until it describes the latest edit."""
        body = self.body()
        status = body.get("status") if body else None
        return status if status and status.get("observedGeneration") == body["metadata"]["generation"] else {}

    def condition(self, name):
        return next((each for each in self.status().get("conditions", ()) if each["type"] == name), {})

    def is_true(self, name):
        return self.condition(name).get("status") == "True"

    def holds(self, guard=None):
        return [hold for hold in self.status().get("holds", ()) if guard in (None, hold["guard"])]

    def warnings(self):
        return {notice["reason"]: notice["message"] for notice in self.status().get("warnings", ())}

    def pods(self, component=""):
        """UIDs by name."""
        prefix = f"{self.key.name}-{component}"
        return {name: pod["metadata"]["uid"] for name, pod in self.kube.all("Pod").items() if name.startswith(prefix)}

    def claims(self):
        return {name: claim["metadata"]["uid"] for name, claim in self.kube.all(kinds.CLAIM.name).items()}

    def memory(self):
        stored = self.kube.get(kinds.CONFIG_MAP, NAMESPACE, self.key.companion("memory"))
        return json.loads(stored["data"]["memory.json"]) if stored else {}

    def audit(self):
        return audit.history(self.kube.get(kinds.CONFIG_MAP, NAMESPACE, self.key.companion("audit")))

    def events(self):
        return [(event["reason"], event["message"]) for event in self.kube.all("Event").values()]

    def actions(self):
        """The operator's writes, less its bookkeeping."""
        quiet = ("Event", "ConfigMap", kinds.DISRUPTION_BUDGET.name)
        return [each for each in self.tap.writes if each[0] != "replace_status" and each[1] not in quiet]

    def statements(self):
        return [each[1] for each in self.tap.writes if each[0] == "sql"]

    def restarts(self):
        """The pods that the operator deleted, in order."""
        return [each[2] for each in self.tap.writes if each[:2] == ("delete", "Pod")]

    # Doris

    @property
    def doris(self):
        return self.world.clusters(NAMESPACE)[0]

    def harm(self):
        return self.world.harm(NAMESPACE)

    def process(self, pod):
        return self.nodes.process(NAMESPACE, pod)

    def master(self):
        master = self.doris.master
        return next((name for name in self.pods("fe") if master and self.process(name) is master), None)

    def make_master(self, pod):
        """By killing the master until that one is elected."""
        self.world.faults.preferred_master = self.process(pod).launch.host
        while self.master() != pod:
            self.nodes.kill(NAMESPACE, self.master())
            self.run(120)
            self.settle()
        self.world.faults.preferred_master = None

    def sql(self, statement, login=None):
        launch = self.doris.master.launch
        login = login or self.login or self.root()
        with self.world.login(launch.ip, int(launch.conf.get("query_port", 9030)), *login) as session:
            return session.execute(statement).dicts()

    def generated(self, account, cluster=None):
        """The login in the account's generated Secret, if there is one."""
        secret = self.kube.get(kinds.SECRET, NAMESPACE, f"{cluster or self.key.name}-{account}")
        return secret and (account, base64.b64decode(secret["data"]["password"]).decode())

    def root(self):
        return (self.doris.users["root"].password_hash and self.generated("root", self.doris.site)) or ("root", "")

    def members(self, listing, column="Alive"):
        """One column of SHOW FRONTENDS, BACKENDS or BROKER, by pod."""
        by_ip = {pod.get("status", {}).get("podIP"): name for name, pod in self.kube.all("Pod").items()}
        rows = self.sql(f"SHOW {listing}")
        return {by_ip.get(row["Host"]) or row["Host"].partition(".")[0]: row[column] for row in rows}

    def seed(self, table="orders", database="sales", buckets=6, replicas=3, tablet_bytes=2**30, **shape):
        self.doris.create_table(database, table, buckets=buckets, replicas=replicas, tablet_bytes=tablet_bytes, **shape)

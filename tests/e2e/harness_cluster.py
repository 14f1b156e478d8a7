"""A handle on one cluster resource of either kind, and on the simulated Doris behind it."""

import base64
import json

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.reconcile import audit
from doris_admin_operator.sandbox import sample_data

_FIELDS = {"fe": "feSpec", "be": "beSpec", "cn": "cnSpec", "broker": "brokerSpec", "ms": "metaService"}


class Cluster:
    """A `component` is fe, be, cn, broker, ms, or a compute group's uniqueId."""

    def __init__(self, env, kind, name):
        self.env, self.kind, self.name = env, kind, name
        self.key = kinds.ClusterKey(kinds.of({"kind": kind}), env.namespace, name)
        self.login = None
        """Who `sql` logs in as. Unset, it is root with the password in its generated Secret, or with none."""

    # Edits, by real kubectl

    def patch(self, spec, check=True):
        """A merge patch of the spec."""
        return self._kubectl("patch", "--type=merge", f"--patch={json.dumps({'spec': spec})}", check=check)

    def edit(self, component, check=True, **fields):
        """Sets a component's fields, as in `edit("be", image=...)`."""
        if component in _FIELDS:
            return self.patch({_FIELDS[component]: fields}, check)
        groups = self.body()["spec"]["computeGroups"]
        assert component in [group["uniqueId"] for group in groups]
        edited = [{**group, **fields} if group["uniqueId"] == component else group for group in groups]
        kept = [{key: value for key, value in group.items() if value is not None} for group in edited]
        return self.patch({"computeGroups": kept}, check)

    def scale(self, component, replicas):
        self.edit(component, replicas=replicas)

    def annotate(self, key, value):
        """None removes the annotation."""
        self._kubectl("annotate", "--overwrite", f"{key}-" if value is None else f"{key}={value}")

    def delete(self):
        self._kubectl("delete")

    def _kubectl(self, verb, *arguments, check=True):
        return self.env.kubectl(verb, f"{self.key.kind.plural}/{self.name}", *arguments, check=check)

    # Status

    def body(self):
        return self.env.get(self.kind, self.name)

    def status(self):
        """Empty until it describes the latest edit."""
        body = self.body()
        status = body.get("status", {})
        return status if status.get("observedGeneration") == body["metadata"]["generation"] else {}

    def group_status(self, component):
        status = self.status()
        if component in _FIELDS:
            return status.get("metaServiceStatus" if component == "ms" else f"{component}Status", {})
        return next((each for each in status.get("computeGroupStatuses", []) if each["uniqueId"] == component), {})

    def condition(self, name):
        return next((each for each in self.status().get("conditions", []) if each["type"] == name), {})

    def holds(self, guard=None):
        return [hold for hold in self.status().get("holds", []) if guard in (None, hold["guard"])]

    def warnings(self):
        return {notice["reason"]: notice["message"] for notice in self.status().get("warnings", [])}

    def audit(self):
        """The AuditRecords, oldest first, less the first passwords and the care of Doris's own tables."""
        history = audit.history(self.env.get("ConfigMap", self.key.companion("audit")))
        return [record for record in history if record.reason not in ("CloseAccount", "RaiseReplicas")]

    def wait_ready(self, **options):
        """After an edit of the spec, waits for its end. After a fault, first wait until status shows the fault."""
        __tracebackhide__ = True
        return self.wait_condition("Ready", **options)

    def wait_condition(self, name, status="True", reason=None, **options):
        __tracebackhide__ = True

        def reached():
            found = self.condition(name)
            return found if found.get("status") == status and reason in (None, found["reason"]) else None

        return self.env.wait_until(reached, f"{self.name} to be {name}={status} {reason or ''}", **options)

    def wait_hold(self, guard, **options):
        __tracebackhide__ = True
        return self.env.wait_until(lambda: self.holds(guard), f"{self.name} to be held by {guard}", **options)[0]

    # Doris

    def doris(self, function):
        """Returns a copy of `function(simulated_cluster)`, as `Env.in_sandbox` does."""
        namespace, name = self.env.namespace, self.name
        return self.env.in_sandbox(lambda nodes: function(sample_data.find(nodes.world, namespace, name)))

    def sql(self, statement, login=None):
        """Runs one statement on the master, as a DBA would, and returns the rows as dicts."""
        namespace, name, (user, password) = self.env.namespace, self.name, login or self.login or self.root()

        def execute(nodes):
            master = sample_data.find(nodes.world, namespace, name).master
            assert master, "Doris has no master"
            port = int(master.launch.conf.get("query_port", 9030))
            with nodes.world.login(master.launch.ip, port, user, password) as session:
                return session.execute(statement).dicts()

        return self.env.in_sandbox(execute)

    def generated(self, account):
        """The login in the account's generated Secret, if there is one."""
        secret = self.env.get("Secret", f"{self.name}-{account}")
        return secret and (account, base64.b64decode(secret["data"]["password"]).decode())

    def root(self):
        return (self.doris(lambda doris: doris.users["root"].password_hash) and self.generated("root")) or ("root", "")

    def frontends(self):
        """The rows of SHOW FRONTENDS by pod name."""
        return _by_pod(self.sql("SHOW FRONTENDS"))

    def backends(self):
        return _by_pod(self.sql("SHOW BACKENDS"))

    def brokers(self):
        return _by_pod(self.sql("SHOW BROKER"))

    def master(self):
        """The master's pod name, or None."""
        host = self.doris(lambda doris: doris.master and doris.master.launch.host)
        return host and _pod_name(host)

    def seed(self, table="orders", *, database="sales", buckets=16, replicas=3, tablet_bytes=2**28, **shape):
        """Creates a table with data. `shape` takes `partitions` and `colocate_group`."""
        shape.update(buckets=buckets, replicas=replicas, tablet_bytes=tablet_bytes)
        self.doris(lambda doris: doris.create_table(database, table, **shape) and None)

    def write_load(self, running=True):
        self.doris(lambda doris: setattr(doris, "writing", running))

    def harm(self):
        return self.doris(lambda doris: doris.harm)


def _by_pod(rows):
    return {_pod_name(row["Host"]): row for row in rows}


def _pod_name(host):
    """A member that registered by IP keeps its address as its name."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]

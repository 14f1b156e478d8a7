"""Builds the snapshot of a healthy cluster, and plans from it.

A scene is a tuple of changes from `given`, joined with `+`, of which the first founds the cluster. Nothing is built
until a test asks for the scene's snapshot. The Kubernetes objects are those that the planner itself writes.
"""

import base64
import dataclasses
from dataclasses import dataclass, field

from doris_admin_operator.api import kinds, reading
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import health, members, recycle_bin, replication, view_health
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan import planner
from doris_admin_operator.plan.facts import logins
from doris_admin_operator.plan.model import backup_resources, clock, memory, snapshot, steps
from doris_admin_operator.plan.objects import blueprints
from doris_admin_operator.render import conf_copy
from doris_admin_operator.runtime.cache import trim
from tests import merge_patch

NOW = 1_800_000_000.0
HOUR, DAY = 3600, 86400
GIB = 2**30
NAMESPACE = "sales"
CLUSTER_ID = "1001"
PASSWORD = "generated"
TABLE_ID = 7

FE, BE, COMPUTE, BROKER = ([f"doris-{group}-{n}" for n in range(6)] for group in ("fe", "be", "cg1", "broker"))
"""Pod names, by ordinal."""

_CLAIMS_MADE, _PODS_STARTED, _LAST_PLANNED = NOW - 30 * DAY, NOW - 3 * DAY, NOW - 2 * DAY
_MOST_PLANS = 12


def allocation(replicas, location=members.DEFAULT_LOCATION):
    return replication.Allocation(((location, replicas),))


def _healthy_answers():
    return {
        "tablet_health": health.TabletHealth(total=10, healthy=10),
        "view_health": view_health.ViewHealth(),
        "settings": health.Settings(),
        "running_jobs": (),
        "wal_count": 0,
        "recycle_bin": recycle_bin.RecycleBin(),
        "replication": replication.Replication((replication.Demand("sales", "orders", allocation(3)),)),
    }


@dataclass
class Facts:
    """What a snapshot is made from. Changes write to it."""

    resource: dict = field(default_factory=dict)
    more_backend_groups: tuple = ()
    """The keys of groups that are like `beSpec`. No field of the spec offers them."""
    bodies: dict = field(default_factory=dict)
    """The Kubernetes objects, by kind and name."""
    memory: object = None
    members: dict = field(default_factory=dict)
    """By pod, or by host for one that is not ours."""
    doris: dict = field(default_factory=dict)
    """The fields of `snapshot.Doris` that differ from a healthy one's."""
    outage: object = None
    answers: dict = field(default_factory=_healthy_answers)
    """By reading, or by its name for all readings of that name."""
    outcomes: dict = field(default_factory=dict)

    def of_kind(self, kind):
        return [body for (its_kind, _), body in self.bodies.items() if its_kind == kind]

    def store(self, body):
        kind, name = kinds.of(body), body["metadata"]["name"]
        assigned = {"namespace": NAMESPACE, "uid": f"uid-{kind.name}-{name}", "resourceVersion": "1"}
        self.bodies[kind, name] = trim.trimmed(kind, body | {"metadata": body["metadata"] | assigned})

    def patch(self, kind, name, changes):
        self.store(merge_patch.merged(self.bodies[kind, name], changes))


def facts_of(scene):
    facts = Facts()
    for change in scene:
        change(facts)
    return facts


def build(scene):
    """The scene's snapshot."""
    return take(facts_of(scene))


def plan(scene):
    return planner.plan(build(scene))


def take(facts, now=NOW):
    """The snapshot of these facts, with each costly reading that the planner asks for."""
    seen = without_readings(facts, now)
    while needs := planner.plan(seen).needs:
        answers = {each: facts.answers.get(each, facts.answers[each.name]) for each in needs}
        seen = dataclasses.replace(seen, readings={**seen.readings, **answers})
    return seen


def without_readings(facts, now=NOW):
    cluster = _cluster(facts)
    objects, doris = _objects(facts, cluster), facts.outage or _doris(facts)
    return snapshot.Snapshot(now, facts.resource, cluster, objects, facts.memory, doris, outcomes=facts.outcomes)


def found(resource, others=(), more_backend_groups=()):
    """The facts of a cluster that has been at rest for days."""
    identity = {"namespace": NAMESPACE, "uid": "uid-cluster", "generation": 1, "resourceVersion": "1"}
    facts = Facts(merge_patch.merged(resource, {"metadata": identity}), tuple(more_backend_groups))
    for body in others:
        facts.store(body)
    for _ in range(_MOST_PLANS):
        made = planner.plan(take(facts, _LAST_PLANNED))
        facts.resource["status"] = made.status
        if not made.steps and made.memory is None:
            return facts
        facts.memory = made.memory or facts.memory
        write_objects(facts, made.steps)
        _start_pods(facts)
    raise AssertionError(f"the cluster does not come to rest: {[step.message for step in made.steps]}")


def write_objects(facts, planned):
    """Carry out the steps that write an object. Nothing is deleted, and nothing is sent to Doris."""
    for step in planned:
        match step:
            case steps.Apply() | steps.Create():
                facts.store(step.body)
            case steps.CreatePasswordSecret():
                facts.store(step.completed(PASSWORD))
            case steps.Patch():
                facts.patch(step.kind, step.name, step.changes)
            case steps.SetStatus():
                facts.patch(step.kind, step.name, {"status": step.status})


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def _cluster(facts):
    cluster = reading.read_cluster(facts.resource)
    named = ("key", "field", "statefulset", "service", "headless_service", "selector", "labels")
    more = []
    for key in facts.more_backend_groups:
        identity = groups.identity(cluster.key, key)
        more.append(dataclasses.replace(cluster.group(groups.Role.BE), **{n: getattr(identity, n) for n in named}))
    return dataclasses.replace(cluster, groups=(*cluster.groups, *more))


def _objects(facts, cluster):
    is_copy = conf_copy.selector(cluster.key).items()
    stored = facts.memory and merge_patch.merged(memory.config_map(cluster, facts.memory), {"metadata": {"uid": "uid"}})
    return snapshot.Objects(
        statefulsets=facts.of_kind(kinds.STATEFUL_SET),
        pods=facts.of_kind(kinds.POD),
        claims=facts.of_kind(kinds.CLAIM),
        services=facts.of_kind(kinds.SERVICE),
        budgets=facts.of_kind(kinds.DISRUPTION_BUDGET),
        scalers=facts.of_kind(kinds.SCALER),
        autoscalers=facts.of_kind(kinds.AUTOSCALER),
        conf_copies=[
            body for body in facts.of_kind(kinds.CONFIG_MAP) if is_copy <= body["metadata"].get("labels", {}).items()
        ],
        referenced={
            (kind, NAMESPACE, name): body
            for (kind, name), body in facts.bodies.items()
            if kind in (kinds.SECRET, kinds.CONFIG_MAP)
        },
        memory=stored,
        blueprints=facts.bodies.get((kinds.SECRET, cluster.key.companion(blueprints.PURPOSE))),
        credentials=facts.bodies.get((kinds.SECRET, cluster.key.companion(logins.PURPOSE))),
        backups=backup_resources.Resources(backups=facts.of_kind(kinds.BACKUP)),
    )


def _doris(facts):
    def listed(kind):
        return {name: member for name, member in facts.members.items() if isinstance(member, kind)}

    frontends = listed(members.Frontend)
    if not frontends:
        return snapshot.Outage(snapshot.Cause.NO_FRONTEND, "no FE runs.")
    healthy = {
        "frontends": tuple(frontends.values()),
        "backends": tuple(listed(members.Backend).values()),
        "brokers": tuple(listed(members.Broker).values()),
        "credentials": Credentials("root", PASSWORD),
        "root_has_password": True,
        "admin_has_password": True,
        "witnesses": [snapshot.Witness(pod, fe.cluster_id, fe.is_master) for pod, fe in frontends.items() if fe.alive],
        "recent_health": _healthy_answers()["tablet_health"],
    }
    return snapshot.Doris(**healthy | facts.doris)


def _start_pods(facts):
    """Give each StatefulSet its claims, its Ready pods on the present template, and their members."""
    by_statefulset = {group.statefulset: group for group in _cluster(facts).groups}
    for statefulset in facts.of_kind(kinds.STATEFUL_SET):
        group, spec = by_statefulset[statefulset["metadata"]["name"]], statefulset["spec"]
        for ordinal in range(spec["replicas"]):
            name = f"{group.statefulset}-{ordinal}"
            is_new = (kinds.POD, name) not in facts.bodies
            number = len(facts.of_kind(kinds.POD)) + 1
            ip = f"127.0.1.{number}" if is_new else facts.bodies[kinds.POD, name]["status"]["podIP"]
            facts.store(_pod(name, ip, group, spec))
            for template in spec.get("volumeClaimTemplates", ()) if is_new else ():
                facts.store(_claim(name, group, template))
            if is_new and group.role != groups.Role.META_SERVICE:
                facts.members[name] = _member(name, number, group, ordinal)


def _pod(name, ip, group, spec):
    started, template = clock.stamp(_PODS_STARTED), spec["template"]
    claimed = (each["metadata"]["name"] for each in spec.get("volumeClaimTemplates", ()))
    volumes = {volume["name"]: volume for volume in template["spec"].get("volumes", ())}
    volumes |= {each: {"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}"}} for each in claimed}
    return {
        "apiVersion": "v1",
        "kind": kinds.POD.name,
        "metadata": template["metadata"] | {"name": name, "creationTimestamp": started},
        "spec": template["spec"] | {"nodeName": "node", "volumes": list(volumes.values())},
        "status": {
            "podIP": ip,
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": started}],
            "containerStatuses": [{"name": group.container, "state": {"running": {"startedAt": started}}}],
        },
    }


def _claim(pod, group, template):
    name, size = f"{template['metadata']['name']}-{pod}", template["spec"]["resources"]["requests"]
    return {
        "apiVersion": "v1",
        "kind": kinds.CLAIM.name,
        "metadata": {"name": name, "labels": dict(group.selector), "creationTimestamp": clock.stamp(_CLAIMS_MADE)},
        "spec": {"storageClassName": "standard", "volumeName": f"disk-{name}"} | template["spec"],
        "status": {"phase": "Bound", "capacity": size},
    }


def _member(pod, number, group, ordinal):
    host = f"{pod}.{group.headless_service}.{NAMESPACE}.svc.cluster.local"
    run = {"last_start": "2027-01-12 08:00:00", "version": f"doris-{group.image.rpartition('-')[2]}-rc01"}
    match group.role:
        case groups.Role.FE:
            role = members.FrontendRole.FOLLOWER if ordinal < group.followers else members.FrontendRole.OBSERVER
            is_master = ordinal == 0
            return members.Frontend(
                f"fe_{number}", host, role=role, is_master=is_master, cluster_id=CLUSTER_ID, journal_id=500, **run
            )
        case groups.Role.BROKER:
            return members.Broker("broker001", host)
        case groups.Role.COMPUTE:
            name = group.compute_group_name
            return members.Backend(number, host, compute_group_id=f"id-{name}", compute_group_name=name, **run)
    stored = {"tablets": 10, "data_bytes": 10 * GIB, "available_bytes": 90 * GIB}
    return members.Backend(number, host, last_tablet_report="2027-01-15 07:59:30", **stored, **run)

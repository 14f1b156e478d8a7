"""The healthy clusters that a scene starts from, and the changes that it can make. Times are in seconds ago."""

import copy
import dataclasses
import functools
import json
import math

from doris_admin_operator.api import kinds, names
from doris_admin_operator.doris import jobs, members, recycle_bin, replication
from doris_admin_operator.plan import planner
from doris_admin_operator.plan.model import clock, memory, snapshot, steps
from doris_admin_operator.render import containers, fingerprint
from doris_admin_operator.render import wal_check as rendered_check
from tests import merge_patch
from tests.e2e import harness_manifests as manifests
from tests.plan import snapshots
from tests.plan.snapshots import DAY, HOUR, NOW, TABLE_ID

TIMED_OUT = snapshot.Unreadable("it timed out")
DENIED = snapshot.Unreadable("access is denied", missing_privilege="ADMIN_PRIV")


def _change(write):
    """Turn a function that writes to the facts into one that returns a scene of that one change."""
    return functools.wraps(write)(lambda *args, **kwargs: (lambda facts: write(facts, *args, **kwargs),))


def _stamp(ago):
    return clock.stamp(NOW - ago)


# Healthy clusters


def integrated(*others, more_backend_groups=(), **shape):
    """Three followers, of which the first is master, and three backends with a table of three replicas."""
    return _founded(manifests.doris_cluster(**{"fe": 3} | shape), others, more_backend_groups)


def with_be_conf():
    """An integrated cluster whose backends have a ConfigMap, which `be_conf` edits."""
    mount = {"configMapInfo": {"configMapName": "conf", "resolveKey": "be.conf"}}
    return integrated(manifests.config_map("conf", {"be.conf": "sys_log_level = INFO\n"}), be={"replicas": 3} | mount)


def decoupled(**shape):
    """A MetaService, three followers and a compute group of three."""
    return _founded(manifests.disaggregated_cluster(**{"fe": {"replicas": 3, "electionNumber": 3}} | shape))


@_change
def _founded(facts, *arguments):
    vars(facts).update(copy.deepcopy(vars(_found_once(json.dumps(arguments)))))


@functools.cache
def _found_once(arguments):
    return snapshots.found(*json.loads(arguments))


# What a person asks for


@_change
def spec(facts, **changes):
    generation = facts.resource["metadata"]["generation"] + 1
    facts.resource = merge_patch.merged(facts.resource, {"metadata": {"generation": generation}, "spec": changes})


def backends(replicas):
    return spec(beSpec={"replicas": replicas})


def frontends(replicas, **changes):
    return spec(feSpec={"replicas": replicas, **changes})


def compute_nodes(replicas):
    return spec(computeGroups=[manifests.compute_group("cg1", replicas)])


def be_conf(text):
    return patched(kinds.CONFIG_MAP, "conf", data={"be.conf": text})


def hibernation():
    return spec(hibernate=True)


def pause():
    return _entry(names.PAUSED, "true")


def replacement(pod):
    return _entry(names.REPLACE, pod)


def override(guard, member):
    return _entry(names.OVERRIDE, f"{guard}={member}")


@_change
def _entry(facts, annotation, entry):
    annotations = facts.resource["metadata"].setdefault("annotations", {})
    annotations[annotation] = ",".join(filter(None, (annotations.get(annotation), entry)))


# Kubernetes


@_change
def stored(facts, body):
    facts.store(body)


@_change
def patched(facts, kind, name, **changes):
    facts.patch(kind, name, changes)


@_change
def deleted(facts, kind, name):
    del facts.bodies[kind, name]


@_change
def objects_written(facts):
    """The objects of one plan are written. Its memory, its deletions and its statements are lost."""
    snapshots.write_objects(facts, planner.plan(snapshots.take(facts)).steps)


def no_budget(name):
    return deleted(kinds.DISRUPTION_BUDGET, name)


def out_of_date(pod):
    """The pod was made from an earlier spec than its StatefulSet's."""
    return patched(kinds.POD, pod, metadata={"annotations": {fingerprint.INPUTS: "earlier"}})


def just_started(pod):
    return _readiness(pod, "True", 5)


def down(pod, ago=30):
    """The pod runs and is not Ready, and Doris reports its member dead."""
    return _readiness(pod, "False", ago) + member(pod, alive=False)


def _readiness(pod, ready, ago):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": _stamp(ago)}
    return patched(kinds.POD, pod, status={"conditions": [condition]})


def stopping(pod):
    return patched(kinds.POD, pod, metadata={"deletionTimestamp": _stamp(0)})


def waits_for_a_master(pod, ago=120):
    """An FE on an empty volume, which its init container holds."""
    return _in_init_container(pod, containers.WAIT_FOR_MASTER, ago)


def _in_init_container(pod, name, ago):
    running = {"name": name, "state": {"running": {"startedAt": _stamp(ago)}}}
    return down(pod, ago) + patched(
        kinds.POD, pod, status={"containerStatuses": [], "initContainerStatuses": [running]}
    )


@_change
def claims(facts, pod, **changes):
    for kind, name in list(facts.bodies):
        if kind == kinds.CLAIM and name.endswith(f"-{pod}"):
            facts.patch(kind, name, changes)


@_change
def leftover_claim(facts, name, like, ago):
    copied = facts.bodies[kinds.CLAIM, like]
    facts.store(merge_patch.merged(copied, {"metadata": {"name": name, "creationTimestamp": _stamp(ago)}}))


def claims_deleted(pod):
    """Kubernetes keeps them until the pod goes, so the next pod starts empty."""
    return claims(pod, metadata={"deletionTimestamp": _stamp(60)})


@_change
def status(facts, **changes):
    """The status that the last plan wrote."""
    facts.resource = merge_patch.merged(facts.resource, {"status": changes})


# Doris


@_change
def member(facts, pod, **fields):
    facts.members[pod] = dataclasses.replace(facts.members[pod], **fields)


@_change
def every_member(facts, kind, **fields):
    facts.members |= {p: dataclasses.replace(m, **fields) for p, m in facts.members.items() if isinstance(m, kind)}


@_change
def unlisted(facts, pod):
    del facts.members[pod]


@_change
def foreign(facts, other):
    facts.members[other.host] = other


@_change
def known_by_ip(facts, pod):
    ip = facts.bodies[kinds.POD, pod]["status"]["podIP"]
    facts.members[pod] = dataclasses.replace(facts.members[pod], host=ip)


def master(pod):
    return every_member(members.Frontend, is_master=False) + member(pod, is_master=True)


@_change
def doris(facts, **fields):
    facts.doris |= fields


@_change
def outage(facts, cause=snapshot.Cause.UNREACHABLE, message="no FE answers."):
    facts.outage = snapshot.Outage(cause, message)


@_change
def answer(facts, reading, value):
    """What one reading returns, or all readings of a name."""
    facts.answers[reading] = value


def table(replicas, freshness=None, location=members.DEFAULT_LOCATION, **fields):
    """The one table, sales.orders. With `freshness`, only a reading of that freshness shows it so."""
    demand = replication.Demand("sales", "orders", snapshots.allocation(replicas, location), **fields)
    return answer(snapshot.replication(freshness) if freshness else "replication", replication.Replication((demand,)))


def dropped_table(replicas, freshness=None, ago=HOUR):
    """sales.returns is in the recycle bin. With None for `replicas`, its replication was never seen."""
    dropped = recycle_bin.Dropped("sales", "returns", TABLE_ID, is_partition=False, dropped_at=NOW - ago)
    history = {TABLE_ID: {snapshots.allocation(replicas): math.inf}} if replicas else {}
    live = replication.Demand("sales", "orders", snapshots.allocation(3))
    reading = snapshot.recycle_bin(freshness) if freshness else "recycle_bin"
    tables = answer("replication", replication.Replication((live,), history=history))
    return tables + answer(reading, recycle_bin.RecycleBin(10, (dropped,)))


def running_backup():
    return answer("running_jobs", (jobs.Job(jobs.JobKind.BACKUP, 1, "sales", "nightly", "UPLOADING"),))


@_change
def unflushed(facts, pod, loads):
    ip = facts.bodies[kinds.POD, pod]["status"]["podIP"]
    facts.answers[snapshot.wal_count(ip, facts.members[pod].brpc_port)] = loads


# What earlier plans did


@_change
def remembered(facts, **fields):
    """Set fields of the memory. A dict is added to what the field has."""
    for name, value in fields.items():
        setattr(facts.memory, name, getattr(facts.memory, name) | value if isinstance(value, dict) else value)


def long_dead(pod, restarts=0):
    """The pod runs, and Doris has reported its member dead for longer than any grace period."""
    return down(pod, DAY) + remembered(revivals={pod: memory.Revival(dead_since=NOW - DAY, restarts=restarts)})


def restarting(pod, ago=30):
    """We restarted the pod, and it is not back."""
    return down(pod, ago) + remembered(absences={pod: memory.Absence(pod_uid="an earlier pod")})


def draining(pod, ago):
    return member(pod, decommissioned=True) + _drain(pod, ago)


@_change
def _drain(facts, pod, ago):
    backend, since = facts.members[pod], NOW - ago
    drain = memory.Drain(backend_id=backend.id, started=since, tablets=backend.tablets, acknowledged=since)
    facts.memory.drains[pod] = drain


def log_seen_empty(pod):
    """We stopped the backend for its replacement, and its next pod has found no unflushed load."""
    check = memory.WalCheck(request=pod, pod_uid="an earlier pod")
    stopped = replacement(pod) + objects_written()
    return stopped + _in_init_container(pod, rendered_check.NAME, 30) + remembered(wal_checks={pod: check})


@_change
def refusal(facts, key, error, ago=HOUR):
    """The step with this key was refused when it was last tried."""
    facts.outcomes[key] = snapshot.Outcome(NOW - ago, error, failures=1, refused=True)


@_change
def failed_handover(facts, pod, error):
    facts.outcomes[steps.handover_key(facts.members[pod])] = snapshot.Outcome(NOW - 60, error, failures=1)

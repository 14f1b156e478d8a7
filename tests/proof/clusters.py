"""The clusters that the proofs start from, and what they ask of them."""

import json

from doris_admin_operator.api import kinds, names
from doris_admin_operator.sandbox.nodes import fleet
from tests import apache_objects
from tests.e2e import harness_manifests as manifests
from tests.proof import crashes, promises, rig
from tests.proof.kubernetes import NAMESPACE

GIB = 2**30


def integrated(*others, tables=({},), writing=True, **shape):
    started = rig.running(*others, manifests.doris_cluster(**shape), tables=tables, writing=writing)
    promises.watch(started)
    return started


def decoupled(*others, writing=True, **shape):
    started = rig.running(*others, manifests.disaggregated_cluster(**shape), writing=writing)
    promises.watch(started)
    return started


ZONES = {"zone_a": 1, "zone_b": 1, "zone_c": 1}


def zoned(per_zone=2, tables=({"replicas": ZONES},), **shape):
    """A pool in each of three zones, and a replica of each table in each."""
    return integrated(**{"be": 0, "bePools": manifests.pools(per_zone), "tables": tables, **shape})


def offer_class(cluster, name):
    """One more storage class, like the default one."""
    usual = next(body for body in fleet.objects() if body["metadata"]["name"] == "standard")
    cluster.kube.create(usual | {"metadata": {"name": name}})


def tags(cluster):
    return {pod: json.loads(tag)["location"] for pod, tag in cluster.members("BACKENDS", "Tag").items()}


def storage(cluster, prefix="storage"):
    """The class and size of each claim, by pod."""
    specs = {name: claim["spec"] for name, claim in cluster.kube.all(kinds.CLAIM.name).items()}
    return {
        name.removeprefix(f"{prefix}-"): (spec.get("storageClassName"), spec["resources"]["requests"]["storage"])
        for name, spec in specs.items()
        if name.startswith(f"{prefix}-")
    }


def fewest_live_replicas(cluster):
    """A list whose one item stays the fewest live, complete replicas that any of the user's tablets has had."""
    fewest = [99]

    def look():
        doris = cluster.doris
        for tablet in doris.catalog.databases["sales"].tablets:
            live = (doris.backends.get(number) for number, each in tablet.replicas.items() if not each.volume.destroyed)
            fewest[0] = min(fewest[0], sum(bool(backend and backend.alive) for backend in live))

    cluster.before_pass = look
    return fewest


def with_conf(name, file, text):
    """A ConfigMap, and the component fields that mount it."""
    return manifests.config_map(name, {file: text}), {"configMapInfo": {"configMapName": name, "resolveKey": file}}


def logged_in(user, password, **shape):
    secret = manifests.auth_secret("auth", user, password)
    return integrated(secret, authSecret="auth", **shape)


def left_by_apache(manifest):
    """Running under the Apache operator's objects, with ours not yet started."""
    left = rig.Rig()
    left.operator_runs = False
    left.apply(manifest)
    stored = left.body()
    for body in apache_objects.objects(stored):
        left.kube.create(body)
    left.run(400)
    left.seed()
    left.run(120)
    return left


def harmless(cluster):
    return crashes.harm_done(cluster, type(cluster.harm())()) == {}


def names_of(component, ordinals, cluster="doris"):
    return {f"{cluster}-{component}-{ordinal}" for ordinal in ordinals}


def address(cluster, pod, port=9050):
    return f"{cluster.process(pod).launch.host}:{port}"


def stall_drains(cluster, stalled=True):
    cluster.world.faults.clone_bytes_per_second = 0 if stalled else 100 * 2**20
    cluster.doris.touch()


def draining(cluster):
    return {pod for pod, flag in cluster.members("BACKENDS", "SystemDecommissioned").items() if flag == "true"}


def keep_down(cluster, pod, down=True):
    """The pod is deleted, and its successor finds no node."""
    cluster.nodes.refuse_scheduling(NAMESPACE, pod, down)
    if down:
        cluster.nodes.kill(NAMESPACE, pod)
        cluster.delete(kinds.POD, pod, force=True)


def lose_claims(cluster, pod):
    for claim in [name for name in cluster.claims() if name.endswith(f"-{pod}")]:
        cluster.delete(kinds.CLAIM, claim)
    cluster.nodes.kill(NAMESPACE, pod)
    cluster.delete(kinds.POD, pod, force=True)


def unflushed_loads(cluster, claim):
    """On the claim's disk, whether or not Doris still lists its backend."""
    body = cluster.kube.get(kinds.CLAIM, NAMESPACE, claim)
    if not body or "volumeName" not in body["spec"]:
        return 0
    return sum(volume.unflushed_loads for volume in cluster.nodes._machine.storage.disk(body).directories.values())


def restart(cluster, group, token="1"):
    cluster.annotate(names.RESTART_PREFIX + group, token)


def raise_the_audit_log(cluster):
    """What the operator does by itself, for a cluster that it does not run."""
    cluster.sql('ALTER TABLE __internal_schema.audit_log MODIFY PARTITION (*) SET ("replication_num" = "3")')
    cluster.run(120)


def masters(cluster):
    """A list that gains each FE as it becomes master."""
    seen = [cluster.master()]
    cluster.before_pass = lambda: cluster.master() in (None, seen[-1]) or seen.append(cluster.master())
    return seen

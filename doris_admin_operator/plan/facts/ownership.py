"""Which objects are the operator's own, and which belong to a resource that has been deleted."""

from collections.abc import Iterable

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import snapshot

CLUSTER_KINDS = {kind.name for kind in kinds.CLUSTERS}


def by_name(bodies: Iterable[kinds.Object]) -> dict[str, kinds.Object]:
    return {body["metadata"]["name"]: body for body in bodies}


def is_ours(key: kinds.ClusterKey, body: kinds.Object) -> bool:
    """Whether an object has the labels that the operator gives to this cluster's own."""
    return bool(names.owned_labels(key).items() <= (body["metadata"].get("labels") or {}).items())


def is_new_resource(seen: snapshot.Snapshot) -> bool:
    """Whether the memory was written for an earlier resource of this name."""
    if seen.memory is None:
        return False
    if seen.memory.resource_uid:
        return seen.memory.resource_uid != seen.cluster.uid
    bodies = (seen.objects.memory, *seen.objects.statefulsets)
    return not any(owner["uid"] == seen.cluster.uid for body in bodies if body for owner in _owners(body))


def _owners(body: kinds.Object) -> list[kinds.Object]:
    return body["metadata"].get("ownerReferences") or []


def is_going(seen: snapshot.Snapshot, body: kinds.Object) -> bool:
    """Whether it is being deleted, or is about to be because its owner is gone."""
    key = seen.cluster.key
    for owner in _owners(body):
        if (owner["kind"], owner["name"]) == (key.kind.name, key.name) and owner["uid"] != seen.cluster.uid:
            return True
        if owner["kind"] == kinds.STATEFUL_SET.name:
            statefulsets = (
                statefulset
                for statefulset in seen.objects.statefulsets
                if statefulset["metadata"]["uid"] == owner["uid"]
            )
            if all(is_going(seen, statefulset) for statefulset in statefulsets):
                return True
    return "deletionTimestamp" in body["metadata"]


def anything_survives(seen: snapshot.Snapshot) -> bool:
    """Whether the cluster has a StatefulSet or a pod that is not being deleted."""
    return not all(is_going(seen, body) for body in (*seen.objects.statefulsets, *seen.objects.pods))

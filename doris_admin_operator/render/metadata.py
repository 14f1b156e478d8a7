"""The metadata of every object that the operator writes."""

from collections.abc import Mapping

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster.groups import Cluster
from doris_admin_operator.api.kinds import Kind, Object
from doris_admin_operator.render import canonical


def owner_reference(cluster: Cluster) -> Object:
    return {
        "apiVersion": cluster.key.kind.api_version,
        "kind": cluster.key.kind.name,
        "name": cluster.key.name,
        "uid": cluster.uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }


def lasting_metadata(cluster: Cluster, name: str, labels: Mapping[str, str] | None = None) -> Object:
    """The metadata of an object that outlives the resource, as its volumes do."""
    return {
        "name": name,
        "namespace": cluster.key.namespace,
        "labels": {**(labels or {}), **names.owned_labels(cluster.key)},
    }


def object_metadata(cluster: Cluster, name: str, labels: Mapping[str, str] | None = None) -> Object:
    return lasting_metadata(cluster, name, labels) | {"ownerReferences": [owner_reference(cluster)]}


def owned_object(kind: Kind, metadata: Object, spec: Object) -> Object:
    """A whole object in its stored form, sharing nothing with the values that it was made from."""
    return canonical.stored({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec})

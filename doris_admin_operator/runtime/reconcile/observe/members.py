"""Finding a cluster's pods and claims, also those of a pool that has left the spec."""

from collections.abc import Iterable

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.runtime.ports import Reader


def pool_keys(reader: Reader, key: kinds.ClusterKey) -> list[str]:
    """The keys of the pools that have a pod or a claim."""
    if key.kind != kinds.DORIS_CLUSTER:
        return []
    selector = groups.pool_selector(key)
    return groups.pool_keys(
        key, (body for kind in (kinds.POD, kinds.CLAIM) for body in reader.select(kind, key.namespace, selector))
    )


def select(
    reader: Reader, key: kinds.ClusterKey, kind: kinds.Kind, group_keys: Iterable[str] | None = None
) -> list[kinds.Object]:
    """The cluster's pods, claims or StatefulSets. Without `group_keys`, its pools are looked up first."""
    if group_keys is None:
        group_keys = () if kind == kinds.STATEFUL_SET else pool_keys(reader, key)
    return reader.select(kind, key.namespace, groups.member_selector(key, kind, group_keys))

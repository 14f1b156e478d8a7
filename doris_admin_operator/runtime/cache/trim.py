"""Leaves out of a cached object what no reconcile reads."""

import sys
from typing import Any

from doris_admin_operator.api import kinds
from doris_admin_operator.api.kinds import Kind, Object

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_KEEP_MANAGED_FIELDS = {
    *kinds.CLUSTERS,
    kinds.SCALER,
    kinds.BACKUP,
    kinds.BACKUP_SCHEDULE,
    kinds.RESTORE,
    kinds.STATEFUL_SET,
    kinds.SERVICE,
}
_CONTAINER_FIELDS = ("name", "image", "ports", "volumeMounts")


def trimmed(kind: Kind, body: Object) -> Object:
    """A copy that shares nothing with `body`."""
    metadata = dict(body["metadata"])
    if kind not in _KEEP_MANAGED_FIELDS:
        metadata.pop("managedFields", None)
    if LAST_APPLIED in metadata.get("annotations", ()):
        metadata["annotations"] = {key: value for key, value in metadata["annotations"].items() if key != LAST_APPLIED}
    kept = {**body, "metadata": metadata}
    if kind == kinds.POD:
        kept["spec"] = _only(body["spec"], ("nodeName", "volumes"))
        kept["spec"]["containers"] = [_container(container) for container in body["spec"]["containers"]]
    copy: Object = _sharing_keys(kept)
    return copy


def _container(container: Object) -> Object:
    kept = _only(container, _CONTAINER_FIELDS)
    if host_type := [entry for entry in container.get("env", ()) if entry["name"] == "HOST_TYPE"]:
        kept["env"] = host_type
    return kept


def _only(fields: Object, names: tuple[str, ...]) -> Object:
    return {name: fields[name] for name in names if name in fields}


def _sharing_keys(value: Any) -> Any:
    """Each decoded document has its own copy of every key, which is about a third of its size."""
    if type(value) is dict:
        return {sys.intern(key): _sharing_keys(item) for key, item in value.items()}
    if type(value) is list:
        return [_sharing_keys(item) for item in value]
    return value

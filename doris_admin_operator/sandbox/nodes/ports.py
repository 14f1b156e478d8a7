"""What the nodes need of Kubernetes, so that a real API server or one in memory can supply it."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

Object = dict[str, Any]
"""A Kubernetes object as JSON. Neither side changes one after handing it over."""

WATCHED = {
    "Node": "/api/v1/nodes",
    "StorageClass": "/apis/storage.k8s.io/v1/storageclasses",
    "ConfigMap": "/api/v1/configmaps",
    "Secret": "/api/v1/secrets",
    "Service": "/api/v1/services",
    "PersistentVolumeClaim": "/api/v1/persistentvolumeclaims",
    "Pod": "/api/v1/pods",
}


class Change(NamedTuple):
    kind: str
    body: Object
    deleted: bool = False


class Kubernetes(Protocol):
    """A write may land later, and shows in `changes` when it has. One whose object is gone or replaced does nothing."""

    def changes(self) -> Iterable[Change]:
        """What happened to objects of the `WATCHED` kinds since the last call, in order for each object."""

    def bind_pod(self, pod: Object, node: str) -> None:
        """Sets `spec.nodeName`."""

    def set_pod_status(self, pod: Object, status: Object) -> None: ...

    def delete_pod(self, pod: Object, *, at_once: bool) -> None:
        """Removes the pod, or else only starts its grace period."""

    def provision(self, claim: Object, volume: Object) -> None:
        """Creates a PersistentVolume. Kubernetes then sets the claim's `spec.volumeName`, phase and capacity."""

    def expand(self, claim: Object, size: str) -> None:
        """Sets the capacity of the claim's volume, and the claim's `status.capacity`."""

    def set_claim_status(self, claim: Object, changes: Object) -> None:
        """Merges these fields into the claim's status. None removes one."""

    def delete_volume(self, name: str) -> None: ...

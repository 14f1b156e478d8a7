"""The Nodes and StorageClasses that a sandbox starts with."""

from doris_admin_operator.sandbox.nodes.ports import Object

PROVISIONER = "sandbox.doris-admin.io"
LOCAL_CLASS = "local"
ZONE_LABEL = "topology.kubernetes.io/zone"
_NODES = 6


def objects(kubelet_port: int = 0) -> list[Object]:
    return [
        *(_node(number, kubelet_port) for number in range(_NODES)),
        _storage_class("standard", expands=True, default=True),
        _storage_class("fixed-size", expands=False),
        _storage_class(LOCAL_CLASS, expands=False),
    ]


def _node(number: int, kubelet_port: int) -> Object:
    name, size = f"node-{number}", {"cpu": "256", "memory": "1Ti", "pods": "1000"}
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        ZONE_LABEL: f"zone-{'abc'[number % 3]}",
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {},
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
            "nodeInfo": {"kubeletVersion": "stand-in"},
        },
    }


def _storage_class(name: str, *, expands: bool, default: bool = False) -> Object:
    annotations = {"storageclass.kubernetes.io/is-default-class": "true"} if default else {}
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": annotations},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": expands,
        "reclaimPolicy": "Delete",
    }

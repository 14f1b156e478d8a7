"""Chooses a pod's node, or says why none fits, in the real scheduler's words."""

import collections
from collections.abc import Mapping

from doris_admin_operator.sandbox.nodes import fleet, inventory, storage
from doris_admin_operator.sandbox.nodes.ports import Object


class Unschedulable(Exception):
    pass


class Scheduler:
    def __init__(self, objects: inventory.Inventory, disks: storage.Storage) -> None:
        self._objects = objects
        self._storage = disks
        self.refused: set[inventory.Key] = set()
        """Pods for which there is no room, on request."""
        self.lost: set[inventory.Key] = set()
        """Nodes that are lost, each with the namespace that feels it."""

    def place(self, pod: Object) -> str:
        """Returns the pod's node, or raises `Unschedulable`.

        A StatefulSet's pods go to the nodes in turn, by ordinal, so that they spread.
        """
        if pod["spec"].get("schedulingGates"):
            raise Unschedulable("Scheduling is blocked due to non-empty scheduling gates")
        nodes = self._objects.all("Node")
        prefix = f"0/{len(nodes)} nodes are available: "
        try:
            local_disks = self._local_disks(pod)
        except Unschedulable as error:
            raise Unschedulable(f"{prefix}{error}.") from None
        objections = {name: self._objection(pod, node, local_disks) for name, node in nodes.items()}
        fitting = sorted(name for name, objection in objections.items() if objection is None)
        if not fitting:
            counts = collections.Counter(objections.values())
            raise Unschedulable(prefix + ", ".join(f"{count} {text}" for text, count in counts.items()) + ".")
        ordinal = pod["metadata"]["name"].rpartition("-")[2]
        chosen = fitting[int(ordinal) % len(fitting) if ordinal.isdigit() else 0]
        for disk in local_disks:
            disk.node = chosen
        return chosen

    def _local_disks(self, pod: Object) -> list[storage.Disk]:
        disks = []
        for name in storage.claim_names(pod):
            claim = self._objects.get("PersistentVolumeClaim", pod["metadata"]["namespace"], name)
            if claim is None:
                raise Unschedulable(f'persistentvolumeclaim "{name}" not found')
            if inventory.is_terminating(claim):
                raise Unschedulable(f'persistentvolumeclaim "{name}" is being deleted')
            if not storage.is_bound(claim):
                raise Unschedulable("pod has unbound immediate PersistentVolumeClaims")
            if claim["spec"].get("storageClassName") == fleet.LOCAL_CLASS:
                disks.append(self._storage.disk(claim))
        return disks

    def _objection(self, pod: Object, node: Object, local_disks: list[storage.Disk]) -> str | None:
        key, name = inventory.key_of(pod), node["metadata"]["name"]
        if (key[0], name) in self.lost:
            return "node(s) had untolerated taint {node.kubernetes.io/unreachable: }"
        if node.get("spec", {}).get("unschedulable"):
            return "node(s) were unschedulable"
        if not _is_wanted(pod["spec"], node):
            return "node(s) didn't match Pod's node affinity/selector"
        if any(disk.node not in (None, name) for disk in local_disks):
            return "node(s) had volume node affinity conflict"
        if key in self.refused:
            return "Insufficient cpu"
        for container in pod["spec"]["containers"]:
            for resource, amount in (container.get("resources", {}).get("requests") or {}).items():
                offered = node.get("status", {}).get("allocatable", {}).get(resource)
                if offered is not None and inventory.quantity(amount) > inventory.quantity(offered):
                    return f"Insufficient {resource}"
        return None


def _is_wanted(spec: Object, node: Object) -> bool:
    if not inventory.has_labels(node, spec.get("nodeSelector") or {}):
        return False
    required = (
        (spec.get("affinity") or {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    )
    return not required or any(_meets_term(node, term) for term in required["nodeSelectorTerms"])


def _meets_term(node: Object, term: Object) -> bool:
    labels, fields = inventory.labels_of(node), {"metadata.name": node["metadata"]["name"]}
    return all(_meets(labels, each) for each in term.get("matchExpressions", ())) and all(
        _meets(fields, each) for each in term.get("matchFields", ())
    )


def _meets(labels: Mapping[str, str], requirement: Object) -> bool:
    value, values = labels.get(requirement["key"]), requirement.get("values", ())
    operator: str = requirement["operator"]
    match operator:
        case "In" | "NotIn":
            return (value in values) == (operator == "In")
        case "Exists" | "DoesNotExist":
            return (value is not None) == (operator == "Exists")
        case _:
            if value is None or not value.isdigit():
                return False
            return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])

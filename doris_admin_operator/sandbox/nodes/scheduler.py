"""Chooses a pod's node, or says why none fits, in the real scheduler's words."""

import collections
from collections.abc import Mapping

from doris_admin_operator.sandbox.nodes import fleet, inventory, storage
from doris_admin_operator.sandbox.nodes.ports import Object

_SHARED_MODES = frozenset({"ReadOnlyMany", "ReadWriteMany"})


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
        self._placed: dict[str, dict[str, tuple[Object, str]]] = {}
        """By namespace and name, each pod that counts for a spread, and its node."""

    def note(self, pod: Object, node: str | None) -> None:
        """Records where a pod is. With None it has no node, or is leaving it."""
        namespace, name = inventory.key_of(pod)
        if node:
            self._placed.setdefault(namespace, {})[name] = pod, node
        else:
            self._placed.get(namespace, {}).pop(name, None)

    def place(self, pod: Object) -> str:
        """Returns the pod's node, or raises `Unschedulable`.

        It goes where its topology spread counts the fewest pods. Among equal nodes, a StatefulSet's pods take turns.
        """
        if pod["spec"].get("schedulingGates"):
            raise Unschedulable("Scheduling is blocked due to non-empty scheduling gates")
        nodes = self._objects.all("Node")
        prefix = f"0/{len(nodes)} nodes are available: "
        try:
            disks = self._disks(pod)
        except Unschedulable as error:
            raise Unschedulable(f"{prefix}{error}.") from None
        objections = {name: self._objection(pod, node, disks) for name, node in nodes.items()}
        crowding = dict.fromkeys(nodes, 0)
        for constraint in pod["spec"].get("topologySpreadConstraints") or ():
            for name, excess in self._excess(pod, constraint, nodes).items():
                if constraint["whenUnsatisfiable"] == "ScheduleAnyway":
                    crowding[name] += excess or 0
                elif excess is None or excess >= constraint["maxSkew"]:
                    objections[name] = objections[name] or "node(s) didn't match pod topology spread constraints"
        fitting = sorted(name for name, objection in objections.items() if objection is None)
        if not fitting:
            counts = collections.Counter(objections.values())
            raise Unschedulable(prefix + ", ".join(f"{count} {text}" for text, count in counts.items()) + ".")
        ordinal = pod["metadata"]["name"].rpartition("-")[2]
        turn = int(ordinal) % len(fitting) if ordinal.isdigit() else 0
        chosen = min(fitting[turn:] + fitting[:turn], key=crowding.__getitem__)
        for disk, is_local in disks:
            disk.node = chosen if is_local else None
            disk.zone = inventory.labels_of(nodes[chosen]).get(fleet.ZONE_LABEL)
        self.note(pod, chosen)
        return chosen

    def _excess(self, pod: Object, constraint: Object, nodes: Mapping[str, Object]) -> dict[str, int | None]:
        """By node, how many more matching pods its domain has than the emptiest. None for a node in no domain."""
        domains = {name: inventory.labels_of(node).get(constraint["topologyKey"]) for name, node in nodes.items()}
        eligible = {name for name, node in nodes.items() if domains[name] and _is_wanted(pod["spec"], node)}
        counts = {domains[name]: 0 for name in eligible}
        for other, node in self._placed.get(pod["metadata"]["namespace"], {}).values():
            if node in eligible and _selects(constraint.get("labelSelector"), other):
                counts[domains[node]] += 1
        fewest = min(counts.values(), default=0)
        return {name: counts[domains[name]] - fewest if name in eligible else None for name in nodes}

    def _disks(self, pod: Object) -> list[tuple[storage.Disk, bool]]:
        """The disks that tie a pod to a zone, each with whether it also ties it to a node."""
        disks = []
        for name in storage.claim_names(pod):
            claim = self._objects.get("PersistentVolumeClaim", pod["metadata"]["namespace"], name)
            if claim is None:
                raise Unschedulable(f'persistentvolumeclaim "{name}" not found')
            if inventory.is_terminating(claim):
                raise Unschedulable(f'persistentvolumeclaim "{name}" is being deleted')
            if not storage.is_bound(claim):
                raise Unschedulable("pod has unbound immediate PersistentVolumeClaims")
            is_local = claim["spec"].get("storageClassName") == fleet.LOCAL_CLASS
            if is_local or _SHARED_MODES.isdisjoint(claim["spec"].get("accessModes", ())):
                disks.append((self._storage.disk(claim), is_local))
        return disks

    def _objection(self, pod: Object, node: Object, disks: list[tuple[storage.Disk, bool]]) -> str | None:
        key, name = inventory.key_of(pod), node["metadata"]["name"]
        if (key[0], name) in self.lost:
            return "node(s) had untolerated taint {node.kubernetes.io/unreachable: }"
        if node.get("spec", {}).get("unschedulable"):
            return "node(s) were unschedulable"
        if not _is_wanted(pod["spec"], node):
            return "node(s) didn't match Pod's node affinity/selector"
        zone = inventory.labels_of(node).get(fleet.ZONE_LABEL)
        if any(disk.node not in (None, name) or disk.zone not in (None, zone) for disk, _ in disks):
            return "node(s) had volume node affinity conflict"
        if key in self.refused:
            return "Insufficient cpu"
        for container in pod["spec"]["containers"]:
            for resource, amount in (container.get("resources", {}).get("requests") or {}).items():
                offered = node.get("status", {}).get("allocatable", {}).get(resource)
                if offered is not None and inventory.quantity(amount) > inventory.quantity(offered):
                    return f"Insufficient {resource}"
        return None


def _selects(selector: Object | None, pod: Object) -> bool:
    if selector is None or not inventory.has_labels(pod, selector.get("matchLabels") or {}):
        return False
    return all(_meets(inventory.labels_of(pod), each) for each in selector.get("matchExpressions", ()))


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

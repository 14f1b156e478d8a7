"""The nodes' own copy of the objects that they watch."""

from collections.abc import Mapping
from decimal import Decimal

from doris_admin_operator.sandbox.nodes.ports import WATCHED, Change, Object

Key = tuple[str, str]
"""A namespace and a name."""

_UNITS = {
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
    **{prefix: Decimal(1000) ** power for power, prefix in enumerate("kMGTPE", 1)},
    **{prefix: Decimal(1000) ** -power for power, prefix in enumerate("mun", 1)},
}


class Inventory:
    def __init__(self) -> None:
        self._objects: dict[str, dict[str, dict[str, Object]]] = {kind: {} for kind in WATCHED}

    def record(self, change: Change) -> Object | None:
        """Stores a change, and returns the version that it replaces."""
        namespace, name = key_of(change.body)
        objects = self._objects[change.kind].setdefault(namespace, {})
        previous = objects.get(name)
        if change.deleted:
            objects.pop(name, None)
        else:
            objects[name] = change.body
        return previous

    def get(self, kind: str, namespace: str, name: str) -> Object | None:
        return self.all(kind, namespace).get(name)

    def all(self, kind: str, namespace: str = "") -> Mapping[str, Object]:
        return self._objects[kind].get(namespace, {})


def key_of(body: Object) -> Key:
    return body["metadata"].get("namespace", ""), body["metadata"]["name"]


def labels_of(body: Object) -> Mapping[str, str]:
    return body["metadata"].get("labels") or {}


def has_labels(body: Object, wanted: Mapping[str, str]) -> bool:
    return wanted.items() <= labels_of(body).items()


def is_terminating(body: Object) -> bool:
    return bool(body["metadata"].get("deletionTimestamp"))


def quantity(value: str | float) -> Decimal:
    text = str(value)
    for suffix in (text[-2:], text[-1:]):
        if suffix in _UNITS:
            return Decimal(text.removesuffix(suffix)) * _UNITS[suffix]
    return Decimal(text)

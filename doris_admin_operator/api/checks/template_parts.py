"""The parts of a group's `podTemplate`, each with its path. The template must have the right types."""

from collections.abc import Iterator
from typing import NamedTuple

from doris_admin_operator.api import kinds
from doris_admin_operator.api.checks import problems, strategic_merge
from doris_admin_operator.api.checks.problems import Path
from doris_admin_operator.api.kinds import Kind, Object


class Part(NamedTuple):
    path: Path
    fields: Object

    def child(self, field: str) -> "Part":
        return Part((*self.path, field), self.fields.get(field) or {})

    def entries(self, field: str) -> list["Part"]:
        """A list's entries. Their paths hold their keys, since a pool's list also has those of `beSpec`."""
        key = strategic_merge.KEYS.get(field)
        return [
            Part((*self.path, field, problems.Entry(entry[key]) if key and entry.get(key) else index), entry)
            for index, entry in enumerate(self.fields.get(field) or ())
        ]

    def refuse(self, message: str, *fields: str) -> problems.Problem:
        return problems.error((*self.path, *fields), message)


def of(group_path: Path, template: Object | None) -> Part:
    """The whole template, less its nulls."""
    return Part((*group_path, "podTemplate"), strategic_merge.merged({}, template or {}))


def containers(pod: Part) -> list[Part]:
    return [*pod.entries("initContainers"), *pod.entries("containers")]


def container(pod: Part, name: str) -> Part:
    """The container of that name, which is empty if the template does not mention it."""
    return next((each for each in pod.entries("containers") if each.fields.get("name") == name), Part(pod.path, {}))


def references(template: Object | None) -> Iterator[tuple[Kind, str, str]]:
    """The kind, the name and the field of each ConfigMap and Secret without which the pods cannot start."""
    if not template:
        return
    pod = of((), template).child("spec")
    sources = []
    for volume in pod.entries("volumes"):
        for holder in (volume, *volume.child("projected").entries("sources")):
            sources += [holder.child("configMap"), holder.child("secret")]
    for each in containers(pod):
        for holder in each.entries("envFrom"):
            sources += [holder.child("configMapRef"), holder.child("secretRef")]
        for holder in (variable.child("valueFrom") for variable in each.entries("env")):
            sources += [holder.child("configMapKeyRef"), holder.child("secretKeyRef")]
    for path, fields in sources:
        name = fields.get("name") or fields.get("secretName")
        if name and not fields.get("optional"):
            kind = kinds.SECRET if str(path[-1]).startswith("secret") else kinds.CONFIG_MAP
            yield kind, name, problems.field_name(path)

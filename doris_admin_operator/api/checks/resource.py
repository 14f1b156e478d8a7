"""What a registry entry says about one kind of resource."""

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from doris_admin_operator.api.checks.base import CelRule, Model
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.kinds import Kind, Object

SpecT = TypeVar("SpecT", bound=Model)


class Relation(enum.Enum):
    """How a resource belongs to a cluster."""

    IS_CLUSTER = enum.auto()
    MADE_FOR_CLUSTER = enum.auto()
    """The operator makes it, with the cluster's labels."""
    NAMES_CLUSTER = enum.auto()
    """Its `spec.cluster` names a cluster, which need not exist. The operator runs without the CRD of such a kind."""


@dataclass(frozen=True, slots=True)
class Verbs:
    """What the operator's role must allow on a kind, and on two of its subresources."""

    resource: tuple[str, ...] = ("get", "list", "watch", "patch")
    status: tuple[str, ...] = ("patch",)
    finalizers: tuple[str, ...] = ("update",)
    """Where owner references are guarded, naming a resource as an owner takes this."""


MAKING_VERBS = ("get", "list", "watch", "create", "patch", "delete")
"""For a kind that the operator also creates and deletes."""


@dataclass(frozen=True, slots=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    json_path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True)
class Resource(Generic[SpecT]):
    """One kind: its CRD, its checks, and how the operator and the plugin treat it."""

    kind: Kind
    description: str
    spec: type[SpecT]
    status: type[Model]
    relation: Relation
    verbs: Verbs = field(default_factory=Verbs)
    validated_on_admission: bool = True
    references: Callable[[Object], Iterable[tuple[Kind, str]]] | None = None
    """The kind and name of each Secret or ConfigMap in its namespace that a resource names, given the resource.

    A cluster's are in `Cluster.references`.
    """
    short_names: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    """Age is added to them."""
    cel_rules: tuple[CelRule, ...] = ()
    """Rules on the whole resource, which alone can see its name."""
    scalable: bool = False
    check: Callable[[Object, SpecT], Iterable[Problem]] | None = None
    """What the spec's model cannot say, given the resource and its parsed spec."""
    check_change: Callable[[Object, SpecT, Object, SpecT], Iterable[Problem]] | None = None
    """The same for an update, with the old resource and spec last."""

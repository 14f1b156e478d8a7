"""All that the CRDs, validation and the API reference need to know about one kind of resource."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from doris_admin_operator.api.checks.base import CelRule, Model
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.kinds import Kind, Object

SpecT = TypeVar("SpecT", bound=Model)


@dataclass(frozen=True, slots=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    json_path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True)
class Resource(Generic[SpecT]):
    kind: Kind
    description: str
    spec: type[SpecT]
    status: type[Model]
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

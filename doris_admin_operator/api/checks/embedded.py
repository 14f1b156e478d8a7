"""Checks the Kubernetes types inside a spec, which the CRDs pass through unchecked.

What each type looks like comes from the Kubernetes client's models.
"""

import functools
import importlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from doris_admin_operator.api.checks import formats, problems, quantity
from doris_admin_operator.api.checks.base import Model
from doris_admin_operator.api.checks.problems import Path, Problem

_SCALARS = {"str": (str, "text: put it in quotes"), "int": (int, "a whole number"), "bool": (bool, "true or false")}
# The client's models call these text.
_QUANTITIES = {
    "V1VolumeResourceRequirements": {"requests": "Dict[str, quantity]", "limits": "Dict[str, quantity]"},
    "V1ResourceRequirements": {"requests": "Dict[str, quantity]", "limits": "Dict[str, quantity]"},
    "V1EmptyDirVolumeSource": {"sizeLimit": "quantity"},
    "V1ResourceFieldSelector": {"divisor": "quantity"},
    "V2MetricTarget": {"value": "quantity", "averageValue": "quantity"},
    "V2HPAScalingRules": {"tolerance": "quantity"},
}
_NO_DIRECTIVES = "is a patch directive, and a template can only add and change: remove it"
_CONTAINER = re.compile(r"(List|Dict)\[(?:str, )?(.+)\]", re.IGNORECASE)


class _Shape(NamedTuple):
    types: dict[str, str]
    required: tuple[str, ...]


def check(model: Model, path: Path) -> Iterator[Problem]:
    for name, alias, mark in _fields(type(model)):
        value = getattr(model, name)
        if not value or name not in model.model_fields_set:
            continue
        entries = enumerate(value) if isinstance(value, tuple) else [(None, value)]
        for index, entry in entries:
            where = (*path, alias) if index is None else (*path, alias, index)
            if mark:
                yield from check_value(entry, mark.type_name, where, mark.is_patch)
            elif isinstance(entry, Model):
                yield from check(entry, where)


@functools.cache
def _fields(model: type[Model]) -> tuple[tuple[str, str, formats.Embedded | None], ...]:
    return tuple(
        (name, info.alias or name, next((m for m in info.metadata if isinstance(m, formats.Embedded)), None))
        for name, info in model.model_fields.items()
        if info.annotation not in (str, int, bool)
    )


@functools.cache
def _shape(type_name: str) -> _Shape | None:
    # Imported on first use: it is slow, and `--help` has no need of it.
    model = getattr(importlib.import_module("kubernetes.client"), type_name, None)
    if model is None:
        return None
    keys = model.attribute_map
    types = {keys[name]: kind for name, kind in model.openapi_types.items()} | _QUANTITIES.get(type_name, {})
    return _Shape(types, tuple(keys[name] for name, info in model.model_fields.items() if info.is_required()))


def check_value(value: object, type_name: str, path: Path, is_patch: bool = False) -> Iterator[Problem]:
    if type_name in _SCALARS:
        expected, wording = _SCALARS[type_name]
        if type(value) is not expected:
            yield problems.error(path, f"must be {wording}")
    elif type_name == "quantity":
        try:
            quantity.parse(value)
        except ValueError as error:
            yield problems.error(path, str(error))
    elif container := _CONTAINER.fullmatch(type_name):
        wants_list = container[1].lower() == "list"
        if not isinstance(value, list | dict) or isinstance(value, list) != wants_list:
            yield problems.error(path, "must be a list" if wants_list else "must be a mapping")
            return
        for key, item in enumerate(value) if isinstance(value, list) else value.items():
            yield from check_value(item, container[2], (*path, key), is_patch)
    elif shape := _shape(type_name):
        yield from _check_object(value, shape, path, is_patch)


def _check_object(value: object, shape: _Shape, path: Path, is_patch: bool) -> Iterator[Problem]:
    if not isinstance(value, dict):
        yield problems.error(path, "must be a mapping")
        return
    for key in () if is_patch else shape.required:
        if value.get(key) is None:
            yield problems.error((*path, key), "is required")
    for key, item in value.items():
        if key in shape.types:
            if item is not None:
                yield from check_value(item, shape.types[key], (*path, key), is_patch)
        elif is_patch and str(key).startswith("$"):
            yield problems.error((*path, key), _NO_DIRECTIVES)
        elif close := problems.suggestion(str(key), shape.types):
            yield problems.error((*path, key), f"is not a known field: did you mean {close}?", tolerable=True)
        else:
            yield problems.warning((*path, key), "is not a known field: remove it, unless a newer Kubernetes has it")

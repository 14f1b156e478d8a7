"""Turns a model into the structural schema that a CRD takes."""

import typing
from typing import Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from doris_admin_operator.api.checks import parsing
from doris_admin_operator.api.checks.base import CelRule, Model
from doris_admin_operator.api.kinds import Object

PASSES_THROUGH = "x-kubernetes-preserve-unknown-fields"
_KEPT = (
    "type", "enum", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "minProperties",
    "maxProperties", PASSES_THROUGH,
)  # fmt: skip


def of_model(model: type[Model], *, demanding: bool = True) -> Object:
    """The structural schema of a model.

    No field has a default, so that the API server stores a manifest as it was written.

    A schema that is not `demanding` requires no field, so that a status from another release stays valid.
    """
    fields = {info.alias or name: info for name, info in model.model_fields.items()}
    schema: Object = {"type": "object", "properties": {key: _of_field(info, demanding) for key, info in fields.items()}}
    if required := [key for key, info in fields.items() if demanding and info.is_required()]:
        schema["required"] = required
    return with_rules(schema, model.cel_rules)


def with_rules(schema: Object, rules: tuple[CelRule, ...]) -> Object:
    keys = ("rule", "message", "messageExpression", "fieldPath")
    entries = [zip(keys, (r.rule, r.message, r.message_expression, r.field_path), strict=True) for r in rules]
    validations = [{key: value for key, value in entry if value} for entry in entries]
    return {**schema, "x-kubernetes-validations": validations} if validations else schema


def _of_field(info: FieldInfo, demanding: bool) -> Object:
    annotation: Any = typing.Annotated[info.annotation, *info.metadata] if info.metadata else info.annotation
    document = TypeAdapter(annotation).json_schema()
    inner = parsing.nested_model(info.annotation)
    schema = _structural(document, document.get("$defs", {}), of_model(inner, demanding=demanding) if inner else None)
    return {"description": describe(info), **schema}


def describe(info: FieldInfo) -> str:
    default = info.default
    if not default or not isinstance(default, str | int):
        return info.description or ""
    return f"{info.description} Unset, {str(default).lower() if isinstance(default, bool) else default}."


def _structural(node: Object, definitions: Object, model_schema: Object | None) -> Object:
    """Inlines references and drops what a structural schema cannot say."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    if "anyOf" in node:
        (choice,) = (option for option in node["anyOf"] if option.get("type") != "null")
        return _structural(choice, definitions, model_schema) | {key: node[key] for key in _KEPT if key in node}
    if "properties" in node and model_schema:
        return model_schema
    schema = {key: node[key] for key in _KEPT if key in node}
    if "const" in node:
        schema["enum"] = [node["const"]]
    if "items" in node:
        schema["items"] = _structural(node["items"], definitions, model_schema)
    if node.get("type") == "object":
        values = node.get("additionalProperties")
        if isinstance(values, dict) and values:
            schema["additionalProperties"] = _structural(values, definitions, model_schema)
        else:
            schema[PASSES_THROUGH] = True
    return schema

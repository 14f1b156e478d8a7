"""Validation and defaults of every resource of ours, for the webhook and `kubectl doris validate`."""

from collections.abc import Iterator
from typing import Any

from doris_admin_operator.api import kinds, registry
from doris_admin_operator.api.checks import object_metadata, object_names, parsing, problems
from doris_admin_operator.api.checks.problems import Invalid, Problem
from doris_admin_operator.api.checks.resource import Resource
from doris_admin_operator.api.cluster import settings
from doris_admin_operator.api.kinds import Object

__all__ = ["Invalid", "Problem", "defaults", "is_ours", "validate"]

_TOP_LEVEL = ("apiVersion", "kind", "metadata", "spec", "status")
_DEFAULTED = {"audit", "recovery", "pod_disruption_budgets"}


def is_ours(body: Object) -> bool:
    """Whether a manifest is meant as one of our resources, though its kind or apiVersion may be mistyped."""
    group = str(body.get("apiVersion")).rpartition("/")[0]
    return any(body.get("kind") == r.kind.name or group == r.kind.group for r in registry.RESOURCES)


def validate(body: Object, old: Object | None = None) -> list[Problem]:
    """The problems of a resource: errors first, then warnings.

    An error that `old` has too is only a warning, so that it blocks no other edit.
    """
    resource = next((r for r in registry.RESOURCES if r.kind.name == body.get("kind")), None)
    if resource is None:
        known = [r.kind.name for r in registry.RESOURCES]
        close = problems.suggestion(str(body.get("kind")), known)
        fix = f"did you mean {close}?" if close else f"it must be one of {', '.join(known)}"
        fault = f"{problems.quoted(body['kind'])} is not a known kind" if body.get("kind") else "is required"
        return [problems.error(("kind",), f"{fault}: {fix}")]
    spec, found = _inspect(resource, body)
    if old is not None:
        old_spec, stored = _inspect(resource, old)
        found = [problem.as_warning() if problem in stored else problem for problem in found]
        if resource.check_change and spec is not None and old_spec is not None:
            found += resource.check_change(body, spec, old, old_spec)
    return sorted(dict.fromkeys(found), key=lambda problem: problem.warning)


def defaults(body: Object) -> Object:
    """A merge patch that writes out the operator's own settings.

    It leaves alone whatever reaches a pod, means something by being unset, or sits in a list, which GitOps tools
    compare whole.
    """
    spec = body.get("spec")
    if all(kind.name != body.get("kind") for kind in kinds.CLUSTERS) or not isinstance(spec, dict):
        return {}
    missing = _missing(settings.ClusterSettings().model_dump(by_alias=True, include=_DEFAULTED), spec)
    return {"spec": missing} if missing else {}


def _missing(wanted: Object, written: Object) -> Object:
    missing = {}
    for key, value in wanted.items():
        if written.get(key) is None:
            missing[key] = value
        elif isinstance(value, dict) and isinstance(written[key], dict) and (inner := _missing(value, written[key])):
            missing[key] = inner
    return missing


def _inspect(resource: Resource[Any], body: Object) -> tuple[Any, list[Problem]]:
    found = [parsing.unknown_field((str(key),), _TOP_LEVEL) for key in body if key not in _TOP_LEVEL]
    if body.get("apiVersion") != resource.kind.api_version:
        found.append(problems.error(("apiVersion",), f"must be {resource.kind.api_version} for a {resource.kind.name}"))
    bad_metadata = list(_check_metadata(body.get("metadata")))
    spec, bad_spec = parsing.parse(resource.spec, body.get("spec") or {})
    found += bad_metadata + bad_spec
    if bad_metadata:
        return None, found
    if resource.check and spec is not None:
        found += resource.check(object_names.named(body), spec)
    # A kind's own rule for its name is the stricter, and says more.
    faulted = {problem.field for problem in found}
    return spec, found + [problem for problem in object_names.check(body["metadata"]) if problem.field not in faulted]


def _check_metadata(metadata: object) -> Iterator[Problem]:
    if not isinstance(metadata, dict) or not (metadata.get("name") or metadata.get("generateName")):
        yield problems.error(("metadata", "name"), "is required")
    else:
        yield from object_metadata.check_types(metadata)

"""What the API server asks of an object's name and namespace, and the name that it makes from `generateName`."""

import re
from collections.abc import Iterator

from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.kinds import Object

DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_NAME = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
_FORMS = {
    "name": (DNS_NAME, 253, "lower-case letters, digits, '-' and '.', with a letter or digit at each end"),
    "generateName": (f"{DNS_NAME}-*", 253, "lower-case letters, digits, '-' and '.', starting with a letter or digit"),
    "namespace": (DNS_LABEL, 63, "lower-case letters, digits and '-', with a letter or digit at each end"),
}
_PREFIX_KEPT = 58
_RANDOM_PART = "xxxxx"


def check(metadata: Object) -> Iterator[Problem]:
    for key, (pattern, length, form) in _FORMS.items():
        value = metadata.get(key)
        if not value or not isinstance(value, str):
            continue
        if not re.fullmatch(pattern, value):
            yield problems.error(("metadata", key), f"must be {form}")
        elif len(value) > length:
            yield problems.error(("metadata", key), f"must be at most {length} characters long")


def is_name(text: str) -> bool:
    pattern, length, _ = _FORMS["name"]
    return len(text) <= length and re.fullmatch(pattern, text) is not None


def named(body: Object) -> Object:
    """The object, with a name like the one that the API server would generate if it has only a prefix."""
    metadata = body["metadata"]
    if metadata.get("name"):
        return body
    return body | {"metadata": metadata | {"name": str(metadata["generateName"])[:_PREFIX_KEPT] + _RANDOM_PART}}

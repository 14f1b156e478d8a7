"""Values as the API server stores them.

The operator writes an object only when it differs from the stored one. So `cpu: 0.5` must come out as `500m`, and a
field that the server drops must not come out at all, or every reconcile would write again.
"""

import functools
import math
import re
from fractions import Fraction
from typing import Any

from doris_admin_operator.api.checks import quantity

_BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL_SUFFIXES = {-9: "n", -6: "u", -3: "m", 0: "", 3: "k", 6: "M", 9: "G", 12: "T", 15: "P", 18: "E"}
_EXPONENT = re.compile(r"[eE][-+]?\d+$")

# In these maps the keys are the user's and an empty value is a value.
_TEXT_MAPS = frozenset({"annotations", "labels", "podLabels", "matchLabels", "nodeSelector", "volumeAttributes"})
_RESOURCE_LISTS = frozenset({"requests", "limits"})
_QUANTITIES = frozenset({"averageValue", "divisor", "sizeLimit", "tolerance"})
# An empty class name asks for no class, where an absent one asks for the default.
_KEPT_WHEN_EMPTY = frozenset({"storageClassName", "volumeAttributesClassName"})


def stored(value: dict[str, Any], parent: str = "") -> dict[str, Any]:
    """A deep copy without nulls and empty strings, lists and maps, and with canonical quantities.

    An empty struct stays, because `emptyDir: {}` and `namespaceSelector: {}` mean something.
    """
    result: dict[str, Any] = {}
    for key, item in value.items():
        if item is None:
            continue
        if key in _TEXT_MAPS or (parent, key) == ("flexVolume", "options"):
            if item:
                result[key] = dict(item)
        elif key in _RESOURCE_LISTS:
            if item:
                result[key] = {name: _resource(written) for name, written in item.items()}
        elif isinstance(item, dict):
            result[key] = stored(item, key)
        elif isinstance(item, list | tuple):
            if item:
                result[key] = [stored(entry, key) if isinstance(entry, dict) else entry for entry in item]
        elif key in _QUANTITIES or (parent, key) == ("target", "value"):
            result[key] = amount(item)
        elif item != "" or key in _KEPT_WHEN_EMPTY:
            result[key] = item
    return result


@functools.lru_cache(maxsize=1024)
def amount(written: str | int | float, smallest_exponent: int = -9) -> str:
    """A quantity in the notation that it was written in, with the largest suffix that leaves a whole number."""
    text = str(written)
    try:
        exact = Fraction(quantity.parse(written))
    except ValueError:
        return text  # The API server's refusal names the field.
    digits = math.ceil(exact * 10**-smallest_exponent)
    if digits == 0:
        return "0"
    if text.endswith("i") and exact.denominator == 1 and exact >= 1024:
        whole, power = exact.numerator, 0
        while whole % 1024 == 0 and power < len(_BINARY_SUFFIXES) - 1:
            whole, power = whole // 1024, power + 1
        return f"{whole}{_BINARY_SUFFIXES[power]}"
    exponent = smallest_exponent
    while digits % 1000 == 0 and exponent < max(_DECIMAL_SUFFIXES):
        digits, exponent = digits // 1000, exponent + 3
    if isinstance(written, str) and _EXPONENT.search(text) and exponent:
        return f"{digits}e{exponent}"
    return f"{digits}{_DECIMAL_SUFFIXES[exponent]}"


def _resource(written: str | int | float) -> str:
    """A request or a limit as the server stores it, rounded up to a thousandth."""
    return amount(written, -3)

"""The hash that the Apache operator puts on a claim template.

It refuses a compute group whose templates differ in any annotation from those that it would write, so ours need the
same number: 32-bit FNV-1a over the claim's spec, as Go's spew prints the types of Kubernetes 1.32.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from doris_admin_operator.api.checks import quantity
from doris_admin_operator.api.kinds import Object

_QUANTITY = re.compile(r"\+?0*(\d*)\.?(\d*)(.*)")
_POWERS_OF_TWO = {f"{letter}i": 10 * step for step, letter in enumerate("KMGTPE", start=1)}
_POWERS_OF_TEN = {letter.strip(): 3 * step for step, letter in enumerate("num kMGTPE", start=-3)}
_LARGEST = 2**63 - 1


def of_claim(spec: Object) -> str:
    number = 0x811C9DC5
    for byte in _claim(spec).encode():
        number = (number ^ byte) * 0x01000193 % 2**32
    return str(number)


def _claim(spec: Object) -> str:
    return "(v1.PersistentVolumeClaimSpec)" + _struct(
        AccessModes=_typed("[]v1.PersistentVolumeAccessMode", spec.get("accessModes"), _list),
        Selector=_typed("*v1.LabelSelector", spec.get("selector"), _selector),
        Resources=_typed("v1.VolumeResourceRequirements", spec.get("resources") or {}, _resources),
        VolumeName=_typed("string", spec.get("volumeName") or ""),
        StorageClassName=_typed("*string", spec.get("storageClassName")),
        VolumeMode=_typed("*v1.PersistentVolumeMode", spec.get("volumeMode")),
        DataSource=_typed("*v1.TypedLocalObjectReference", spec.get("dataSource"), _source),
        DataSourceRef=_typed("*v1.TypedObjectReference", spec.get("dataSourceRef"), _source_in_namespace),
        VolumeAttributesClassName=_typed("*string", spec.get("volumeAttributesClassName")),
    )


def _selector(selector: Object) -> str:
    def expression(each: Object) -> str:
        return _struct(
            Key=_typed("string", each.get("key", "")),
            Operator=_typed("v1.LabelSelectorOperator", each.get("operator", "")),
            Values=_typed("[]string", each.get("values"), _list),
        )

    return _struct(
        MatchLabels=_typed("map[string]string", selector.get("matchLabels"), _map),
        MatchExpressions=_typed(
            "[]v1.LabelSelectorRequirement", selector.get("matchExpressions"), lambda all_: _list(map(expression, all_))
        ),
    )


def _resources(resources: Object) -> str:
    def amounts(by_name: Object) -> str:
        return _map({name: _quantity(str(amount)) for name, amount in by_name.items()})

    return _struct(
        Limits=_typed("v1.ResourceList", resources.get("limits"), amounts),
        Requests=_typed("v1.ResourceList", resources.get("requests"), amounts),
    )


def _source(source: Object, **more: str) -> str:
    return _struct(
        APIGroup=_typed("*string", source.get("apiGroup")),
        Kind=_typed("string", source.get("kind", "")),
        Name=_typed("string", source.get("name", "")),
        **more,
    )


def _source_in_namespace(source: Object) -> str:
    return _source(source, Namespace=_typed("*string", source.get("namespace")))


def _quantity(text: str) -> str:
    """A quantity as Go prints its fields.

    Go holds a short quantity as an integer and a scale, with its text if that looks canonical.
    """
    match = _QUANTITY.fullmatch(text)
    assert match
    whole, fraction, suffix = match[1] or "0", match[2], match[3]
    digits = whole + fraction
    if bits := _POWERS_OF_TWO.get(suffix):
        notation, value, scale = "BinarySI", int(digits) << bits, 0
        is_short = not fraction and len(whole) + bits * 3 // 10 <= 14
        is_canonical = int(digits) % 8 != 0
    else:
        notation = "DecimalSI" if suffix in _POWERS_OF_TEN else "DecimalExponent"
        value, scale = int(digits), (_POWERS_OF_TEN[suffix] if suffix in _POWERS_OF_TEN else int(suffix[1:]))
        scale -= len(fraction)
        is_short = len(digits) <= 18 and scale >= -9
        is_canonical = text == "0" or (scale % 3 == 0 and not digits.endswith("000") and digits[0] != "0")
    if not is_short or value > _LARGEST:
        return _held_as(0, 0, _decimal(text), "", notation)
    return _held_as(value, scale, None, text if is_canonical else "", notation)


def _decimal(text: str) -> str:
    nanos = math.ceil(Fraction(quantity.parse(text)) * 10**9)
    words = (str(nanos >> shift & 2**64 - 1) for shift in range(0, nanos.bit_length(), 64))
    return _struct(
        unscaled="(big.Int)" + _struct(neg="(bool)false", abs=f"(big.nat){_list(words)}"), scale="(inf.Scale)9"
    )


def _held_as(value: int, scale: int, decimal: str | None, text: str, notation: str) -> str:
    return _struct(
        i="(resource.int64Amount)" + _struct(value=_typed("int64", value), scale=_typed("resource.Scale", scale)),
        d="(resource.infDecAmount)" + _struct(Dec=_typed("*inf.Dec", decimal)),
        s=_typed("string", text),
        Format=_typed("resource.Format", notation),
    )


def _typed(go_type: str, value: object, show: Callable[[Any], str] = str) -> str:
    return f"({go_type}){'<nil>' if value is None else show(value)}"


def _struct(**fields: str) -> str:
    return "{" + " ".join(f"{name}:{value}" for name, value in fields.items()) + "}"


def _list(items: Iterable[str]) -> str:
    return f"[{' '.join(items)}]"


def _map(entries: Mapping[str, str]) -> str:
    return "map" + _list(f"{key}:{value}" for key, value in sorted(entries.items()))

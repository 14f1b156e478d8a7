"""Kubernetes quantities, such as `500m` and `10Gi`."""

import functools
import re
from decimal import Decimal

from doris_admin_operator.api.checks import problems

PATTERN = r"^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"

_QUANTITY = re.compile(PATTERN)
_FACTORS = {
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
    **{letter: Decimal(1000) ** power for power, letter in enumerate("num kMGTPE", start=-3) if power},
}


def parse(value: object) -> Decimal:
    """The amount in base units. Raises ValueError for anything but a quantity of zero or more."""
    amount = _amount(str(value))
    if amount is None:
        fix = "write a number with an optional unit, such as 2, 500m or 16Gi"
        raise ValueError(f"{problems.quoted(value)} is not a quantity: {fix}")
    return amount


@functools.lru_cache(maxsize=256)
def _amount(text: str) -> Decimal | None:
    match = _QUANTITY.fullmatch(text)
    if match is None:
        return None
    number, suffix = match.groups("")
    return Decimal(number) * _FACTORS[suffix] if suffix in _FACTORS else Decimal(number + suffix)

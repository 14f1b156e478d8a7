from decimal import Decimal

import pytest

from doris_admin_operator.api.checks import quantity


@pytest.mark.parametrize(
    ("value", "amount"),
    [
        (2, 2), (0.5, "0.5"), ("500m", "0.5"), ("5n", "5e-9"), ("1k", 1000), ("1G", 10**9), ("1E", 10**18),
        ("1E3", 1000), ("1.5Gi", 3 * 2**29), (".5Ki", 512), ("1Ei", 2**60), ("+1", 1),
    ],
)  # fmt: skip
def test_a_quantity_is_exact(value, amount):
    assert quantity.parse(value) == Decimal(amount)


@pytest.mark.parametrize("value", ["", "Gi", "1GB", "1K", "1 Gi", "1gi", "-1", "1\n", "1e999999", None, True, "nan"])
def test_anything_else_is_refused(value):
    with pytest.raises(ValueError, match="not a quantity"):
        quantity.parse(value)

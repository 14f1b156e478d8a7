"""Cells of a result, read by column name. What is needed and absent is an error, never a default."""

import json
import math
from collections.abc import Mapping
from typing import Any

from doris_admin_operator.doris import errors

Row = Mapping[str, str | None]

# Forwarded results and older lines spell NULL in several ways.
_UNSET = frozenset({None, "", "N/A", "NULL", "\\N"})
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_UNITS = {"": 1} | {unit: 1024**power for power, unit in enumerate(("B", "KB", "MB", "GB", "TB", "PB", "EB"))}


def text(row: Row, column: str) -> str:
    value = row.get(column)
    if not value:
        raise malformed(row, column, "a value")
    return value


def optional(row: Row, column: str) -> str | None:
    return unless_unset(row.get(column))


def unless_unset(value: object) -> str | None:
    return value if isinstance(value, str) and value not in _UNSET else None


def integer(row: Row, column: str, default: int | None = None) -> int:
    value = row.get(column)
    if default is not None and value in _UNSET:
        return default
    try:
        return int(value or "")
    except ValueError:
        raise malformed(row, column, "a whole number") from None


def flag(row: Row, column: str, default: bool | None = None) -> bool:
    value = row.get(column)
    if default is not None and value in _UNSET:
        return default
    try:
        return _FLAGS[(value or "").lower()]
    except KeyError:
        raise malformed(row, column, "true or false") from None


def size(row: Row, column: str) -> int:
    """Bytes, from `12.345 GB`."""
    number, _, unit = text(row, column).partition(" ")
    try:
        return round(_decimal(number) * _UNITS[unit])
    except (KeyError, ValueError, OverflowError):
        raise malformed(row, column, "a size") from None


def percent(row: Row, column: str) -> float:
    try:
        return _decimal(text(row, column).rstrip(" %"))
    except ValueError:
        raise malformed(row, column, "a percentage") from None


def json_object(row: Row, column: str) -> dict[str, Any]:
    try:
        value = json.loads(text(row, column))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise malformed(row, column, "a JSON object")
    return value


def malformed(row: Row, column: str, expected: str) -> errors.Malformed:
    if column not in row:
        return errors.Malformed(f"Doris's answer has no column {column}")
    return errors.Malformed(f"Doris's column {column} holds {row[column]!r:.80}, where {expected} was expected")


def _decimal(number: str) -> float:
    # The FE formats numbers in its JVM's locale.
    value = float(number.replace(",", "."))
    if not math.isfinite(value):
        raise ValueError(number)
    return value

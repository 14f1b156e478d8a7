"""How much of its disk each FE's metadata takes."""

import re
from collections.abc import Sequence

from doris_admin_operator.doris import rows

_SIZE = re.compile(r"(\d{1,18})([KMGTP]?)")
_UNITS = ("", "K", "M", "G", "T", "P")


def metadata_bytes(result: Sequence[rows.Row]) -> dict[str, int]:
    """By the FE's name, the most that can be in use on the file system of its metadata."""
    return {rows.text(row, "Name"): _at_most(row) for row in result if row.get("DirType") == "meta"}


def _at_most(row: rows.Row) -> int:
    # Doris cuts the size down to a whole number of its unit.
    size = _SIZE.fullmatch(rows.text(row, "Used"))
    if size is None:
        raise rows.malformed(row, "Used", "a size")
    return (int(size[1]) + 1) << 10 * _UNITS.index(size[2])

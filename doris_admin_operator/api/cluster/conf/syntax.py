"""The two syntaxes of Doris's .conf files.

The FE and the broker load theirs as Java properties. The BE and the MetaService split each line at its first `=`.
In both, the last assignment wins, a `#` after a value belongs to the value, and a byte-order mark belongs to the
first key.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Setting(NamedTuple):
    key: str
    value: str
    line: int


_BLANKS = " \t\f"
_PROPERTY = re.compile(r"((?:[^\\=: \t\f]|\\.)*+)[ \t\f]*[=:]?[ \t\f]*(.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9A-Fa-f]{4}|.)", re.DOTALL)
_CONTROL_CHARACTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def java_properties(text: str) -> Iterator[Setting]:
    lines = enumerate(re.split(r"\r\n|\r|\n", text), start=1)
    for number, line in lines:
        parts = [line.lstrip(_BLANKS)]
        if not parts[0] or parts[0][0] in "#!":
            continue
        while (len(parts[-1]) - len(parts[-1].rstrip("\\"))) % 2:
            parts[-1] = parts[-1][:-1]
            parts.append(next(lines, (0, ""))[1].lstrip(_BLANKS))
        if match := _PROPERTY.fullmatch("".join(parts)):
            key, value = (_ESCAPE.sub(_unescape, part) for part in match.groups())
            yield Setting(key, value.strip(_BLANKS), number)


def key_values(text: str) -> Iterator[Setting]:
    for number, line in enumerate(text.split("\n"), start=1):
        key, _, value = (part.strip(_BLANKS + "\r\v") for part in line.partition("="))
        if key and not key.startswith("#"):
            yield Setting(key, value, number)


def storage_paths(value: str) -> list[str]:
    """The paths in a value such as `/a.SSD;/b,medium:hdd`. The `.SSD` is part of the directory's name."""
    return [entry.partition(",")[0].strip() for entry in value.split(";")]


def _unescape(match: re.Match[str]) -> str:
    escaped = match.group(1)
    return chr(int(escaped[1:], 16)) if len(escaped) > 1 else _CONTROL_CHARACTERS.get(escaped, escaped)

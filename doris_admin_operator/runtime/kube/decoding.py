"""Decodes the API server's JSON, however deeply somebody has nested an object.

Kubernetes stores 10,000 levels, and the parser takes 200. One such object must not make a whole list unreadable.
"""

import re
from typing import Any

import pydantic_core

DEEPEST = 100
CUT = "(nested too deeply)"

_TEXT_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def decoded(data: bytes) -> Any:
    """Raises ValueError if it is not JSON."""
    try:
        return pydantic_core.from_json(data)
    except ValueError:
        return pydantic_core.from_json(_shallow(data))


def _shallow(data: bytes) -> bytes:
    """With `CUT` in place of each list and map below `DEEPEST` levels."""
    kept, start, depth = [], 0, 0
    for token in _TEXT_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == DEEPEST + 1:
                kept += [data[start : token.start()], pydantic_core.to_json(CUT)]
        elif token[0] in (b"]", b"}"):
            if depth == DEEPEST + 1:
                start = token.end()
            depth -= 1
    return b"".join([*kept, data[start:]])

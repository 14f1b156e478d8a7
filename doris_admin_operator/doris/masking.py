"""Keeps secrets out of the text that Doris sends back."""

import itertools
import re
from collections.abc import Iterable

MASK = "***"

# Doris's syntax errors quote a cut-off piece of the statement, so a secret can show in part.
_SHORTEST_PIECE = 8
_SECRET_WORDS = r"(?:secret|password|token|credential|(?:access|account|private)[._]?key|keytab[._]?content)"
_SECRET_NAME = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SECRET_PAIR = re.compile(
    rf"""({_SECRET_WORDS}[\w.]{{0,40}}(?:["']?\s?=|["']\s?:)\s?)("(?:[^"\\]|\\.|"")*"|'[^']*'|[^\s,;&}}\])]+)""",
    re.IGNORECASE,
)


def names_a_secret(key: str) -> bool:
    return _SECRET_NAME.search(key) is not None


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Mask these secrets, whole or in part, and the value of any `secret_key=...` pair."""
    hidden = [False] * len(text)
    for secret in filter(None, secrets):
        width = min(len(secret), _SHORTEST_PIECE)
        pieces = {secret[start : start + width] for start in range(len(secret) - width + 1)}
        for start in range(len(text) - width + 1):
            if text[start : start + width] in pieces:
                hidden[start : start + width] = [True] * width
    runs = itertools.groupby(zip(hidden, text, strict=True), key=lambda pair: pair[0])
    masked = "".join(MASK if hide else "".join(character for _, character in run) for hide, run in runs)
    return _SECRET_PAIR.sub(rf"\1{MASK}", masked)

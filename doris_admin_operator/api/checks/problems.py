"""What is wrong with a resource, and where."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

Path = tuple[str | int, ...]
"""The keys and list indexes from a resource's root to a field."""


class Entry(str):
    """In a path, a list's entry by its name, where a merge has changed the indexes."""

    __slots__ = ()


class WarningReason(StrEnum):
    """A warning's subject, as status names it."""

    SPEC_WARNING = "SpecWarning"
    PLAIN_PASSWORD = "PlainPassword"
    DRAIN_DISABLED = "DrainDisabled"
    EVEN_QUORUM = "EvenQuorum"
    DATA_ON_NO_VOLUME = "DataOnNoVolume"


@dataclass(frozen=True, slots=True)
class Problem:
    field: str
    message: str
    warning: bool = False
    path: Path = ()
    tolerable: bool = False
    """An error that admission refuses, but with which a resource that is already stored can still be run."""
    reason: WarningReason = WarningReason.SPEC_WARNING

    @property
    def fatal(self) -> bool:
        return not self.warning and not self.tolerable

    def as_warning(self) -> "Problem":
        return replace(self, warning=True, tolerable=False)

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


class Invalid(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))


def field_name(path: Path) -> str:
    parts = (f"[{part}]" if isinstance(part, int | Entry) or "." in part else f".{part}" for part in path)
    return "".join(parts).lstrip(".")


def error(path: Path, message: str, *, tolerable: bool = False) -> Problem:
    return Problem(field_name(path), message, path=path, tolerable=tolerable)


def warning(path: Path, message: str, reason: WarningReason = WarningReason.SPEC_WARNING) -> Problem:
    return Problem(field_name(path), message, warning=True, path=path, reason=reason)


def suggestion(word: str, known: Iterable[str]) -> str | None:
    """The known word that was probably meant."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def quoted(value: object) -> str:
    """A user's value for a message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."

"""The namespaces that one operator serves."""

import fnmatch
import re
from collections.abc import Iterable

_PATTERN = re.compile(r"!?[a-z0-9*?]([a-z0-9*?-]{0,61}[a-z0-9*?])?")


class Namespaces:
    """A set of namespaces, given as names, globs (`team-*`) and exclusions (`!team-x`).

    With no name or glob, it holds all that are not excluded.
    """

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        written = [part.strip() for pattern in patterns for part in pattern.split(",")]
        for pattern in written:
            if not _PATTERN.fullmatch(pattern):
                raise ValueError(f"{pattern!r} is not a namespace, a glob such as 'team-*', or one of those after '!'.")
        self._included = [pattern for pattern in written if not pattern.startswith("!")] or ["*"]
        self._excluded = [pattern[1:] for pattern in written if pattern.startswith("!")]
        if not self.scopes:
            raise ValueError("Every namespace that is named is also excluded.")

    def __contains__(self, namespace: str) -> bool:
        return _matches(namespace, self._included) and not _matches(namespace, self._excluded)

    @property
    def cluster_wide(self) -> bool:
        return any("*" in pattern or "?" in pattern for pattern in self._included)

    @property
    def scopes(self) -> list[str]:
        """Where to watch: each named namespace, or "" for the whole cluster."""
        return [""] if self.cluster_wide else sorted({name for name in self._included if name in self})


def _matches(namespace: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(namespace, pattern) for pattern in patterns)

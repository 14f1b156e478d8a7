"""Results that one plan hands on to the next, so that a cluster at rest is not rendered and compared again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class ResultCache:
    """The last results of pure functions.

    It changes no plan, only its cost. Nobody may change an argument or a result.
    """

    def __init__(self) -> None:
        self._last: dict[tuple[object, Hashable], tuple[object, Any]] = {}

    def call(self, subject: Hashable, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """A pure function's result. For each subject, the last one is kept for as long as the arguments are equal."""
        key = (function, subject)
        last = self._last.get(key)
        result: T = last[1] if last and last[0] == arguments else function(*arguments)
        # Equal arguments replace the earlier ones, which are then freed, and compare by identity the next time.
        self._last[key] = (arguments, result)
        return result

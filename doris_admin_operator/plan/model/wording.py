"""Lists and amounts as they read in a message, of bounded length whatever the cluster's size."""

from collections.abc import Iterable

_NAMED = 5


def listing(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    all_names = list(names)
    more = len(all_names) - _NAMED
    return ", ".join(all_names[:_NAMED]) + (f" and {more} more" if more > 0 else "")


def count(number: int, noun: str) -> str:
    """A number with its noun, as in "1 pod" and "2 pods"."""
    return f"{number} {noun}" + ("" if number == 1 else "s")


def size(amount: float) -> str:
    """A number of bytes in the largest binary unit that it fills."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if abs(amount) < 1024:
            return f"{amount:.1f} {unit}"
        amount /= 1024
    return f"{amount:.1f} TiB"

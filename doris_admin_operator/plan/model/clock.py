"""Kubernetes timestamps to and from seconds since the epoch."""

from datetime import UTC, datetime
from typing import Literal


def parse(stamp: str | None) -> float:
    """A timestamp in seconds since the epoch. An absent timestamp is long ago."""
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0.0


def latest(stamp: str | None) -> float:
    """The last moment that a timestamp can mean. They are cut to the second, and a wait must not end early."""
    return parse(stamp) + 1


def stamp(seconds: float, precision: Literal["seconds", "milliseconds", "microseconds"] = "seconds") -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=precision).replace("+00:00", "Z")

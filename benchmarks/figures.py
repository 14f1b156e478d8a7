"""What a row of the benchmark reports."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    subject: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None for a figure that has no target."""

    def line(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return f"{self.subject:<52} {self.measured:<34} {self.target:<16} {verdict}".rstrip()


HEADING = Figure("work", "measured", "target")


def percentile(samples: Iterable[float], share: float) -> float:
    """By nearest rank, so it is one of the samples."""
    ordered = sorted(samples)
    return ordered[math.ceil(share * len(ordered)) - 1]


def spread(seconds: list[float]) -> str:
    median, p95 = (round(1000 * percentile(seconds, share)) for share in (0.5, 0.95))
    return f"p95 {p95} ms, median {median} ms, n={len(seconds)}"


def growth(subject: str, small: float, large: float, unit: str, linear: float) -> Figure:
    factor = large / small if small > 0 else math.inf
    return Figure(
        subject, f"{small:.1f} -> {large:.1f} {unit}, x{factor:.1f}", f"at most x{linear:g}", factor <= linear
    )

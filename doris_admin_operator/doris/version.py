"""Doris's release numbers, from its own strings and from image tags."""

import functools
import re
from dataclasses import dataclass

_REPORTED = re.compile(r"(?<![\d.])(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?!\d)", re.ASCII)
_TAGGED = re.compile(r"(?:[a-z]+[-_.])*v?(\d{1,2})\.(\d{1,2})\.(\d{1,3})(?!\d)", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True, order=True)
class Version:
    major: int
    minor: int
    patch: int = 0

    @property
    def line(self) -> tuple[int, int]:
        return self.major, self.minor

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


@functools.lru_cache(maxsize=256)
def parse(text: str | None) -> Version | None:
    """Read `doris-3.0.3-rc03-43f06a5e26`."""
    return _release(_REPORTED.search(text or ""))


@functools.lru_cache(maxsize=256)
def of_image(image: str) -> Version | None:
    """Read `apache/doris:fe-3.0.3`. A tag such as `latest`, or a digest alone, names no version."""
    last_part = image.partition("@")[0].rpartition("/")[2]
    return _release(_TAGGED.match(last_part.partition(":")[2]))


def _release(match: re.Match[str] | None) -> Version | None:
    # Builds from the main branch call themselves 0.0.0.
    if match is None or int(match[1]) == 0:
        return None
    return Version(int(match[1]), int(match[2]), int(match[3]))

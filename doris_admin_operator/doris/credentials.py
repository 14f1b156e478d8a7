"""A Doris login."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Credentials:
    user: str
    password: str = field(default="", repr=False)

"""What the operator's administrator lets resources use outside their own namespace."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_NAMESPACE = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_ANY = "*"


@dataclass(frozen=True, slots=True)
class Grants:
    foundationdb_namespaces: frozenset[str] = frozenset()
    frontends: frozenset[tuple[str, str]] = frozenset()
    """A namespace, and a host that is dialled for it as written."""

    def may_dial(self, namespace: str, host: str) -> bool:
        return any(who in (_ANY, namespace) and where in (_ANY, host.lower()) for who, where in self.frontends)


def read_namespaces(written: Iterable[str]) -> frozenset[str]:
    for name in (names := frozenset(written)):
        if not re.fullmatch(_NAMESPACE, name):
            raise ValueError(f"{name!r} is not a namespace's name.")
    return names


def read_frontends(written: Iterable[str]) -> frozenset[tuple[str, str]]:
    found = set()
    for entry in written:
        if not re.fullmatch(rf"(\*|{_NAMESPACE})=(\*|[-\w.:]+)", entry, re.ASCII):
            raise ValueError(f"{entry!r} is not NAMESPACE=HOST, such as sales=fe.example.com. Either may be * alone.")
        namespace, _, host = entry.partition("=")
        if host.count(":") == 1:
            raise ValueError(f"{entry!r} has a port. Give the host alone.")
        found.add((namespace, host.lower()))
    return frozenset(found)

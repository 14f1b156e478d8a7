"""What a projection finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from doris_admin_operator.api.cluster import status

WAIT = "Wait"


class Verdict(StrEnum):
    NO_CHANGE = "NoChange"
    COMPLETES = "Completes"
    HELD = "Held"
    """It stops until a person acts."""
    UNFINISHED = "Unfinished"
    """It waits for something that the projection cannot see the end of."""


@dataclass(frozen=True, slots=True)
class Action:
    reason: str
    message: str
    sql: str | None = None
    """Masked, as in the audit history."""
    restarts: str | None = None
    overrides: tuple[str, ...] = ()


class Fate(StrEnum):
    DRAINED = "drained"
    REFILLED = "refilled"
    """The pod starts empty, and Doris copies its replicas back."""
    UNCACHED = "uncached"
    """A compute node starts empty, and reads from shared storage again."""
    DROPPED = "dropped"
    """Doris copies what has other replicas, and loses the rest."""


@dataclass(frozen=True, slots=True)
class Move:
    pod: str
    fate: Fate
    tablets: int | None
    data_bytes: int | None
    """Both are None where Doris does not run, and so cannot say."""


@dataclass(frozen=True, slots=True)
class TableMove:
    """A table that gets the allocation of `replicaPlacement`."""

    table: str
    before: Sequence[str]
    after: str
    data_bytes: int
    """What is copied to the tags that gain replicas."""
    overrides_own: bool
    """It had an allocation of its own: neither Doris's default nor the earlier placement."""


@dataclass(frozen=True, slots=True)
class DiskUse:
    backends: int = 0
    used_bytes: int = 0
    total_bytes: int = 0


@dataclass(frozen=True, slots=True)
class DiskChange:
    """The live backends that store tablets, on one location tag."""

    location: str
    before: DiskUse
    after: DiskUse


@dataclass(frozen=True, slots=True)
class Forecast:
    verdict: Verdict
    message: str
    """Why it does not complete."""
    actions: Sequence[Action] = ()
    moves: Sequence[Move] = ()
    disks: Sequence[DiskChange] = ()
    holds: Sequence[status.HoldStatus] = ()
    warnings: Sequence[str] = ()
    assumptions: Sequence[str] = ()
    has_run_before: bool = False
    """A cluster of this name has left its memory or its volumes."""
    tables: Sequence[TableMove] = ()

    @property
    def statements(self) -> list[str]:
        return [action.sql for action in self.actions if action.sql]

    @property
    def restarts(self) -> list[str]:
        return [action.restarts for action in self.actions if action.restarts]

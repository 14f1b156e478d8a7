"""What a guard is asked about."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan.model.holds import Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


class Action(Enum):
    """What is about to be done to a node."""

    RESTART = auto()
    REVIVE = auto()
    """Restart it because Doris reports it dead."""
    EVICT = auto()
    HIBERNATE = auto()
    STEP_DOWN = auto()
    REPLACE = auto()
    """Start it again on empty volumes."""
    DRAIN = auto()
    DROP = auto()
    """Take its member out of Doris."""
    JOIN = auto()
    """Start it as a new follower."""
    SHRINK = auto()
    """Shrink its StatefulSet past it."""
    DELETE_VOLUME = auto()
    CHANGE_TEMPLATE = auto()
    SERVE = auto()
    """Send it clients."""
    FOUND = auto()
    """Let it start a new cluster."""


class Proposal(NamedTuple):
    action: Action
    node: Node
    is_last_look: bool = False
    """Nothing else holds the action, so the guard now asks what is costly to read or comes and goes."""

    @property
    def freshness(self) -> Freshness:
        """How fresh the readings must be on which a guard judges it."""
        return Freshness.FRESH if self.is_last_look else Freshness.RECENT


NodeGuard = Callable[[View, Proposal], Hold | None]


@dataclass(frozen=True, slots=True)
class Checklist:
    """The guards of one action, in the order in which they are asked."""

    action: Action
    first: tuple[NodeGuard, ...] = ()
    """These may hold an action for days, so they rest on recent readings."""
    last: tuple[NodeGuard, ...] = ()
    """These take a last look."""

    @property
    def first_look(self) -> "Checklist":
        return Checklist(self.action, first=self.first)

    @property
    def last_look(self) -> "Checklist":
        return Checklist(self.action, last=self.last)

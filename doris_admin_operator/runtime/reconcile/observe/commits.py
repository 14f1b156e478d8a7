"""Whether a master can commit. One that has lost its quorum goes on answering as master, while writes hang."""

from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.doris import members
from doris_admin_operator.plan.facts import quorum
from doris_admin_operator.plan.model import timings


def lacks_majority(frontends: Sequence[members.Frontend]) -> bool:
    alive, voters = _count(frontends)
    return alive < quorum.majority(voters)


def _count(frontends: Sequence[members.Frontend]) -> tuple[int, int]:
    """The live followers, and all that have a vote. A new one has none until it has joined and first answered."""
    followers = filter(quorum.votes, frontends)
    voters = [each for each in followers if each.alive or (each.joined and (each.last_start or each.journal_id))]
    return sum(each.alive for each in voters), len(voters)


@dataclass(slots=True)
class Journal:
    """The master's journal over several looks. At rest it gains an entry every ten seconds."""

    position: int | None = None
    moved_at: float = 0
    position_when_short: int | None = None

    def why_it_cannot_commit(
        self, frontends: Sequence[members.Frontend], now: float, times: timings.Timings
    ) -> str | None:
        """Why the master cannot commit, or None if it can.

        Heartbeats and the journal use different ports, so each can fail while the other works.
        """
        position = next(each.journal_id for each in frontends if each.is_master)
        if position != self.position:
            self.position, self.moved_at = position, now
        if not lacks_majority(frontends):
            self.position_when_short = None
        elif self.position_when_short is None:
            self.position_when_short = position
        alive, voters = _count(frontends)
        is_stuck = voters > 1 and now > self.moved_at + 2 * times.election
        if self.position_when_short == position or (is_stuck and self.position_when_short is not None):
            return f"{alive} of {voters} followers are alive, and a write needs {quorum.majority(voters)}."
        return "its journal stands still. Check that the FEs reach each other's edit_log_port." if is_stuck else None

"""Follows Doris's balancer from poll to poll, since one reading cannot tell a pause from the end.

The statistics are read often while tablets move, and hardly at all while the backends stay as they are.
"""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.doris import balance, errors, members, metadata
from doris_admin_operator.plan.model import snapshot, timings

_POLLS_BETWEEN_READS = 10
"""With the same tablets on the same backends, only their sizes can tip the balance."""


@dataclass(slots=True)
class Watch:
    """What has been seen of the balancer. All of it is safe to lose."""

    seen: snapshot.Balancing | snapshot.Unreadable | None = None
    _layout: object = None
    _tablets: object = None
    _read_at: float = -math.inf
    _moved_at: float = -math.inf
    _settles_by: float = -math.inf
    """Until when even loads are doubted while Doris is busy. A cluster may always have some tablet to repair."""
    _is_complete: bool = False
    _may_read_settings: bool = True

    def observe(
        self, doris: metadata.Metadata, backends: Sequence[members.Backend], now: float, times: timings.Timings
    ) -> snapshot.Balancing | snapshot.Unreadable | None:
        """The state of the balancer, read again if that is due."""
        layout = {
            (each.id, each.location, each.total_bytes > 1, each.tablets > 0) for each in balance.balanced_over(backends)
        }
        tablets = {each.id: each.tablets for each in backends}
        if layout != self._layout:
            self.seen, self._layout, self._moved_at, self._may_read_settings = None, layout, now, True
        if self.seen is None or now >= self._read_at + self._interval(tablets != self._tablets, now, times):
            self._tablets, self._read_at = tablets, now
            try:
                self.seen = self._read(doris, backends, now, times)
            except (errors.Unreachable, errors.ReplyLost, errors.NoMaster):
                pass  # The master is going, and what it last said still holds.
            except errors.DorisError as error:
                self.seen = snapshot.Unreadable(str(error))
        return self.seen

    def _interval(self, has_other_tablets: bool, now: float, times: timings.Timings) -> float:
        seen = self.seen
        if not isinstance(seen, snapshot.Balancing) or seen.switched_off:
            return times.health_poll
        is_done = seen.is_idle or (seen.balance.is_even and not seen.is_settling)
        if self._is_complete and is_done and not seen.balance.scheduled_tablets:
            may_change = has_other_tablets or seen.balance.unstable_groups
            return times.health_poll * (1 if may_change else _POLLS_BETWEEN_READS)
        return times.heartbeat if now < self._moved_at + times.stall else times.health_poll

    def _read(
        self, doris: metadata.Metadata, backends: Sequence[members.Backend], now: float, times: timings.Timings
    ) -> snapshot.Balancing:
        before = self.seen if isinstance(self.seen, snapshot.Balancing) else None
        found = doris.cluster_balance(backends, with_scheduled=before is None or now < self._settles_by)
        self._is_complete = not found.unseen(backends)
        is_moving = _is_moving(before, found)
        switched_off = None if found.is_even or is_moving else self._switch(doris, found)
        if is_moving or switched_off or before is None or _starts_afresh(before, found):
            self._moved_at = now
        is_idle = now >= self._moved_at + times.tablet_report
        if is_moving and (before is None or not found.is_even):
            self._settles_by = now + times.startup
        elif is_idle:
            self._settles_by = -math.inf
        return snapshot.Balancing(found, is_moving, is_idle, found.is_even and now < self._settles_by, switched_off)

    def _switch(self, doris: metadata.Metadata, found: balance.Balance) -> str | None:
        """The setting that keeps Doris from evening this out. None also where the user may not read settings."""
        if not self._may_read_settings:
            return None
        with contextlib.suppress(errors.MissingPrivilege):
            settings = doris.settings()
            switches = {
                "disable_tablet_scheduler": settings.disable_tablet_scheduler,
                "disable_balance": settings.disable_balance and any(load.rank != "MID" for load in found.loads),
                "disable_colocate_balance": settings.disable_colocate_balance and found.colocate_groups > 0,
            }
            return next((key for key, is_set in switches.items() if is_set), None)
        self._may_read_settings = False
        return None


def _is_moving(before: snapshot.Balancing | None, found: balance.Balance) -> bool:
    is_busy = found.scheduled_tablets > 0
    if before is None:
        return is_busy
    if before.is_idle:
        # One sign is too little: the balancer keeps trying useless moves, and new tables add replicas too.
        return is_busy and (before.balance.scheduled_tablets > 0 or _has_gained(before.balance, found))
    return is_busy or _has_gained(before.balance, found)


def _starts_afresh(before: snapshot.Balancing, found: balance.Balance) -> bool:
    """Whether the balancer has only now been given something to do, or been let do it."""
    has_others = [load.backend_id for load in before.balance.loads] != [load.backend_id for load in found.loads]
    return bool(before.switched_off) or has_others or (before.balance.is_even and not found.is_even)


def _has_gained(before: balance.Balance, after: balance.Balance) -> bool:
    """Whether a backend that was short of its share has got replicas. A small tablet moves between two readings."""
    short = {(load.backend_id, load.medium): load.replicas for load in before.loads if load.rank == "LOW"}
    return any(load.replicas > short.get((load.backend_id, load.medium), math.inf) for load in after.loads)

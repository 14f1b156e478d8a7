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
            except errors.DorisError as error:
                self.seen = snapshot.Unreadable(str(error))
        return self.seen

    def _interval(self, has_other_tablets: bool, now: float, times: timings.Timings) -> float:
        seen = self.seen
        if not isinstance(seen, snapshot.Balancing) or seen.switched_off:
            return times.health_poll
        if self._is_complete and (seen.balance.is_even or seen.is_idle) and not seen.balance.scheduled_tablets:
            return times.health_poll * (
                1 if has_other_tablets or seen.balance.unstable_groups else _POLLS_BETWEEN_READS
            )
        return times.heartbeat if now < self._moved_at + times.stall else times.health_poll

    def _read(
        self, doris: metadata.Metadata, backends: Sequence[members.Backend], now: float, times: timings.Timings
    ) -> snapshot.Balancing:
        found = doris.cluster_balance(backends)
        before = self.seen if isinstance(self.seen, snapshot.Balancing) else None
        self._is_complete = not found.unseen(backends)
        was_idle = before is not None and before.is_idle
        if before is None:
            is_moving = found.scheduled_tablets > 0
            self._moved_at = now
        elif was_idle:
            # The balancer keeps trying moves that it then finds useless, and new tables add replicas too.
            is_moving = found.scheduled_tablets > 0 and (
                before.balance.scheduled_tablets > 0 or _has_gained(before.balance, found)
            )
        else:
            is_moving = found.scheduled_tablets > 0 or _has_gained(before.balance, found)
        switched_off = None if found.is_even or is_moving else self._switch(doris, found)
        was_waiting = before is not None and (before.switched_off or not _has_same_backends(before.balance, found))
        has_tipped = before is not None and before.balance.is_even and not found.is_even and not was_idle
        if is_moving or switched_off or was_waiting or has_tipped:
            self._moved_at = now
        is_idle = now >= self._moved_at + times.tablet_report
        return snapshot.Balancing(found, is_moving, is_idle, switched_off)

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


def _has_same_backends(before: balance.Balance, after: balance.Balance) -> bool:
    return [load.backend_id for load in before.loads] == [load.backend_id for load in after.loads]


def _has_gained(before: balance.Balance, after: balance.Balance) -> bool:
    """Whether a backend that was short of its share has got replicas. A small tablet moves between two readings."""
    short = {(load.backend_id, load.medium): load.replicas for load in before.loads if load.rank == "LOW"}
    return any(load.replicas > short.get((load.backend_id, load.medium), math.inf) for load in after.loads)

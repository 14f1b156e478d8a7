"""When each cluster is reconciled.

A cluster has at most one reconcile running, on a thread of its own, so one whose FEs hang delays no other. Changes that
come meanwhile fold into one more run. A cluster that keeps changing, as when another controller undoes our writes,
gets `BURST` runs at once and then one every `PACE_SECONDS`.
"""

import contextlib
import heapq
import itertools
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from doris_admin_operator.api.kinds import ClusterKey

BURST = 20
PACE_SECONDS = 0.25
FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 30.0
SPREAD = 0.1
BEAT_SECONDS = 0.5
"""Polls of clusters at rest fall on a beat. Passes that run together share one wake-up and warm CPU caches."""


@dataclass(slots=True)
class _Slot:
    due: float = math.inf
    woken: bool = False
    running_since: float | None = None
    failures: int = 0
    paced_until: float = -math.inf


class Timetable:
    """The decisions, without threads or a clock."""

    def __init__(self) -> None:
        self._slots: dict[ClusterKey, _Slot] = {}
        self._heap: list[tuple[float, int, ClusterKey]] = []
        self._order = itertools.count()

    def wake(self, key: ClusterKey, at: float) -> None:
        slot = self._slots.setdefault(key, _Slot())
        slot.woken = True
        if slot.running_since is None:
            self._plan(key, max(at, slot.paced_until - BURST * PACE_SECONDS))

    def start_due(self, now: float) -> list[ClusterKey]:
        started = []
        while self._heap and self._heap[0][0] <= now:
            due, _, key = heapq.heappop(self._heap)
            slot = self._slots.get(key)
            if slot and slot.due == due:
                if slot.woken:
                    slot.paced_until = max(slot.paced_until, now) + PACE_SECONDS
                slot.due, slot.woken, slot.running_since = math.inf, False, now
                started.append(key)
        return started

    def succeeded(self, key: ClusterKey, now: float, recheck_after: float | None) -> None:
        self._slots[key].failures = 0
        self._finish(key, now, recheck_after)

    def failed(self, key: ClusterKey, now: float) -> None:
        slot = self._slots[key]
        pause = min(FIRST_RETRY_SECONDS * 2 ** min(slot.failures, 20), LONGEST_RETRY_SECONDS)
        slot.failures += 1
        self._finish(key, now, pause)

    def next_due(self) -> float | None:
        return self._heap[0][0] if self._heap else None

    def waiting(self) -> int:
        return sum(slot.woken for slot in self._slots.values())

    def running_since(self) -> list[float]:
        return [slot.running_since for slot in self._slots.values() if slot.running_since is not None]

    def _finish(self, key: ClusterKey, now: float, again_after: float | None) -> None:
        slot = self._slots[key]
        slot.running_since = None
        if again_after is not None:
            due = now + again_after * random.uniform(1 - SPREAD, 1 + SPREAD)
            is_distant = again_after * SPREAD >= BEAT_SECONDS
            self._plan(key, round(due / BEAT_SECONDS) * BEAT_SECONDS if is_distant else due)
        if slot.woken:
            self.wake(key, now)
        elif again_after is None:
            del self._slots[key]

    def _plan(self, key: ClusterKey, due: float) -> None:
        if due < self._slots[key].due:
            self._slots[key].due = due
            heapq.heappush(self._heap, (due, next(self._order), key))


class Scheduler:
    """Runs `reconcile(key)`, which returns the seconds until it wants to run again, or None. It logs its own errors."""

    def __init__(self, reconcile: Callable[[ClusterKey], float | None]) -> None:
        self._reconcile = reconcile
        self._timetable = Timetable()
        self._changed = threading.Condition()
        self._stopped = False
        threading.Thread(target=self._dispatch, name="scheduler", daemon=True).start()

    def wake(self, key: ClusterKey, after: float = 0.0) -> None:
        with self._changed:
            self._timetable.wake(key, time.monotonic() + after)
            self._changed.notify_all()

    def stop(self, wait: float) -> bool:
        """Starts no more. True when nothing is running within `wait` seconds."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
            return self._changed.wait_for(lambda: not self._timetable.running_since(), wait)

    def waiting(self) -> int:
        with self._changed:
            return self._timetable.waiting()

    def running_for(self) -> list[float]:
        with self._changed:
            return [time.monotonic() - since for since in self._timetable.running_since()]

    def _dispatch(self) -> None:
        while keys := self._wait_for_due():
            for key in keys:
                try:
                    threading.Thread(target=self._run, args=(key,), name=f"reconcile {key}", daemon=True).start()
                except RuntimeError:  # The pod's limit on threads: try again when others have ended.
                    with self._changed:
                        self._timetable.failed(key, time.monotonic())

    def _wait_for_due(self) -> list[ClusterKey]:
        with self._changed:
            while not self._stopped:
                if keys := self._timetable.start_due(time.monotonic()):
                    return keys
                due = self._timetable.next_due()
                self._changed.wait(None if due is None else min(due - time.monotonic(), 3600))
        return []

    def _run(self, key: ClusterKey) -> None:
        try:
            recheck_after = self._reconcile(key)
        except Exception:
            with self._rescheduling():
                self._timetable.failed(key, time.monotonic())
        else:
            with self._rescheduling():
                self._timetable.succeeded(key, time.monotonic(), recheck_after)

    @contextlib.contextmanager
    def _rescheduling(self) -> Iterator[None]:
        """Wakes the dispatcher only if it would otherwise sleep too long."""
        with self._changed:
            before = self._timetable.next_due()
            yield
            if self._stopped or self._timetable.next_due() != before:
                self._changed.notify_all()

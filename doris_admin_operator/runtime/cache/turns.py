"""Keeps a fleet that changes all at once from flooding the API server, and the operator's memory.

Reconciles are not limited in number, because one whose FEs hang must delay no other. Their calls to Kubernetes are, and
while calls queue, new reconciles wait at the door, where they hold no snapshot yet.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

CALLS_AT_ONCE = 8
DOOR_SECONDS = 0.02


class Turns:
    def __init__(self) -> None:
        self._slots = threading.Semaphore(CALLS_AT_ONCE)
        self._door = threading.Lock()
        self._calls: set[int] = set()

    @contextlib.contextmanager
    def call(self) -> Iterator[None]:
        self._calls.add(threading.get_ident())
        try:
            with self._slots:
                yield
        finally:
            self._calls.discard(threading.get_ident())

    def wait_for_room(self) -> None:
        if len(self._calls) < CALLS_AT_ONCE and not self._door.locked():
            return
        with self._door:
            # Gives the one before time to make its first call, and so to be counted.
            time.sleep(DOOR_SECONDS)
            while len(self._calls) >= CALLS_AT_ONCE:
                time.sleep(DOOR_SECONDS)

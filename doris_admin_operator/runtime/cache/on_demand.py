"""Secrets or ConfigMaps: only those that a cluster asked for, and only until it stops asking.

A watch of everyone's metadata says when one changed, appeared or went. It is then fetched again by the reconcile that
this wakes. The watch can report our own write before its reply comes, so a change waits for writes under way.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from doris_admin_operator.api.kinds import ClusterKey, Kind, Object
from doris_admin_operator.runtime.cache import feed, trim
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.ports import Reader

POLL_SECONDS = 60.0
INTEREST_SECONDS = 900.0


@dataclass(slots=True)
class _Entry:
    askers: set[ClusterKey] = field(default_factory=set)
    body: Object | None = None
    fresh_until: float = -math.inf
    latest: int = 0
    """The greatest resourceVersion heard of."""
    doubts: int = 0
    """Counts the reasons to distrust an answer that was already on its way."""
    writers: int = 0


class OnDemand:
    def __init__(
        self,
        kind: Kind,
        api: Reader,
        namespaces: Namespaces,
        wake: Callable[[ClusterKey], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._kind = kind
        self._api = api
        self._scopes = namespaces.scopes
        self._wake = wake
        self._clock = clock
        self._lock = threading.Lock()
        self._entries: dict[tuple[str, str], _Entry] = {}
        self._asked: dict[ClusterKey, dict[tuple[str, str], float]] = {}

    def sources(self) -> list[feed.Source]:
        return [feed.Source(self._kind, scope, metadata_only=True) for scope in self._scopes]

    def get(self, namespace: str, name: str, asker: ClusterKey) -> Object | None:
        with self._lock:
            entry = self._entries.setdefault((namespace, name), _Entry())
            entry.askers.add(asker)
            self._asked.setdefault(asker, {})[namespace, name] = self._clock()
            if self._clock() < entry.fresh_until:
                return entry.body
            doubts = entry.doubts
        body = self._api.get(self._kind, namespace, name)
        body = body and trim.trimmed(self._kind, body)
        with self._lock:
            if entry.doubts == doubts:
                self._keep(entry, namespace, body)
        return body

    def release(self, asker: ClusterKey, *, everything: bool) -> None:
        """Forgets what the cluster has not asked for lately, or all of it."""
        horizon = math.inf if everything else self._clock() - INTEREST_SECONDS
        with self._lock:
            asked = self._asked.pop(asker, {})
            for name in [name for name, when in asked.items() if when < horizon]:
                del asked[name]
                self._entries[name].askers.remove(asker)
                if not self._entries[name].askers:
                    del self._entries[name]
            if asked:
                self._asked[asker] = asked

    @contextlib.contextmanager
    def writing(self, namespace: str, name: str) -> Iterator[list[Object]]:
        """Holds back the watch's wake-ups during a write, and yields a list for the object that the write returns.

        After a failure or a deletion the list stays empty, and the next read fetches.
        """
        with self._lock:
            entry = self._entries.get((namespace, name)) or _Entry()
            entry.writers += 1
            heard = entry.latest
        written: list[Object] = []
        try:
            yield written
        finally:
            with self._lock:
                entry.writers -= 1
                self._doubt(entry)
                if written and feed.version_of(written[0]) >= entry.latest:
                    self._keep(entry, namespace, trim.trimmed(self._kind, written[0]))
                elif entry.latest > heard:
                    self._wake_askers(entry)

    def relisted(self, source: feed.Source, pages: Iterable[tuple[list[Object], int]]) -> int:
        with self._lock:
            for (namespace, _), entry in self._entries.items():
                if source.namespace in ("", namespace):
                    entry.latest = 0
                    self._doubt(entry)
                    self._wake_askers(entry)
        return max(version for _, version in pages)

    def saw(self, source: feed.Source, event: str, body: Object) -> None:
        with self._lock:
            entry = self._entries.get((body["metadata"].get("namespace"), body["metadata"].get("name")))
            if entry is None or feed.version_of(body) <= entry.latest:
                return
            entry.latest = feed.version_of(body)
            self._doubt(entry)
            if not entry.writers:
                self._wake_askers(entry)

    def _keep(self, entry: _Entry, namespace: str, body: Object | None) -> None:
        watched = self._scopes == [""] or namespace in self._scopes
        entry.body = body
        entry.latest = max(entry.latest, feed.version_of(body) if body else 0)
        entry.fresh_until = math.inf if watched else self._clock() + POLL_SECONDS

    def _doubt(self, entry: _Entry) -> None:
        entry.doubts += 1
        entry.body, entry.fresh_until = None, -math.inf

    def _wake_askers(self, entry: _Entry) -> None:
        for asker in entry.askers:
            self._wake(asker)

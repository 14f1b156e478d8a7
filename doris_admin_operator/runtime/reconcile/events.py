"""Kubernetes Events, one per decision."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.plan.model.clock import stamp
from doris_admin_operator.runtime.ports import Kube, KubeError

FOLD_SECONDS = 300.0
REMEMBERED = 4096
MESSAGE_BYTES = 1024

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Series:
    name: str
    first: float
    count: int = 0
    written: float | None = None


class EventSink:
    """Posts Events, and folds repeats into one.

    A repeat raises the count of the first Event, and is written at most once in `FOLD_SECONDS`.
    """

    def __init__(self, kube: Kube, clock: Callable[[], float] = time.time) -> None:
        self._kube = kube
        self._clock = clock
        self._lock = threading.Lock()
        self._series: dict[tuple[str, str, str, bool], _Series] = {}

    def post(self, about: Object, reason: str, message: str, warning: bool = False) -> None:
        """Posts an Event about an object. A failure is only logged, so that it does not stop the step."""
        now = self._clock()
        message = message.encode(errors="replace")[:MESSAGE_BYTES].decode(errors="ignore")
        series = self._count(about, (about["metadata"]["uid"], reason, message, warning), now)
        if series.written is not None and now - series.written < FOLD_SECONDS:
            return
        log.log(logging.WARNING if warning else logging.INFO, "%s", message, extra={"fields": {"reason": reason}})
        exists, series.written = series.written is not None, now
        try:
            self._write(_event(about, series, str(reason), message, warning, now), exists)
        except KubeError as error:
            log.warning("Cannot post the Event %s: %s", reason, error)

    def _count(self, about: Object, identity: tuple[str, str, str, bool], now: float) -> _Series:
        with self._lock:
            series = self._series.pop(identity, None)
            if series is None:
                prefix = about["metadata"]["name"][:200].rstrip(".-")
                series = _Series(f"{prefix}.{int(now * 1e6):x}{secrets.token_hex(3)}", now)
            self._series[identity] = series
            if len(self._series) > REMEMBERED:
                del self._series[next(iter(self._series))]
            series.count += 1
            return series

    def _write(self, event: Object, exists: bool) -> None:
        if exists:
            changes = {"count": event["count"], "lastTimestamp": event["lastTimestamp"]}
            try:
                self._kube.patch(kinds.EVENT, event["metadata"]["namespace"], event["metadata"]["name"], changes)
            except KubeError as error:
                if error.status != 404:  # Events expire.
                    raise
            else:
                return
        self._kube.create(event)


def _event(about: Object, series: _Series, reason: str, message: str, warning: bool, now: float) -> Object:
    subject = {key: about["metadata"][key] for key in ("namespace", "name", "uid")}
    return {
        "apiVersion": kinds.EVENT.api_version,
        "kind": kinds.EVENT.name,
        "metadata": {"namespace": subject["namespace"], "name": series.name},
        "involvedObject": {"apiVersion": about["apiVersion"], "kind": about["kind"], **subject},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message,
        "count": series.count,
        "firstTimestamp": stamp(series.first),
        "lastTimestamp": stamp(now),
        "source": {"component": names.FIELD_MANAGER},
        "reportingComponent": names.FIELD_MANAGER,
    }

"""One JSON object a line. `extra={"fields": {...}}` adds keys, and a reconcile's lines name its cluster."""

import contextlib
import contextvars
import json
import logging
import sys
from collections.abc import Iterator

from doris_admin_operator.api.kinds import ClusterKey
from doris_admin_operator.plan.model import clock
from doris_admin_operator.runtime.telemetry import tracing

AUDIT_LOGGER = "doris_admin_operator.audit"

_cluster: contextvars.ContextVar[ClusterKey | None] = contextvars.ContextVar("cluster", default=None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": clock.stamp(record.created, "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if key := _cluster.get():
            line |= {"kind": key.kind.name, "namespace": key.namespace, "cluster": key.name}
        if trace_id := tracing.trace_id():
            line["trace_id"] = trace_id
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "fields", {}), default=str)


def configure(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings: their debug lines quote requests, and those can hold secrets.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("doris_admin_operator").setLevel(level.upper())
    logging.getLogger(AUDIT_LOGGER).setLevel(logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    logging.getLogger("kopf.objects").addFilter(_is_not_a_refused_edit)


def _is_not_a_refused_edit(record: logging.LogRecord) -> bool:
    """Whether a line is anything but kopf's report of a refused edit.

    kopf logs each as an error, but the webhook did its job and the user has the message.
    """
    return not record.getMessage().startswith("Webhook 'validate' failed permanently")


@contextlib.contextmanager
def about(key: ClusterKey) -> Iterator[None]:
    token = _cluster.set(key)
    try:
        yield
    finally:
        _cluster.reset(token)

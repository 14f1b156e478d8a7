"""OpenTelemetry spans. Until `exporting` finds an endpoint, nothing is imported and a span costs one call."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import doris_admin_operator

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

SERVICE_NAME = "doris-admin-operator"

_NO_SPAN = contextlib.nullcontext()
_tracer: "Tracer | None" = None


def span(name: str, /, **attributes: str | int | float | bool) -> contextlib.AbstractContextManager[None]:
    return _NO_SPAN if _tracer is None else _span(_tracer, name, attributes)


def trace_id() -> str | None:
    if _tracer is None:
        return None
    from opentelemetry import trace

    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


@contextlib.contextmanager
def exporting() -> Iterator[None]:
    """Sends spans over OTLP/HTTP when the standard variables name an endpoint, and flushes them at the end."""
    global _tracer
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk import resources, trace
    from opentelemetry.sdk.trace import export

    service = {
        "service.name": os.environ.get("OTEL_SERVICE_NAME", SERVICE_NAME),
        "service.version": doris_admin_operator.__version__,
    }
    provider = trace.TracerProvider(resource=resources.Resource.create(service))
    provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer(SERVICE_NAME)
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


@contextlib.contextmanager
def _span(tracer: "Tracer", name: str, attributes: dict[str, str | int | float | bool]) -> Iterator[None]:
    from opentelemetry.trace import StatusCode

    with tracer.start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield
        except Exception as error:
            # Only the type leaves the process: a collector is less guarded than the log.
            current.set_status(StatusCode.ERROR, type(error).__name__)
            raise

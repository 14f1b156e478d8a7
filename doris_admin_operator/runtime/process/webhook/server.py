"""HTTPS for kopf's admission handlers.

kopf's own server closes its port to change certificates, ends the process on a half-written pair and refuses a review
over 1 MiB. This one changes certificates between handshakes, and keeps the last good pair.
"""

import asyncio
import contextlib
import logging
import socket
import ssl
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

import kopf
import tenacity
from aiohttp import web

from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.process.webhook import certificates
from doris_admin_operator.runtime.telemetry import metrics

REVIEW_BYTES = 7 * 1024 * 1024
"""An object and its old state at the API server's limit of 3 MiB each, and the envelope."""
RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0

log = logging.getLogger(__name__)


class Server:
    def __init__(self, listener: socket.socket, source: certificates.Certificates) -> None:
        self._listener = listener
        self._source = source
        self._pair: certificates.KeyPair | None = None
        self._context: ssl.SSLContext | None = None
        self._serving = False

    @property
    def ready(self) -> bool:
        return self._serving and self._context is not None

    @contextlib.contextmanager
    def renewing(self) -> Iterator[None]:
        stopped = threading.Event()
        threading.Thread(target=self._keep_renewing, args=(stopped,), name="certificates", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    async def __call__(self, fn: kopf.WebhookFn) -> AsyncIterator[kopf.WebhookClientConfig]:
        async def review(request: web.Request) -> web.Response:
            webhook = request.match_info["webhook"]
            try:
                response = await fn(_without_uid(await request.json()), webhook=webhook)
            except web.HTTPException:
                raise
            except Exception as error:
                log.warning("Cannot answer a request to /%s: %s", webhook, type(error).__name__)
                raise web.HTTPBadRequest(text="Expected an AdmissionReview of one of the operator's kinds.") from None
            metrics.WEBHOOK_REQUESTS.labels(webhook, str(response["response"]["allowed"]).lower()).inc()
            return web.json_response(response)

        application = web.Application(client_max_size=REVIEW_BYTES)
        application.router.add_post("/{webhook:validate|default}", review)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=2)
        handshakes = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        handshakes.sni_callback = self._present_certificate
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener, ssl_context=handshakes).start()
            self._serving = True
            yield kopf.WebhookClientConfig()  # The chart, not kopf, tells the API server where we are.
            await asyncio.Event().wait()
        finally:
            self._serving = False
            await runner.cleanup()

    def _present_certificate(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        if self._context:
            connection.context = self._context

    def _keep_renewing(self, stopped: threading.Event) -> None:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((KubeError, OSError, ValueError)),
            wait=tenacity.wait_exponential(RETRY_SECONDS, max=LONGEST_RETRY_SECONDS),
            before_sleep=_report_failure,
            stop=tenacity.stop_when_event_set(stopped),
            sleep=tenacity.sleep_using_event(stopped),
        )
        with contextlib.suppress(tenacity.RetryError):
            while not stopped.is_set():
                retrying(self._renew)
                stopped.wait(self._source.interval)

    def _renew(self) -> None:
        pair = self._source.current()
        if pair != self._pair:
            expiry = pair.leaf.not_valid_after_utc
            self._context, self._pair = self._source.context(pair), pair
            metrics.set_certificate_expiry(expiry.timestamp())
            log.info("The webhook serves a certificate that is valid until %s", expiry.date())


def _report_failure(attempt: tenacity.RetryCallState) -> None:
    log.warning("Cannot refresh the webhook's certificate: %s", attempt.outcome and attempt.outcome.exception())


def _without_uid(review: Any) -> Any:
    """The review, less its object's uid.

    kopf keeps a record for each uid that it reviews until its own watch sees the object go, and it has no watch.
    """
    body = review["request"].get("object") or review["request"]["oldObject"]
    body["metadata"].pop("uid", None)
    return review

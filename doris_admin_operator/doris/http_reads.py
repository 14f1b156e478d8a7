"""What is read over HTTP."""

import json
import re
from http import HTTPStatus
from typing import Any

from doris_admin_operator.doris import errors, health, retrying
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint, Transport

_WAL_COUNT = re.compile(r"^wal_total_count[ \t]+(\d{1,18})[ \t\r]*$", re.MULTILINE)
_DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def frontend_health(transport: Transport, endpoint: Endpoint, credentials: Credentials) -> health.HttpHealth:
    """The counts of backends that the FE's /api/health gives."""
    # Basic authentication shows the password, so it goes only to an FE that asks for it.
    envelope = _health_envelope(transport, endpoint, None) or _health_envelope(transport, endpoint, credentials)
    match envelope:
        case None:
            raise errors.LoginRefused(f"the FE's HTTP API refused user {credentials.user!r}")
        case {"data": {"online_backend_num": int(online), "total_backend_num": int(total)}}:
            return health.HttpHealth(online, total)
        case {"code": int(code)} if code != 0:
            raise errors.Refused(f"the FE is not healthy: /api/health gave code {code}", code)
    raise errors.Malformed("the FE's /api/health gave no backend counts")


def wal_count(transport: Transport, host: str, brpc_port: int) -> int:
    """How many group-commit logs a backend has yet to flush."""
    status, body = retrying.read(
        lambda: transport.http_get(host, brpc_port, "/brpc_metrics", None, None), transport.pause
    )
    if status != HTTPStatus.OK:
        message = f"/brpc_metrics on {host} gave HTTP {status}; it needs enable_brpc_builtin_services = true"
        raise errors.Refused(message, status)
    count = _WAL_COUNT.search(body)
    if count is None:
        raise errors.Malformed(f"/brpc_metrics on {host} has no wal_total_count")
    return int(count[1])


def _health_envelope(
    transport: Transport, endpoint: Endpoint, credentials: Credentials | None
) -> dict[str, Any] | None:
    """The JSON object of /api/health, or None when the FE wants another login."""
    port = endpoint.tls.https_port if endpoint.tls else endpoint.http_port
    status, body = retrying.read(
        lambda: transport.http_get(endpoint.host, port, "/api/health", credentials, endpoint.tls), transport.pause
    )
    if status in _DENIED:
        return None
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        raise errors.Refused("the FE redirects /api/health, as it does with enable_https; connect with TLS", status)
    if status != HTTPStatus.OK:
        raise errors.Refused(f"the FE is not healthy: /api/health gave HTTP {status}", status)
    try:
        envelope = json.loads(body)
    except (ValueError, RecursionError):
        envelope = None
    if not isinstance(envelope, dict) or not envelope:
        raise errors.Malformed("the FE's /api/health gave no JSON object")
    return None if envelope.get("code") in _DENIED else envelope

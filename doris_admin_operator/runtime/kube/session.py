"""HTTP to the API server: pooled connections, deadlines, safe retries and errors that hold no secret."""

import contextlib
import json
import re
import ssl
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import urllib3

import doris_admin_operator
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.runtime.kube import decoding
from doris_admin_operator.runtime.kube.login import Access, Login
from doris_admin_operator.runtime.ports import KubeError

JSON = "application/json"
CONNECT_SECONDS = 5.0
KEPT_CONNECTIONS = 64
MESSAGE_LIMIT = 1500

_SECRET_NAME = re.compile("passw|secret_?key|token", re.IGNORECASE)
_SECRETS_PATH = re.compile(r"/api/v1/(namespaces/[^/]+/)?secrets\b")


class TimedOut(KubeError):
    """No answer came in time."""


class _Answer(NamedTuple):
    status: int
    data: bytes
    retry_after: str


class Session:
    """Sends requests from any thread. `on_request` hears the method and status of each, with 0 for no answer."""

    def __init__(self, login: Login, timeout: float, on_request: Callable[[str, int], None] | None = None) -> None:
        self._login = login
        self._timeout = timeout
        self._on_request = on_request or (lambda method, status: None)
        self._lock = threading.Lock()
        self._pool: tuple[ssl.SSLContext, urllib3.PoolManager] | None = None

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = JSON,
        accept: str = JSON,
    ) -> Object:
        """The object that the API server answers with.

        A read is sent once more if its connection breaks. A write is sent again only after a 401 or a 429, which say
        that it was not carried out.
        """
        deadline = time.monotonic() + self._timeout
        headers = {"Accept": accept, "Content-Type": content_type}

        def exchange() -> _Answer:
            left = max(deadline - time.monotonic(), 0.1)
            # The server gives up when we do, so that a write cannot land long after its sender moved on.
            response = self.open(method, path, {**(query or {}), "timeout": f"{left:.3f}s"}, headers, body, left)
            with translated(method, path):
                return _Answer(response.status, response.data, response.headers.get("Retry-After", ""))

        try:
            status, data, _ = _past_throttling(exchange, deadline)
        except KubeError as error:
            if method != "GET" or isinstance(error, TimedOut):
                raise
            status, data, _ = _past_throttling(exchange, deadline)
        if status >= 300:
            raise refusal(method, path, status, data, body)
        with translated(method, path):
            answer = decoding.decoded(data)
        if not isinstance(answer, dict) or answer.keys().isdisjoint(("kind", "metadata")):
            raise KubeError(0, f"{method} {path}: the answer is not a Kubernetes object")
        return answer

    def open(
        self, method: str, path: str, query: Mapping[str, str], headers: Mapping[str, str], body: object, timeout: float
    ) -> urllib3.BaseHTTPResponse:
        """The response with its body unread. `timeout` also bounds each later wait for more of it."""
        target = f"{path}?{urllib.parse.urlencode(query, errors='surrogateescape')}"
        content = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        access = self._login.current()
        response = self._send(access, method, target, headers, content, timeout)
        if response.status == 401 and (renewed := self._login.renew(access)) is not access:
            response.drain_conn()
            response = self._send(renewed, method, target, headers, content, timeout)
        return response

    def close(self) -> None:
        """Drops the idle connections. The next call opens a new one."""
        with self._lock:
            self._pool = None

    def _send(
        self, access: Access, method: str, target: str, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> urllib3.BaseHTTPResponse:
        sent = {**headers, "User-Agent": f"doris-admin-operator/{doris_admin_operator.__version__}"}
        if access.authorization:
            sent["Authorization"] = access.authorization
        try:
            with translated(method, target.partition("?")[0]):
                # The library's own `request` takes a limit for the whole call or one for connecting, never both.
                response = self._connections(access).urlopen(
                    method,
                    access.server + target,
                    body=body,
                    headers=sent,
                    timeout=urllib3.Timeout(total=timeout, connect=min(timeout, CONNECT_SECONDS)),
                    retries=False,
                    redirect=False,
                    preload_content=False,
                )
        except KubeError:
            self._on_request(method, 0)
            self.close()  # What killed this connection has probably killed the idle ones.
            raise
        self._on_request(method, response.status)
        return response

    def _connections(self, access: Access) -> urllib3.PoolManager:
        with self._lock:
            if self._pool is None or self._pool[0] is not access.tls:
                self._pool = (access.tls, _new_pool(access))
            return self._pool[1]


def _past_throttling(exchange: Callable[[], _Answer], deadline: float) -> _Answer:
    """The answer, asked for again after the pause that a 429 names, while that leaves a second before the deadline."""
    while (answer := exchange()).status == 429 and answer.retry_after.isdecimal():
        if int(answer.retry_after) + 1 >= deadline - time.monotonic():
            break
        time.sleep(max(int(answer.retry_after), 0.1))
    return answer


def _new_pool(access: Access) -> urllib3.PoolManager:
    """The library's connection pool, with the login's TLS context and proxy."""
    from kubernetes import client  # Slow to import, and some commands reach no server.

    if client.rest.is_socks_proxy_url(access.proxy):
        raise urllib3.exceptions.ProxySchemeUnknown("socks")
    proxy_user = urllib.parse.unquote(urllib3.util.parse_url(access.proxy or "").auth or "")
    configuration = client.Configuration(
        host=access.server,
        verify_ssl=access.tls.verify_mode != ssl.CERT_NONE,
        tls_server_name=access.tls_server_name,
        connection_pool_maxsize=KEPT_CONNECTIONS,
        # The login has weighed the environment's proxies already.
        proxy=access.proxy or "",
        no_proxy="",
        proxy_headers=urllib3.make_headers(proxy_basic_auth=proxy_user or None),
    )
    pool: urllib3.PoolManager = client.rest.RESTClientObject(configuration).pool_manager
    pool.connection_pool_kw["ssl_context"] = access.tls
    return pool


@contextlib.contextmanager
def translated(method: str, path: str) -> Iterator[None]:
    """Turns a failure to send, read or decode into a `KubeError`."""
    try:
        yield
    except urllib3.exceptions.ReadTimeoutError:
        raise TimedOut(0, f"{method} {path}: the API server did not answer in time") from None
    except urllib3.exceptions.LocationParseError:
        # Its message quotes the address, and so a password that has an unescaped '/', '?' or '#'.
        raise KubeError(0, f"{method} {path}: the address of the API server or its proxy is not a URL") from None
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise KubeError(0, f"{method} {path}: cannot reach the API server: {error.__cause__ or error}") from None
    except (ValueError, RecursionError):
        raise KubeError(0, f"{method} {path}: the request or its answer is malformed") from None


def refusal(method: str, path: str, code: int, data: bytes, sent: object = None) -> KubeError:
    """The error for a refused request, without the secrets in `sent`, which the server and its plugins may quote."""
    try:
        status = dict(json.loads(data))
    except (TypeError, ValueError, RecursionError):
        status = {}
    message = str(status.get("message") or "the answer gives no reason")
    if sent is not None and _SECRETS_PATH.match(path) and "cannot " + _verb(method) + " resource" not in message:
        fields = [cause.get("field", "") for cause in (status.get("details") or {}).get("causes") or ()]
        message = " ".join([status.get("reason") or "Refused", *fields])
    for secret in sorted(_passwords(sent), key=len, reverse=True):
        message = message.replace(json.dumps(secret)[1:-1], "***").replace(secret, "***")
    return KubeError(code, f"{method} {path}: {code}: {message[:MESSAGE_LIMIT]}")


def _verb(method: str) -> str:
    return "create" if method == "POST" else method.lower()


def _passwords(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _passwords(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            name = str(value.get("name")) if key == "value" else key
            if isinstance(item, str) and item and _SECRET_NAME.search(name):
                yield item
            yield from _passwords(item)

"""/metrics, /healthz and /readyz, on threads of their own so that a scrape delays no admission review."""

import contextlib
import http.server
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import prometheus_client

Check = Callable[[], str | None]
"""Says what is wrong, or None."""


def listen(host: str, port: int) -> socket.socket:
    """Opens a listening socket.

    `::` means every address of both families, also on a node that has IPv6 turned off.
    """
    if host == "::":
        if socket.has_dualstack_ipv6():
            return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=True)
        host = ""
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


@contextlib.contextmanager
def serving(listener: socket.socket, checks: Mapping[str, Check]) -> Iterator[None]:
    class Handler(http.server.BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, prometheus_client.generate_latest(), "text/plain; version=0.0.4; charset=utf-8")
            elif path in checks:
                fault = checks[path]()
                self._answer(503 if fault else 200, f"{fault or 'ok'}\n".encode())
            else:
                self._answer(404, b"Try /metrics, /healthz or /readyz.\n")

        def _answer(self, status: int, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self) -> None:
            with contextlib.suppress(ConnectionError):
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            """Logs nothing: probes come every few seconds, and would fill the log."""

    with socketserver.ThreadingTCPServer(listener.getsockname()[:2], Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket, server.daemon_threads = listener, True
        threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()

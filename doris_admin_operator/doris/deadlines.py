"""A limit on a whole call.

A socket's timeout starts again with each byte, so a server that trickles could hold a caller for ever. One thread
watches all calls, and shuts down the socket of any that is late.
"""

import concurrent.futures
import contextlib
import ipaddress
import math
import socket
import threading
import time
from typing import Self


class Deadline:
    """The end of one call. Inside its `with` block, it cuts off the socket that it watches."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.at = time.monotonic() + seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _WATCHDOG.release(self)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    def remaining(self) -> float:
        """The seconds that are left. Raises TimeoutError if there are none."""
        left = self.at - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def watch(self, connected: socket.socket) -> None:
        _WATCHDOG.watch(self, connected)

    def resolve(self, host: str) -> list[str]:
        """The host's IP addresses. The system's resolver takes no timeout, so it runs in a thread."""
        with contextlib.suppress(ValueError):
            return [str(ipaddress.ip_address(host))]
        found: concurrent.futures.Future[list[str]] = concurrent.futures.Future()

        def look_up() -> None:
            try:
                entries = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
                found.set_result(list(dict.fromkeys(str(entry[4][0]) for entry in entries)))
            except (OSError, ValueError) as error:
                found.set_exception(OSError(f"cannot resolve its name: {error}"))

        threading.Thread(target=look_up, name="doris-resolver", daemon=True).start()
        return found.result(self.remaining())


class _Watchdog:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sockets: dict[Deadline, socket.socket] = {}
        self._wakes_at = math.inf
        self._thread: threading.Thread | None = None

    def watch(self, deadline: Deadline, connected: socket.socket) -> None:
        with self._changed:
            self._sockets[deadline] = connected
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="doris-deadlines", daemon=True)
                self._thread.start()
            elif deadline.at < self._wakes_at:
                self._changed.notify()

    def release(self, deadline: Deadline) -> None:
        with self._changed:
            self._sockets.pop(deadline, None)

    def _run(self) -> None:
        with self._changed:
            while True:
                for late in [deadline for deadline in self._sockets if deadline.passed]:
                    with contextlib.suppress(OSError):
                        self._sockets.pop(late).shutdown(socket.SHUT_RDWR)
                self._wakes_at = min((deadline.at for deadline in self._sockets), default=math.inf)
                self._changed.wait(self._wakes_at - time.monotonic() if self._sockets else None)


_WATCHDOG = _Watchdog()

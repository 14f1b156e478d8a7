"""A whole sandbox: the control plane, and a thread that runs the nodes and the simulated Doris."""

import asyncio
import concurrent.futures
import contextlib
import errno
import socket
import ssl
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from doris_admin_operator.sandbox import client, control_plane
from doris_admin_operator.sandbox.client import Object
from doris_admin_operator.sandbox.doris.servers import server
from doris_admin_operator.sandbox.doris.world import World
from doris_admin_operator.sandbox.errors import SandboxError
from doris_admin_operator.sandbox.nodes import core, fleet, live
from doris_admin_operator.sandbox.nodes.kubelet import port_forward

T = TypeVar("T")
_POD_RANGES = range(100, 250)
_CLAIM_PORT = 19029
_SHORTEST_TICK, _LONGEST_TICK = 0.04, 0.5


class Sandbox:
    """A context manager. Doris's clock, and the kubelet's, run `speed` times faster than the real one."""

    nodes: core.Nodes
    client: client.Client

    def __init__(
        self, directory: Path, *, speed: float = 1, crds: list[Object] | None = None, audit: bool = False
    ) -> None:
        self.plane = control_plane.ControlPlane(directory, audit=audit, crds=crds)
        self.speed = speed
        self.world = World(epoch=time.time())
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._simulation: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            claim = stack.enter_context(_claim_pod_range())
            pod_range = f"{claim.getsockname()[0].removesuffix('.1')}.0/16"
            self.nodes = core.Nodes(self.world, pod_range, self.plane.state_directory / "pod-keys")
            self.client = stack.enter_context(self.plane).client
            kubelet = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            for body in fleet.objects(kubelet.getsockname()[1]):
                self.client.create(body)
            executor = stack.enter_context(concurrent.futures.ThreadPoolExecutor(1, "simulation"))
            stack.callback(self._stopping.set)
            self._simulation = executor.submit(asyncio.run, self._simulate(kubelet))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def call(self, function: Callable[[core.Nodes], T]) -> T:
        """Runs a function on the nodes, and through them the World, while the simulation stands still."""
        self.check()
        with self._lock:
            return function(self.nodes)

    def check(self) -> None:
        """Raises if any part of the sandbox has ended."""
        self.plane.check()
        if self._simulation.done():
            cause = "".join(traceback.format_exception(self._simulation.exception()))
            raise SandboxError(f"The simulation ended, which is a bug in the sandbox:\n{cause}")

    def _address_of(self, namespace: str, pod: str) -> str | None:
        with self._lock:
            process = self.nodes.process(namespace, pod)
        return process.launch.ip if process else None

    async def _simulate(self, kubelet: socket.socket) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.plane.state_directory / "tls.crt", self.plane.state_directory / "tls.key")
        kube, doris = live.LiveKubernetes(self.client), server.Server(self.world, lock=self._lock)
        pause = min(max(2 / self.speed, _SHORTEST_TICK), _LONGEST_TICK)
        try:
            async with port_forward.serving(kubelet, tls, self._address_of), asyncio.TaskGroup() as tasks:
                connection, last = tasks.create_task(kube.run()), time.monotonic()
                while not self._stopping.is_set():
                    previous, last = last, time.monotonic()
                    with self._lock:
                        self.world.advance((last - previous) * self.speed)
                        self.nodes.tick(kube, time.time())
                    await doris.sync()
                    await asyncio.sleep(_SHORTEST_TICK)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(kube.changed.wait(), pause - _SHORTEST_TICK)
                connection.cancel()
        finally:
            await doris.close()


def _claim_pod_range() -> socket.socket:
    """Claims a range of loopback addresses for pods.

    A range of loopback addresses belongs to the sandbox that holds one port on its first.
    """
    for octet in _POD_RANGES:
        try:
            return socket.create_server((f"127.{octet}.0.1", _CLAIM_PORT))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise SandboxError(
                    f"Cannot listen on 127.{octet}.0.1: {error.strerror}. The sandbox needs all of 127.0.0.0/8 on "
                    "loopback, as Linux has it. Run it in a Linux virtual machine or container."
                ) from None
    raise SandboxError(f"Port {_CLAIM_PORT} is taken on every loopback range. Stop a sandbox, or what holds that port.")

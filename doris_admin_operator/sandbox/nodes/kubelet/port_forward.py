"""The one request that the stand-in kubelet serves: a port-forward over a WebSocket, passed on by the API server.

Each message starts with its channel: 0 for data and 1 for errors. The first on each channel holds the port.
"""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Callable

from aiohttp import web

_PROTOCOL = "v4.channel.k8s.io"
_DATA, _ERRORS = b"\0", b"\1"


@contextlib.asynccontextmanager
async def serving(
    listener: socket.socket, tls: ssl.SSLContext, address_of: Callable[[str, str], str | None]
) -> AsyncIterator[None]:
    """Serves port-forwards on the listener. `address_of` takes a namespace and a pod's name."""

    async def forward(request: web.Request) -> web.StreamResponse:
        channels = web.WebSocketResponse(protocols=[_PROTOCOL])
        port = request.query.get("port", "")
        if not channels.can_prepare(request).protocol or not port.isdecimal() or not 0 < int(port) < 65536:
            raise web.HTTPBadRequest(text=f"The sandbox forwards one port, and only by the protocol {_PROTOCOL}.")
        await channels.prepare(request)
        for channel in _DATA, _ERRORS:
            await channels.send_bytes(channel + int(port).to_bytes(2, "little"))
        try:
            await _relay(channels, address_of(request.match_info["namespace"], request.match_info["pod"]), int(port))
        except OSError as error:
            with contextlib.suppress(OSError):
                await channels.send_bytes(_ERRORS + f"error forwarding port {port}: {error}".encode())
        await channels.close()
        return channels

    application = web.Application()
    application.router.add_get("/portForward/{namespace}/{pod}", forward)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, ssl_context=tls).start()
        yield
    finally:
        await runner.cleanup()


async def _relay(channels: web.WebSocketResponse, address: str | None, port: int) -> None:
    if address is None:
        raise ConnectionRefusedError("Doris does not run in the pod")
    reader, writer = await asyncio.open_connection(address, port)

    async def answer() -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                await channels.send_bytes(_DATA + data)
        await channels.close()

    answering = asyncio.create_task(answer())
    try:
        async for message in channels:
            if message.type == web.WSMsgType.BINARY and message.data[:1] == _DATA:
                writer.write(message.data[1:])
                await writer.drain()
    finally:
        answering.cancel()
        writer.close()

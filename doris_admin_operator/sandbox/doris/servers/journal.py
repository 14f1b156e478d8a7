"""The group service of Berkeley DB JE, on an FE's `edit_log_port`. Of its requests, only the transfer of the master."""

import asyncio
import contextlib

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.servers import mysql
from doris_admin_operator.sandbox.doris.state import processes
from doris_admin_operator.sandbox.doris.world import World

_PREFIX = b"Service:"
_OK, _FORMAT_ERROR, _UNKNOWN_SERVICE = b"\x00", b"\x02", b"\x03"
_GROUP = "PALO_JOURNAL_GROUP"


async def converse(
    world: World,
    lock: mysql.Lock,
    process: processes.Process,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    with contextlib.closing(writer), contextlib.suppress(EOFError, OSError, ValueError, errors.Unreachable):
        opening = await reader.readexactly(len(_PREFIX) + 1)
        if not opening.startswith(_PREFIX):
            writer.write(_FORMAT_ERROR)
        elif await reader.readexactly(opening[-1]) != b"Group":
            writer.write(_UNKNOWN_SERVICE)
        else:
            writer.write(_OK)
            request = (await reader.readline()).decode().strip()
            with lock:
                writer.write(f"4|{_GROUP}|-2147483648|{_answer(world, process, request)}\n".encode())
        await writer.drain()


def _answer(world: World, process: processes.Process, request: str) -> str:
    match request.split("|"):
        case ["4", group, _, "TMASTER", names, timeout, "true" | "false"] if group == _GROUP and timeout.isdecimal():
            ip, port = process.launch.ip, process.ports["edit_log_port"]
            try:
                return f"TMRESP|{world.transfer_master(ip, port, names.split(','))}"
            except errors.JournalError as error:
                return f"GRFAIL|{error.message}|{error.reason}"
    return "PE|BAD_FORMAT|The simulator lacks this request"

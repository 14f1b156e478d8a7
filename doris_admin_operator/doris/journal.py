"""Asking the FEs' journal for another master.

Doris has no statement for this, and an election cannot be steered: of followers that are equally up to date, the one
whose address sorts last wins. Its journal, Berkeley DB JE, has a request for it, in the line protocol on
`edit_log_port` through which Doris itself drops a follower. The master lets the successor catch up, and then exits.
"""

import re
import socket
from collections.abc import Sequence

from doris_admin_operator.doris import deadlines, errors, members

_SERVICE = b"Service:\x05Group"
_ACCEPTED = b"\x00"
# The protocol's version, Doris's name for its group, and the id of a sender that is no member.
_HEADER = "4|PALO_JOURNAL_GROUP|-2147483648"
_NAME = re.compile(r"[\w.:-]{1,400}", re.ASCII)
_CATCH_UP_MILLISECONDS = 10_000
_LONGEST_REPLY = 4096


def _request(successors: Sequence[str]) -> str:
    """The request to make one of these followers master. They are named as in SHOW FRONTENDS."""
    if not successors or not all(map(_NAME.fullmatch, successors)):
        raise errors.Unsendable(f"the journal cannot be given the followers' names {list(successors)!r:.200}")
    return f"TMASTER|{','.join(successors)}|{_CATCH_UP_MILLISECONDS}|false"


def transfer_master(ip: str, port: int, successors: Sequence[str], timeout: float) -> None:
    """Ask the master's journal, once, to make one of these followers master."""
    request, address = _request(successors), members.address(ip, port)
    with _open(ip, port, timeout) as connected, deadlines.Deadline(timeout + _CATCH_UP_MILLISECONDS / 1000) as deadline:
        deadline.watch(connected)
        try:
            connected.settimeout(None)
            connected.sendall(f"{_HEADER}|{request}\n".encode())
            with connected.makefile(encoding="utf-8", errors="replace") as replies:
                reply = replies.readline(_LONGEST_REPLY)
        except OSError as error:
            raise errors.ReplyLost(f"no reply from {address}: {error}", timed_out=deadline.passed) from None
    match reply.strip().split("|")[3:]:
        case ["TMRESP", _]:
            return
        case [_, *details] if details:
            raise errors.Refused(f"the journal at {address} refuses: {' '.join(details)}")
    raise errors.ReplyLost(f"no reply from {address}", timed_out=deadline.passed)


def _open(ip: str, port: int, timeout: float) -> socket.socket:
    failure = f"cannot connect to {members.address(ip, port)}"
    try:
        with socket.create_connection((ip, port), timeout) as connected:
            connected.sendall(_SERVICE)
            if connected.recv(1) != _ACCEPTED:
                raise errors.Unreachable(f"{failure}: it does not answer as the journal")
            return connected.dup()
    except OSError as error:
        raise errors.Unreachable(f"{failure}: {error}", timed_out=isinstance(error, TimeoutError)) from None

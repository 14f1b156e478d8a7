import socket
import struct

import pytest

from doris_admin_operator.doris import errors, journal
from tests.doris import wire

HEADER = b"4|PALO_JOURNAL_GROUP|-2147483648|"
PATIENT, IMPATIENT = 20, 0.2


def transfer(script, successors=("fe_1", "fe_2"), timeout=PATIENT):
    with wire.serving(script) as port:
        journal.transfer_master("127.0.0.1", port, successors, timeout)


def take_request(peer):
    with peer.socket.makefile("rb") as received:
        service = received.read(len(b"Service:\x05Group"))
        peer.socket.sendall(b"\0")
        return service, received.readline()


def answering(reply):
    def script(peer):
        take_request(peer)
        peer.socket.sendall(reply)

    return script


def test_the_request_names_every_successor_and_forces_nothing():
    seen = []

    def script(peer):
        seen.extend(take_request(peer))
        peer.socket.sendall(HEADER + b"TMRESP|fe_2\n")
        peer.hang()

    transfer(script)
    assert seen == [b"Service:\x05Group", HEADER + b"TMASTER|fe_1,fe_2|10000|false\n"]


@pytest.mark.parametrize(
    "reply", [b"GRFAIL|Node fe_1 is not master|IS_REPLICA", b"PE|BAD_FORMAT|Node fe_1 is not master"]
)
def test_a_refusal_gives_the_journals_reason(reply):
    with pytest.raises(errors.Refused, match="Node fe_1 is not master"):
        transfer(answering(HEADER + reply + b"\n"))


@pytest.mark.parametrize("reply", [b"", b"4|PALO_JOUR", b"\xff\xfe\n", b"x" * 10_000])
def test_without_a_whole_reply_the_outcome_is_unknown(reply):
    with pytest.raises(errors.ReplyLost):
        transfer(answering(reply))


def test_a_reset_after_the_request_leaves_the_outcome_unknown():
    def script(peer):
        take_request(peer)
        peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with pytest.raises(errors.ReplyLost):
        transfer(script)


@pytest.mark.parametrize("stall", [wire.Peer.hang, lambda peer: peer.trickle(b"4|")], ids=["silence", "a trickle"])
def test_a_reply_that_does_not_end_is_given_up(stall, monkeypatch):
    monkeypatch.setattr(journal, "_CATCH_UP_MILLISECONDS", 0)

    def script(peer):
        take_request(peer)
        stall(peer)

    with pytest.raises(errors.ReplyLost) as caught:
        transfer(script, timeout=1)
    assert caught.value.timed_out


@pytest.mark.parametrize(
    "opening",
    [b"\x03", b"J\0\0\0\n5.7.99\0", b"HTTP/1.1 400 Bad Request\r\n\r\n"],
    ids=["no such service", "SQL", "HTTP"],
)
def test_a_port_that_is_something_else_is_sent_no_request(opening):
    received = []

    def script(peer):
        peer.socket.sendall(opening)
        while chunk := peer.socket.recv(4096):
            received.append(chunk)

    with pytest.raises(errors.Unreachable, match="does not answer as the journal"):
        transfer(script)
    assert b"TMASTER" not in b"".join(received)


def test_a_port_that_says_nothing_is_unreachable():
    with pytest.raises(errors.Unreachable) as caught:
        transfer(wire.Peer.hang, timeout=IMPATIENT)
    assert caught.value.timed_out


def test_a_closed_port_is_unreachable():
    with socket.socket() as bound, pytest.raises(errors.Unreachable, match="cannot connect"):
        bound.bind(("127.0.0.1", 0))
        journal.transfer_master(*bound.getsockname(), ["fe_1"], PATIENT)


@pytest.mark.parametrize("successors", [[], [""], ["a|b"], ["a,b"], ["a\n"], ["fe_1", "a b"]], ids=repr)
def test_names_that_would_change_the_request_are_not_sent(successors):
    with socket.socket() as bound, pytest.raises(errors.Unsendable):
        bound.bind(("127.0.0.1", 0))
        journal.transfer_master(*bound.getsockname(), successors, PATIENT)

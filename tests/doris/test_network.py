import contextlib
import socket
import threading

import psutil
import pytest
from pymysql import _auth

from doris_admin_operator.doris import errors, http_client
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint, NetworkTransport, Tls
from tests.doris import wire

pytestmark = pytest.mark.timeout(60)

HOST = "127.0.0.1"
ROOT = Credentials("root", "")
PATIENT = NetworkTransport(timeout=20)
HASTY = NetworkTransport(timeout=0.4)
CERTIFICATE, KEY = wire.self_signed("fe.example")
OTHER_CERTIFICATE, OTHER_KEY = wire.self_signed("operator")
TRUSTING = Tls(CERTIFICATE, "fe.example")
HTTP_OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"


@pytest.fixture
def server_tls(tmp_path):
    return wire.server_context(tmp_path, CERTIFICATE, KEY)


def query(port, transport=PATIENT, tls=None, credentials=ROOT, host=HOST):
    with contextlib.closing(transport.connect(Endpoint(host, port, tls=tls), credentials)) as connection:
        return connection.query("SHOW 100%")


def get(port, transport=PATIENT, tls=None, credentials=None, host=HOST):
    return transport.http_get(host, port, "/api/health", credentials, tls)


def good_sql(peer, tls=None):
    peer.log_in(tls)
    peer.receive()
    peer.answer("Name", ["订单", None])
    peer.hang()


def good_http(peer, tls=None):
    if tls:
        peer.start_tls(tls)
    peer.http_request()
    peer.socket.sendall(HTTP_OK)
    peer.hang()


CALLS = [
    pytest.param(query, good_sql, [{"Name": "订单"}, {"Name": None}], id="sql"),
    pytest.param(get, good_http, (200, "hi"), id="http"),
]


@pytest.mark.parametrize(("call", "serve", "expected"), CALLS)
def test_a_call_is_answered_and_leaves_nothing_open(call, serve, expected):
    before = {connection.fd for connection in psutil.Process().net_connections()}
    with wire.serving(serve) as port:
        assert call(port) == expected
    assert {connection.fd for connection in psutil.Process().net_connections()} <= before


def test_only_the_statement_is_sent_and_a_password_is_utf8():
    received = []

    def serve(peer):
        received.append(peer.greet())
        peer.send(wire.OK)
        received.append(peer.receive())
        peer.send(wire.OK)
        received.append(peer.receive())

    with wire.serving(serve) as port:
        assert query(port, credentials=Credentials("u", "密码é")) == []
    assert _auth.scramble_native_password("密码é".encode(), b"saltsalt" + b"s" * 12) in received[0]
    assert received[1:] == [b"\3SHOW 100%", b"\1"]


@pytest.mark.parametrize("call", [query, get])
def test_a_closed_port_is_unreachable(call):
    with socket.socket() as unused:
        unused.bind((HOST, 0))
        with pytest.raises(errors.Unreachable) as caught:
            call(unused.getsockname()[1])
    assert not caught.value.timed_out


@pytest.mark.parametrize(("code", "kind"), [(1045, errors.LoginRefused), (1040, errors.Unreachable)])
def test_only_bad_credentials_are_a_refused_login(code, kind):
    with wire.serving(lambda peer: (peer.greet(), peer.refuse(code, "no"), peer.hang())) as port, pytest.raises(kind):
        query(port)


@pytest.mark.parametrize("user", ["", "root\n"])
def test_an_impossible_user_is_refused_before_dialling(user):
    with pytest.raises(errors.LoginRefused, match="user name"):
        query(0, credentials=Credentials(user))


@pytest.mark.parametrize("greeting", [b"SSH-2.0-OpenSSH\r\n", b"\3\0\0\0abc"])
def test_a_port_that_speaks_something_else_is_unreachable(greeting):
    with wire.serving(lambda peer: peer.socket.sendall(greeting)) as port, pytest.raises(errors.Unreachable):
        query(port)


def test_a_refusal_keeps_no_driver_error_that_could_hold_a_secret():
    def serve(peer):
        peer.log_in()
        peer.receive()
        peer.refuse(1105, "bad")
        peer.hang()

    with wire.serving(serve) as port, pytest.raises(errors.Refused) as caught:
        query(port)
    assert (caught.value.code, caught.value.__context__) == (1105, None)


def test_a_hang_up_after_the_statement_is_a_lost_reply():
    with wire.serving(lambda peer: (peer.log_in(), peer.receive())) as port, pytest.raises(errors.ReplyLost) as caught:
        query(port)
    assert not caught.value.timed_out


def test_a_hang_up_before_the_statement_means_it_was_never_sent():
    with wire.serving(wire.Peer.log_in) as port:
        connection = PATIENT.connect(Endpoint(HOST, port), ROOT)
    with pytest.raises(errors.Unreachable):
        connection.query("SHOW BROKER")


STALLS = {
    "sql, a silent server": (query, wire.Peer.hang, errors.Unreachable),
    "sql, a trickled greeting": (query, lambda peer: peer.trickle(b"\xff\xff\0\0"), errors.Unreachable),
    "sql, no reply": (query, lambda peer: (peer.log_in(), peer.hang()), errors.ReplyLost),
    "sql, a trickled reply": (
        query,
        lambda peer: (peer.log_in(), peer.receive(), peer.trickle(b"\xff\xff\0\1")),
        errors.ReplyLost,
    ),
    "http, a silent server": (get, wire.Peer.hang, errors.ReplyLost),
    "http, trickled headers": (get, lambda peer: peer.trickle(b"HTTP/1.1 200 OK\r\nX: "), errors.ReplyLost),
    "http, a trickled body": (get, lambda peer: peer.trickle(b"HTTP/1.1 200 OK\r\n\r\n"), errors.ReplyLost),
}


@pytest.mark.parametrize(("call", "serve", "kind"), STALLS.values(), ids=STALLS)
def test_a_stalled_call_ends_at_its_deadline(call, serve, kind):
    with wire.serving(serve) as port, pytest.raises(kind, match="timed out") as caught:
        call(port, HASTY)
    assert caught.value.timed_out


def test_the_deadline_holds_inside_tls(server_tls):
    def serve(peer):
        peer.log_in(server_tls)
        peer.receive()
        peer.trickle(b"\xff\xff\0\1")

    with wire.serving(serve) as port, pytest.raises(errors.ReplyLost, match="timed out"):
        query(port, HASTY, TRUSTING)


@pytest.mark.parametrize("call", [query, get])
def test_the_deadline_covers_name_resolution(call, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait() and [])
    with pytest.raises(errors.Unreachable, match="timed out"):
        call(9030, NetworkTransport(timeout=0.05), host="fe.example")
    released.set()


@pytest.mark.parametrize(("call", "serve", "expected"), CALLS)
def test_each_address_of_a_name_is_tried(call, serve, expected, monkeypatch):
    resolve = socket.getaddrinfo

    def two_addresses(host, *args, **options):
        hosts = ["127.0.0.2", HOST] if host == "fe.example" else [host]
        return [entry for each in hosts for entry in resolve(each, *args, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", two_addresses)
    with wire.serving(serve) as port:
        assert call(port, host="fe.example") == expected


@pytest.mark.parametrize(("call", "serve", "expected"), CALLS)
def test_tls_works_with_a_client_certificate_and_pem_as_editors_save_it(call, serve, expected, tmp_path):
    demanding = wire.server_context(tmp_path, CERTIFICATE, KEY, client_ca=OTHER_CERTIFICATE)
    ca, certificate, key = (
        "\ufeff" + pem.replace("\n", "\r\n").strip() for pem in (CERTIFICATE, OTHER_CERTIFICATE, OTHER_KEY)
    )
    with wire.serving(lambda peer: serve(peer, demanding)) as port:
        assert call(port, tls=Tls(ca, "fe.example", certificate, key)) == expected


@pytest.mark.parametrize(("call", "serve"), [(query, good_sql), (get, good_http)])
@pytest.mark.parametrize(
    "tls",
    [Tls(OTHER_CERTIFICATE, "fe.example"), Tls(CERTIFICATE, "other.example"), Tls(CERTIFICATE)],
    ids=["another CA", "another name", "the IP address"],
)
def test_an_untrusted_certificate_is_refused(call, serve, tls, server_tls):
    with wire.serving(lambda peer: serve(peer, server_tls)) as port, pytest.raises(errors.Unreachable, match="verify"):
        call(port, tls=tls)


def test_tls_never_falls_back_to_plain_text():
    logins = []
    with wire.serving(lambda peer: logins.append(peer.greet())) as port, pytest.raises(errors.Unreachable, match="SSL"):
        query(port, tls=TRUSTING)
    assert logins == []


@pytest.mark.parametrize(
    ("tls", "named"),
    [(Tls(""), "CA"), (Tls("junk"), "CA"), (Tls(CERTIFICATE, None, CERTIFICATE, OTHER_KEY), "client certificate")],
)
def test_bad_tls_material_is_named(tls, named):
    with pytest.raises(errors.Unreachable, match=named):
        tls.context()


def test_one_context_serves_every_pod_and_no_key_shows():
    assert Tls(CERTIFICATE, "a").context() is Tls(CERTIFICATE, "b").context()
    assert "KEY" not in repr(Endpoint(HOST, tls=Tls(CERTIFICATE, None, CERTIFICATE, KEY)))


def test_http_uses_no_proxy_follows_no_redirect_and_keeps_no_cookie(monkeypatch):
    requests = []

    def serve(peer):
        requests.append(peer.http_request())
        peer.socket.sendall(b"HTTP/1.1 302 Found\r\nLocation: /other\r\nSet-Cookie: session=1\r\n\r\n")

    with socket.socket() as proxy:
        proxy.bind((HOST, 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://{HOST}:{proxy.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "")
        monkeypatch.setenv("no_proxy", "")
        for credentials in (Credentials("u", "p"), None):
            with wire.serving(serve) as port:
                assert get(port, credentials=credentials) == (302, "")
    assert "Authorization: Basic dTpw" in requests[0]
    assert "session" not in requests[1]


def test_an_oversized_http_reply_is_refused(monkeypatch):
    monkeypatch.setattr(http_client, "LARGEST_REPLY", 1)
    with wire.serving(good_http) as port, pytest.raises(errors.Malformed):
        get(port)

"""Which requests are sent again, and by which route, against a scripted server on loopback."""

import base64
import http.server
import ssl
import threading

import pytest

from doris_admin_operator.cli.plugin.access import tunnel
from doris_admin_operator.doris import errors
from doris_admin_operator.runtime.kube import login, session
from doris_admin_operator.runtime.ports import KubeError

HANG_UP, SILENCE = "hang up", "silence"
OK, THROTTLED = (200, {}), (429, {"Retry-After": "0"})
NOWHERE = "http://127.0.0.1:1"


class Scripted(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answer = self.server.answers.pop(0)
        if answer == SILENCE:
            self.rfile.read()
        elif answer != HANG_UP:
            self.send_response(answer[0])
            for header in answer[1].items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b'{"kind": "Status"}')

    do_POST = do_GET


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as scripted:
        scripted.requests, scripted.answers = [], [OK]
        scripted.url = f"http://127.0.0.1:{scripted.server_port}"
        threading.Thread(target=scripted.serve_forever, args=(0.01,), daemon=True).start()
        yield scripted
        scripted.shutdown()


def access(url, proxy=None):
    return login.Access(url, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), proxy=proxy)


def call(url, method="GET", proxy=None, timeout=60):
    return session.Session(login.Login(lambda: access(url, proxy)), timeout).call(method, "/api")


SENT_AGAIN = {
    "a read whose connection broke": ("GET", [HANG_UP, OK]),
    "a throttled write": ("POST", [THROTTLED, THROTTLED, OK]),
    "a throttled read whose connection broke": ("GET", [THROTTLED, HANG_UP, THROTTLED, OK]),
    "a write whose token was refused": ("POST", [(401, {}), OK]),
}
GIVEN_UP = {
    "a write whose connection broke": ("POST", [HANG_UP], 0),
    "a read whose connection broke twice": ("GET", [HANG_UP, THROTTLED, HANG_UP], 0),
    "a pause beyond the deadline": ("GET", [(429, {"Retry-After": "60"})], 429),
    "a 429 that names no pause": ("GET", [(429, {})], 429),
    "a server's error": ("GET", [(503, {"Retry-After": "0"})], 503),
    "a redirect": ("GET", [(307, {"Location": "/elsewhere"})], 307),
}


@pytest.mark.parametrize(("method", "answers"), SENT_AGAIN.values(), ids=SENT_AGAIN)
def test_a_request_is_sent_again_where_that_is_safe(server, method, answers):
    server.answers = list(answers)
    assert (call(server.url, method), server.answers) == ({"kind": "Status"}, [])


@pytest.mark.parametrize(("method", "answers", "status"), GIVEN_UP.values(), ids=GIVEN_UP)
def test_any_other_failure_ends_the_call(server, method, answers, status):
    server.answers = [*answers, OK]
    with pytest.raises(KubeError) as raised:
        call(server.url, method)
    assert (raised.value.status, server.answers) == (status, [OK])


def test_a_read_that_timed_out_is_not_sent_again(server):
    server.answers = [SILENCE, OK]
    with pytest.raises(session.TimedOut):
        call(server.url, timeout=0.3)


def test_the_logins_proxy_is_used_with_its_password_whatever_no_proxy_says(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    call(NOWHERE, proxy=server.url.replace("//", "//me:p%40ss@"))
    [(target, headers)] = server.requests
    assert target.startswith(f"{NOWHERE}/api?")
    assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def test_a_socks_proxy_is_refused_by_name():
    with pytest.raises(KubeError, match="unsupported scheme socks"):
        call(NOWHERE, proxy="socks5://127.0.0.1:1")


def test_a_login_with_no_proxy_takes_none_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("http_proxy", NOWHERE)
    monkeypatch.setenv("no_proxy", "")
    server.answers = [OK, (403, {})]
    assert call(server.url)
    with pytest.raises(errors.Unreachable, match="pods/portforward"):
        tunnel.Tunnel(access(server.url), "default", "doris-fe-0", 9030)

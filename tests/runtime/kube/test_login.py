import json
import os
import sys
import types

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.kube import client, login, session
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.sandbox import certificates
from tests.runtime import fakes


def kubeconfig(path, user, current="here", server="https://127.0.0.1:1"):
    config = {
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "users": [{"name": "here", "user": user}, {"name": "there", "user": {"token": "elsewhere"}}],
        "contexts": [{"name": n, "context": {"cluster": "c", "user": n, "namespace": n}} for n in ("here", "there")],
        "current-context": current,
    }
    path.write_bytes(b"\xef\xbb\xbf" + json.dumps(config, indent=1).replace("\n", "\r\n").encode())
    return path


def test_a_rotated_token_is_used_but_a_change_of_context_or_server_is_not(tmp_path):
    (tmp_path / "token").write_text("first\n")
    path = kubeconfig(tmp_path / "config", {"tokenFile": "token"})
    user = login.Login.from_kubeconfig(path)
    first = user.current()
    assert (first.authorization, first.namespace) == ("Bearer first", "here")
    assert "first" not in repr(first)
    (tmp_path / "token").write_text("second")
    kubeconfig(path, {"tokenFile": "token"}, current="there")
    second = user.renew(first)
    assert (second.authorization, second.tls) == ("Bearer second", first.tls)
    kubeconfig(path, {"token": "third"}, server="https://127.0.0.1:2")
    assert user.renew(second) is second


def test_the_first_of_several_kubeconfigs_that_names_a_context_decides(tmp_path):
    paths = [kubeconfig(tmp_path / f"config-{name}", {"token": "t"}, current=name) for name in ("", "here", "there")]
    assert login.Login.from_kubeconfig(os.pathsep.join(map(str, paths))).current().namespace == "here"


def test_credentials_are_loaded_again_when_their_time_is_up():
    clock, tokens = fakes.Clock(), iter("ab")
    user = login.Login(lambda: login.Access("", None, next(tokens), good_for=60), clock)
    assert user.current().authorization == "a"
    clock.now += 60
    assert user.current().authorization == "b"


def test_a_service_account_is_read_from_its_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    certificates.write_self_signed(tmp_path / "ca.crt", tmp_path / "key")
    (tmp_path / "token").write_text("t\n")
    (tmp_path / "namespace").write_text("doris-system")
    access = login.Login.in_cluster(tmp_path).current()
    assert (access.server, access.authorization, access.namespace) == ("https://[::1]:1", "Bearer t", "doris-system")
    (tmp_path / "token").write_bytes(b"\xff")
    with pytest.raises(login.LoginError, match="not UTF-8"):
        login.Login.in_cluster(tmp_path)


FAILING_PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", "1/0"]}
BROKEN = {
    "bad YAML": (lambda path: path.write_text("a: b\ntoken: hunter2: x"), "not valid YAML .line 2"),
    "an empty file": (lambda path: path.write_text(""), "is empty"),
    "a list": (lambda path: path.write_text("- hunter2"), "shape of a kubeconfig"),
    "nesting without end": (lambda path: path.write_text("- " * 5000), "shape of a kubeconfig"),
    "a number for a namespace": (
        lambda path: path.write_bytes(kubeconfig(path, {}).read_bytes().replace(b'space": "here"', b'space": 1')),
        "namespace .* must be text",
    ),
    "no server": (lambda path: kubeconfig(path, {}, server=""), "names no server"),
    "no file": (lambda path: None, "does not exist"),
    "an unknown context": (lambda path: kubeconfig(path, {"token": "hunter2"}, current="typo"), "typo"),
    "a plugin that fails": (lambda path: kubeconfig(path, {"exec": FAILING_PLUGIN}), "gave no credentials"),
    "a half-written user": (
        lambda path: kubeconfig(path, {"auth-provider": {"name": "oidc", "config": {"refresh-token": "hunter2"}}}),
        "id-token",
    ),
}


@pytest.mark.parametrize(("write", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_kubeconfig_is_explained_without_quoting_it(tmp_path, write, message):
    write(tmp_path / "config")
    with pytest.raises(login.LoginError, match=message) as raised:
        login.Login.from_kubeconfig(tmp_path / "config")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("server", "proxied"),
    [
        ("https://192.0.2.1", True),
        ("https://10.1.2.3", False),
        ("https://api.corp", False),
        ("https://127.0.0.1", False),
        ("https://[::1]:6443", False),
        ("https://localhost:6443", False),
        ("http://192.0.2.1", False),
    ],
)
def test_the_proxy_variables_apply_as_for_kubectl(tmp_path, monkeypatch, server, proxied):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("all_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("http_proxy", "")
    monkeypatch.setenv("no_proxy", "10.0.0.0/8, .corp")
    access = login.Login.from_kubeconfig(kubeconfig(tmp_path / "config", {"token": "t"}, server=server)).current()
    assert bool(access.proxy) == proxied


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("/api/v1/namespaces/a/secrets/b", {"data": {"any": 'hun"ter2'}}),
        ("/apis/apps/v1/namespaces/a/statefulsets/b", {"env": [{"name": "PASSWD", "value": 'hun"ter2'}]}),
        ("/apis/x/v1/namespaces/a/dorisclusters/b", {"adminUser": {"password": 'hun"ter2'}}),
    ],
    ids=["a Secret", "an environment variable", "a password field"],
)
def test_a_refusal_that_quotes_what_we_sent_loses_its_secrets(path, sent):
    answer = json.dumps({"reason": "Invalid", "message": f"Invalid value: {json.dumps(sent)}"}).encode()
    error = session.refusal("PATCH", path, 422, answer, sent)
    assert (error.status, "Invalid" in str(error), "ter2" in str(error)) == (422, True, False)


def answering(monkeypatch, data):
    api = client.Client(login.Login(lambda: login.Access("http://127.0.0.1:1", None)))
    monkeypatch.setattr(api.session, "_send", lambda *_: types.SimpleNamespace(status=200, headers={}, data=data))
    return api


def test_bytes_that_are_not_utf8_name_no_object_and_pass_in_a_query(monkeypatch):
    api = answering(monkeypatch, b'{"metadata": {}}')
    assert api.get(kinds.POD, "a", "a\udcff") is None
    assert api.get(kinds.POD, "a\udcff", "a") is None
    assert api.patch(kinds.POD, "a", "a", {}, manager="a\udcff")


@pytest.mark.parametrize("data", [b"null", b'{"ok": true}', b"[" * 100_000], ids=["null", "other JSON", "endless"])
def test_the_answer_of_another_kind_of_server_is_an_error(monkeypatch, data):
    with pytest.raises(KubeError, match="answer"):
        answering(monkeypatch, data).select(kinds.POD, "a", {})


def test_a_proxy_address_that_cannot_be_parsed_is_not_quoted():
    access = login.Access("http://127.0.0.1:1", None, proxy="http://127.0.0.1:hunter2/x@127.0.0.1:1")
    with pytest.raises(KubeError, match="is not a URL") as raised:
        client.Client(login.Login(lambda: access)).get(kinds.POD, "a", "a")
    assert "hunter2" not in str(raised.value)

"""A password is sent as it is, or not at all."""

import socket

import pytest

from doris_admin_operator.doris import errors, transport
from doris_admin_operator.doris.credentials import Credentials


def test_a_password_with_no_utf_8_form_is_not_sent():
    login, network = Credentials("root", "s3cr\udce9t"), transport.NetworkTransport()
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        host, port = bound.getsockname()
        for dial in (
            lambda: network.connect(transport.Endpoint(host, port, port), login),
            lambda: network.http_get(host, port, "/api/health", login),
        ):
            with pytest.raises(errors.LoginRefused, match=r"^the user name or the password is not UTF-8 text$"):
                dial()

import asyncio
import contextlib
import socket
import ssl

import httpx
import tenacity

from doris_admin_operator.runtime.process.webhook import certificates, server
from doris_admin_operator.sandbox import certificates as self_signed
from tests.runtime import fakes


def test_a_certificate_that_is_missing_is_tried_ever_more_slowly_until_it_comes(monkeypatch, tmp_path):
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 7:
            self_signed.write_self_signed(tmp_path / "tls.crt", tmp_path / "tls.key")

    monkeypatch.setattr(tenacity, "sleep_using_event", lambda _: sleep)
    webhook = server.Server(None, certificates.FromDirectory(tmp_path))
    with webhook.renewing():
        fakes.eventually(lambda: webhook._pair)
    assert pauses == [1, 2, 4, 8, 16, 30, 30]


def test_kopf_is_given_no_uid_under_which_to_keep_a_record_of_each_object(tmp_path):
    self_signed.write_self_signed(tmp_path / "tls.crt", tmp_path / "tls.key")
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"https://127.0.0.1:{listener.getsockname()[1]}/validate"
    webhook = server.Server(listener, certificates.FromDirectory(tmp_path))
    trust = ssl.create_default_context(cafile=tmp_path / "tls.crt")
    reviewed = []

    async def admit(review, **_):
        reviewed.append(review["request"])
        return {"response": {"allowed": True}}

    async def post(*reviews):
        async with contextlib.aclosing(webhook(admit)) as serving:
            await anext(serving)
            async with httpx.AsyncClient(verify=trust, trust_env=False) as client:
                return [(await client.post(url, json=review)).status_code for review in reviews]

    with webhook.renewing():
        fakes.eventually(lambda: webhook._pair)
        update = {"request": {"uid": "review", "object": fakes.cluster(version=2)}}
        assert asyncio.run(post(update, {"request": {}}, [])) == [200, 400, 400]
    (request,) = reviewed
    assert request["uid"] == "review"
    assert "uid" not in request["object"]["metadata"]

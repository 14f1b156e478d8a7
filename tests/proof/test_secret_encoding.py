"""A login that is not UTF-8 is refused by name, and never altered."""

import base64
import json

import pytest

from doris_admin_operator.cli.plugin.verbs.report import redaction
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig

LATIN_1 = "s3cr\xe9t-w0rd".encode("latin-1")


def secret(**values):
    values = {"username": b"root", "password": b"first"} | values
    data = {key: base64.b64encode(value).decode() for key, value in values.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "auth"}, "data": data}


@pytest.mark.parametrize("key", ["username", "password"])
def test_a_new_cluster_waits_for_a_login_that_is_text(key):
    cluster = rig.Rig()
    cluster.apply(secret(**{key: LATIN_1}), manifests.doris_cluster(authSecret="auth"))
    cluster.run(300)
    assert f"Key `{key}` of Secret auth is not UTF-8" in cluster.condition("Valid")["message"]
    assert not cluster.pods()
    cluster.apply(secret(password="s3cr\xe9t".encode()))
    cluster.settle()
    assert cluster.sql("SHOW FRONTENDS", ("root", "s3cr\xe9t"))


def test_a_running_cluster_keeps_its_password_and_shows_nothing_of_the_new_one():
    cluster = clusters.integrated(secret(), authSecret="auth", writing=False)
    cluster.apply(secret(password=LATIN_1))
    cluster.run(300)
    assert cluster.condition("Valid")["reason"] == "InvalidSecret"
    assert cluster.actions() == []
    assert cluster.sql("SHOW FRONTENDS", ("root", "first"))
    shown = json.dumps([cluster.status(), cluster.events(), cluster.memory(), [r.as_json() for r in cluster.audit()]])
    assert not any(part in shown for part in ("s3cr", "w0rd", "0xe9"))
    cluster.apply(secret(password=b"second"))
    cluster.run(60)
    assert cluster.sql("SHOW FRONTENDS", ("root", "second"))


def test_a_report_masks_it_in_a_log():
    redactor = redaction.Redactor()
    redactor.object(secret(password=LATIN_1))
    assert "w0rd" not in redactor.text((b"logging in with " + LATIN_1).decode(errors="replace"))

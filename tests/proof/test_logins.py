"""Credentials: a first login, rotation, and wrong ones."""

import base64
import json

import pytest

from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig


def rotate(cluster, user, password):
    cluster.apply(manifests.auth_secret("auth", user, password))
    cluster.run(30)


def all_that_is_shown(cluster):
    shown = [cluster.status(), cluster.events(), cluster.memory(), [record.as_json() for record in cluster.audit()]]
    return json.dumps(shown)


@pytest.mark.parametrize("user", ["root", "ops"])
def test_a_new_cluster_with_one_fe_comes_up_with_the_login_that_it_names(user):
    cluster = clusters.logged_in(user, "s3cret", fe=1, be=None, tables=())
    assert cluster.sql("SHOW PROC '/dbs'", (user, "s3cret"))
    assert cluster.is_true("RootHasPassword")
    assert "s3cret" not in all_that_is_shown(cluster)


@pytest.mark.parametrize("user", ["root", "ops"])
@pytest.mark.parametrize("password", ["plain", "it's", 'a"b', "back\\slash\\", "pässwörd", "ends-in-newline\n"])
def test_a_new_password_reaches_doris_and_the_pods(user, password):
    cluster = clusters.logged_in(user, "first")
    if user != "root":
        cluster.sql("SET PASSWORD = PASSWORD('roots-own')")
    rotate(cluster, user, password)
    cluster.login = (user, password.rstrip("\n"))
    cluster.scale("be", 4)
    cluster.settle()
    assert len(cluster.members("BACKENDS")) == 4
    assert cluster.restarts() == []
    assert json.dumps(password.strip())[1:-1] not in all_that_is_shown(cluster)


@pytest.mark.parametrize("password", ["two words", ""], ids=["white space", "empty"])
def test_a_password_that_the_pods_could_not_use_is_refused_before_anything_changes(password):
    cluster = clusters.logged_in("root", "first")
    rotate(cluster, "root", password)
    cluster.held("password_is_usable")
    assert cluster.sql("SHOW FRONTENDS", ("root", "first"))


@pytest.mark.parametrize("user", ["root", "ops"])
def test_wrong_credentials_are_reported_and_nothing_shrinks(user):
    cluster = clusters.logged_in(user, "first", be=4)
    cluster.sql("SET PASSWORD = PASSWORD('changed')", (user, "first"))
    cluster.scale("be", 3)
    cluster.run(600)
    assert cluster.condition("Stalled")["reason"] == "LoginRefused"
    assert f"user {user}" in cluster.condition("Ready")["message"]
    assert len(cluster.pods("be")) == 4
    assert not any("BACKEND" in sql for sql in cluster.statements())
    rotate(cluster, user, "changed")
    cluster.settle()


def test_a_secret_without_a_password_is_no_empty_password():
    cluster = rig.Rig()
    secret = {**manifests.secret("auth", {}), "data": {"user": base64.b64encode(b"root").decode()}}
    cluster.apply(secret, manifests.doris_cluster(authSecret="auth"))
    cluster.run(120)
    assert "no key `password`" in cluster.condition("Valid")["message"]
    assert cluster.statements() == []


def test_the_root_of_an_external_fe_is_not_given_a_password():
    cluster = clusters.integrated(generatePasswords=False)
    address = {"endpoints": {"address": [cluster.process("doris-fe-0").launch.ip], "port": 9030}}
    guest = manifests.doris_cluster("guest", fe=None, be={"feAddress": address}, authSecret="auth")
    cluster.apply(manifests.auth_secret("auth", "root", "s3cret"), guest)
    cluster.run(300)
    assert cluster.is_true("Connected")
    assert cluster.condition("RootHasPassword")["status"] == "False"
    assert cluster.statements() == []


@pytest.mark.parametrize("edit", [{"password": "two words"}, {"password": None}], ids=["white space", "removed"])
def test_a_password_that_is_held_reaches_no_pod(edit):
    cluster = clusters.integrated(adminUser={"name": "root", "password": "first"}, writing=False)
    cluster.patch({"adminUser": edit})
    cluster.held("password_is_usable")
    cluster.run(120)
    assert cluster.actions() == []
    cluster.patch({"adminUser": {"name": "root", "password": "second"}})
    cluster.settle()
    assert len(cluster.restarts()) == len(cluster.pods())

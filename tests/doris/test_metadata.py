import contextlib
import json
import traceback

import pytest

from doris_admin_operator.doris import errors, health, metadata, refusals, statements
from doris_admin_operator.doris.transport import Endpoint, Tls
from tests.doris.scripted import BACKEND, FRONTEND, ScriptedTransport, Turns, without

DROP = statements.drop_backends(["a:1"])
HEALTHY = (200, json.dumps({"code": 0, "data": {"online_backend_num": 2, "total_backend_num": 3}}))
FORWARD_BROKE = "ForwardToMasterException, msg: forward to master FE TNetworkAddress(hostname:a, port:9020) : failed"
TOTAL = {
    "DbId": "Total",
    "TabletNum": "9",
    "HealthyNum": "6",
    "ReplicaMissingNum": "2",
    "VersionIncompleteNum": "0",
    "UnrecoverableNum": "1",
}


def test_a_steady_read_is_one_login_and_two_queries():
    transport = ScriptedTransport({"SHOW FRONTENDS": [FRONTEND], "SHOW BACKENDS": [BACKEND]})
    with transport.metadata() as doris:
        assert (len(doris.frontends()), len(doris.backends())) == (1, 1)
    assert (transport.logins, len(transport.sent), transport.open) == (1, 2, 0)


def test_a_read_is_tried_again_on_a_new_connection():
    transport = ScriptedTransport({"SHOW BACKENDS": Turns([errors.ReplyLost("reset"), [BACKEND]])})
    with transport.metadata() as doris:
        assert len(doris.backends()) == 1
    assert (transport.logins, transport.open, transport.pauses) == (2, 0, [0.05])


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        (errors.ReplyLost("reset"), 3),
        (errors.Unreachable("closed"), 3),
        (errors.ReplyLost("late", timed_out=True), 1),
        (errors.Refused("no"), 1),
        (errors.NoMaster("none"), 1),
    ],
    ids=repr,
)
def test_only_a_quick_failure_of_the_connection_is_retried(error, tries):
    transport = ScriptedTransport({"SHOW BACKENDS": error})
    with pytest.raises(type(error)), transport.metadata() as doris:
        doris.backends()
    assert (len(transport.sent), transport.open) == (tries, 0)


@pytest.mark.parametrize("error", [errors.ReplyLost("reset"), errors.Unreachable("closed")], ids=repr)
def test_a_change_is_sent_once_with_its_audit_id(error):
    transport = ScriptedTransport({"*": error})
    with pytest.raises(type(error)), transport.metadata() as doris:
        doris.execute(DROP, "a1")
    assert transport.sent == [f"/* doris-admin-operator audit=a1 */ {DROP.sql}"]


def test_a_change_that_was_lost_between_the_fe_and_the_master_has_an_unknown_outcome():
    transport = ScriptedTransport({"*": refusals.of_statement(1105, FORWARD_BROKE)})
    with pytest.raises(errors.ReplyLost), transport.metadata() as doris:
        doris.execute(DROP)


def test_a_refusal_shows_no_secret_in_its_traceback():
    secret = "s3cr3t-" + "value"
    statement = statements.alter_repository("r", {}, {"k": secret})
    transport = ScriptedTransport({"*": errors.Refused(f"errCode = 2, detailMessage = bad\n{statement.sql}")})
    with pytest.raises(errors.Refused) as caught, transport.metadata() as doris:
        doris.execute(statement)
    assert str(caught.value) == f"bad {statement.masked}"
    assert secret not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("message", "privilege"),
    [
        ("Access denied; you need (at least one of) the (Node_priv) privilege(s) for this operation", "NODE_PRIV"),
        ("Access denied; you need (at least one of) the ADMIN/OPERATOR privilege(s) for this operation", "NODE_PRIV"),
        ("Access denied; you need (at least one of) the (ADMIN) privilege(s) for this operation", "ADMIN_PRIV"),
        ("Access denied; you need (at least one of) the (LOAD) privilege(s) for this operation", "LOAD_PRIV"),
        ("Access denied for user 'u' to database 'sales'", "ADMIN_PRIV"),
    ],
)
def test_a_missing_privilege_is_named(message, privilege):
    assert refusals.of_statement(1105, f"errCode = 2, detailMessage = {message}").privilege == privilege


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Node catalog is not ready, please wait for a while.", errors.NoMaster),
        ("Unexpected exception: Failed to get master client.", errors.NoMaster),
        (FORWARD_BROKE, errors.NoMaster),
        ("can not drop current master node.", errors.Refused),
        ("Failed to create repository: Access Denied (Service: S3, Status Code: 403)", errors.Refused),
    ],
)
def test_other_refusals_are_told_apart(message, kind):
    assert type(refusals.of_statement(1105, message)) is kind


def test_an_audited_read_carries_its_id_and_reports_its_failure():
    seen = []

    @contextlib.contextmanager
    def on_read(sql):
        try:
            yield "r1"
        except errors.Refused as error:
            seen.append((sql, str(error)))
            raise

    transport = ScriptedTransport({"/* doris-admin-operator audit=r1 */ SHOW BROKER": errors.Refused("no")})
    with pytest.raises(errors.Refused), transport.metadata(on_read=on_read) as doris:
        doris.brokers()
    assert seen == [("SHOW BROKER", "no")]


def test_no_frontend_at_all_is_not_believed():
    with pytest.raises(errors.Malformed), ScriptedTransport({"*": []}).metadata() as doris:
        doris.frontends()


def test_nothing_is_sent_outside_the_block():
    with ScriptedTransport({}).metadata() as doris:
        pass
    with pytest.raises(RuntimeError):
        doris.backends()


def test_tablet_health_is_the_total_row():
    read = health.TabletHealth.from_rows([TOTAL | {"DbId": "1", "TabletNum": "4"}, TOTAL])
    assert read == health.TabletHealth(total=9, healthy=6, replica_missing=2, unrecoverable=1)


@pytest.mark.parametrize("result", [[], [without(TOTAL, "UnrecoverableNum")]], ids=["no total", "no column"])
def test_unknown_tablet_health_is_not_good_health(result):
    with pytest.raises(errors.Malformed):
        health.TabletHealth.from_rows(result)


def test_a_missing_setting_is_an_error():
    with pytest.raises(errors.Malformed, match="storage_high"), ScriptedTransport({"*": []}).metadata() as doris:
        doris.settings()


@pytest.mark.parametrize("challenge", [(401, ""), (200, '{"code": 401}')], ids=["by status", "in the envelope"])
def test_the_password_goes_over_http_only_when_asked_for(challenge):
    transport = ScriptedTransport({"/api/health": Turns([challenge, HEALTHY])})
    with transport.metadata() as doris:
        assert doris.http_health() == doris.http_health() == health.HttpHealth(2, 3)
    assert [credentials is not None for _, credentials, _ in transport.requests] == [False, True, False]


def test_http_with_tls_goes_to_the_https_port():
    transport, tls = ScriptedTransport({"/api/health": HEALTHY}), Tls("ca", https_port=8443)
    with transport.metadata(Endpoint("fe", tls=tls)) as doris:
        doris.http_health()
    assert transport.requests == [(8443, None, tls)]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ((200, '{"code": 401}'), errors.LoginRefused),
        ((503, ""), errors.Refused),
        ((302, ""), errors.Refused),
        ((200, '{"code": 503}'), errors.Refused),
        ((200, "<html>"), errors.Malformed),
        ((200, '{"code": 0, "data": null}'), errors.Malformed),
    ],
)
def test_bad_http_health_is_an_error(reply, kind):
    with pytest.raises(kind), ScriptedTransport({"/api/health": reply}).metadata() as doris:
        doris.http_health()


def test_the_wal_count_is_its_own_line():
    body = "# HELP wal_total_count\r\nold_wal_total_count 9\r\nwal_total_count 3\r\n"
    assert metadata.wal_count(ScriptedTransport({"/brpc_metrics": (200, body)}), "be", 8060) == 3


@pytest.mark.parametrize(("reply", "kind"), [((200, "other 0\n"), errors.Malformed), ((404, ""), errors.Refused)])
def test_an_unknown_wal_count_is_not_zero(reply, kind):
    with pytest.raises(kind):
        metadata.wal_count(ScriptedTransport({"/brpc_metrics": reply}), "be", 8060)

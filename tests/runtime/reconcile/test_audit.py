import json
import logging

import pytest

from doris_admin_operator.api import kinds, reading
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.reconcile import audit
from doris_admin_operator.runtime.telemetry import logs
from tests.runtime import fakes


class Trail:
    def __init__(self, **settings):
        self.kube, self.clock = fakes.FakeKube(), fakes.Clock()
        manifest = fakes.cluster(version=1, audit=settings)
        manifest["metadata"]["generation"] = 7
        self.cluster = reading.read_cluster(manifest)
        self.log = audit.AuditLog(self.kube, self.clock)

    def statement(self, sql="ALTER SYSTEM DECOMMISSION BACKEND 'be-3:9050'"):
        details = {"field_manager": "kubectl-edit", "reason": "Drain", "message": "be-3 leaves", "target": "fe-0:9030"}
        return self.log.record(self.cluster, sql=sql, **details)

    def stored(self):
        return self.kube.get(kinds.CONFIG_MAP, "sales", "shop-dcr-audit")

    def history(self):
        return audit.history(self.stored())


def test_a_statement_is_stored_as_unknown_before_it_is_sent_and_with_its_outcome_after():
    trail = Trail()
    with trail.statement() as entry:
        assert [(record.id, record.outcome) for record in trail.history()] == [(entry.id, "unknown")]
        trail.clock.now += 0.25
        entry.finish("ok")
    [record] = trail.history()
    assert record.as_json() == {
        "id": entry.id,
        "time": "2027-01-15T08:00:00.000Z",
        "cluster": "shop",
        "namespace": "sales",
        "kind": "DorisCluster",
        "generation": 7,
        "field_manager": "kubectl-edit",
        "reason": "Drain",
        "message": "be-3 leaves",
        "target": "fe-0:9030",
        "sql": "ALTER SYSTEM DECOMMISSION BACKEND 'be-3:9050'",
        "outcome": "ok",
        "error": None,
        "duration_ms": 250,
        "override": None,
        "read": False,
    }


def test_nothing_is_sent_when_the_record_cannot_be_stored():
    trail = Trail()
    trail.kube.refuse = [KubeError(403, "quota")]
    with pytest.raises(KubeError, match="quota"), trail.statement():
        pytest.fail("the statement was sent")


def test_an_error_in_the_middle_leaves_unknown_and_only_the_errors_type():
    trail = Trail()
    with pytest.raises(OSError, match="hunter2"), trail.statement():
        raise OSError("hunter2")
    assert [(record.outcome, record.error) for record in trail.history()] == [("unknown", "OSError")]


def test_an_outcome_that_cannot_be_stored_stays_unknown_and_is_logged(caplog):
    trail = Trail()
    trail.kube.refuse = [None, KubeError(0, "away")]
    with caplog.at_level(logging.INFO, logs.AUDIT_LOGGER), trail.statement() as entry:
        entry.finish("failed", "Access denied")
    lines = [json.loads(logs.JsonFormatter().format(record)) for record in caplog.records]
    assert [line["audit"]["outcome"] for line in lines if "audit" in line] == ["unknown", "failed"]
    assert trail.history()[0].outcome == "unknown"


def test_a_conflict_is_written_again():
    trail = Trail()
    trail.kube.refuse = [KubeError(409, "changed")]
    trail.log.note(trail.cluster, field_manager=None, reason="Restart", message="fe-0", override="quorum=fe-0")
    assert [(record.sql, record.override) for record in trail.history()] == [(None, "quorum=fe-0")]


def test_the_history_keeps_the_newest_records():
    trail = Trail(historyLimit=3)
    for number in range(5):
        with trail.statement(f"statement {number}") as entry:
            entry.finish("ok")
    assert [record.sql for record in trail.history()] == ["statement 2", "statement 3", "statement 4"]


def test_huge_statements_cannot_outgrow_a_config_map():
    trail = Trail()
    for _ in range(8):
        with trail.statement("表" * 100_000) as entry:
            entry.finish("ok")
    assert len(trail.stored()["data"][audit.RECORDS_KEY].encode()) <= audit.HISTORY_BYTES
    assert trail.history()[-1].id == entry.id
    assert trail.history()[-1].sql.endswith("[cut: the log has all of it]")


def test_a_history_that_was_edited_by_hand_or_by_a_later_release_is_still_read():
    trail = Trail()
    with trail.statement("a\nb\u2028c") as entry:
        entry.finish("ok")
    line = trail.stored()["data"][audit.RECORDS_KEY].strip().replace('"read"', '"later":1,"read"')
    broken = ["oops", "[]", "{}", "", "[" * 100_000, json.dumps(json.loads(line) | {"time": 2026})]
    records = audit.history({"data": {audit.RECORDS_KEY: "\r\n".join([*broken, line])}})
    assert [record.sql for record in records] == ["a\nb\u2028c"]


def test_a_read_goes_to_the_log_alone(caplog):
    trail = Trail()
    with caplog.at_level(logging.INFO), trail.log.read(trail.cluster, target="fe-0", sql="SHOW BACKENDS") as comment:
        pass
    [record] = [each.fields["audit"] for each in caplog.records]
    assert (record["id"], record["read"], record["outcome"], trail.kube.calls) == (comment, True, "ok", [])

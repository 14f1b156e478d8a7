import json

import pytest

from doris_admin_operator.doris import errors, jobs
from tests.doris.scripted import ScriptedTransport

DATABASES = "SHOW PROC '/jobs'"
LISTED = [
    {"DbId": "0", "DbName": "information_schema"},
    {"DbId": "9", "DbName": "__internal_schema"},
    {"DbId": "2", "DbName": "sales"},
]
BACKUP = {"JobId": "7", "SnapshotName": "nightly", "DbName": "sales", "State": "UPLOADING", "Status": "[OK]"}
RESTORE = {"JobId": "8", "Label": "old", "DbName": "sales", "State": "FINISHED", "Status": "[OK]"}


def test_running_jobs_leave_out_the_ended():
    answers = {DATABASES: LISTED, "SHOW BACKUP FROM `sales`": [BACKUP], "SHOW BRIEF RESTORE FROM `sales`": [RESTORE]}
    with ScriptedTransport(answers | {"*": []}).metadata() as doris:
        assert doris.running_jobs() == (jobs.Job(jobs.JobKind.BACKUP, 7, "sales", "nightly", "UPLOADING"),)
        assert doris.databases() == ("sales",)


def test_a_wait_for_a_job_looks_only_where_it_was_last_seen():
    transport = ScriptedTransport({DATABASES: LISTED, "SHOW BACKUP FROM `sales`": [BACKUP], "*": []})
    with transport.metadata() as doris:
        first = doris.running_jobs()
        transport.sent.clear()
        assert doris.running_jobs() == first
    assert transport.sent == [DATABASES, "SHOW BACKUP FROM `sales`", "SHOW BRIEF RESTORE FROM `sales`"]


def test_a_users_database_may_be_named_mysql():
    listed = [{"DbId": "1", "DbName": "renamed"}, {"DbId": "10001", "DbName": "mysql"}]
    with ScriptedTransport({DATABASES: listed}).metadata() as doris:
        assert doris.databases() == ("mysql",)


def test_one_closed_database_makes_running_jobs_unknown():
    answers = {DATABASES: LISTED, "SHOW BACKUP FROM `sales`": errors.MissingPrivilege("denied"), "*": []}
    with pytest.raises(errors.MissingPrivilege), ScriptedTransport(answers).metadata() as doris:
        doris.running_jobs()


@pytest.mark.parametrize(
    ("cells", "error"),
    [
        ({"State": "CANCELLED", "Status": "[COMMON_ERROR, msg: user cancelled]"}, "user cancelled"),
        ({"TaskErrMsg": "[1: bad secret_key=abc]"}, "[1: bad secret_key=***]"),
        ({"State": "FINISHED", "TaskErrMsg": "[1: passed on the second try]"}, ""),
    ],
)
def test_a_job_shows_doriss_own_error(cells, error):
    assert jobs.Job.from_row(jobs.JobKind.BACKUP, BACKUP | cells).error == error


def test_progress_is_summed_over_tasks():
    assert jobs.Job.from_row(jobs.JobKind.BACKUP, BACKUP | {"Progress": "[11: 1/4], [12: 2/6]"}).progress == (3, 10)


@pytest.mark.parametrize(
    ("timestamp", "status", "expected"),
    [
        ("2\nInvalid: x.part\n1", "OK", [("1", ""), ("2", "")]),
        ("Invalid: x.part", "OK", [(None, "its upload has not finished")]),
        (None, "ERROR: No info file found", [(None, "No info file found")]),
    ],
)
def test_only_finished_uploads_are_snapshots(timestamp, status, expected):
    found = jobs.Snapshot.all_in_row({"Snapshot": "l", "Timestamp": timestamp, "Status": status})
    assert [(snapshot.timestamp, snapshot.error) for snapshot in found] == expected


def test_a_snapshots_details_name_its_tables_and_views():
    details = {
        "olap_table_list": [{"name": "t"}],
        "view_list": [{"name": "v"}],
        "odbc_table_list": [{"doris_table_name": "o"}],
    }
    row = {"Snapshot": "l", "Timestamp": "1", "Status": "OK", "Database": "d", "Details": json.dumps(details)}
    assert jobs.Snapshot.all_in_row(row) == [jobs.Snapshot("l", "1", database="d", tables=("t", "v", "o"))]
    with pytest.raises(errors.Malformed):
        jobs.Snapshot.all_in_row(row | {"Details": "{}"})

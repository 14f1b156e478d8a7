import json

import pytest

from doris_admin_operator.doris import catalog, errors, jobs, templates
from tests.doris.scripted import ScriptedTransport, Turns

DATABASES = "SHOW PROC '/jobs'"
SHORT_CUT = templates.render("select_replica_allocations")
THREE = "tag.location.default: 3"
LISTED = [
    {"DbId": "0", "DbName": "information_schema"},
    {"DbId": "9", "DbName": "__internal_schema"},
    {"DbId": "2", "DbName": "sales"},
]
BACKUP = {"JobId": "7", "SnapshotName": "nightly", "DbName": "sales", "State": "UPLOADING", "Status": "[OK]"}
RESTORE = {"JobId": "8", "Label": "old", "DbName": "sales", "State": "FINISHED", "Status": "[OK]"}


def table(number, name, kind="OLAP"):
    return {"TableId": str(number), "TableName": name, "Type": kind}


def allocations(*texts):
    return [{"ReplicaAllocation": text} for text in texts]


def warehouse(tables, answers):
    base = {
        DATABASES: LISTED,
        "SHOW PROC '/dbs/9'": [table(10, "audit_log")],
        "SHOW PROC '/dbs/2'": tables,
        "*": allocations(THREE),
    }
    return ScriptedTransport(base | answers)


def demands(transport):
    with transport.metadata() as doris:
        return [(demand.table, demand.replicas) for demand in doris.replica_demands()]


def test_each_allocation_is_listed_once_with_a_users_table_as_its_example():
    transport = warehouse(
        [table(20, "orders"), table(21, "v", "VIEW"), table(22, "totals", "MATERIALIZED_VIEW")],
        {
            "SHOW PROC '/dbs/2/20/temp_partitions'": allocations("tag.location.default: 5"),
            "SHOW PROC '/dbs/2/22/partitions'": allocations(
                "tag.location.b: 1, tag.location.a: 2", "tag.location.a: 2, tag.location.b: 1"
            ),
        },
    )
    assert demands(transport) == [
        ("sales.orders", {"default": 3}),
        ("sales.orders", {"default": 5}),
        ("sales.totals", {"a": 2, "b": 1}),
    ]
    assert not any("/21/" in sql for sql in transport.sent)


MANY = [table(100 + number, f"t{number}") for number in range(catalog.FEW_TABLES + 1)]
HIDDEN = {"SHOW PROC '/dbs/2/100/partitions'": allocations("tag.location.default: 7")}


def test_only_the_tables_that_the_short_cut_hides_are_asked_one_by_one():
    seen = [{"TABLE_SCHEMA": "sales", "TABLE_NAME": t["TableName"], "REPLICA_ALLOCATION": THREE} for t in MANY[1:]]
    transport = warehouse(MANY, {SHORT_CUT: seen} | HIDDEN)
    assert ("sales.t0", {"default": 7}) in demands(transport)
    assert sum(sql.endswith("/partitions'") for sql in transport.sent) == 2


@pytest.mark.parametrize("answer", [[], errors.Refused("Unknown column"), errors.ReplyLost("late", timed_out=True)])
def test_without_the_short_cut_every_table_is_asked(answer):
    assert ("sales.t0", {"default": 7}) in demands(warehouse(MANY, {SHORT_CUT: answer} | HIDDEN))


@pytest.mark.parametrize(
    "answers",
    [
        {"SHOW PROC '/dbs/2'": Turns([[table(20, "t")], []]), "SHOW PROC '/dbs/2/20/partitions'": errors.Refused("")},
        {DATABASES: Turns([LISTED, LISTED[:2]]), "SHOW PROC '/dbs/2'": errors.Refused("")},
    ],
    ids=["a table", "a database"],
)
def test_what_is_dropped_during_the_walk_is_left_out(answers):
    assert demands(warehouse([], answers)) == [("__internal_schema.audit_log", {"default": 3})]


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        (DATABASES, errors.MissingPrivilege("denied")),
        ("SHOW PROC '/dbs/2'", errors.Refused("busy")),
        ("SHOW PROC '/dbs/2/20/partitions'", errors.Refused("busy")),
        ("SHOW PROC '/dbs/2/20/partitions'", allocations("three")),
        ("SHOW PROC '/dbs/2/20/partitions'", [{"PartitionId": "1"}]),
    ],
)
def test_a_table_that_cannot_be_read_is_never_passed_over(sql, answer):
    with pytest.raises(errors.DorisError):
        demands(warehouse([table(20, "orders")], {sql: answer}))


def test_running_jobs_leave_out_the_ended():
    answers = {DATABASES: LISTED, "SHOW BACKUP FROM `sales`": [BACKUP], "SHOW BRIEF RESTORE FROM `sales`": [RESTORE]}
    with ScriptedTransport(answers | {"*": []}).metadata() as doris:
        assert doris.running_jobs() == (jobs.Job(jobs.JobKind.BACKUP, 7, "sales", "nightly", "UPLOADING"),)
        assert doris.databases() == ("sales",)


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

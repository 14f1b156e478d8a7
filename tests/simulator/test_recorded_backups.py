"""Sends the simulator the backup statements that a real FE was sent, and compares the replies."""

import json
import re

import pytest

from doris_admin_operator.sandbox.doris import catalog, errors
from doris_admin_operator.sandbox.doris.deployment import Deployment
from tests.api.samples import SHARED

CORPUS = SHARED / "corpus" / "doris-fe"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the replies of a real FE are not in ../shared")

# Other tests compare these.
OTHER_SUBJECTS = ("SHOW PROC", "SHOW FRONTENDS", "SHOW BACKENDS")
NOT_MODELLED = {"The bucket does not exist.": "every bucket exists in the simulated storage"}
# Task ids and the pace of a transfer are the backends'. RestoreObjs repeats a snapshot's Details.
UNCOMPARED_COLUMNS = ("RepoId", "UnfinishedTasks", "Progress", "RestoreObjs")
TIMESTAMP = re.compile(r"\d{4}(-\d\d){5}")
SHOP = ["it's a `订单\" table", "co1", "ssd", "co2", "auto_empty", "cold", "minload", "plain", "dyn", "parts"]


def awkward_tables(doris):
    create = doris.cluster.create_table
    for name in SHOP:
        create("shop", name, buckets=1)
    create("shop", "v", kind=catalog.TableKind.VIEW)
    for database in "shop", "mvs":
        create(database, "mv", buckets=1, kind=catalog.TableKind.MATERIALIZED_VIEW)
    create("订单", "N/A", buckets=1)
    create("tmpp", "t", buckets=1)
    doris.sql("ALTER TABLE tmpp.t ADD TEMPORARY PARTITION staging VALUES LESS THAN (10)")
    doris.sql("CREATE DATABASE emptydb")


def comparable(column, cell):
    if cell is None:
        return None
    if column.endswith("Time") or column == "Timestamp":
        return re.sub(r"\d", "0", cell)
    if column == "JobId":
        return cell if cell == "-1" else "an id"
    if column == "BackupObjs":
        return sorted(cell[1:-1].split("], ["))
    if column == "Details":
        details = json.loads(cell)
        listed = {key: sorted(each["name"] for each in details[key]) for key in details if key.endswith("_list")}
        return details | listed | {"backup_time": None}
    return cell


def cells(rows):
    return [
        {column: comparable(column, cell) for column, cell in row.items() if column not in UNCOMPARED_COLUMNS}
        for row in rows
    ]


class Replay:
    def __init__(self, doris):
        self.doris = doris
        # The simulator's timestamp of a snapshot, by the recorded one.
        self.timestamps = {}

    def ask(self, entry):
        statement = TIMESTAMP.sub(lambda found: self.timestamps.get(found[0], found[0]), entry["statement"])
        self.doris.world.faults.storage_down = entry["state"] == "Nothing listens at the endpoint."
        return self.doris.sql(statement, user=entry["user"], password="" if entry["user"] == "root" else "secret")

    def check(self, entry):
        if "error" in entry:
            if "read only repository" in entry["state"] and entry["statement"].startswith("DROP REPOSITORY"):
                # This check's second successful DROP is not recorded, because its reply was the same as the first.
                self.ask(entry)
            with pytest.raises(errors.SqlError) as caught:
                self.ask(entry)
            assert {"code": caught.value.code, "text": caught.value.message} == entry["error"], entry["statement"]
            return
        recorded = [dict(zip(entry["columns"], row, strict=True)) for row in entry["rows"]]
        if recorded and "State" in entry["columns"]:
            self.doris.wait(lambda: self.ask(entry)[-1]["State"] == recorded[-1]["State"], 120)
        rows = self.ask(entry)
        assert [list(row) for row in rows] == [list(row) for row in recorded], entry["statement"]
        assert cells(rows) == cells(recorded), entry["statement"]
        for ours, theirs in zip(rows, recorded, strict=True):
            if theirs.get("Timestamp"):
                self.timestamps[theirs["Timestamp"]] = ours["Timestamp"]


@pytest.mark.parametrize(
    ("name", "prepare"),
    [("backup-with-timeout", None), ("contract-backups-without-timeout", None), ("backup-awkward", awkward_tables)],
)
def test_the_simulator_replies_as_the_real_frontend_did(world, name, prepare):
    doris = Deployment(world, backends=4)
    if prepare:
        prepare(doris)
    replay = Replay(doris)
    for entry in json.loads((CORPUS / f"{name}.json").read_text(encoding="utf-8")):
        if not entry["statement"].startswith(OTHER_SUBJECTS) and entry["state"] not in NOT_MODELLED:
            replay.check(entry)

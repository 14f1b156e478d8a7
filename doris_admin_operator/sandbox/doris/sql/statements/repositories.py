"""Repositories, and the snapshots in them. No statement deletes a snapshot."""

import dataclasses
import json
import re

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.state import catalog, storage, users

_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}")
_COLUMNS = ("RepoId", "RepoName", "CreateTime", "IsReadOnly", "Location", "Broker", "Type", "ErrMsg")


def find(call: Call, name: str) -> storage.Repository:
    if name not in call.cluster.repositories:
        raise errors.refusal(f"Repository {name} does not exist")
    return call.cluster.repositories[name]


def _find_to_change(call: Call, name: str) -> storage.Repository:
    if name not in call.cluster.repositories:
        raise errors.refusal("Repository does not exist")
    return call.cluster.repositories[name]


def _create(call: Call) -> None:
    words, cluster = call.words, call.cluster
    name = words.name()
    words.expect("WITH")
    kind = words.one_of(storage.S3, storage.HDFS)
    words.expect("ON LOCATION")
    location, properties = words.raw_string(), words.properties()
    words.end()
    if not _NAME.fullmatch(name):
        raise errors.refusal(f"Incorrect repository name '{name}'")
    read_only = "READ ONLY" in call.opening
    repository = storage.Repository(cluster.next_id(), name, kind, location, read_only, cluster.world.now, properties)
    if objection := repository.objection(cluster.faults):
        raise errors.refusal(f"Failed to create repository: {objection}")
    if name in cluster.repositories:
        raise errors.refusal(f"Failed to create repository: repository with same name already exist: {name}")
    cluster.repositories[name] = repository
    cluster.journal()


def _alter(call: Call) -> None:
    name, changes = call.words.name(), call.words.properties()
    call.words.end()
    repository = _find_to_change(call, name)
    merged = repository.properties | changes
    if dataclasses.replace(repository, properties=merged).objection(call.cluster.faults):
        raise errors.refusal("Repository ping failed with new properties")
    repository.properties = merged
    call.cluster.journal()


def _drop(call: Call) -> None:
    repository = _find_to_change(call, call.words.name())
    call.words.end()
    if any(job.running and job.repository is repository for job in call.cluster.jobs):
        raise errors.refusal("Backup or restore job is running on this repository. Can not drop it")
    del call.cluster.repositories[repository.name]
    call.cluster.journal()


def _show(call: Call) -> Result:
    call.words.end()
    rows: list[Row] = [
        (
            *(str(repository.id), repository.name, formats.time(repository.created_at)),
            *(formats.flag(repository.read_only), repository.location, "-", repository.type),
            repository.objection(call.cluster.faults),
        )
        for repository in call.cluster.repositories.values()
    ]
    return Result(_COLUMNS, rows)


def _show_snapshots(call: Call) -> Result:
    words, store = call.words, call.cluster.world.storage
    repository = find(call, words.name())
    conditions = words.several(words.pair, "AND") if words.accept("WHERE") else []
    words.end()
    wanted = {key.upper(): value for key, value in conditions}
    if wanted and ("SNAPSHOT" not in wanted or wanted.keys() - {"SNAPSHOT", "TIMESTAMP"}):
        raise errors.refusal('Where clause should looks like: SNAPSHOT = "your_snapshot_name" [AND TIMESTAMP = "..."]')
    objection = repository.objection(call.cluster.faults)
    if objection and not wanted:
        raise errors.refusal(f"Failed to list snapshot in repo: {repository.name}, err: {objection}")
    snapshots = {} if objection else store.snapshots(repository)
    if "TIMESTAMP" in wanted:
        asked = wanted["SNAPSHOT"], wanted["TIMESTAMP"]
        row = _details(*asked, snapshots.get(wanted["SNAPSHOT"]), objection or repository.lacks_info(*asked))
        return Result(("Snapshot", "Timestamp", "Database", "Details", "Status"), [row])
    rows: list[Row] = []
    for label in wanted.values() or sorted(snapshots):
        timestamp = snapshots[label].timestamp if label in snapshots else None
        failure = f"ERROR: Failed to get info: {objection}" if objection else "ERROR: No info file found"
        rows.append((label, timestamp, "OK" if timestamp else failure))
    return Result(("Snapshot", "Timestamp", "Status"), rows)


def _details(label: str, timestamp: str, snapshot: storage.Snapshot | None, failure: str) -> Row:
    if snapshot is None or snapshot.timestamp != timestamp:
        return label, timestamp, None, None, f"Failed to get info: {failure}"
    brief = {
        "name": label,
        "database": snapshot.database,
        "backup_time": int(snapshot.created_at * 1000),
        "content": "ALL",
        "olap_table_list": [
            {"name": table.name, "partition_names": [partition.name for partition in table.partitions]}
            for table in snapshot.tables
            if table.kind is catalog.TableKind.OLAP
        ],
        "view_list": [{"name": table.name} for table in snapshot.tables if table.kind is catalog.TableKind.VIEW],
        "odbc_table_list": [],
        "odbc_resource_list": [],
    }
    return label, timestamp, snapshot.database, json.dumps(brief, indent=2, ensure_ascii=False), "OK"


STATEMENTS = {
    "CREATE REPOSITORY": Statement(_create, privileges=(users.ADMIN,)),
    "CREATE READ ONLY REPOSITORY": Statement(_create, privileges=(users.ADMIN,)),
    "ALTER REPOSITORY": Statement(_alter, privileges=(users.ADMIN,)),
    "DROP REPOSITORY": Statement(_drop, privileges=(users.ADMIN,)),
    "SHOW REPOSITORIES": Statement(_show, Runs.LOCALLY, (users.ADMIN,)),
    "SHOW SNAPSHOT ON": Statement(_show_snapshots, Runs.LOCALLY, (users.ADMIN,)),
}

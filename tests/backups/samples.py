"""Backup resources with healthy defaults, and a rig's view of them."""

import json

from doris_admin_operator.api import kinds
from doris_admin_operator.doris import refusals
from tests.e2e import harness_manifests as manifests
from tests.proof import rig as rigs
from tests.proof import wiring

ACCESS_KEY, SECRET_KEY = "AKIAQ7ZZ3XKW0PLM", "wJ4lr/XUtn+FEM1K7MDENGbPxRfi"
REPOSITORY = {"location": "s3://backups/prod", "s3": {"endpoint": "http://s3.test:9000"}, "credentialsSecret": "keys"}
ODD_TABLES = ['say "when"', "it's", "back`tick", "two words", "订单"]


def keys(access=ACCESS_KEY, secret=SECRET_KEY, name="keys"):
    return manifests.secret(name, {"AWS_ACCESS_KEY_ID": access, "AWS_SECRET_ACCESS_KEY": secret})


def _resource(kind, name, defaults, spec):
    spec = manifests.merged({"cluster": {"name": "doris"}, **defaults}, spec)
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}, "spec": spec}


def backup(name="first", **spec):
    return _resource(kinds.BACKUP, name, {"repository": REPOSITORY}, spec)


def restore(name="back", **spec):
    return _resource(kinds.RESTORE, name, {} if "snapshot" in spec else {"backup": "first"}, spec)


def schedule(name="nightly", **spec):
    return _resource(kinds.BACKUP_SCHEDULE, name, {"repository": REPOSITORY, "schedule": "*/10 * * * *"}, spec)


def cluster(fe=1, be=3, tables=({},), version="4.0.2", **spec):
    """On the line whose replies are recorded."""
    rig = rigs.running(manifests.doris_cluster(fe=fe, be=be, version=version, **spec), keys(), tables=tables)
    rig.world.faults.storage_keys = {ACCESS_KEY: SECRET_KEY}
    return rig


def stored(rig, body):
    return rig.kube.all(body["kind"]).get(body["metadata"]["name"])


def status(rig, body):
    return stored(rig, body).get("status", {})


def ready(rig, body):
    return next((each for each in status(rig, body).get("conditions", ()) if each["type"] == "Ready"), {})


def wait(rig, condition, body, seconds=1800):
    __tracebackhide__ = True
    try:
        return rig.until(condition, seconds)
    except AssertionError as error:
        raise AssertionError(f"{json.dumps(stored(rig, body), indent=1)}\n{error}") from None


def reaches(rig, body, reason, seconds=1800):
    """Returns the message of its Ready condition."""
    __tracebackhide__ = True
    wait(rig, lambda: ready(rig, body).get("reason") == reason, body, seconds)
    return ready(rig, body)["message"]


def finish(rig, body, reason="Succeeded", seconds=1800):
    """Applies it if it is new, and runs until it has ended for that reason."""
    __tracebackhide__ = True
    if stored(rig, body) is None:
        rig.apply(body)
    wait(rig, lambda: "annotations" in stored(rig, body)["metadata"], body, seconds)
    assert ready(rig, body)["reason"] == reason, ready(rig, body)
    assert not stored(rig, body)["metadata"].get("finalizers")
    return ready(rig, body)["message"]


def begin(rig, body):
    """Runs until its transfer is under way. That lasts until `resume`."""
    rig.world.faults.transfer_seconds = 10**6
    rig.apply(body)
    wait(rig, lambda: any("percent" in job for job in status(rig, body).get("jobs", ())), body)


def resume(rig):
    rig.world.faults.transfer_seconds = 20


def refuse_reads(monkeypatch, words, error):
    query = wiring._TappedConnection.query

    def refusing(connection, sql, **options):
        if words in sql:
            raise refusals.of_statement(1105, error)
        return query(connection, sql, **options)

    monkeypatch.setattr(wiring._TappedConnection, "query", refusing)


def delete(rig, body):
    rig.delete(kinds.of(body), body["metadata"]["name"])


def sent(rig, opening):
    return [statement for statement in rig.statements() if statement.startswith(opening)]


def jobs(rig):
    return [(job.kind, job.database.name, job.state) for job in rig.doris.jobs]


def tables(rig, database="sales"):
    """The number of tablets in each."""
    return {name: len(list(table.tablets)) for name, table in rig.doris.catalog.databases[database].tables.items()}


def strand(rig, job):
    """Changes the master while the job makes its snapshots."""
    while job.state != "SNAPSHOTING":
        rig.world.advance(1)
    rig.nodes.kill(rigs.NAMESPACE, rig.master())
    rig.world.advance(30)

import pytest

from doris_admin_operator.cli.plugin import failure
from doris_admin_operator.cli.plugin.verbs import backup
from doris_admin_operator.forecast.findings import Verdict
from tests.backups import samples
from tests.cli.plugin import rigs


@pytest.fixture
def rig(monkeypatch):
    rig = samples.cluster(be=4)
    monkeypatch.setattr("time.sleep", lambda _: rig.run(10))
    return rig


def start(rig):
    request = backup.Request(location="s3://backups/prod", endpoint="http://s3.test:9000", secret="keys")
    return rig.kube.create(backup.manifest(rig.kube, rig.body(), request, rig.world.now))


def test_waiting_ends_with_the_backup_and_says_what_it_left_out(rig, capsys):
    rig.seed("daily", kind="MATERIALIZED_VIEW")
    assert backup.wait(rig.kube, start(rig))["status"]["phase"] == "Succeeded"
    assert "materialized views sales.daily" in capsys.readouterr().err


def test_waiting_fails_with_the_backup(rig):
    body = samples.backup(databases=[{"name": "absent"}])
    rig.apply(body)
    with pytest.raises(failure.Failure, match=r"the backup first failed: .*absent"):
        backup.wait(rig.kube, samples.stored(rig, body))


def test_a_plan_waits_for_a_running_backup_and_goes_on(rig):
    start(rig)
    rig.until(lambda: any(statement.startswith("BACKUP") for statement in rig.statements()))
    found = rigs.forecast(rig, lambda rig: rig.scale("be", 3))
    assert (found.verdict, rigs.changes(found)) == (Verdict.COMPLETES, ["Wait", "Drain", "ScaleIn"])

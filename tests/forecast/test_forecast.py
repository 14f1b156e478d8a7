"""A plan beside what the operator then does to the simulated Doris."""

import re

import pytest

from doris_admin_operator.api import names
from doris_admin_operator.cli.plugin import failure
from doris_admin_operator.cli.plugin.verbs.plan import planning, printing
from doris_admin_operator.forecast.findings import Fate, Verdict
from tests.cli.plugin import rigs
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.rig import Rig

GIB = 2**30


def five_followers():
    return rigs.integrated(fe={"replicas": 5, "electionNumber": 5}, be=3)


def led_by_a_leaver():
    rig = five_followers()
    rig.make_master("doris-fe-4")
    return rig


def with_config(**spec):
    config = manifests.config_map("be-conf", {"be.conf": "sys_log_level = INFO\n"})
    be = {"replicas": 3, "configMapInfo": {"configMapName": "be-conf", "resolveKey": "be.conf"}}
    return rigs.integrated(config, fe=1, be=be, **spec)


def change_config(rig):
    rig.apply(manifests.config_map("be-conf", {"be.conf": "sys_log_level = WARNING\n"}))


def with_password():
    rig = rigs.integrated(secret("first"), fe=1, be=3, authSecret="auth")
    rig.login = ("root", "first")
    return rig


def secret(password):
    return manifests.auth_secret("auth", "root", password)


def shrink_followers(rig):
    rig.edit("fe", replicas=3, electionNumber=3)


EDITS = {
    "a BE scale-in": (lambda: rigs.integrated(be=5), lambda rig: rig.scale("be", 3), 1, 0),
    "an FE scale-in": (five_followers, shrink_followers, 2, 0),
    "an FE scale-in that takes the master": (led_by_a_leaver, shrink_followers, 3, 0),
    "an upgrade": (rigs.integrated, lambda rig: rig.upgrade("3.1.0", "fe", "be"), 2, 7),
    "a compute group's scale-in": (rigs.decoupled, lambda rig: rig.scale("cg1", 2), 2, 0),
    "a compute group's removal": (
        rigs.decoupled,
        lambda rig: rig.patch({"computeGroups": rig.body()["spec"]["computeGroups"][:1]}),
        4,
        0,
    ),
    "a compute group's new image": (rigs.decoupled, lambda rig: rig.upgrade("3.0.9", "cg1"), 0, 3),
    "a scale-in and an upgrade at once": (
        lambda: rigs.integrated(be=5),
        lambda rig: (rig.scale("be", 4), rig.upgrade("3.0.9", "be")),
        5,
        4,
    ),
    "a volume that takes over a default claim": (
        lambda: rigs.integrated(be={"replicas": 3, "persistentVolumes": None}),
        lambda rig: rig.edit("be", persistentVolumes=manifests.volumes("mine", manifests.STORAGE_DIR, "1Ti")),
        2,
        3,
    ),
    "a scale-out": (rigs.integrated, lambda rig: (rig.scale("be", 6), rig.scale("fe", 4)), 0, 0),
    "an observer's promotion": (
        lambda: rigs.integrated(fe=5, be=3),
        lambda rig: rig.edit("fe", electionNumber=5),
        2,
        2,
    ),
    "a replaced backend": (rigs.integrated, lambda rig: rig.annotate(names.REPLACE, "doris-be-1"), 0, 1),
    "a replaced backend that takes loads": (
        lambda: clusters.integrated(be=4),
        lambda rig: rig.annotate(names.REPLACE, "doris-be-1"),
        1,
        1,
    ),
    "a scale-in that deletes the volume": (
        lambda: rigs.integrated(be={"replicas": 4, "deleteDrainedVolumes": True}),
        lambda rig: rig.scale("be", 3),
        1,
        0,
    ),
    "a removed broker": (lambda: rigs.integrated(broker=2), lambda rig: rig.patch({"brokerSpec": None}), 1, 0),
    "a changed ConfigMap": (lambda: with_config(enableRestartWhenConfigChange=True), change_config, 4, 3),
    "closing an open cluster": (
        lambda: rigs.integrated(generatePasswords=False),
        lambda rig: rig.patch({"generatePasswords": True}),
        2,
        7,
    ),
    "a changed password": (with_password, lambda rig: rig.apply(secret("second")), 1, 0),
}


@pytest.mark.parametrize(("bring_up", "edit", "least_statements", "restarts"), EDITS.values(), ids=EDITS)
def test_the_plan_is_what_the_audit_and_the_pods_later_record(bring_up, edit, least_statements, restarts):
    rig = bring_up()
    rig.tap.writes.clear()
    recorded, version = len(rig.audit()), rig.kube.wakeups

    found = rigs.forecast(rig, edit)
    assert (rig.tap.writes, rig.kube.wakeups) == ([], version)
    edit(rig)
    rig.run(30)
    rig.settle()

    assert found.verdict == Verdict.COMPLETES
    assert found.statements == [record.sql for record in rig.audit()[recorded:]]
    assert found.restarts == rig.restarts()
    deleted_claims = {write[2] for write in rig.tap.writes if write[:2] == ("delete", "PersistentVolumeClaim")}
    assert set(re.findall(r"Deleting the claim ([\w-]+)", str(found.actions))) == deleted_claims
    assert len(found.statements) >= least_statements
    assert len(found.restarts) == restarts


def test_an_upgrade_ends_with_balancing_on_though_no_statement_resumes_it():
    rig = rigs.integrated()
    rig.upgrade("3.1.0", "fe", "be")
    rig.run(30)
    rig.settle()
    assert not [sql for sql in rig.statements() if '"false"' in sql]
    assert {row["Value"] for row in rig.sql("SHOW FRONTEND CONFIG LIKE 'disable_%balance'")} == {"false"}


@pytest.mark.parametrize("bring_up", [rigs.integrated, rigs.decoupled])
def test_a_cluster_at_rest_has_nothing_to_do(bring_up):
    found = rigs.forecast(bring_up(), lambda rig: None)
    assert (found.verdict, found.actions, found.assumptions) == (Verdict.NO_CHANGE, [], [])


def test_a_scale_in_gives_the_data_to_move_and_the_disk_use_afterwards():
    rig = rigs.integrated(tables=({"buckets": 16},))
    held = int(rig.members("BACKENDS", "TabletNum")["doris-be-3"])
    size = rig.members("BACKENDS", "DataUsedCapacity")["doris-be-3"]

    found = rigs.forecast(rig, lambda rig: rig.scale("be", 3))
    rig.scale("be", 3)
    rig.settle()
    rig.run(120)

    (move,), (disks,) = found.moves, found.disks
    assert (move.pod, move.fate, move.tablets) == ("doris-be-3", Fate.DRAINED, held)
    assert f"{move.data_bytes / GIB:.3f} GB" == size
    assert (disks.before.backends, disks.after.backends, disks.after.total_bytes) == (4, 3, 300 * GIB)
    assert round(100 * disks.after.used_bytes / (300 * GIB)) == rig.status()["doris"]["disk"]["usedPercent"]


def test_grown_volumes_show_in_the_disk_use():
    volumes = manifests.volumes("storage", manifests.STORAGE_DIR, "150Gi")
    found = rigs.forecast(rigs.integrated(), lambda rig: rig.edit("be", persistentVolumes=volumes))
    assert (found.verdict, found.restarts, found.disks[0].after.total_bytes) == (Verdict.COMPLETES, [], 600 * GIB)


HELD = {
    "replicas_fit": lambda rig: rig.scale("be", 2),
    "quorum_of_three": lambda rig: rig.scale("fe", 1),
    "upgrade_path": lambda rig: rig.upgrade("2.1.7", "be"),
}


@pytest.mark.parametrize(("guard", "edit"), HELD.items(), ids=HELD)
def test_an_unsafe_edit_is_held_in_the_words_that_status_later_has(guard, edit):
    rig = rigs.integrated()
    found = rigs.forecast(rig, edit)
    edit(rig)
    hold = rig.held(guard)

    assert (found.verdict, found.statements, found.restarts) == (Verdict.HELD, [], [])
    assert (found.holds[0].override, found.holds[0].message) == (hold["override"], hold["message"])


def test_a_drain_that_an_override_starts_and_doris_cannot_finish_is_held():
    def edit(rig):
        rig.scale("be", 2)
        rig.annotate(names.OVERRIDE, "replicas_fit=doris-be-2")

    found = rigs.forecast(rigs.integrated(be=3), edit)
    assert (found.verdict, found.holds[0].guard, found.moves) == (Verdict.HELD, "drain_first", [])


def test_a_missing_config_map_holds_the_plan():
    named = {"configMapName": "absent", "resolveKey": "be.conf"}
    found = rigs.forecast(rigs.integrated(), lambda rig: rig.edit("be", configMapInfo=named))
    assert found.verdict == Verdict.HELD
    assert "ConfigMap absent does not exist" in found.message


def test_a_config_that_restarts_nothing_says_so():
    found = rigs.forecast(with_config(), change_config)
    assert found.restarts == []
    assert any("The config of beSpec has changed since" in warning for warning in found.warnings)


def test_a_plan_in_the_middle_of_a_drain_has_only_what_is_left():
    rig = rigs.integrated()
    rig.world.faults.clone_bytes_per_second = 0
    rig.scale("be", 3)
    rig.until(rig.statements)
    rig.run(10)

    assert rigs.changes(rigs.forecast(rig, lambda rig: None)) == ["ScaleIn"]
    assert rigs.changes(rigs.forecast(rig, lambda rig: rig.scale("be", 4))) == ["CancelDrain"]


def test_a_compute_drain_that_doris_does_not_show_yet_is_seen_through():
    rig = rigs.decoupled()
    rig.scale("cg1", 2)
    rig.until(lambda: rig.memory().get("drains", {}).get("doris-cg1-2", {}).get("acknowledged"))
    assert rigs.changes(rigs.forecast(rig, lambda rig: None)) == ["DropMember", "ScaleIn"]


def test_a_plan_at_any_moment_of_a_roll_has_the_restarts_that_are_left():
    rig = rigs.integrated(fe=1, be=3)
    rig.upgrade("3.0.9", "be", "fe")
    seen = []
    while not seen or not rig.is_true("Ready"):
        rig.run(15)
        found = planning.project(rigs.vantage(rig), rig.body(), (), rig.world.now)
        seen.append((found.verdict in (Verdict.COMPLETES, Verdict.NO_CHANGE), rig.restarts() + found.restarts))
    assert seen == [(True, rig.restarts())] * len(seen)


def test_an_election_and_a_pause_are_named_as_assumptions():
    def edit(rig):
        clusters.restart(rig, "fe")
        rig.annotate(names.PAUSED, "true")

    paused, election = rigs.forecast(led_by_a_leaver(), edit).assumptions
    assert "paused" in paused
    assert "When doris-fe-4 stops there is an election" in election


@pytest.mark.parametrize(
    ("manifest", "order"),
    [
        (manifests.doris_cluster(fe=3, broker=1), ["doris-fe", "doris-be", "doris-broker"]),
        (manifests.disaggregated_cluster(), ["doris-ms", "doris-fe", "doris-cg1"]),
    ],
    ids=["integrated", "decoupled"],
)
def test_a_new_cluster_is_created_in_order(manifest, order):
    found = rigs.forecast(Rig(), lambda rig: rig.apply(manifest))
    created = [action.message.split()[2] for action in found.actions if "Creating StatefulSet" in action.message]
    assert (found.verdict, created, found.restarts) == (Verdict.COMPLETES, order, [])
    assert rigs.changes(found).count("CloseAccount") == 2


def test_hibernating_and_waking_are_planned_though_doris_sleeps():
    rig = rigs.integrated()
    asleep = rigs.forecast(rig, lambda rig: rig.patch({"hibernate": True}))
    rig.patch({"hibernate": True})
    rig.until(lambda: rig.is_true("Hibernated"))
    awake = rigs.forecast(rig, lambda rig: rig.patch({"hibernate": False}))

    assert [action.reason for action in asleep.actions] == ["Hibernate"] * 2
    assert [action.message.split()[1] for action in awake.actions] == ["doris-fe", "doris-be"]
    assert asleep.verdict == awake.verdict == Verdict.COMPLETES
    assert "Doris does not answer now" in awake.assumptions[0]


def test_no_plan_is_made_when_only_the_plugin_cannot_reach_doris():
    rig = rigs.integrated(fe=1)
    rig.nodes.hang(rig.key.namespace, "doris-fe-0")
    with pytest.raises(failure.Failure, match="without reading Doris"):
        rigs.forecast(rig, lambda rig: rig.scale("be", 3))


def text_of(found):
    plan = planning.ClusterPlan("DorisCluster", "data", "doris", False, found.restarts, found)
    return "\n".join(printing.lines(planning.Result(True, (), [plan])))


def test_the_text_shows_the_statement_and_no_password():
    text = text_of(rigs.forecast(with_password(), lambda rig: rig.apply(secret("second"))))
    assert 'SET PASSWORD = "***"' in text
    assert "second" not in text


@pytest.mark.parametrize("drop", ["DROP TABLE sales.events", "ALTER TABLE sales.events DROP PARTITION d1"])
def test_a_last_replica_in_the_recycle_bin_is_foreseen(drop):
    rig = rigs.integrated(be=5, tables=({"table": "events", "partitions": ["d1", "d2"], "replicas": 1},))
    rig.run(120)
    rig.sql(drop)
    rig.run(600)
    found = rigs.forecast(rig, lambda rig: rig.scale("be", 3))
    assert (found.verdict, found.holds[0].guard) == (Verdict.HELD, "recycle_bin_is_kept")
    assert "sales.events" in found.message
    assert any("one replica" in each for each in found.assumptions)


def test_a_replaced_compute_node_loses_only_its_cache():
    rig = rigs.decoupled()
    found = rigs.forecast(rig, lambda rig: rig.annotate(names.REPLACE, "doris-cg1-0"))
    assert Fate.UNCACHED in {move.fate for move in found.moves} <= {Fate.UNCACHED, Fate.DRAINED}


def test_a_returning_cluster_that_needs_a_roll_pauses_the_balancer_once():
    rig = rigs.integrated()
    manifest = manifests.doris_cluster(be={"requests": {"cpu": 1}, "replicas": 3})
    rig.delete(rig.key.kind, rig.key.name)
    rig.run(400)
    found = rigs.forecast(rig, lambda rig: rig.apply(manifest))
    assert len([sql for sql in found.statements if '"disable_balance" = "true"' in sql]) == 1

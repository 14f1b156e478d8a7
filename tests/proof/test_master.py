"""A master that must leave, one that has lost its quorum, and a decoupled FE that would found a second cluster."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.runtime.telemetry import status_gauges
from tests.proof import clusters
from tests.proof.clusters import harmless
from tests.proof.kubernetes import NAMESPACE

THREE = {"replicas": 3, "electionNumber": 3}


def to_one_follower(cluster):
    cluster.edit("fe", replicas=1, electionNumber=1, allowQuorumBelowThree=True)


@pytest.mark.parametrize("master", ["doris-fe-0", "doris-fe-1", "doris-fe-2"])
@pytest.mark.parametrize("kind", [clusters.integrated, clusters.decoupled])
def test_three_followers_become_one_and_three_again_with_one_change_of_master(kind, master):
    cluster = kind(fe=THREE)
    cluster.make_master(master)
    masters = clusters.masters(cluster)
    to_one_follower(cluster)
    cluster.settle()
    assert cluster.members("FRONTENDS") == {"doris-fe-0": "true"}
    cluster.edit("fe", **THREE)
    cluster.settle()
    assert set(cluster.members("FRONTENDS", "Role").values()) == {"FOLLOWER"}
    assert (masters, cluster.restarts()) == (list(dict.fromkeys([master, "doris-fe-0"])), [])
    assert "step_downs" not in cluster.memory()
    assert harmless(cluster)


def test_the_unwanted_master_of_two_followers_hands_over_and_says_what_that_costs():
    cluster = clusters.integrated(fe=2)
    cluster.make_master("doris-fe-1")
    cluster.scale("fe", 1)
    cluster.settle()
    assert cluster.members("FRONTENDS") == {"doris-fe-0": "true"}
    (handover,) = [record for record in cluster.audit() if record.reason == "StepDown"]
    assert (handover.outcome, "With 2 followers" in handover.message) == ("ok", True)


def test_a_change_of_mind_just_after_the_handover_keeps_all_three():
    cluster = clusters.integrated(fe=3)
    cluster.make_master("doris-fe-2")
    to_one_follower(cluster)
    cluster.reconcile()
    cluster.edit("fe", **THREE)
    clusters.restart(cluster, "fe")
    cluster.settle()
    assert not any("DROP" in statement for statement in cluster.statements())
    assert harmless(cluster)


def test_without_the_journals_port_a_master_is_restarted_where_any_winner_will_do():
    cluster = clusters.integrated(fe={"replicas": 5, "electionNumber": 5})
    cluster.make_master("doris-fe-4")
    cluster.world.faults.journal_port_blocked = True
    cluster.edit("fe", **THREE)
    cluster.settle()
    assert (cluster.restarts(), len(cluster.members("FRONTENDS"))) == (["doris-fe-4"], 3)
    assert harmless(cluster)


@pytest.mark.parametrize("followers", [2, 3])
def test_without_the_journals_port_no_master_is_restarted_in_vain_and_opening_it_ends_the_hold(followers):
    cluster = clusters.integrated(fe=followers)
    cluster.make_master("doris-fe-1")
    cluster.world.faults.journal_port_blocked = True
    to_one_follower(cluster)
    assert "reach port 9010" in cluster.held("master_steps_down")["message"]
    cluster.run(3600)
    assert (cluster.restarts(), cluster.statements(), cluster.is_true("Stalled")) == ([], [], True)
    assert len(cluster.audit()) < 20
    cluster.world.faults.journal_port_blocked = False
    cluster.settle()
    assert cluster.members("FRONTENDS") == {"doris-fe-0": "true"}


def test_the_override_restarts_the_master_once():
    cluster = clusters.integrated(fe=3)
    cluster.make_master("doris-fe-2")
    cluster.world.faults.journal_port_blocked = True
    to_one_follower(cluster)
    cluster.override(cluster.held("master_steps_down"))
    cluster.run(1800)
    assert (cluster.restarts(), cluster.held("master_steps_down")["member"]) == (["doris-fe-2"], "doris-fe-1")
    assert harmless(cluster)


def test_step_downs_end_in_a_hold_when_the_unwanted_fe_keeps_winning():
    cluster = clusters.integrated(fe=2)
    cluster.make_master("doris-fe-1")
    cluster.world.faults.preferred_master = cluster.process("doris-fe-1").launch.host
    cluster.scale("fe", 1)

    def fail_over_at_once():
        if cluster.master() == "doris-fe-0":
            cluster.nodes.kill(NAMESPACE, "doris-fe-0")

    cluster.before_pass = fail_over_at_once
    assert "3 masters stepped down" in cluster.held("master_steps_down", 7200)["message"]
    cluster.run(1800)
    assert [each[0] for each in cluster.actions()] == ["handover"] * 3


def has_master(cluster):
    return [value for name, _, value in status_gauges.samples(cluster.status()) if name == "cluster_has_master"]


@pytest.mark.parametrize("how", ["frozen", "gone"])
def test_a_master_without_its_followers_is_no_quorum(how):
    cluster = clusters.integrated(fe=3, be=4)
    for pod in ("doris-fe-1", "doris-fe-2"):
        cluster.world.hang(cluster.process(pod)) if how == "frozen" else clusters.keep_down(cluster, pod)
    cluster.run(25)
    assert cluster.doris.acting_master
    assert "1 of 3 followers are alive, and a write needs 2" in cluster.condition("Quorum")["message"]
    cluster.scale("be", 3)
    for _ in range(60):
        cluster.tick()
        assert (cluster.is_true("Ready"), has_master(cluster)) == (False, [False])
    assert (cluster.condition("Stalled")["reason"], cluster.statements()) == ("QuorumLost", [])


def test_a_master_that_does_not_answer_beside_unready_followers_is_no_quorum():
    cluster = clusters.integrated(fe=3)
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod)
    cluster.until(lambda: not cluster.is_true("Quorum"))
    cluster.world.faults.lose_reply_to += ["SHOW FRONTENDS"] * 100
    cluster.run(15)
    assert (cluster.condition("Connected")["reason"], has_master(cluster)) == ("Unreachable", [False])


def test_a_growing_quorum_never_reads_as_lost():
    cluster = clusters.integrated(fe=1)
    cluster.scale("fe", 3)
    cluster.tick()
    verdicts = set()
    cluster.until(lambda: verdicts.add(cluster.condition("Quorum")["status"]) or cluster.is_true("Ready"))
    assert verdicts == {"True"}


@pytest.mark.parametrize("persistent", [True, False], ids=["on volumes", "on none"])
def test_rolling_decoupled_fes_twice_founds_no_second_cluster(persistent):
    cluster = clusters.decoupled(fe=THREE, persistent=persistent, writing=False)
    for token in "12":
        clusters.restart(cluster, "fe", token)
        cluster.settle()
    assert sorted(cluster.restarts()) == sorted([*cluster.pods("fe")] * 2)
    assert harmless(cluster)


@pytest.mark.parametrize("operator_runs", [True, False], ids=["the operator runs", "it is down"])
def test_each_decoupled_follower_in_turn_is_first_and_loses_its_volume(operator_runs):
    cluster = clusters.decoupled(fe=THREE, writing=False)
    for pod in ("doris-fe-0", "doris-fe-1", "doris-fe-2"):
        assert next(iter(cluster.doris.cloud.instance.sql_nodes)).host.startswith(pod)
        cluster.operator_runs = operator_runs
        clusters.lose_claims(cluster, pod)
        cluster.run(600)
        cluster.operator_runs = True
        cluster.settle()
    assert cluster.restarts() == []
    assert harmless(cluster)


def test_an_emptied_decoupled_follower_is_dropped_also_after_the_memory_was_lost():
    cluster = clusters.decoupled(fe=THREE, writing=False)
    cluster.delete(kinds.CONFIG_MAP, "doris-ddc-memory")
    clusters.lose_claims(cluster, "doris-fe-1")
    cluster.run(30)
    cluster.settle()
    assert harmless(cluster)


def test_a_decoupled_follower_is_replaced_on_request():
    cluster = clusters.decoupled(fe=THREE, writing=False)
    cluster.annotate(names.REPLACE, "doris-fe-0")
    cluster.settle()
    assert cluster.restarts() == ["doris-fe-0"]
    assert harmless(cluster)


def test_a_decoupled_cluster_reports_no_unhealthy_tablets():
    cluster = clusters.decoupled()
    assert cluster.condition("TabletsHealthy")["reason"] == "NoReplicas"
    assert "cluster_unhealthy_tablets" not in {name for name, _, _ in status_gauges.samples(cluster.status())}
    assert cluster.condition("Ready")["message"] == "Doris confirms every member."


def test_a_recovery_annotation_that_is_left_on_is_named():
    cluster = clusters.integrated(fe=3, writing=False)
    annotation = {"metadata": {"annotations": {"selectdb.com.doris/recovery": "true"}}}
    cluster.kube.patch(kinds.POD, NAMESPACE, "doris-fe-1", annotation)
    cluster.run(30)
    assert "doris-fe-1" in cluster.warnings()["RecoveryModeLeftOn"]

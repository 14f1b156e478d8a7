"""FEs leaving, joining, changing role and losing their metadata."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.proof import clusters
from tests.proof.clusters import harmless, names_of
from tests.proof.kubernetes import NAMESPACE


def roles(cluster):
    return "".join(role[0] for _, role in sorted(cluster.members("FRONTENDS", "Role").items()))


def test_followers_join_one_at_a_time_and_no_pod_restarts():
    cluster = clusters.integrated(fe=1)
    cluster.scale("fe", 5)
    joining = []
    cluster.until(
        lambda: (
            joining.append(sum(name in cluster.pods() and not cluster.process(name) for name in names_of("fe", (1, 2))))
            or cluster.is_true("Ready")
        )
    )
    assert max(joining) <= 1
    assert roles(cluster) == "FFFOO"
    assert cluster.restarts() == []
    assert harmless(cluster)


def test_an_observer_that_left_can_come_back():
    cluster = clusters.integrated(fe=5)
    cluster.scale("fe", 3)
    cluster.settle()
    assert roles(cluster) == "FFF"
    assert not {"meta-doris-fe-3", "meta-doris-fe-4"} & set(cluster.claims())
    cluster.scale("fe", 5)
    cluster.settle()
    assert roles(cluster) == "FFFOO"
    assert harmless(cluster)


@pytest.mark.parametrize("delay", range(0, 20, 5))
def test_an_ordinal_that_is_wanted_again_while_it_leaves_comes_back(delay):
    cluster = clusters.integrated(fe=5)
    cluster.scale("fe", 3)
    cluster.reconcile()
    cluster.run(delay)
    cluster.scale("fe", 5)
    cluster.settle()
    assert roles(cluster) == "FFFOO"
    assert harmless(cluster)


@pytest.mark.parametrize("master", ["doris-fe-3", "doris-fe-4"])
def test_a_master_that_leaves_steps_down_once_and_the_quorum_holds(master):
    cluster = clusters.integrated(fe={"replicas": 5, "electionNumber": 5})
    cluster.make_master(master)
    cluster.tap.writes.clear()
    cluster.edit("fe", replicas=3, electionNumber=3)
    cluster.settle()
    assert roles(cluster) == "FFF"
    assert (cluster.restarts(), [each[0] for each in cluster.actions()].count("handover")) == ([], 1)
    assert harmless(cluster)


def test_three_followers_do_not_become_fewer_without_the_opt_in():
    cluster = clusters.integrated(fe=4)
    cluster.scale("fe", 1)
    assert "allowQuorumBelowThree" in cluster.held("quorum_of_three")["message"]
    assert cluster.actions() == []


@pytest.mark.parametrize("master", ["doris-fe-0", "doris-fe-1", "doris-fe-2"])
@pytest.mark.parametrize("way", ["the opt-in", "the override"])
def test_three_followers_become_one_with_no_loss_of_quorum(master, way):
    cluster = clusters.integrated(fe=3)
    cluster.make_master(master)
    cluster.scale("fe", 1)
    if way == "the opt-in":
        cluster.edit("fe", allowQuorumBelowThree=True)
    else:
        cluster.override(cluster.held("quorum_of_three"))
    cluster.settle()
    assert cluster.members("FRONTENDS") == {"doris-fe-0": "true"}
    assert harmless(cluster)


def test_election_number_changes_roles_both_ways_and_unset_means_three():
    cluster = clusters.integrated(fe=5)
    cluster.edit("fe", electionNumber=5)
    cluster.settle()
    assert roles(cluster) == "FFFFF"
    cluster.make_master("doris-fe-4")
    cluster.edit("fe", electionNumber=None)
    cluster.settle()
    assert roles(cluster) == "FFFOO"
    assert set(cluster.restarts()) == names_of("fe", (3, 4))
    assert harmless(cluster)


def test_a_live_follower_stays_while_the_others_could_not_do_without_it():
    cluster = clusters.integrated(fe={"replicas": 5, "electionNumber": 5})
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod)
    cluster.run(30)
    cluster.edit("fe", replicas=3, electionNumber=3)
    assert "doris-fe-1" in cluster.held("quorum_is_kept")["message"]
    assert cluster.statements() == []
    assert harmless(cluster)


def test_a_dead_follower_leaves_first():
    cluster = clusters.integrated(fe={"replicas": 5, "electionNumber": 5})
    clusters.keep_down(cluster, "doris-fe-3")
    cluster.run(30)
    cluster.edit("fe", replicas=3, electionNumber=3)
    cluster.settle()
    assert "doris-fe-3" in cluster.statements()[0]
    assert harmless(cluster)


@pytest.mark.parametrize("readmits", [True, False], ids=["Doris would readmit it", "Doris would not"])
@pytest.mark.parametrize("pod", ["doris-fe-0", "doris-fe-2"])
def test_an_fe_whose_volume_was_lost_is_dropped_and_added_again(pod, readmits):
    cluster = clusters.integrated(fe=3)
    cluster.world.faults.readmit_empty_frontends = readmits
    name = cluster.members("FRONTENDS", "Name")[pod]
    clusters.lose_claims(cluster, pod)
    cluster.run(20)
    cluster.settle()
    assert cluster.members("FRONTENDS", "Name")[pod] != name
    assert roles(cluster) == "FFF"
    assert harmless(cluster)


def test_an_fe_dropped_by_hand_comes_back():
    cluster = clusters.integrated(fe=3)
    cluster.sql(f'ALTER SYSTEM DROP FOLLOWER "{clusters.address(cluster, "doris-fe-2", 9010)}"')
    cluster.run(20)
    cluster.settle()
    assert roles(cluster) == "FFF"
    assert harmless(cluster)


@pytest.mark.parametrize("pod", ["doris-fe-0", "doris-fe-1"], ids=["the master", "a follower"])
def test_an_fe_is_replaced_on_request_once(pod):
    cluster = clusters.integrated(fe=3)
    claim = cluster.claims()[f"meta-{pod}"]
    cluster.annotate(names.REPLACE, pod)
    cluster.settle()
    renewed = cluster.claims()[f"meta-{pod}"]
    cluster.run(600)
    assert claim != renewed == cluster.claims()[f"meta-{pod}"]
    assert roles(cluster) == "FFF"
    assert harmless(cluster)


def test_the_only_fe_is_never_replaced():
    cluster = clusters.integrated(fe=1)
    cluster.annotate(names.REPLACE, "doris-fe-0")
    cluster.run(300)
    assert "only follower" in cluster.condition("Stalled")["message"]
    assert cluster.actions() == []


def test_an_emptied_pod_0_starts_no_second_cluster_during_an_outage():
    cluster = clusters.integrated(fe=3)
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod)
    clusters.lose_claims(cluster, "doris-fe-0")
    assert "empty volume" in cluster.held("one_cluster")["message"]
    cluster.run(600)
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod, False)
    cluster.settle()
    assert cluster.harm().second_clusters == cluster.harm().tablets_lost == 0


def test_a_person_can_start_afresh_when_the_only_fe_has_lost_its_volume():
    cluster = clusters.integrated(fe=1, be=None, tables=())
    old = cluster.status()["doris"]["clusterId"]
    clusters.lose_claims(cluster, "doris-fe-0")
    cluster.override(cluster.held("one_cluster"))
    cluster.settle()
    assert cluster.status()["doris"]["clusterId"] != old


def split(cluster):
    """Pod 0 dates from before the cluster was founded, so it lacks the gate, as an adopted one does."""
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod)
    cluster.nodes.lose_volume(NAMESPACE, "doris-fe-0")
    cluster.until(lambda: cluster.harm().second_clusters)
    return cluster.held("one_cluster")


def served_by(cluster):
    selector = cluster.kube.all("Service")["doris-fe-service"]["spec"]["selector"]
    return {pod["metadata"]["name"] for pod in cluster.kube.select(kinds.POD, NAMESPACE, selector)}


def test_a_stray_fe_gets_no_traffic_and_nothing_is_dropped_until_a_person_decides():
    cluster = clusters.integrated(fe=3, be=4)
    split(cluster)
    cluster.scale("be", 3)
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod, False)
    hold = cluster.until(lambda: [each for each in cluster.holds("one_cluster") if each["member"] == "doris-fe-0"])[0]
    cluster.run(300)
    assert cluster.condition("Connected")["reason"] == "Split"
    assert served_by(cluster) == names_of("fe", (1, 2))
    assert cluster.statements() == []
    cluster.override(hold)
    cluster.settle()
    assert served_by(cluster) == names_of("fe", range(3))
    assert roles(cluster) == "FFF"
    assert cluster.doris.harm.tablets_lost == 0


def test_accepting_a_new_cluster_id_keeps_the_old_clusters_volumes():
    cluster = clusters.integrated(fe=3)
    claims = cluster.claims()
    hold = split(cluster)
    cluster.override(hold)
    cluster.run(600)
    assert cluster.status()["doris"]["clusterId"] == hold["member"]
    assert cluster.claims() == claims


def test_a_claim_that_is_older_than_the_cluster_is_not_deleted_to_make_room():
    cluster = clusters.integrated(fe=3)
    claim = cluster.kube.all(kinds.CLAIM.name)["meta-doris-fe-2"]
    labels = claim["metadata"]["labels"]
    cluster.kube.create(
        claim
        | {
            "metadata": {"name": "meta-doris-fe-3", "labels": labels},
            "spec": {"resources": claim["spec"]["resources"]},
            "status": {},
        }
    )
    cluster.kube.patch(
        kinds.CLAIM, NAMESPACE, "meta-doris-fe-3", {"metadata": {"creationTimestamp": "2020-01-01T00:00:00Z"}}
    )
    cluster.scale("fe", 4)
    cluster.override(cluster.held("volume_is_ours"))
    cluster.settle()
    assert roles(cluster) == "FFFO"


def test_the_audit_names_the_override_that_shrank_the_quorum():
    cluster = clusters.integrated(fe=3)
    cluster.scale("fe", 1)
    hold = cluster.held("quorum_of_three")
    cluster.override(hold)
    cluster.settle()
    assert hold["override"] in {record.override for record in cluster.audit()}


def test_the_audit_names_the_override_that_stopped_the_last_fe():
    cluster = clusters.integrated()
    cluster.patch({"feSpec": None, "beSpec": {"feAddress": {"ServiceName": "doris-fe-service"}}})
    hold = cluster.held("last_frontend", 60)
    cluster.override(hold)
    cluster.until(lambda: not cluster.pods("fe"), 300)
    assert hold["override"] in {record.override for record in cluster.audit()}
    assert "meta-doris-fe-0" in cluster.claims()


def test_an_fe_that_joined_from_a_new_volume_and_was_then_dropped_by_hand_is_emptied():
    cluster = clusters.integrated(fe=3, writing=False)
    cluster.annotate(names.PAUSED, "true")
    clusters.lose_claims(cluster, "doris-fe-2")
    cluster.run(120)
    cluster.sql(f'ALTER SYSTEM DROP FOLLOWER "{clusters.address(cluster, "doris-fe-2", 9010)}"')
    cluster.run(30)
    cluster.annotate(names.PAUSED, None)
    cluster.settle(900)
    assert cluster.members("FRONTENDS") == dict.fromkeys(cluster.pods("fe"), "true")
    assert cluster.restarts() == ["doris-fe-2"]

"""A pod that goes without asking comes back as what it may be: no held change, and no image out of turn."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters


def releases(cluster, component):
    pods = cluster.kube.all("Pod")
    return [pods[name]["spec"]["containers"][0]["image"].rpartition("-")[2] for name in sorted(cluster.pods(component))]


def lose(cluster, pod):
    """Deletes it, as a lost node does, and waits for the next one to serve."""
    uid = cluster.pods()[pod]
    cluster.delete(kinds.POD, pod)
    cluster.until(lambda: cluster.pods().get(pod) not in (None, uid) and cluster.process(pod), 600)
    cluster.run(60)


def upgraded_in_part(component="be"):
    cluster = clusters.integrated(fe=3, version="3.0.8")
    cluster.upgrade("3.1.0", "fe", "be")
    last = f"doris-{component}-2"
    listing = "BACKENDS" if component == "be" else "FRONTENDS"
    cluster.until(lambda: "3.1.0" in (cluster.members(listing, "Version")[last] or ""))
    cluster.run(10)
    return cluster


@pytest.mark.parametrize("target", ["3.0.9", "3.1.0"])
@pytest.mark.parametrize("followers", [1, 3])
def test_an_fe_that_is_lost_while_the_backends_upgrade_comes_back_as_it_was(target, followers):
    cluster = clusters.integrated(fe=followers, version="3.0.8")
    cluster.upgrade(target, "fe", "be")
    cluster.run(10)
    lose(cluster, "doris-fe-0")
    assert set(releases(cluster, "fe")) == {"3.0.8"}
    cluster.settle()
    assert set(releases(cluster, "")) == {target}


def test_an_upgrade_with_another_edit_restarts_each_fe_once():
    cluster = clusters.integrated(fe=3, version="3.0.8")
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.edit("fe", podLabels={"team": "a"})
    cluster.settle()
    assert sorted(cluster.restarts()) == sorted(cluster.pods())


def test_each_tier_of_a_decoupled_cluster_gets_its_image_in_turn():
    cluster = clusters.decoupled(version="3.0.8")
    cluster.upgrade("3.1.0", "ms", "fe", "cg1")
    cluster.run(10)
    assert not cluster.holds("upgrade_path")
    lose(cluster, "doris-fe-0")
    assert set(releases(cluster, "fe")) == {"3.0.8"}
    cluster.settle()
    assert set(releases(cluster, "")) == {"3.1.0"}


def test_a_reverted_upgrade_goes_no_further():
    cluster = upgraded_in_part()
    cluster.upgrade("3.0.8", "fe", "be")
    cluster.held("upgrade_path")
    cluster.run(1800)
    assert (releases(cluster, "be"), releases(cluster, "fe")) == (["3.0.8", "3.0.8", "3.1.0"], ["3.0.8"] * 3)
    assert "pausedSettings" not in cluster.status()


@pytest.mark.parametrize("pause", [False, True])
def test_after_a_revert_each_lost_pod_comes_back_on_its_own_image(pause):
    cluster = upgraded_in_part()
    cluster.upgrade("3.0.8", "fe", "be")
    cluster.held("upgrade_path")
    cluster.annotate(names.PAUSED, "true" if pause else None)
    for pod in sorted(cluster.pods("be")):
        lose(cluster, pod)
    assert releases(cluster, "be") == ["3.0.8", "3.0.8", "3.1.0"]
    assert set(cluster.members("BACKENDS").values()) == {"true"}
    cluster.annotate(names.PAUSED, None)
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.settle()
    assert set(releases(cluster, "")) == {"3.1.0"}
    assert "schedulingGates" not in cluster.kube.all("StatefulSet")["doris-be"]["spec"]["template"]["spec"]


def test_a_reverted_upgrade_wakes_from_hibernation_as_it_was():
    cluster = upgraded_in_part()
    cluster.upgrade("3.0.8", "fe", "be")
    cluster.held("upgrade_path")
    cluster.patch({"hibernate": True})
    cluster.until(lambda: not cluster.pods())
    cluster.patch({"hibernate": False})
    cluster.run(600)
    assert releases(cluster, "be") == ["3.0.8", "3.0.8", "3.1.0"]
    assert set(cluster.members("BACKENDS").values()) == {"true"}


def test_the_override_takes_a_reverted_upgrade_back():
    cluster = upgraded_in_part()
    cluster.upgrade("3.0.8", "fe", "be")
    cluster.override(cluster.held("upgrade_path"))
    cluster.settle()
    assert set(releases(cluster, "")) == {"3.0.8"}


def test_a_held_port_stays_out_of_the_template():
    config, fields = clusters.with_conf("conf", "be.conf", "heartbeat_service_port = 9050\n")
    cluster = clusters.integrated(config, be={"replicas": 3, **fields})
    cluster.apply(manifests.config_map("conf", {"be.conf": "heartbeat_service_port = 9051\n"}))
    cluster.held("port_is_kept")
    lose(cluster, "doris-be-1")
    assert cluster.members("BACKENDS") == dict.fromkeys(cluster.pods("be"), "true")
    cluster.apply(config)
    cluster.settle()
    assert not cluster.restarts()


def test_an_upgrade_that_is_reverted_under_a_pause_lets_no_pod_be_evicted_onto_it():
    cluster = upgraded_in_part()
    cluster.annotate(names.PAUSED, "true")
    cluster.upgrade("3.0.8", "fe", "be")
    cluster.run(300)
    assert not cluster.kube.evict("doris-be-0")


def test_clients_keep_a_port_until_the_last_pod_has_given_it_up():
    config, fields = clusters.with_conf("conf", "fe.conf", "query_port = 9030\n")
    cluster = clusters.integrated(config, fe={"replicas": 3, **fields})

    def offered():
        listed = cluster.kube.all("Service")["doris-fe-service"]["spec"]["ports"]
        return {each["port"]: each["targetPort"] for each in listed if each["port"] in (9030, 9031)}

    cluster.apply(manifests.config_map("conf", {"fe.conf": "query_port = 9031\n"}))
    cluster.run(30)
    assert offered() == {9030: "query-port", 9031: "query-port"}
    clusters.restart(cluster, "fe")
    cluster.settle()
    assert offered() == {9031: 9031}


def test_a_roll_whose_template_is_refused_leaves_balancing_on_and_the_budget_open():
    cluster = clusters.integrated()
    cluster.tap.refused[kinds.STATEFUL_SET.name] = 422
    clusters.restart(cluster, "be")
    cluster.run(300)
    assert cluster.condition("Stalled")["reason"] == "StepFailed"
    assert "pausedSettings" not in cluster.status()
    assert cluster.kube.evict("doris-be-0")


def test_a_broken_fe_image_that_an_upgrade_cannot_reach_is_told_to_go_back_first():
    cluster = clusters.integrated(fe=3, version="3.0.8")
    cluster.upgrade("3.0.9-broken", "fe")
    cluster.run(200)
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.until(lambda: "go back to one that worked" in cluster.condition("Stalled").get("message", ""))
    cluster.upgrade("3.0.8", "fe")
    cluster.settle()
    cluster.upgrade("3.1.0", "fe")
    cluster.settle()
    assert set(releases(cluster, "")) == {"3.1.0"}


def test_the_fes_are_upgraded_once_a_group_that_leaves_on_the_old_line_is_gone():
    cluster = clusters.integrated(fe=3, cn=2, version="3.0.8", tables=({"buckets": 10},))
    clusters.stall_drains(cluster)
    cluster.patch({"cnSpec": None})
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.run(200)
    lose(cluster, "doris-fe-2")
    assert set(releases(cluster, "fe")) == {"3.0.8"}
    clusters.stall_drains(cluster, False)
    cluster.settle()
    assert set(releases(cluster, "")) == {"3.1.0"}

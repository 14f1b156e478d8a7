"""Every hold has a way out, and it serves once."""

import pytest

from doris_admin_operator.api import names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters


def too_few_backends():
    cluster = clusters.integrated(be=3, writing=False)
    cluster.scale("be", 2)
    return cluster


def too_few_followers():
    cluster = clusters.integrated(fe=3, writing=False)
    cluster.edit("fe", replicas=1, electionNumber=1)
    return cluster


def a_skipped_release():
    cluster = clusters.integrated(version="2.1.8", writing=False)
    cluster.upgrade("4.0.2", "be")
    return cluster


def a_moved_heartbeat_port():
    config, fields = clusters.with_conf("be", "be.conf", "")
    cluster = clusters.integrated(config, be=fields | {"replicas": 3}, writing=False)
    cluster.apply(manifests.config_map("be", {"be.conf": "heartbeat_service_port = 9051\n"}))
    clusters.restart(cluster, "be")
    return cluster


def a_dead_peer():
    cluster = clusters.integrated(be=3, writing=False)
    clusters.keep_down(cluster, "doris-be-0")
    cluster.run(60)
    clusters.restart(cluster, "be")
    return cluster


def a_last_replica():
    cluster = clusters.integrated(be=3, tables=({"replicas": 1},), writing=False)
    cluster.annotate(names.REPLACE, "doris-be-1")
    return cluster


def loads_that_keep_coming():
    cluster = clusters.integrated(be=3)
    cluster.annotate(names.REPLACE, "doris-be-1")
    return cluster


@pytest.mark.parametrize(
    ("start", "guard"),
    [
        (too_few_backends, "replicas_fit"),
        (too_few_followers, "quorum_of_three"),
        (a_skipped_release, "upgrade_path"),
        (a_moved_heartbeat_port, "port_is_kept"),
        (a_dead_peer, "tablets_keep_majority"),
        (a_last_replica, "last_copy"),
        (loads_that_keep_coming, "loads_are_flushed"),
    ],
)
def test_the_override_that_a_hold_names_lets_its_step_go_ahead_and_is_audited(start, guard):
    cluster = start()
    hold = cluster.held(guard)
    cluster.run(120)
    assert not any(record.override for record in cluster.audit())
    cluster.override(hold)
    cluster.until(lambda: any(record.override == hold["override"] for record in cluster.audit()), 120)


def test_a_spent_override_says_so_and_can_be_given_again():
    cluster = loads_that_keep_coming()
    hold = cluster.held("loads_are_flushed")
    cluster.override(hold)
    cluster.run(30)
    cluster.settle()
    claims = cluster.claims()
    cluster.annotate(names.REPLACE, "doris-be-1@2")
    cluster.held("loads_are_flushed")
    assert hold["override"] in cluster.warnings()["SpentOverride"]
    assert cluster.claims() == claims
    cluster.annotate(names.OVERRIDE, hold["override"] + "@2")
    cluster.until(lambda: cluster.claims() != claims, 300)


ONE_REPLICA = ({"replicas": 1, "buckets": 20},)


def test_an_override_that_came_too_late_drops_no_backend_at_a_later_scale_in():
    cluster = clusters.integrated(be=5, tables=ONE_REPLICA)
    clusters.stall_drains(cluster)
    cluster.scale("be", 4)
    hold = cluster.held("drain_first")
    clusters.stall_drains(cluster, False)
    cluster.settle()
    cluster.override(hold)
    cluster.scale("be", 5)
    cluster.run(900)
    clusters.stall_drains(cluster)
    cluster.scale("be", 4)
    cluster.run(900)
    assert cluster.holds("drain_first")
    assert "lapsed" in cluster.warnings()["SpentOverride"]
    assert cluster.harm().tablets_lost == 0


def test_an_override_that_is_given_at_rest_serves_no_later_replacement():
    cluster = clusters.integrated(be=3, tables=ONE_REPLICA, writing=False)
    cluster.annotate(names.OVERRIDE, "last_copy=doris-be-1")
    cluster.run(60)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.run(300)
    assert cluster.holds("last_copy")
    assert cluster.harm().tablets_lost == 0


def test_an_unused_override_lapses_with_the_next_edit():
    cluster = too_few_backends()
    cluster.annotate(names.OVERRIDE, "replicas_fit=doris-be-1")
    cluster.run(60)
    assert "UnusedOverride" in cluster.warnings()
    cluster.scale("be", 1)
    cluster.run(60)
    assert "lapsed" in cluster.warnings()["SpentOverride"]
    assert cluster.statements() == []


@pytest.mark.parametrize("stalls", [False, True])
def test_an_override_that_comes_with_the_edit_does_not_spare_the_attempt_to_drain(stalls):
    cluster = clusters.integrated(be=5, tables=ONE_REPLICA, writing=False)
    clusters.stall_drains(cluster, stalls)
    cluster.annotate(names.OVERRIDE, "drain_first=doris-be-4")
    cluster.scale("be", 4)
    cluster.run(900)
    assert "doris-be-4" not in cluster.members("BACKENDS")
    assert bool(cluster.harm().tablets_lost) == stalls


@pytest.mark.parametrize("between", ["doris-be-2", None])
def test_a_request_to_replace_that_comes_back_empties_nothing(between):
    cluster = clusters.integrated(be=4, writing=False)
    for value in "doris-be-1", between, "doris-be-1":
        cluster.annotate(names.REPLACE, value)
        cluster.run(60)
        cluster.settle()
    assert cluster.restarts().count("doris-be-1") == 1
    assert "add @" in cluster.warnings()["SpentReplacement"]
    cluster.annotate(names.REPLACE, "doris-be-1@2")
    cluster.until(lambda: cluster.restarts().count("doris-be-1") == 2)

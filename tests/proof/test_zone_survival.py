"""The condition SurvivesZoneLoss, through rolls, outages and restarts of the operator."""

from doris_admin_operator.api import kinds, names
from tests.proof import clusters
from tests.proof.clusters import ZONES
from tests.proof.kubernetes import NAMESPACE


def verdict(cluster):
    said = cluster.condition("SurvivesZoneLoss")
    return said.get("status"), said.get("reason"), said.get("message")


def verdicts(cluster):
    """A set that gains each verdict as it is given."""
    seen = set()
    cluster.before_pass = lambda: cluster.status() and seen.add(verdict(cluster))
    return seen


def test_three_zones_survive_one_and_say_so_throughout_a_roll_and_a_restart_of_the_operator():
    cluster = clusters.zoned(fe=3)
    status, _, message = before = verdict(cluster)
    assert status == "True"
    assert "creates no table or partition" in message
    seen = verdicts(cluster)
    for group in "fe", "be":
        clusters.restart(cluster, group)
    cluster.until(cluster.restarts)
    cluster.restart_operator()
    cluster.settle()
    assert len(cluster.restarts()) == 9
    assert seen == {before}
    assert cluster.trespasses == set()


def test_it_is_false_exactly_where_stopping_the_zone_stops_loads():
    for cluster, expected in (
        (clusters.zoned(fe=3), "True"),
        (clusters.integrated(fe=3, be=4, tables=({"buckets": 24},)), "False"),
    ):
        assert cluster.is_true("Ready")
        status, _, message = verdict(cluster)
        assert status == expected
        assert status == "True" or "The loss of zone-a would cost loads into sales.orders" in message
        for name, node in cluster.kube.all("Node").items():
            if node["metadata"]["labels"][names.NODE_ZONE_LABEL] == "zone-a":
                cluster.nodes.lose_node(NAMESPACE, name)
        fewest = clusters.fewest_live_replicas(cluster)
        cluster.run(120)
        assert (fewest[0] >= 2) == (expected == "True")


def test_a_follower_that_stays_dead_counts_also_for_an_operator_that_has_just_started():
    cluster = clusters.zoned(fe=3)
    follower = next(pod for pod in sorted(cluster.pods("fe")) if pod != cluster.master())
    clusters.keep_down(cluster, follower)
    cluster.until(lambda: verdict(cluster)[1] == "MemberDead", 600)
    assert follower in verdict(cluster)[2]
    seen = verdicts(cluster)
    cluster.restart_operator()
    cluster.run(30)
    assert {each[:2] for each in seen} == {("False", "MemberDead")}
    clusters.keep_down(cluster, follower, down=False)
    cluster.until(lambda: verdict(cluster)[0] == "True", 600)


def test_a_table_that_its_owner_moves_into_one_zone_and_back_is_noticed():
    cluster = clusters.zoned(per_zone=3, fe=3)
    for allocation, expected in ({"zone_a": 3}, "False"), (ZONES, "True"):
        shares = ", ".join(f"tag.location.{tag}: {count}" for tag, count in allocation.items())
        cluster.sql(f'ALTER TABLE sales.orders SET ("replication_allocation" = "{shares}")')
        cluster.run(420)
        assert verdict(cluster)[0] == expected
        assert expected == "True" or "zone-a would cost data of sales.orders" in verdict(cluster)[2]


def test_tables_that_have_not_been_read_again_do_not_make_it_true():
    spread = [{"table": f"t{number:02}", "buckets": 1, "replicas": ZONES} for number in range(25)]
    cluster = clusters.zoned(fe=3, tables=(*spread, {"table": "z", "buckets": 1, "replicas": {"zone_b": 1}}))
    cluster.until(lambda: verdict(cluster)[0] == "False", 600)
    before, seen = verdict(cluster), verdicts(cluster)
    cluster.restart_operator()
    cluster.run(240)
    assert seen == {before}


def test_nodes_without_a_zone_leave_it_unknown_until_they_get_one():
    cluster = clusters.integrated(fe=3, be=3)
    zones = {name: node["metadata"]["labels"][names.NODE_ZONE_LABEL] for name, node in cluster.kube.all("Node").items()}
    for labels, expected in (
        (dict.fromkeys(zones), ("Unknown", "ZonesUnknown")),
        (dict.fromkeys(zones, "only"), ("False", "OneZone")),
        (zones, ("True", "SurvivesZoneLoss")),
    ):
        for name, zone in labels.items():
            cluster.kube.patch(kinds.NODE, "", name, {"metadata": {"labels": {names.NODE_ZONE_LABEL: zone}}})
        cluster.run(20)
        assert verdict(cluster)[:2] == expected
        assert cluster.is_true("Ready")


def test_a_disaggregated_cluster_needs_each_compute_group_in_two_zones():
    cluster = clusters.decoupled(groups={"cg1": 3, "cg2": 1}, fe=3)
    cluster.patch({"feSpec": {"electionNumber": 3}, "metaService": {"replicas": 2}})
    cluster.settle()
    assert "every pod of the compute group cg2" in verdict(cluster)[2]
    cluster.scale("cg2", 2)
    cluster.settle()
    assert verdict(cluster)[0] == "True"

"""The condition Balanced: True of an edit only once its backends are filled."""

from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, wiring

MANY = ({"buckets": 40, "tablet_bytes": 2**28},)


def verdict(cluster):
    said = cluster.condition("Balanced")
    return said.get("status"), said.get("reason")


def tablets(cluster):
    return {pod: int(count) for pod, count in cluster.members("BACKENDS", "TabletNum").items()}


def wait(cluster):
    """As `kubectl wait` does: it returns at the first status of this generation that says so."""
    said = []
    cluster.tap.observers.append(lambda _: said.append(cluster.is_true("Balanced") and tablets(cluster)))
    cluster.until(lambda: cluster.is_true("Balanced"))
    return next(filter(None, said), None) or tablets(cluster)


def test_a_wait_ends_only_when_the_new_backend_is_filled_also_if_the_operator_restarts():
    cluster = clusters.integrated(be=3, tables=MANY)
    assert verdict(cluster) == ("True", "Balanced")
    cluster.scale("be", 4)
    cluster.until(lambda: verdict(cluster) == ("False", "Balancing"))
    cluster.restart_operator()
    held = wait(cluster)
    assert held["doris-be-3"] > 0.7 * sum(held.values()) / 4
    cluster.run(120)
    assert tablets(cluster)["doris-be-3"] - held["doris-be-3"] <= 1


def test_a_new_backend_of_one_pool_is_filled_within_its_tag():
    cluster = clusters.zoned(tables=({**MANY[0], "replicas": clusters.ZONES},))
    cluster.patch({"bePools": [*manifests.pools(zones="ac"), *manifests.pools(3, zones="b")]})
    assert wait(cluster)["doris-be-b-2"] >= 10


def test_a_few_large_tablets_are_balanced_though_uneven_and_then_cost_no_write():
    cluster = clusters.integrated(be=3, tables=({"buckets": 2, "tablet_bytes": 35 * 2**30},))
    cluster.scale("be", 4)
    wait(cluster)
    assert "nothing more to move" in cluster.condition("Balanced")["message"]
    cluster.run(90)
    since = cluster.condition("Balanced")
    cluster.restart_operator()
    cluster.tap.writes.clear()
    cluster.run(180)
    assert cluster.condition("Balanced") == since
    assert [each for each in cluster.tap.writes if each[0] == "replace_status"] == []


def test_a_balancer_that_is_off_is_named_and_leaves_the_cluster_ready():
    cluster = clusters.integrated(be=3, tables=MANY)
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")')
    cluster.scale("be", 4)
    cluster.settle()
    cluster.run(180)
    assert verdict(cluster) == ("False", "BalancerOff")
    assert cluster.is_true("Ready")
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "false")')
    assert wait(cluster)["doris-be-3"] >= 20


def test_with_node_priv_alone_a_balancer_that_is_off_is_not_taken_for_one_that_is_done():
    cluster = clusters.logged_in("operator", "secret", be=3, tables=MANY)
    assert verdict(cluster) == ("True", "Balanced")
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")')
    cluster.scale("be", 4)
    cluster.until(lambda: verdict(cluster)[0] == "True" or verdict(cluster)[1] == "Uneven", 600)
    assert verdict(cluster) == ("False", "Uneven")
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "false")')
    assert wait(cluster)["doris-be-3"] >= 20


def test_a_compute_group_is_balanced_once_its_backends_have_joined():
    cluster = clusters.decoupled(groups={"cg1": 2})
    cluster.scale("cg1", 3)
    cluster.until(lambda: cluster.is_true("Balanced"))
    assert verdict(cluster) == ("True", "NoReplicas")
    assert cluster.members("BACKENDS")["doris-cg1-2"] == "true"


def test_at_rest_the_balance_costs_two_statements_in_ten_minutes(monkeypatch):
    cluster, sent = clusters.integrated(be=3), []
    cluster.run(120)
    query = wiring._TappedConnection.query
    monkeypatch.setattr(
        wiring._TappedConnection, "query", lambda *call, **how: sent.append(call[1]) or query(*call, **how)
    )
    cluster.run(600)
    assert len([sql for sql in sent if "cluster_balance" in sql or "colocation_group" in sql]) == 2

import json

import pytest

from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.harm import Harm
from tests.sandbox.doris.reading import decommission, on_nodes, refused, row


@pytest.fixture
def doris(world):
    """One FE, and three nodes in the default compute group, under a write load."""
    deployment = Deployment(world, frontends=1, decoupled=True)
    deployment.cluster.create_table("sales", "orders", buckets=32)
    deployment.cluster.writing = True
    world.advance(30)
    return deployment


def drained(doris, node):
    return row(doris, node)["SystemDecommissioned"] == "true"


def drop(doris, *nodes):
    on_nodes(doris, "ALTER SYSTEM DROPP BACKEND", *nodes)


def wal_count(doris, node):
    _, text = doris.world.http_get(doris.nodes[node].launch.ip, 8060, "/brpc_metrics")
    return int(text.splitlines()[-1].removeprefix("wal_total_count "))


def group(doris, node):
    tags = json.loads(row(doris, node)["Tag"])
    return tags["compute_group_name"], tags["compute_group_id"]


def test_a_drain_has_two_stages_and_nothing_drops_the_node(doris, world):
    decommission(doris, "be-2")
    world.advance(20)
    assert not drained(doris, "be-2")
    doris.wait(lambda: drained(doris, "be-2"))
    world.advance(3600)
    assert (row(doris, "be-2")["TabletNum"], wal_count(doris, "be-2")) == ("0", 0)
    drop(doris, "be-2")
    assert row(doris, "be-2") is not None
    doris.wait(lambda: row(doris, "be-2") is None, 10)
    assert world.harm() == Harm()


def test_a_drop_without_a_drain_loses_loads(doris, world):
    drop(doris, "be-2")
    world.advance(60)
    assert world.harm() == Harm(loads_lost=3)


def test_draining_a_whole_group_together_never_ends(doris, world):
    decommission(doris, "be-0", "be-1", "be-2")
    world.advance(86400)
    assert not any(drained(doris, node) for node in ("be-0", "be-1", "be-2"))


def test_a_groups_only_node_counts_as_drained_whatever_its_wal_holds(doris, world):
    doris.add_backend(tags={"compute_group_name": "solo"})
    world.advance(60)
    decommission(doris, "be-3")
    doris.wait(lambda: drained(doris, "be-3"), 20)
    assert wal_count(doris, "be-3") == 3
    doris.wait(lambda: wal_count(doris, "be-3") == 0, 40)
    drop(doris, "be-3")
    assert world.harm() == Harm()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('CANCEL DECOMMISSION BACKEND "be-0.doris:9050"', "Unsupported operation"),
        ('ALTER SYSTEM MODIFY BACKEND "be-0.doris:9050" SET ("tag.location" = "a")', "not supported"),
        ('ALTER SYSTEM ADD BACKEND "be-0.doris:9050"', "has been added"),
        ("BACKUP SNAPSHOT sales.one TO repo", "denied"),
        ("RESTORE SNAPSHOT sales.one FROM repo", "enable_cloud_restore_job"),
    ],
)
def test_some_statements_are_refused(doris, statement, message):
    with refused(message):
        doris.sql(statement)


@pytest.mark.parametrize(("pause", "flagged"), [(0, True), (10, False)])
def test_a_node_added_back_before_the_view_saw_it_go_stays_flagged(doris, world, pause, flagged):
    decommission(doris, "be-2")
    doris.wait(lambda: drained(doris, "be-2"))
    drop(doris, "be-2")
    world.advance(pause)
    on_nodes(doris, "ALTER SYSTEM ADD BACKEND", "be-2")
    world.advance(60)
    assert drained(doris, "be-2") == flagged


def test_a_group_keeps_its_id_through_a_rename_and_through_zero(doris, world):
    _, group_id = group(doris, "be-0")
    doris.sql("ALTER SYSTEM RENAME COMPUTE GROUP default_compute_group etl")
    world.advance(10)
    assert group(doris, "be-0") == ("etl", group_id)
    drop(doris, "be-0", "be-1", "be-2")
    world.advance(10)
    assert doris.sql("SHOW COMPUTE GROUPS") == []
    doris.add_backend(tags={"compute_group_name": "etl"})
    doris.add_backend(tags={"compute_group_name": "default_compute_group"})
    world.advance(10)
    assert group(doris, "be-3") == ("etl", group_id)
    assert group(doris, "be-4")[1] != group_id


def test_a_user_sees_only_the_groups_that_they_may_use(doris):
    doris.sql("CREATE USER analyst")
    assert doris.sql("SHOW COMPUTE GROUPS", user="analyst") == []
    doris.sql("GRANT USAGE_PRIV ON COMPUTE GROUP 'default_compute_group' TO analyst")
    assert [found["BackendNum"] for found in doris.sql("SHOW COMPUTE GROUPS", user="analyst")] == ["3"]


def test_an_outage_of_the_meta_service_pauses_a_drain_and_refuses_changes(doris, world):
    decommission(doris, "be-2")
    world.advance(10)
    doris.kill("ms-0")
    world.advance(3600)
    assert (drained(doris, "be-2"), wal_count(doris, "be-2")) == (False, 3)
    with refused("meta service"):
        drop(doris, "be-2")
    doris.restart("ms-0")
    doris.wait(lambda: drained(doris, "be-2"), 100)


def test_a_frontend_waits_for_the_meta_service(doris, world):
    doris.kill("ms-0")
    frontend = doris.restart("fe-0")
    world.advance(300)
    assert (frontend.running, frontend.ready) == (True, False)
    doris.restart("ms-0")
    doris.wait(lambda: frontend.ready, 30)
    assert row(doris, "fe-0")["ClusterId"] == "1234567890"


def test_the_view_can_be_delayed_or_frozen(doris, world):
    world.faults.view_delay_seconds = 100
    doris.add_backend()
    assert 100 <= doris.wait(lambda: row(doris, "be-3")) <= 110
    world.lag(doris.nodes["fe-0"])
    doris.add_backend()
    world.advance(3600)
    assert row(doris, "be-4") is None
    world.lag(doris.nodes["fe-0"], False)
    doris.wait(lambda: row(doris, "be-4"), 10)


def test_a_follower_is_protected_for_five_minutes_and_then_dropped_unchecked(world):
    doris = Deployment(world, decoupled=True)
    with refused("safe time"):
        on_nodes(doris, "ALTER SYSTEM DROP FOLLOWER", "fe-1")
    doris.kill("fe-2")
    world.advance(300)
    on_nodes(doris, "ALTER SYSTEM DROP FOLLOWER", "fe-1")
    world.advance(60)
    assert world.harm().seconds_without_quorum > 0


def test_an_emptied_first_follower_founds_a_second_cluster_beside_a_live_master(world):
    doris = Deployment(world, decoupled=True, backends=0)
    doris.restart("fe-0")
    world.advance(60)
    later = doris.restart("fe-1", empty=True)
    doris.wait(lambda: later.ready)
    assert world.harm().second_clusters == 0
    first = doris.restart("fe-0", empty=True)
    doris.wait(lambda: first.ready)
    assert (world.harm().second_clusters, world.cluster_of(first).id) == (1, doris.cluster.id)


def test_tablet_health_calls_every_tablet_unrecoverable(world):
    total = Deployment(world, decoupled=True).sql("SHOW PROC '/cluster_health/tablet_health'")[-1]
    assert total["UnrecoverableNum"] == total["TabletNum"] != "0"

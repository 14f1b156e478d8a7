import pytest

from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.harm import Harm
from doris_admin_operator.sandbox.doris.state.volumes import GIB
from tests.sandbox.doris.reading import decommission, on_nodes, refused, row, status, unhealthy, with_audit_log_raised


def disable(doris, what, value="true"):
    doris.sql(f'ADMIN SET FRONTEND CONFIG ("disable_{what}" = "{value}")')


def test_a_drain_under_load_ends_in_a_drop_and_does_no_harm(doris, world):
    doris.cluster.writing = True
    world.advance(10)
    decommission(doris, "be-3", "be-4")
    decommission(doris, "be-3")
    assert (row(doris, "be-3")["SystemDecommissioned"], unhealthy(doris)) == ("true", {"ReplicaRelocating"})
    doris.wait(lambda: len(doris.cluster.backends) == 3)
    assert (unhealthy(doris), world.harm()) == (set(), Harm())


def test_a_backend_can_be_named_by_id_or_registered_by_ip(doris, world):
    doris.sql(f'ALTER SYSTEM DROPP BACKEND "{row(doris, "be-4")["BackendId"]}"')
    doris.sql(f'ALTER SYSTEM ADD BACKEND "{doris.nodes["be-4"].launch.ip}:9050"')
    world.advance(10)
    assert [be["Alive"] for be in doris.sql("SHOW BACKENDS")] == ["true"] * 5


def test_a_drain_that_leaves_too_few_backends_flags_nobody(doris):
    with refused(r"replication allocation \{ tag.location.default: 3 \} > available backend num 2"):
        decommission(doris, "be-2", "be-3", "be-4")
    assert {be["SystemDecommissioned"] for be in doris.sql("SHOW BACKENDS")} == {"false"}


def test_the_internal_schema_keeps_three_backends_from_becoming_two(world):
    with refused("__internal_schema"):
        decommission(Deployment(world, backends=3), "be-2")
    pair = Deployment(world, "pair", backends=2, network="127.78")
    decommission(pair, "be-1")
    pair.wait(lambda: row(pair, "be-1") is None)


def test_the_check_counts_compute_nodes_so_it_accepts_a_drain_that_cannot_end(world):
    doris = Deployment(world)
    doris.add_backend(be_node_role="computation")
    world.advance(100)
    decommission(doris, "be-2")
    world.advance(86400)
    assert (row(doris, "be-3")["NodeRole"], row(doris, "be-3")["TabletNum"]) == ("computation", "0")
    assert row(doris, "be-2")["TabletNum"] != "0"


def test_the_check_and_the_scheduler_keep_to_location_tags(doris, world):
    on_nodes(doris, "ALTER SYSTEM DROPP BACKEND", "be-4")
    doris.add_backend(tags={"location": "cold"})
    world.advance(100)
    doris.cluster.create_table("sales", "archive", replicas={"default": 2, "cold": 1})
    with refused("available backend num 0 on tag .*cold"):
        decommission(doris, "be-5")
    doris.sql(f'ALTER SYSTEM MODIFY BACKEND "{doris.address("be-3")}" SET ("tag.location" = "cold")')
    assert "ReplicaMissingForTag" in unhealthy(doris)
    decommission(doris, "be-5")
    doris.wait(lambda: row(doris, "be-5") is None and not unhealthy(doris))
    assert (row(doris, "be-3")["Tag"], row(doris, "be-3")["TabletNum"]) == ('{"location" : "cold"}', "8")


def test_a_drain_that_does_not_fit_fills_the_others_until_their_volumes_grow(doris, world):
    doris.cluster.create_table("sales", "big", buckets=25, tablet_bytes=4 * GIB)
    decommission(doris, "be-3", "be-4")
    world.advance(86400)
    assert len(doris.cluster.backends) > 3
    assert 90 <= float(row(doris, "be-0")["MaxDiskUsedPct"].removesuffix(" %")) <= 95
    for node in ("be-0", "be-1", "be-2"):
        world.resize_volume(doris.nodes[node].volumes[0], 200 * GIB)
    doris.wait(lambda: len(doris.cluster.backends) == 3)


def test_a_full_disk_keeps_a_backend_down_until_it_grows(doris, world):
    volume = doris.nodes["be-0"].volumes[0]
    world.fill_volume(volume)
    still_full = doris.restart("be-0")
    world.advance(10)
    assert "No space" in still_full.exit_reason
    world.resize_volume(volume, 200 * GIB)
    doris.restart("be-0")
    world.advance(20)
    assert (row(doris, "be-0")["Alive"], row(doris, "be-0")["TotalCapacity"]) == ("true", "200.000 GB")


def test_a_cancelled_drain_leaves_the_backend_in_place(doris, world):
    decommission(doris, "be-4")
    world.advance(15)
    for _ in range(2):
        on_nodes(doris, "CANCEL DECOMMISSION BACKEND", "be-4")
    world.advance(600)
    assert (row(doris, "be-4")["SystemDecommissioned"], unhealthy(doris)) == ("false", set())


def test_tablets_in_the_recycle_bin_stay_and_do_not_hold_the_drop(doris, world):
    doris.sql("DROP TABLE sales.orders")
    doris.sql('ADMIN SET FRONTEND CONFIG ("drop_backend_after_decommission" = "false")')
    decommission(doris, "be-4")
    world.advance(600)
    assert row(doris, "be-4")["TabletNum"] != "0"
    doris.sql('ADMIN SET FRONTEND CONFIG ("drop_backend_after_decommission" = "true")')
    doris.wait(lambda: row(doris, "be-4") is None, 10)
    world.advance(86400)
    assert not doris.cluster.catalog.recycle_bin


def test_a_drain_takes_the_recycle_bins_sole_replicas_with_it(doris, world):
    doris.cluster.create_table("sales", "staging", buckets=10, replicas=1)
    held = [each["BackendId"] for each in doris.sql("SHOW TABLETS FROM sales.staging")].count(
        row(doris, "be-4")["BackendId"]
    )
    assert held
    doris.sql("DROP TABLE sales.staging")
    assert [(each["Type"], each["Name"]) for each in doris.sql("SHOW CATALOG RECYCLE BIN")] == [("Table", "staging")]
    decommission(doris, "be-4")
    doris.wait(lambda: row(doris, "be-4") is None)
    assert (unhealthy(doris), world.harm().recycled_tablets_lost) == (set(), held)
    doris.sql("RECOVER TABLE sales.staging")
    assert (unhealthy(doris), world.harm().tablets_lost) == ({"Unrecoverable"}, held)


def test_the_first_partitions_of_the_audit_log_keep_one_replica(world):
    doris = Deployment(world)
    rows = doris.sql("SELECT DISTINCT TABLE_NAME, REPLICA_ALLOCATION FROM information_schema.partitions")
    assert {each["TABLE_NAME"]: each["REPLICA_ALLOCATION"][-1] for each in rows} == {
        "column_statistics": "3",
        "partition_statistics": "3",
        "audit_log": "1",
    }
    with refused("This is a partitioned table"):
        doris.sql('ALTER TABLE __internal_schema.audit_log SET ("replication_num" = "3")')


def test_tablet_health_leaves_out_materialized_views(doris):
    before = doris.sql("SHOW PROC '/cluster_health/tablet_health'")[-1]
    doris.sql("CREATE MATERIALIZED VIEW sales.daily DISTRIBUTED BY RANDOM BUCKETS 8 AS SELECT k FROM sales.orders")
    assert doris.sql("SHOW PROC '/cluster_health/tablet_health'")[-1] == before
    assert int(doris.sql("SHOW PROC '/statistic'")[-1]["TabletNum"]) == int(before["TabletNum"]) + 8


def test_no_tablets_does_not_mean_an_empty_wal(doris, world):
    world.faults.wal_flush_seconds = 600
    doris.cluster.writing = True
    world.advance(10)
    decommission(doris, "be-4")
    doris.wait(lambda: row(doris, "be-4")["TabletNum"] == "0")
    assert doris.wait(lambda: row(doris, "be-4") is None) > 400


def test_a_dead_backend_is_dropped_with_its_loads_still_on_its_volume(doris, world):
    doris.cluster.writing = True
    world.advance(10)
    doris.kill("be-4")
    decommission(doris, "be-4")
    # The recorded FE took 377 s.
    assert 360 <= doris.wait(lambda: row(doris, "be-4") is None) <= 400
    assert world.harm() == Harm(loads_stranded=3)
    world.destroy_volume(doris.nodes["be-4"].volumes[0])
    assert world.harm().loads_lost == 3


def test_a_sole_replica_on_a_dead_backend_blocks_its_drain(doris, world):
    doris.cluster.create_table("sales", "fragile", buckets=10, replicas=1)
    doris.kill("be-4")
    decommission(doris, "be-4")
    world.advance(3600)
    assert (row(doris, "be-4")["Alive"], unhealthy(doris)) == ("false", {"Unrecoverable"})
    assert world.harm().tablets_lost == 0


def test_drop_is_refused_and_dropp_discards_replicas(doris, world):
    with refused("use DROPP"):
        on_nodes(doris, "ALTER SYSTEM DROP BACKEND", "be-4")
    doris.cluster.create_table("sales", "fragile", buckets=10, replicas=1)
    on_nodes(doris, "ALTER SYSTEM DROPP BACKEND", "be-4")
    assert world.harm().tablets_lost > 0


def test_stopping_backends_costs_availability_and_destroying_their_volumes_costs_tablets(doris, world):
    doris.cluster.create_table("sales", "wide", buckets=60, tablet_bytes=1)
    leaving = ("be-1", "be-2", "be-3", "be-4")
    doris.kill(*leaving)
    world.advance(50)
    harm = world.harm()
    assert (harm.tablets_unavailable, harm.unavailable_seconds, harm.tablets_lost) == (92, 50, 0)
    for node in leaving:
        world.destroy_volume(doris.nodes[node].volumes[0])
    assert world.harm().tablets_lost == harm.tablets_unreadable > 0


def test_a_dropped_backend_comes_back_under_a_new_id_and_gets_tablets_again(doris, world):
    old_id = row(doris, "be-4")["BackendId"]
    decommission(doris, "be-4")
    doris.wait(lambda: row(doris, "be-4") is None)
    on_nodes(doris, "ALTER SYSTEM ADD BACKEND", "be-4")
    world.advance(600)
    counts = [int(be["TabletNum"]) for be in doris.sql("SHOW BACKENDS")]
    assert row(doris, "be-4")["BackendId"] != old_id
    assert min(counts) > max(counts) / 2


@pytest.mark.parametrize(
    ("setting", "drains", "drains_colocate", "balances"),
    [
        ("balance", True, True, False),
        ("colocate_balance", True, False, True),
        ("tablet_scheduler", False, False, False),
    ],
)
def test_each_disable_setting_stops_its_own_work(doris, world, setting, drains, drains_colocate, balances):
    disable(doris, setting)
    doris.add_backend()
    world.advance(600)
    assert (row(doris, "be-5")["TabletNum"] != "0") == balances
    decommission(doris, "be-4")
    world.advance(600)
    assert (row(doris, "be-4") is None) == drains
    doris.cluster.create_table("sales", "joined", buckets=12, colocate_group="g")
    decommission(doris, "be-3")
    world.advance(600)
    assert (row(doris, "be-3") is None) == drains_colocate


def test_an_idle_colocate_tablet_reads_healthy_with_a_backend_dead(world):
    doris = Deployment(world)
    doris.cluster.create_table("sales", "joined", colocate_group="g")
    doris.kill("be-0")
    world.advance(60)
    sales = doris.sql("SHOW PROC '/cluster_health/tablet_health'")[2]
    assert (sales["DbName"], sales["HealthyNum"]) == ("sales", "8")


def test_a_dead_backend_is_repaired_around_after_two_minutes(doris, world):
    doris.kill("be-4")
    assert not unhealthy(doris)
    world.advance(100)
    assert (unhealthy(doris), row(doris, "be-4")["NodeRole"]) == ({"ReplicaMissing"}, "")
    doris.wait(lambda: not unhealthy(doris), 200)
    assert world.harm() == Harm()


def test_a_replica_that_missed_writes_stays_incomplete_until_the_scheduler_is_back(world):
    doris = with_audit_log_raised(Deployment(world))
    doris.cluster.writing = True
    disable(doris, "tablet_scheduler")
    doris.restart("be-0")
    world.advance(600)
    assert (unhealthy(doris), world.harm()) == ({"VersionIncomplete"}, Harm())
    disable(doris, "tablet_scheduler", "false")
    doris.wait(lambda: not unhealthy(doris), 60)


def test_a_drain_catches_up_a_stale_replica_before_it_looks_for_a_new_place(doris, world):
    tablet = doris.cluster.catalog.databases["sales"].tablets[0]
    spare = next(backend for backend in doris.cluster.backends.values() if backend.id not in tablet.replicas)
    leaving = next(iter(tablet.replicas))
    spare.add_replica(tablet, spare.disks[0])
    tablet.replicas[spare.id].missed_writes = True
    doris.sql(f'ALTER SYSTEM DECOMMISSION BACKEND "{leaving}"')
    doris.wait(lambda: leaving not in doris.cluster.backends, 300)
    assert not unhealthy(doris)


def test_restarting_the_next_backend_before_the_last_caught_up_takes_the_majority(world):
    doris = with_audit_log_raised(Deployment(world))
    doris.cluster.writing = True
    disable(doris, "tablet_scheduler")
    doris.restart("be-0")
    world.advance(60)
    doris.restart("be-1")
    assert world.harm().tablets_unavailable == len(doris.cluster.catalog.tablets)


def test_an_empty_backend_reads_healthy_until_its_report(world):
    doris = with_audit_log_raised(Deployment(world))
    before = row(doris, "be-0")
    doris.restart("be-0", empty=True)
    world.advance(40)
    after = row(doris, "be-0")
    assert (after["Alive"], after["BackendId"], unhealthy(doris)) == ("true", before["BackendId"], set())
    assert status(doris, "be-0")["lastSuccessReportTabletsTime"] < after["LastStartTime"]
    doris.wait(lambda: status(doris, "be-0")["lastSuccessReportTabletsTime"] > after["LastStartTime"], 40)
    assert unhealthy(doris) == {"ReplicaMissing"}
    doris.wait(lambda: not unhealthy(doris), 100)
    assert world.harm() == Harm()


def test_a_graceful_stop_stays_alive_for_a_while_and_flushes_nothing(doris, world):
    world.faults.query_seconds = 1000
    doris.cluster.writing = True
    process = doris.nodes["be-4"]
    world.stop(process)
    world.advance(10)
    assert (row(doris, "be-4")["Alive"], status(doris, "be-4")["isShutdown"]) == ("true", True)
    code, body = world.http_get(process.launch.ip, 8040, "/api/health")
    assert (code, '"OK"' in body) == (200, False)
    assert doris.wait(lambda: not process.running) == 140
    assert process.volumes[0].unflushed_loads == 3


def test_a_backend_with_no_volume_loses_its_data_when_it_exits(world):
    doris = Deployment(world, backends=1)
    doris.restart("be-0", volumes=())
    world.advance(100)
    table = doris.cluster.create_table("sales", "orders", replicas=1)
    lost_before = world.harm().tablets_lost
    doris.kill("be-0")
    assert world.harm().tablets_lost - lost_before == len(table.tablets)


def test_brokers_come_and_go_and_repeating_either_is_an_error(doris, world):
    doris.add_broker("hdfs")
    world.advance(20)
    assert [(broker["Name"], broker["Alive"]) for broker in doris.sql("SHOW BROKER")] == [("hdfs", "true")]
    with refused("already in brokers"):
        on_nodes(doris, "ALTER SYSTEM ADD BROKER `hdfs`", "broker-0")
    on_nodes(doris, "ALTER SYSTEM DROP BROKER hdfs", "broker-0")
    with refused("has not in brokers"):
        on_nodes(doris, "ALTER SYSTEM DROP BROKER hdfs", "broker-0")

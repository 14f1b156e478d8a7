"""Location tags over time: what no single recorded reply shows."""

import collections

import pytest

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.harm import Harm
from doris_admin_operator.sandbox.doris.state import catalog
from doris_admin_operator.sandbox.doris.state.volumes import GIB
from tests.sandbox.doris.reading import decommission, on_nodes, refused, row, unhealthy, with_audit_log_raised

ZONES = {"a": 1, "b": 1, "c": 1}
IN_ZONES = f'("replication_allocation" = "{catalog.describe(ZONES)}")'
FORCE = f'CONFIG ("force_olap_table_replication_allocation" = "{catalog.describe(ZONES)}")'


@pytest.fixture
def doris(world):
    """Three backends on default, which hold sales.orders, and be-3 to be-5 in three zones."""
    deployment = with_audit_log_raised(Deployment(world))
    deployment.cluster.create_table("sales", "orders", buckets=6)
    add_backends(deployment, *ZONES)
    return deployment


def add_backends(doris, *locations, **options):
    for location in locations:
        doris.add_backend(tags={"location": location}, **options)
    doris.world.advance(80)


def settle(doris):
    doris.world.advance(20)
    doris.wait(lambda: doris.cluster.awake_until < doris.world.now)
    assert not unhealthy(doris)


def spreads(doris, table="orders"):
    """The locations of each tablet's replicas."""
    backends = doris.cluster.backends
    tablets = doris.cluster.catalog.databases["sales"].tables[table].tablets
    return {tuple(sorted(backends[key].location for key in tablet.replicas)) for tablet in tablets}


def loads(doris, location):
    return doris.sql(f"SHOW PROC '/cluster_balance/cluster_load_stat/location_{location}/HDD'")


def fail_over(doris):
    old = doris.master
    doris.kill(old)
    doris.world.advance(30)
    doris.restart(old)
    doris.world.advance(60)


def test_a_table_moves_to_its_zones_under_load_and_is_never_short(doris, world):
    doris.cluster.writing = True
    doris.sql(f"ALTER TABLE sales.orders SET {IN_ZONES}")
    assert unhealthy(doris) == {"ReplicaMissingForTag"}
    settle(doris)
    assert spreads(doris) == {("a", "b", "c")}
    assert (doris.cluster.tablets_ever_short, world.harm()) == (set(), Harm())


def test_a_tablet_is_short_when_a_replica_is_gone_and_not_when_its_backend_is_down(doris, world):
    doris.kill("be-0")
    world.advance(60)
    assert not doris.cluster.tablets_ever_short
    doris.restart("be-0", empty=True)
    world.advance(100)
    settle(doris)
    assert doris.cluster.tablets_ever_short == doris.cluster.catalog.tablets.keys()


def test_the_locations_under_which_a_backend_held_replicas_outlive_it(doris):
    for node in "be-0", "be-3":
        doris.sql(f'ALTER SYSTEM MODIFY BACKEND "{doris.address(node)}" SET ("tag.location" = "z")')
    on_nodes(doris, "ALTER SYSTEM DROPP BACKEND", "be-0")
    held = doris.cluster.locations_held
    assert [held[f"be-{ordinal}.doris"] for ordinal in (0, 1, 3)] == [{"default", "z"}, {"default"}, set()]


def test_an_ordinary_user_reads_other_locations_only_through_an_fe_that_forces_an_allocation(doris, world):
    def readers():
        nodes = [f"fe-{ordinal}" for ordinal in range(3)]
        return [node for node in nodes if doris.cluster.can_read("sales", "orders", through=doris.nodes[node])]

    assert doris.cluster.can_read("sales", "orders")
    doris.sql(f"ALTER TABLE sales.orders SET {IN_ZONES}")
    settle(doris)
    assert (readers(), doris.cluster.can_read("sales", "orders", user="root")) == ([], True)
    doris.sql(f"ADMIN SET FRONTEND {FORCE}", on="fe-1")
    assert (readers(), doris.cluster.can_read("sales", "orders")) == (["fe-1"], False)
    doris.sql(f"ADMIN SET ALL FRONTENDS {FORCE}")
    assert doris.cluster.can_read("sales", "orders")
    doris.restart("fe-2")
    world.advance(60)
    assert readers() == ["fe-0", "fe-1"]


def test_a_users_own_locations_hold_whatever_is_forced(doris, world):
    doris.cluster.create_table("sales", "zoned", replicas=ZONES)
    doris.sql("CREATE USER app")
    doris.sql("SET PROPERTY FOR 'app' 'resource_tags.location' = 'a'")
    doris.sql(f"ADMIN SET ALL FRONTENDS {FORCE}")
    assert [doris.cluster.can_read("sales", name, user="app") for name in ("orders", "zoned")] == [False, True]
    doris.kill("be-3")
    world.advance(10)
    assert not doris.cluster.can_read("sales", "zoned", user="app")


def test_a_connection_keeps_the_locations_of_its_login_until_its_own_fe_closes_it(doris, world):
    doris.cluster.create_table("sales", "zoned", replicas=ZONES)
    doris.sql("CREATE USER app")
    doris.sql("GRANT SELECT_PRIV ON sales.* TO app")
    session = world.login(doris.nodes["fe-1"].launch.ip, 9030, "app", "")
    doris.sql(f"ADMIN SET ALL FRONTENDS {FORCE}")
    doris.sql("SELECT * FROM sales.zoned", user="app", password="", on="fe-1")
    with refused("no queryable replicas"):
        session.execute("SELECT * FROM sales.zoned")
    assert doris.cluster.connections_locked_out("sales", "zoned") == [session.client]
    (listed,) = (each for each in doris.sql("SHOW PROCESSLIST", on="fe-2") if each["User"] == "app")
    assert listed["FE"] == "fe-1.doris"
    doris.sql(f"KILL CONNECTION {listed['Id']}", on="fe-1")
    with pytest.raises(errors.Unreachable):
        session.execute("SELECT 1")


def test_a_user_needs_its_workload_group_on_every_location_that_it_may_read(doris):
    create = 'CREATE WORKLOAD GROUP etl FOR `{}` PROPERTIES ("max_concurrency" = "5")'
    doris.sql("CREATE USER app")
    doris.sql(create.format("default"))
    doris.sql("SET PROPERTY FOR 'app' 'default_workload_group' = 'etl'")
    assert doris.cluster.can_read("sales", "orders", user="app")
    doris.sql(f"ADMIN SET ALL FRONTENDS {FORCE}")
    for location in ZONES:
        assert not doris.cluster.can_read("sales", "orders", user="app")
        doris.sql(create.format(location))
    assert doris.cluster.can_read("sales", "orders", user="app")


def test_before_4_0_a_follower_sends_the_forced_allocation_on_to_the_master(world):
    doris = Deployment(world, version="3.0.8")
    doris.sql(f"ADMIN SET FRONTEND {FORCE}", on="fe-1")
    assert [node for node, process in doris.nodes.items() if process.overrides] == [doris.master] != ["fe-1"]


def test_a_new_master_forces_nothing_that_only_the_old_one_was_told(doris):
    doris.sql(f"ADMIN SET FRONTEND {FORCE}", on=doris.master)
    doris.sql("CREATE TABLE sales.before (k INT)")
    fail_over(doris)
    doris.sql("CREATE TABLE sales.after (k INT)")
    assert (spreads(doris, "before"), spreads(doris, "after")) == ({("a", "b", "c")}, {("default",) * 3})


def test_a_setting_for_all_fes_fails_at_one_that_just_died_and_passes_over_one_known_dead(doris, world):
    doris.kill("fe-2")
    with refused("Failed to get master client"):
        doris.sql(f"ADMIN SET ALL FRONTENDS {FORCE}")
    world.advance(10)
    doris.sql(f"ADMIN SET ALL FRONTENDS {FORCE}")
    doris.restart("fe-2")
    assert [bool(doris.nodes[f"fe-{ordinal}"].overrides) for ordinal in range(3)] == [True, True, False]


def test_a_drain_stays_in_its_zone_and_a_dead_backend_can_be_kept(doris, world):
    doris.cluster.create_table("sales", "zoned", replicas=ZONES, colocate_group="g")
    with refused("available backend num 0"):
        decommission(doris, "be-3")
    add_backends(doris, "a")
    doris.kill("be-3")
    decommission(doris, "be-3")
    settle(doris)
    assert (spreads(doris, "zoned"), row(doris, "be-3")["TabletNum"]) == ({("a", "b", "c")}, "0")
    on_nodes(doris, "CANCEL DECOMMISSION BACKEND", "be-3")
    world.advance(600)
    assert row(doris, "be-3")["SystemDecommissioned"] == "false"


def test_a_failover_moves_an_altered_colocate_group_back_but_not_one_that_was_formed_again(doris):
    for name in "altered", "formed":
        doris.cluster.create_table("sales", name, colocate_group=name)
    doris.sql(f"ALTER COLOCATE GROUP sales.altered SET {IN_ZONES}")
    doris.sql('ALTER TABLE sales.formed SET ("colocate_with" = "")')
    doris.sql(f"ALTER TABLE sales.formed SET {IN_ZONES}")
    settle(doris)
    doris.sql('ALTER TABLE sales.formed SET ("colocate_with" = "formed")')
    assert spreads(doris, "altered") == spreads(doris, "formed") == {("a", "b", "c")}
    fail_over(doris)
    settle(doris)
    assert (spreads(doris, "altered"), spreads(doris, "formed")) == ({("default",) * 3}, {("a", "b", "c")})
    assert not doris.cluster.tablets_ever_short


def test_a_scale_out_fills_the_new_backend_from_its_own_location(doris):
    doris.cluster.create_table("sales", "zoned", buckets=24, replicas=ZONES)
    doris.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")')
    add_backends(doris, "a")
    assert [each["Class"] for each in loads(doris, "a")] == ["LOW", "HIGH"]
    doris.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "false")')
    doris.wait(lambda: doris.cluster.clones)
    assert {each["Item"]: each["Number"] for each in doris.sql("SHOW PROC '/cluster_balance'")}[
        "running_tablets"
    ] == "4"
    settle(doris)
    assert ([each["Class"] for each in loads(doris, "a")], spreads(doris, "zoned")) == (["MID"] * 2, {("a", "b", "c")})


def test_a_larger_disk_gets_more_and_one_large_tablet_never_balances(doris):
    doris.cluster.create_table("sales", "many", buckets=40, replicas={"a": 1})
    doris.cluster.create_table("sales", "one", buckets=1, replicas={"b": 1})
    add_backends(doris, "a", "b", capacity=400 * GIB)
    settle(doris)
    assert int(row(doris, "be-6")["TabletNum"]) > 1.5 * int(row(doris, "be-3")["TabletNum"])
    assert [each["Class"] for each in loads(doris, "b")] == ["LOW", "HIGH"]


def test_a_scale_out_spreads_a_colocate_groups_buckets(doris):
    table = doris.cluster.create_table("sales", "co", buckets=8, replicas=ZONES, colocate_group="g")
    add_backends(doris, "a")
    settle(doris)
    held = collections.Counter(key for tablet in table.tablets for key in tablet.replicas)
    assert sorted(held.values()) == [4, 4, 8, 8]
    assert doris.sql("SHOW PROC '/colocation_group'")[0]["IsStable"] == "true"


def test_the_disks_of_an_fe_are_its_volumes_rounded_down_and_known_only_to_a_master_that_heard_it(doris, world):
    def meta():
        rows = (each for each in doris.sql("SHOW FRONTENDS DISKS") if each["DirType"] == "meta")
        return {each["Host"][:4]: (each["Capacity"], each["Used"], each["Available"], each["UseRate"]) for each in rows}

    doris.nodes["fe-0"].volumes[0].data_bytes = int(1.9 * GIB)
    assert meta()["fe-0"] == ("100G", "1G", "98G", "2%")
    doris.kill("fe-0")
    world.advance(30)
    assert meta() == dict.fromkeys(("fe-1", "fe-2"), ("100G", "0", "100G", "0%"))

"""Location tags: where tables go, how they move, and who may read them."""

from tests.simulator.recorded import setups

IN_ZONES = ("zone_a", "zone_b", "zone_c") * 2
LOADED_BYTES = 64 * 2**20
FORCED = {"force_olap_table_replication_allocation": setups.ZONES}


def _in_zones(replay, conf=None, frontends=1):
    doris = replay.deploy(frontends=frontends, backends=0, frontend_conf=conf)
    setups.add_backends(doris, *IN_ZONES)
    setups.user(doris, "app", "ALL")
    return doris


def _table_of_each_kind(doris):
    setups.create(doris, "shop.plain")
    setups.create(doris, "shop.parts", setups.RANGES)
    doris.sql('ALTER TABLE shop.parts ADD TEMPORARY PARTITION tp VALUES LESS THAN ("1")')
    setups.create(doris, "shop.dyn", "PARTITION BY RANGE(k) ()", properties=setups.DYNAMIC)
    own = setups.DYNAMIC | {"dynamic_partition.replication_num": "3"}
    setups.create(doris, "shop.dyn3", "PARTITION BY RANGE(k) ()", properties=own)
    setups.create(doris, "shop.autop", 'AUTO PARTITION BY LIST(k) (PARTITION p1 VALUES IN ("1"))')
    for name in "shop.co1", "shop.co2":
        setups.create(doris, name, properties={"colocate_with": "g"})
    setups.create(doris, "shop.mv", kind="MATERIALIZED VIEW")


def _partitioned_view(doris, name, **replicas):
    partitions = "PARTITION BY (k) (PARTITION p_00000101_20200101, PARTITION p_20200101_20210101)"
    setups.create(doris, name, partitions, kind="MATERIALIZED VIEW", **replicas)


def zones_forced_in_conf(replay):
    doris = replay.deploy(frontends=1, backends=0, frontend_conf=FORCED)
    for ordinal in range(6):
        replay.world.publish(f"be-{ordinal}.doris", "127.0.0.1")
    replay.compare(9)
    replay.compare(11, within=10)
    for _ in range(6):
        doris.start_backend()
    replay.world.advance(120)
    replay.compare(25)
    _load(doris, "shop", "plain")
    replay.compare(37)
    # In place of a backend's request for a partition.
    doris.sql('ALTER TABLE shop.autop ADD PARTITION p20240304000000 VALUES IN ("1")')
    replay.compare()


def zones_forced_at_run_time(replay):
    doris = _in_zones(replay)
    setups.databases(doris, "live")
    setups.create(doris, "shop.plain", zone_a=1, zone_b=1, zone_c=1)
    _load(doris, "shop", "plain")
    replay.compare()


def zones_database_property(replay):
    doris = replay.deploy(frontends=1, backends=6)
    setups.create(doris, "shop.plain")
    setups.user(doris, "app", "ALL")
    _retag(doris)
    replay.compare()


def zones_decommission(replay):
    setups.create(_in_zones(replay, FORCED), "shop.plain", buckets=24)
    replay.compare(3)
    replay.compare(within=120)


def zones_outage(replay):
    doris = _in_zones(replay, FORCED)
    _table_of_each_kind(doris)
    setups.create(doris, "shop.more")
    replay.compare(0)
    doris.kill("be-0", "be-3")
    replay.compare(1, within=10)
    replay.compare(4)
    doris.cluster.writing = True
    replay.world.advance(60)
    replay.compare()


def zones_move(replay):
    doris = replay.deploy(frontends=1, backends=6)
    _table_of_each_kind(doris)
    _partitioned_view(doris, "shop.pmv")
    _load(doris, "shop", "plain")
    for name in "app", "tagged":
        setups.user(doris, name, "ALL")
    replay.compare(8)
    replay.compare(14, within=20)
    # Another recording was made in between, and its database dropped.
    for name in "other.co1", "other.co2":
        setups.create(doris, name, properties={"colocate_with": "g"}, zone_a=1, zone_b=1, zone_c=1)
    doris.sql("DROP DATABASE other")
    replay.compare(56)
    doris.sql('ALTER TABLE shop.autop ADD PARTITION p2 VALUES IN ("2")')
    replay.compare(57)
    doris.sql(f'ALTER TABLE shop.parts MODIFY TEMPORARY PARTITION tp SET ("replication_allocation" = "{setups.ZONES}")')
    doris.sql("RECOVER DATABASE other")
    doris.sql("DROP DATABASE other FORCE")
    replay.compare(within=300)
    assert not doris.cluster.tablets_ever_short


def zones_move_views(replay):
    doris = replay.deploy(backends=6)
    _table_of_each_kind(doris)
    _partitioned_view(doris, "shop.pmv")
    _retag(doris)
    _partitioned_view(doris, "shop.pmv2", zone_a=2, zone_b=1)
    setups.databases(doris, "bare")
    replay.compare()


def zones_colocate_failover(replay):
    doris = setups.cluster(replay)
    replay.compare(7)
    doris.kill("fe-0")
    replay.world.advance(20)
    replay.compare()


def _retag(doris):
    for ordinal, zone in enumerate(IN_ZONES):
        doris.sql(f'ALTER SYSTEM MODIFY BACKEND "{doris.address(f"be-{ordinal}")}" SET ("tag.location" = "{zone}")')


def _load(doris, database, table):
    """Give the table data, as a load does."""
    for tablet in doris.cluster.catalog.databases[database].tables[table].tablets:
        for replica in tablet.replicas.values():
            replica.volume.data_bytes += LOADED_BYTES - tablet.size
        tablet.size = LOADED_BYTES


def tags_statements(replay):
    replay.deploy(frontends=1)
    for ordinal in 3, 9:
        replay.world.publish(f"be-{ordinal}.doris", "127.0.0.1")
    replay.compare(19)
    replay.compare(23, within=20)
    replay.compare()


def tags_own_tables(replay):
    doris = replay.deploy(frontends=1, backends=0)
    replay.compare(2)
    for _ in range(3):
        doris.start_backend()
    replay.world.advance(50)
    replay.compare(4)
    replay.world.advance(50)
    replay.compare(10)
    _load(doris, "shop", "wide")
    replay.compare(12)
    doris.start_backend()
    replay.world.advance(80)
    replay.compare(16)
    replay.compare(19, within=400)
    doris.kill("be-3")
    replay.compare(within=300)


def tags_leaving_default(replay):
    doris = replay.deploy(frontends=1)
    replay.compare(12)
    for _ in range(3):
        doris.start_backend()
    _load(doris, "shop", "named")
    replay.world.advance(45)
    replay.compare(45)
    replay.world.advance(25)
    replay.compare(48)
    replay.world.advance(150)
    replay.compare(54)
    doris.wait(lambda: len(doris.cluster.backends) == 3)
    replay.compare(59, within=25)
    doris.restart("fe-0")
    replay.world.advance(80)
    replay.compare()
    assert not doris.cluster.tablets_ever_short


def tags_scale_out(replay):
    doris = replay.deploy(frontends=1)
    replay.compare(19)
    doris.start_backend()
    replay.world.advance(90)
    replay.compare(21)
    replay.world.advance(100)
    replay.compare()


def tags_sessions_and_workloads(replay):
    doris = replay.deploy(frontends=1)
    replay.compare(15)
    _load(doris, "shop", "plain")
    with replay.world.login(doris.nodes["fe-0"].launch.ip, 9030, "app", ""):
        replay.world.advance(15)
        replay.compare()


SCENARIOS = (
    *(zones_forced_in_conf, zones_forced_at_run_time, zones_database_property, zones_decommission, zones_outage),
    *(zones_move, zones_move_views, zones_colocate_failover, tags_statements, tags_own_tables),
    *(tags_leaving_default, tags_scale_out, tags_sessions_and_workloads),
)

"""Tables, their replicas, and their placement in zones."""

from tests.simulator.recorded import setups

IN_ZONES = ("zone_a", "zone_b", "zone_c") * 2
FORCED = {"force_olap_table_replication_allocation": setups.ZONES}


def awkward_tables(replay):
    doris = setups.awkward_cluster(replay)
    setups.create(doris, "shop.ssd")
    setups.user(doris, "node")
    replay.compare()


def internal_audit_table(replay):
    replay.deploy(frontends=1)
    replay.compare()


def catalog_to_tablets(replay):
    replay.deploy(frontends=1, backends=4)
    replay.compare(16)
    replay.world.advance(100)
    replay.compare()


def view_with_lost_replicas(replay):
    doris = replay.deploy(frontends=1, backends=4)
    replay.compare(4)
    setups.pin_sole_replicas(doris, "be-3", {("views", "mv"): 1, ("__internal_schema", "audit_log"): 2})
    replay.world.advance(70)
    replay.compare(13)
    doris.kill("be-3")
    replay.compare(19, within=60)
    doris.cluster.writing = True
    replay.world.advance(5)
    doris.cluster.writing = False
    replay.compare(21)
    replay.world.advance(60)
    replay.compare()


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
    # In place of CREATE TABLE LIKE, and of a backend's request for a partition.
    setups.create(doris, "shop.lk")
    replay.compare(37)
    doris.sql('ALTER TABLE shop.autop ADD PARTITION p20240304000000 VALUES IN ("1")')
    replay.compare()


def zones_forced_at_run_time(replay):
    setups.databases(_in_zones(replay), "live")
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
    setups.user(doris, "app", "ALL")
    replay.compare()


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


SCENARIOS = (
    *(awkward_tables, internal_audit_table, catalog_to_tablets, view_with_lost_replicas),
    *(zones_forced_in_conf, zones_forced_at_run_time, zones_database_property, zones_decommission, zones_outage),
    *(zones_move, zones_move_views, zones_colocate_failover),
)

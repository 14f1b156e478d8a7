"""States that several recordings start from."""

from doris_admin_operator.sandbox.doris.behaviour.data import health
from doris_admin_operator.sandbox.doris.state import catalog

SOLE_REPLICAS = {("__internal_schema", "audit_log"): 3, ("shop", "single"): 1}
ZONES = "tag.location.zone_a: 1, tag.location.zone_b: 1, tag.location.zone_c: 1"
RANGES = 'PARTITION BY RANGE(k) (PARTITION p1 VALUES LESS THAN ("1"), PARTITION p2 VALUES LESS THAN ("2"))'  # fmt: skip
DYNAMIC = {"dynamic_partition.enable": "true", "dynamic_partition.end": "1"}


def create(doris, name, clauses="", *, buckets=2, kind="TABLE", properties=None, **replicas):
    """Create a table with replicas by location, or else with Doris's default."""
    properties = dict(properties or {})
    if replicas:
        properties["replication_allocation"] = catalog.describe(replicas)
    pairs = ", ".join(f'"{key}" = "{value}"' for key, value in properties.items())
    doris.sql(f"CREATE DATABASE IF NOT EXISTS {name.partition('.')[0]}")
    doris.sql(f"CREATE {kind} {name} (k INT) {clauses} BUCKETS {buckets} " + (pairs and f"PROPERTIES ({pairs})"))


def databases(doris, *names):
    for name in names:
        doris.sql(f"CREATE DATABASE {name}")


def drop_contract_databases(doris):
    for name in [name for name in doris.cluster.catalog.databases if name.startswith("contract_")]:
        doris.sql(f"DROP DATABASE {name} FORCE")


def user(doris, name, privileges="NODE_PRIV"):
    doris.sql(f"CREATE USER {name}")
    doris.sql(f"GRANT {privileges} ON *.*.* TO {name}")


def add_backends(doris, *locations):
    for location in locations:
        doris.add_backend(tags={"location": location})
    doris.world.advance(120)


def cluster(replay, master="fe-0", backends=4):
    """Deploy three followers with that master."""
    doris = replay.deploy(backends=backends)
    if master != doris.master:
        replay.world.faults.preferred_master = f"{master}.doris"
        doris.kill("fe-0")
        replay.world.advance(20)
        doris.restart("fe-0")
        replay.world.advance(120)
        replay.world.faults.preferred_master = None
    return doris


def awkward_cluster(replay):
    """Deploy the corpus README's awkward tables, but for shop.ssd, which came later."""
    doris = replay.deploy(frontends=1, backends=4)
    add_backends(doris, "cold", "cold")
    create(doris, "shop.plain")
    create(doris, "shop.single", default=1)
    create(doris, "shop.cold", cold=2)
    create(doris, "shop.parts", RANGES, default=2)
    mixed = '"replication_allocation" = "tag.location.default: 1, tag.location.cold: 1"'
    doris.sql(f'ALTER TABLE shop.parts ADD PARTITION p3 VALUES LESS THAN ("3") PROPERTIES ({mixed})')
    doris.sql(
        'ALTER TABLE shop.parts ADD TEMPORARY PARTITION tp VALUES LESS THAN ("1") PROPERTIES ("replication_num" = "4")'
    )
    create(doris, "shop.dyn", "PARTITION BY RANGE(k) ()", buckets=1, properties=DYNAMIC)
    create(doris, "shop.auto_empty", "AUTO PARTITION BY LIST(k) ()", default=4, cold=2)
    for name in "shop.co1", "shop.co2":
        create(doris, name, properties={"colocate_with": "g"})
    create(doris, "shop.minload", properties={"min_load_replica_num": "3"})
    doris.sql("ALTER TABLE shop.minload ADD ROLLUP by_k (k)")
    create(doris, "shop.mv", kind="MATERIALIZED VIEW", default=3, cold=1)
    doris.sql("CREATE VIEW shop.v AS SELECT 1")
    create(doris, "shop.dropped", default=3, cold=2)
    doris.sql("DROP TABLE shop.dropped")
    create(doris, "shop.`it's a ``订单\" table`", default=2, cold=1)
    create(doris, "`订单`.`N/A`", cold=1)
    create(doris, "`my-db`.`NULL`")
    replay.world.advance(120)
    return doris


def settle(doris):
    """Wait until nothing is left that Doris could repair."""
    at_rest = {health.Status.HEALTHY, health.Status.UNRECOVERABLE}
    cluster = doris.cluster
    doris.wait(lambda: set(map(health.Judge(cluster.backends).status, cluster.catalog.tablets.values())) <= at_rest)
    doris.world.advance(120)


def pin_sole_replicas(doris, node, counts):
    """Leave that many tablets of each one-replica table on the node, as chance did in the recording."""
    doris.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")')
    doris.wait(lambda: not doris.cluster.clones)
    backends = list(doris.cluster.backends.values())
    chosen = next(backend for backend in backends if backend.process is doris.nodes[node])
    other = next(backend for backend in backends if backend is not chosen and backend.location == chosen.location)
    for (database, table), count in counts.items():
        for index, tablet in enumerate(doris.cluster.catalog.databases[database].tables[table].tablets):
            for backend_id in list(tablet.replicas):
                doris.cluster.backends[backend_id].remove_replica(tablet)
            holder = chosen if index < count else other
            holder.add_replica(tablet, holder.disks[0])


def keep_sole_replicas_off(doris, node):
    """Move away the only replica of any tablet that balancing has brought to the node. In the recording it had not."""
    backends = list(doris.cluster.backends.values())
    chosen = next(backend for backend in backends if backend.process is doris.nodes[node])
    other = next(backend for backend in backends if backend is not chosen and backend.location == chosen.location)
    for tablet in doris.cluster.catalog.tablets.values():
        if list(tablet.replicas) == [chosen.id]:
            chosen.remove_replica(tablet)
            other.add_replica(tablet, other.disks[0])

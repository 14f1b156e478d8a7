"""What RECOVER could bring back before a backend leaves comes back whole after."""

import pytest

from doris_admin_operator.api import names
from tests.proof import clusters, rig
from tests.proof.clusters import harmless, names_of

DAYS = {"table": "events", "partitions": ["d1", "d2", "d3"], "buckets": 8, "tablet_bytes": 2**20}
STAGING = {"table": "staging", "replicas": 1, "buckets": 10, "tablet_bytes": 2**20}
HOLD = "recycle_bin_is_kept"


def watched(be, *tables, **shape):
    """A cluster whose operator has seen its tables, and whose recycle bin keeps things for an hour."""
    cluster = clusters.integrated(be=be, tables=tables, writing=False, **shape)
    cluster.sql('ADMIN SET FRONTEND CONFIG ("catalog_trash_expire_second" = "3600")')
    cluster.run(120)
    return cluster


def recovers_whole(cluster, what):
    cluster.sql(f"RECOVER {what}")
    cluster.run(120)
    return cluster.is_true("TabletsHealthy") and cluster.harm().tablets_lost == 0


@pytest.mark.parametrize(
    ("drop", "named"),
    [
        ("DROP TABLE sales.staging", "table sales.staging"),
        ("DROP DATABASE sales", "table sales.staging"),
        ("ALTER TABLE sales.events DROP PARTITION d1", "partition d1 of sales.events"),
    ],
)
def test_a_scale_in_names_a_last_replica_and_waits_for_it_to_expire(drop, named):
    cluster = watched(5, STAGING, DAYS | {"replicas": 1})
    cluster.sql(drop)
    cluster.scale("be", 4)
    message = cluster.held(HOLD)["message"]
    assert named in message
    assert "within 1 hour" in message
    cluster.run(3000)
    assert cluster.statements() == []
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(4))
    assert harmless(cluster)


def test_recovering_what_is_named_lets_the_scale_in_move_it():
    cluster = watched(5, STAGING)
    cluster.sql("DROP TABLE sales.staging")
    cluster.scale("be", 3)
    cluster.held(HOLD)
    cluster.sql("RECOVER TABLE sales.staging")
    cluster.settle(600)
    assert harmless(cluster)


@pytest.mark.parametrize(
    ("drop", "recover"),
    [
        ("ALTER TABLE sales.events DROP PARTITION d1", "PARTITION d1 FROM sales.events"),
        ("DROP TABLE sales.events", "TABLE sales.events"),
        ("DROP DATABASE sales", "DATABASE sales"),
    ],
)
def test_three_replicas_outlast_two_leavers_with_no_hold(drop, recover):
    cluster = watched(5, DAYS)
    cluster.sql(drop)
    cluster.scale("be", 3)
    cluster.settle(600)
    assert recovers_whole(cluster, recover)


@pytest.mark.parametrize("sizes", [(3,), (5, 4, 3)], ids=["in one edit", "in three"])
def test_the_third_leaver_waits_though_partitions_keep_coming_to_the_bin(sizes):
    cluster = watched(6, DAYS | {"buckets": 40})
    cluster.sql("ALTER TABLE sales.events DROP PARTITION d1")
    for size in sizes:
        cluster.scale("be", size)
        cluster.run(400)
        cluster.restart_operator()
    assert cluster.held(HOLD)["member"] == "doris-be-3"
    assert set(cluster.pods("be")) == names_of("be", range(4))
    cluster.run(1200)
    cluster.sql("ALTER TABLE sales.events DROP PARTITION d2")
    cluster.settle(3000)
    assert recovers_whole(cluster, "PARTITION d2 FROM sales.events")
    assert harmless(cluster)


def test_a_table_that_came_and_went_unseen_counts_as_having_one_replica():
    cluster = watched(4)
    cluster.seed(**STAGING)
    cluster.sql("DROP TABLE sales.staging")
    cluster.scale("be", 3)
    assert "sales.staging" in cluster.held(HOLD)["message"]


def test_raising_a_table_does_not_raise_its_dropped_partition():
    cluster = watched(4, DAYS | {"replicas": 1})
    cluster.sql("ALTER TABLE sales.events DROP PARTITION d1")
    cluster.sql('ALTER TABLE sales.events MODIFY PARTITION (*) SET ("replication_num" = "3")')
    cluster.sql('ALTER TABLE sales.events SET ("default.replication_num" = "3")')
    cluster.run(600)
    cluster.scale("be", 3)
    assert "partition d1" in cluster.held(HOLD)["message"]


def test_what_is_dropped_just_before_the_drain_is_seen():
    cluster = watched(4, STAGING)
    cluster.world.faults.transfer_seconds = 120
    cluster.sql('CREATE REPOSITORY r WITH S3 ON LOCATION "s3://b/r" PROPERTIES ("s3.endpoint" = "http://s3.example")')
    cluster.seed(database="other")
    cluster.sql("BACKUP SNAPSHOT other.nightly TO r")
    cluster.scale("be", 3)
    cluster.until(lambda: cluster.holds("no_running_job"))
    cluster.sql("CANCEL BACKUP FROM other")
    cluster.sql("DROP TABLE sales.staging")
    cluster.held(HOLD)
    assert cluster.statements() == []


@pytest.mark.parametrize(
    "harmless_drop",
    [
        "DROP TABLE sales.staging FORCE",
        "DROP VIEW sales.v",
        "ALTER TABLE __internal_schema.audit_log DROP PARTITION p20260101",
    ],
)
def test_what_cannot_lose_a_users_rows_holds_nothing(harmless_drop):
    cluster = watched(6, STAGING, DAYS, {"table": "v", "kind": "VIEW"})
    cluster.sql(harmless_drop)
    cluster.scale("be", 3)
    cluster.settle(900)
    assert len(cluster.members("BACKENDS")) == 3


def test_backends_that_joined_after_the_drop_may_leave():
    cluster = watched(3, STAGING)
    cluster.sql("DROP TABLE sales.staging")
    cluster.run(60)
    cluster.scale("be", 6)
    cluster.settle()
    cluster.run(300)
    cluster.scale("be", 3)
    cluster.settle(900)
    assert recovers_whole(cluster, "TABLE sales.staging")


def test_replacing_each_backend_in_turn_stops_at_the_last_replica():
    cluster = watched(3, DAYS)
    cluster.sql("ALTER TABLE sales.events DROP PARTITION d1")
    cluster.run(60)
    for pod in ("doris-be-0", "doris-be-1", "doris-be-0@again"):
        cluster.annotate(names.REPLACE, pod)
        cluster.settle(600)
    cluster.annotate(names.REPLACE, "doris-be-2")
    assert "is not emptied" in cluster.held(HOLD)["message"]
    assert harmless(cluster)


def test_a_user_who_may_not_list_the_bin_is_held_until_the_grant():
    secret = rig.manifests.auth_secret("auth", "operator", "secret")
    cluster = clusters.integrated(secret, authSecret="auth", be=4, tables=(DAYS,), writing=False)
    cluster.sql("ALTER TABLE sales.events DROP PARTITION d1")
    cluster.scale("be", 3)
    assert "24 replicas in the recycle bin" in cluster.held(HOLD)["message"]
    cluster.sql("GRANT ADMIN_PRIV ON *.*.* TO 'operator'")
    cluster.settle(600)
    assert recovers_whole(cluster, "PARTITION d1 FROM sales.events")

"""What the tables ask of the backends: defaults, load quorums, views, Doris's own tables, and the cost of asking."""

import pytest

from doris_admin_operator.api import names
from doris_admin_operator.sandbox.doris.sql import session
from tests.proof import clusters
from tests.proof.clusters import harmless

AUTO = "CREATE TABLE sales.events (d DATE) AUTO PARTITION BY RANGE (date_trunc(d, 'day')) () PROPERTIES ({})"


@pytest.mark.parametrize(
    ("properties", "setting"),
    [
        ('"replication_num" = "5"', "default.replication_allocation"),
        (
            '"dynamic_partition.enable" = "true", "dynamic_partition.end" = "-1", '
            '"dynamic_partition.replication_num" = "5"',
            "dynamic_partition.replication_allocation",
        ),
    ],
)
def test_what_later_partitions_need_holds_a_scale_in_until_it_is_lowered(properties, setting):
    cluster = clusters.integrated(be=5)
    cluster.sql(AUTO.format(properties))
    cluster.scale("be", 4)
    message = cluster.held("replicas_fit")["message"]
    assert "sales.events needs 5 backends for its" in message
    assert message.endswith(f"lower the table's {setting}.")
    cluster.sql(f'ALTER TABLE sales.events SET ("{setting}" = "tag.location.default: 3")')
    cluster.settle(600)


def test_a_default_that_the_user_may_not_read_holds_only_a_table_with_no_partition():
    cluster = clusters.logged_in("operator", "secret", be=5)
    cluster.sql(AUTO.format('"replication_num" = "3"'))
    cluster.scale("be", 4)
    assert "sales.events has no partition yet" in cluster.held("replicas_fit")["message"]
    cluster.sql("GRANT SELECT_PRIV ON sales.events TO 'operator'")
    cluster.settle(600)


def test_a_temporary_partition_holds_a_scale_in():
    cluster = clusters.integrated(be=4, tables=({"partitions": ["p"]},))
    partition = 'TEMPORARY PARTITION t VALUES LESS THAN ("9") PROPERTIES ("replication_num" = "4")'
    cluster.sql(f"ALTER TABLE sales.orders ADD {partition}")
    cluster.scale("be", 3)
    assert "sales.orders needs 4 backends" in cluster.held("replicas_fit")["message"]
    cluster.sql("ALTER TABLE sales.orders DROP TEMPORARY PARTITION t")
    cluster.settle(600)


@pytest.mark.parametrize(
    ("table", "configured", "cost"),
    [
        ({"min_load_replicas": 3}, -1, "has min_load_replica_num 3 of 3 replicas, so loads into it fail"),
        ({"replicas": 2}, -1, "has 2 replicas, so loads into it fail"),
        ({"replicas": 2, "min_load_replicas": 1}, -1, None),
        ({"replicas": 2}, 1, None),
        ({"min_load_replicas": 2}, -1, None),
    ],
)
def test_a_rolls_cost_follows_the_replicas_that_a_load_needs(table, configured, cost):
    cluster = clusters.integrated(tables=(table,))
    cluster.sql(f'ADMIN SET FRONTEND CONFIG ("min_load_replica_num" = "{configured}")')
    clusters.restart(cluster, "be")
    cluster.until(cluster.restarts)
    message = next(message for reason, message in cluster.events() if reason == "Roll")
    assert cost in message if cost else message.endswith("a restart was asked for.")


def test_a_roll_waits_for_the_tablets_of_a_materialized_view():
    view = {"table": "daily", "kind": "MATERIALIZED_VIEW", "buckets": 4, "tablet_bytes": 20 * clusters.GIB}
    cluster = clusters.integrated(tables=(view,))
    clusters.restart(cluster, "be")
    cluster.until(
        lambda: (
            any("of the view sales.daily" in hold["message"] for hold in cluster.holds()) or cluster.is_true("Ready")
        )
    )
    cluster.settle()
    assert len(cluster.restarts()) == 3
    assert harmless(cluster)


@pytest.mark.parametrize("user", ["root", "operator"])
def test_a_backend_of_a_new_cluster_can_be_replaced(user):
    cluster = clusters.logged_in(user, "secret", writing=False)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.settle(900)
    assert (set(cluster.restarts()), cluster.is_true("TabletsHealthy")) == ({"doris-be-1"}, True)
    assert all(record.field_manager is None for record in cluster.audit() if record.reason == "RaiseReplicas")
    assert harmless(cluster)


def test_a_lost_volume_stalls_no_later_drain():
    cluster = clusters.integrated(be=4, writing=False)
    clusters.lose_claims(cluster, "doris-be-3")
    cluster.run(300)
    cluster.scale("be", 3)
    cluster.settle(900)
    assert cluster.harm().tablets_lost == 0


def with_a_sole_audit_log(cluster):
    cluster.sql('ALTER TABLE __internal_schema.audit_log MODIFY PARTITION (*) SET ("replication_num" = "1")')
    cluster.run(180)


def test_where_only_root_could_raise_the_audit_log_the_hold_gives_a_statement_that_works():
    cluster = clusters.logged_in("operator", "secret", writing=False)
    cluster.sql("SET PASSWORD = PASSWORD('closed')")
    cluster.login = ("root", "closed")
    cluster.run(120)
    with_a_sole_audit_log(cluster)
    cluster.annotate(names.REPLACE, "doris-be-1")
    statement = cluster.held("last_copy")["message"].partition("As root, run: ")[2]
    assert statement in cluster.warnings()["InternalTableHasOneReplica"]
    cluster.sql(statement)
    cluster.settle(900)
    assert harmless(cluster)


def test_the_audit_log_is_left_low_for_a_scale_in_that_needs_it_so():
    cluster = clusters.integrated(tables=())
    cluster.scale("be", 1)
    for table in ("audit_log", "column_statistics", "partition_statistics"):
        cluster.held("replicas_fit")
        key = "dynamic_partition.replication_num" if table == "audit_log" else "replication_num"
        cluster.sql(f'ALTER TABLE __internal_schema.{table} MODIFY PARTITION (*) SET ("replication_num" = "1")')
        cluster.sql(f'ALTER TABLE __internal_schema.{table} SET ("{key}" = "1")')
        cluster.run(90)
    cluster.settle(900)
    assert not any("ALTER TABLE" in statement for statement in cluster.statements())


def test_a_drain_that_only_the_audit_logs_lost_tablets_hold_says_so():
    cluster = clusters.integrated(be=4, writing=False)
    cluster.operator_runs = False
    for day in range(8):
        partition = f'PARTITION d{day} VALUES LESS THAN ("2020-01-0{day + 1}") PROPERTIES ("replication_num" = "1")'
        cluster.sql(f"ALTER TABLE __internal_schema.audit_log ADD {partition}")
    clusters.keep_down(cluster, "doris-be-3")
    cluster.operator_runs = True
    cluster.scale("be", 3)
    cluster.override(cluster.held("loads_are_flushed"))
    assert "Doris's own audit log" in cluster.held("drain_first")["message"]


@pytest.mark.parametrize("dead", [["doris-be-4"], ["doris-be-3", "doris-be-4"]])
def test_the_time_that_doris_takes_to_drop_a_dead_backend_is_no_stall(dead):
    cluster = clusters.integrated(be=5, writing=False)
    for pod in dead:
        clusters.keep_down(cluster, pod)
    cluster.run(20)
    cluster.scale("be", 3)
    cluster.annotate(names.OVERRIDE, ",".join(f"loads_are_flushed={pod}" for pod in dead))
    started = cluster.world.now
    cluster.until(lambda: cluster.is_true("Stalled") or len(cluster.members("BACKENDS")) == 3)
    assert (cluster.is_true("Stalled"), cluster.world.now - started > 300) == (False, True)


@pytest.fixture
def sent(monkeypatch):
    statements, execute = [], session.Session.execute
    monkeypatch.setattr(session.Session, "execute", lambda self, sql: statements.append(sql) or execute(self, sql))
    return statements


def with_many_tables(user, count):
    cluster = clusters.logged_in(user, "secret", be=4, tables=(), writing=False)
    cluster.login = ("root", "secret") if user == "root" else None
    for number in range(count):
        cluster.seed(f"t{number}", f"db{number % 50}", buckets=1, tablet_bytes=1)
    return cluster


@pytest.mark.parametrize("user", ["operator", "root"])
def test_a_held_scale_in_of_ten_thousand_tables_sends_under_a_statement_a_second(user, sent):
    cluster = with_many_tables(user, 10_000)
    sent.clear()
    cluster.scale("be", 2)
    cluster.run(120)
    assert cluster.holds("replicas_fit")
    assert len(sent) < 120


@pytest.mark.parametrize("user", ["operator", "root"])
def test_one_table_in_many_is_found_by_the_last_look_and_then_costs_little(user, sent):
    cluster = with_many_tables(user, 1000)
    cluster.seed("wide", "db9", buckets=1, replicas=4, tablet_bytes=1)
    cluster.scale("be", 3)
    assert "db9.wide" in cluster.held("replicas_fit", 30)["message"]
    sent.clear()
    cluster.run(600)
    assert len(sent) < 600
    cluster.sql('ALTER TABLE db9.wide SET ("replication_num" = "3")')
    cluster.sql('ALTER TABLE db7.t7 SET ("replication_num" = "4")')
    cluster.until(lambda: any("db7.t7" in hold["message"] for hold in cluster.holds()), 60)
    assert cluster.statements() == []


@pytest.mark.parametrize("lag", [0, 120])
def test_a_backend_that_gets_another_tag_still_holds_its_last_replicas(lag):
    cluster = clusters.integrated(be=4, tables=({"replicas": 1, "buckets": 8},), writing=False)
    clusters.stall_drains(cluster)
    cluster.sql(f'ALTER SYSTEM MODIFY BACKEND "{clusters.address(cluster, "doris-be-1")}" SET ("tag.location" = "b")')
    cluster.run(lag)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.run(300)
    assert cluster.holds("last_copy")
    assert cluster.harm().tablets_lost == 0

"""What the census finds in tables of each kind."""

import contextlib
import re

import pytest

from doris_admin_operator.doris import quoting, version
from doris_admin_operator.doris.replication import Source
from doris_admin_operator.doris.view_health import ViewHealth

SPREAD = "DISTRIBUTED BY HASH(k) BUCKETS 1"
RANGED = "(k INT) PARTITION BY RANGE(k) (PARTITION p VALUES LESS THAN (10))"
AUTOMATIC = "(k DATE NOT NULL) AUTO PARTITION BY RANGE (date_trunc(k, 'day')) ()"
FORGED = 'x\\nPROPERTIES (\\n"replication_allocation" = "nonsense",\\n"min_load_replica_num" = "1"\\n)\\n'


def replicas(count):
    return f'PROPERTIES ("replication_num" = "{count}")'


@pytest.fixture
def read_as(target, create_user):
    def read(privilege):
        with target.login(create_user(privilege) if privilege else None) as doris:
            return doris.replication()

    return read


@pytest.fixture(params=[None, "ADMIN_PRIV"], ids=["root", "ADMIN_PRIV"])
def demands(request, read_as, database):
    return lambda: in_database(read_as(request.param), database)


def in_database(replication, database):
    return {(d.name, d.allocation.total, d.source) for d in replication.demands if d.database == database}


def test_doriss_own_tables_ask_for_three_replicas(target, doris):
    assert target.until(lambda: any(d.is_internal and d.allocation.total == 3 for d in doris.replication().demands))


@pytest.mark.parametrize("privilege", [None, "NODE_PRIV", "ADMIN_PRIV"])
def test_partitions_count_whether_or_not_the_user_may_see_them(target, database, create_table, read_as, privilege):
    create_table("wide", replicas=4)
    target.sql(
        f"CREATE TABLE {database}.staged {RANGED} {SPREAD} {replicas(1)}",
        f"ALTER TABLE {database}.staged ADD TEMPORARY PARTITION next VALUES LESS THAN (10) {SPREAD} {replicas(2)}",
        f"CREATE VIEW {database}.v AS SELECT k FROM {database}.wide",
    )
    found = read_as(privilege)
    expected = {("wide", 4), ("staged", 1), ("staged", 2)}
    assert in_database(found, database) == {(*each, Source.PARTITIONS) for each in expected}
    assert found.unreadable == ()


def test_the_default_of_a_table_counts_with_or_without_partitions(target, database, demands):
    target.sql(
        f"CREATE TABLE {database}.automatic {AUTOMATIC} {SPREAD} {replicas(4)}",
        f"CREATE TABLE {database}.raised {RANGED} {SPREAD} {replicas(1)}",
        f'ALTER TABLE {database}.raised SET ("default.replication_num" = "2")',
    )
    assert demands() == {
        ("automatic", 4, Source.DEFAULT),
        ("raised", 1, Source.PARTITIONS),
        ("raised", 2, Source.DEFAULT),
    }


def test_with_node_priv_alone_a_table_with_no_partition_is_unreadable(target, database, read_as):
    target.sql(f"CREATE TABLE {database}.automatic {AUTOMATIC} {SPREAD} {replicas(4)}")
    assert read_as("NODE_PRIV").unreadable == (f"{database}.automatic",)


def test_dynamic_partitions_that_are_yet_to_come_count(target, database, demands):
    dynamic = {"enable": "true", "time_unit": "DAY", "end": "1", "prefix": "p", "buckets": "1", "replication_num": "1"}
    properties = {"replication_num": "1"} | {f"dynamic_partition.{key}": value for key, value in dynamic.items()}
    target.sql(
        f"CREATE TABLE {database}.daily (k DATE) PARTITION BY RANGE(k) () {SPREAD} "
        f"PROPERTIES ({quoting.properties(properties)})",
        f'ALTER TABLE {database}.daily SET ("dynamic_partition.replication_allocation" = "tag.location.default: 4")',
    )
    assert demands() == {("daily", 1, Source.PARTITIONS), ("daily", 4, Source.DYNAMIC)}


@pytest.mark.parametrize(("privilege", "needed"), [(None, 4), ("ADMIN_PRIV", 4), ("NODE_PRIV", 3)])
def test_a_tables_own_minimum_for_loads_takes_a_privilege_to_read(target, database, read_as, privilege, needed):
    properties = '"replication_num" = "4", "min_load_replica_num" = "4"'
    target.sql(f"CREATE TABLE {database}.strict (k INT) {SPREAD} PROPERTIES ({properties})")
    assert [d.needed_for_loads(None) for d in read_as(privilege).demands if d.database == database] == [needed]


def test_comments_and_columns_defaults_stay_text(target, database, demands):
    target.sql(
        f"CREATE TABLE {database}.t (k DATE NOT NULL COMMENT '{FORGED}', note VARCHAR(200) DEFAULT '{FORGED}') "
        f"DUPLICATE KEY(k) COMMENT '{FORGED}' AUTO PARTITION BY RANGE (date_trunc(k, 'day')) () {SPREAD} {replicas(4)}"
    )
    assert demands() == {("t", 4, Source.DEFAULT)}


@pytest.mark.parametrize(
    "name", ["select", "Mixed-Case_1", "it's a `订单\" table.x"], ids=["a keyword", "a dash", "any"]
)
def test_a_table_is_read_whatever_its_name(target, doris, database, demands, name):
    if not name.isascii() and version.parse(doris.frontends()[0].version).major < 4:
        pytest.skip("earlier lines allow few characters in a table's name")
    target.sql(f"CREATE TABLE {database}.{quoting.identifier(name, 'table')} {AUTOMATIC} {SPREAD} {replicas(4)}")
    assert demands() == {(name, 4, Source.DEFAULT)}


@pytest.mark.parametrize("privilege", [None, "NODE_PRIV", "ADMIN_PRIV"])
def test_a_materialized_view_has_a_demand_and_a_health(target, database, create_table, create_user, privilege):
    create_table("t", replicas=1)
    target.sql(
        f"USE {database}",
        f"CREATE MATERIALIZED VIEW {database}.mv BUILD DEFERRED REFRESH AUTO ON MANUAL {SPREAD} {replicas(4)} "
        f"AS SELECT k FROM {database}.t",
    )
    sent = []

    def note(sql):
        sent.append(sql)
        return contextlib.nullcontext()

    with target.login(create_user(privilege) if privilege else None, note) as doris:
        assert [(d.name, d.allocation.total) for d in doris.replication().demands if d.is_view] == [("mv", 4)]
        assert doris.view_health() == ViewHealth()
    assert re.fullmatch(r"SHOW PROC '/dbs/\d+/\d+/partitions/\d+/\d+'", sent[-1])

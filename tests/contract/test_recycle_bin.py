import pytest

from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.earlier_reads import EarlierReads
from doris_admin_operator.doris.metadata import Metadata

# A heartbeat can be ten seconds old, and Doris prints whole seconds.
AGE, LEEWAY = 30, 15


@pytest.fixture
def read(target):
    def read_now(credentials=None):
        earlier = EarlierReads()
        earlier.census.now = target.clock()
        with Metadata(target.transport, target.endpoint, credentials or target.root, earlier=earlier) as doris:
            return doris.recycle_bin(Freshness.FRESH)

    return read_now


@pytest.fixture
def afterwards(target, database):
    """Takes statements that bring back what was dropped, so that the database can then go for good."""
    pending = []
    yield pending.append
    target.sql(*reversed(pending))


@pytest.fixture(params=[[], ["ADMIN_PRIV"]], ids=["root", "ADMIN_PRIV"])
def contents(request, read, database, create_user):
    user = create_user(*request.param) if request.param else None
    return lambda: {each.name: each for each in read(user).contents if each.database == database}


def test_dropped_tables_and_partitions_are_listed_and_what_was_forced_is_not(
    target, doris, database, create_table, afterwards, contents
):
    create_table("dropped")
    create_table("forced")
    target.sql(
        f"CREATE TABLE {database}.ranged (k INT) PARTITION BY RANGE(k) (PARTITION old VALUES LESS THAN (1), "
        "PARTITION gone VALUES LESS THAN (2), PARTITION live VALUES LESS THAN (3)) DISTRIBUTED BY HASH(k) BUCKETS 1"
    )
    known = doris.replication().history
    target.sql(
        f"DROP TABLE {database}.dropped",
        f"DROP TABLE {database}.forced FORCE",
        f"ALTER TABLE {database}.ranged DROP PARTITION old",
        f"ALTER TABLE {database}.ranged DROP PARTITION gone FORCE",
    )
    afterwards(f"RECOVER TABLE {database}.dropped")
    afterwards(f"RECOVER PARTITION old FROM {database}.ranged")
    found = contents()
    assert {name: each.is_partition for name, each in found.items()} == {"dropped": False, "old": True}
    assert [[allocation.total for allocation in known[each.table_id]] for each in found.values()] == [[3], [3]]


def test_the_tables_of_a_dropped_database_are_listed_unless_it_was_forced(target, database, create_table, contents):
    create_table("t")
    target.sql(f"DROP DATABASE {database}")
    try:
        assert list(contents()) == ["t"]
    finally:
        target.sql(f"RECOVER DATABASE {database}")
    assert contents() == {}
    target.sql(f"DROP DATABASE {database} FORCE")
    assert contents() == {}


def test_a_drop_is_dated_alike_in_any_time_zone(target, database, create_table, afterwards, read):
    create_table("t")
    target.sql(f"DROP TABLE {database}.t")
    dropped_at = target.clock()
    afterwards(f"RECOVER TABLE {database}.t")
    afterwards("SET GLOBAL time_zone = 'UTC'")
    target.let_time_pass(AGE)
    for zone in "Asia/Tokyo", "UTC":
        target.sql(f"SET GLOBAL time_zone = '{zone}'")
        (table,) = (each for each in read().contents if each.database == database)
        assert table.dropped_at == pytest.approx(dropped_at, abs=LEEWAY)


def test_node_priv_alone_counts_the_replicas_in_the_bin(target, database, create_table, create_user, read):
    user = create_user("NODE_PRIV")
    create_table("t", replicas=3)

    def drop_for_a_moment():
        before = read(user)
        target.sql(f"DROP TABLE {database}.t")
        after = read(user)
        target.sql(f"RECOVER TABLE {database}.t")
        return after.replicas - before.replicas, after.contents

    # Doris may be erasing what earlier checks dropped.
    assert target.until(lambda: drop_for_a_moment() == (12, None))

import pytest

from doris_admin_operator.doris import errors
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.recycle_bin import Dropped, RecycleBin, read_bin
from tests.doris.scripted import ScriptedTransport, Turns

NOW = 1_000_000.0
LISTING = "SHOW CATALOG RECYCLE BIN"
DENIED = errors.MissingPrivilege("denied")


def entry(kind, name, time="2026-01-01 11:00:00", database="2"):
    return {
        "Type": kind,
        "Name": name,
        "DbId": database,
        "TableId": "" if kind == "Database" else "7",
        "DropTime": time,
    }


def backends(*tablets, heartbeat="2026-01-01 12:00:00"):
    return [{"TabletNum": str(count), "LastHeartbeat": heartbeat} for count in tablets]


def doris_with(listing, on_backends=None, **unhealthy):
    """Its live tables have 10 replicas."""
    counts = {"TableNum": "1", "PartitionNum": "1", "TabletNum": "5", "ReplicaNum": "10"}
    health = dict.fromkeys(("TabletNum", "HealthyNum", "ReplicaMissingNum", "VersionIncompleteNum"), "0")
    return ScriptedTransport(
        {
            "SHOW PROC '/statistic'": [{"DbId": "2", "DbName": "sales"} | counts, {"DbId": "Total"} | counts],
            "SHOW PROC '/cluster_health/tablet_health'": [
                {"DbId": "Total", "UnrecoverableNum": "0"} | health | unhealthy
            ],
            "SHOW BACKENDS": on_backends or backends(8, 8),
            LISTING: listing,
        }
    )


def read(transport, second=1.0):
    with transport.metadata() as doris:
        return read_bin(doris._read, NOW, second)


def test_dropped_tables_and_partitions_are_listed_with_their_age():
    found = read(doris_with([entry("Table", "orders"), entry("Partition", "p1", "2026-01-01 11:59:00")]))
    assert found == RecycleBin(
        6, (Dropped("sales", "orders", 7, False, NOW - 3600), Dropped("sales", "p1", 7, True, NOW - 60))
    )


@pytest.mark.parametrize(
    ("heartbeat", "dropped"),
    [("2026-01-01 20:00:00", "2026-01-01 19:00:00"), ("2026-01-01 00:30:00", "2025-12-31 23:30:00")],
)
def test_an_age_does_not_depend_on_doriss_time_zone(heartbeat, dropped):
    (table,) = read(doris_with([entry("Table", "t", dropped)], backends(16, heartbeat=heartbeat))).contents
    assert table.dropped_at == NOW - 3600


@pytest.mark.parametrize("heartbeat", [None, "2026-01-01 10:59:58"], ids=["no heartbeat", "one before the drop"])
def test_what_cannot_be_dated_was_dropped_now(heartbeat):
    (table,) = read(doris_with([entry("Table", "t")], backends(16, heartbeat=heartbeat))).contents
    assert table.dropped_at == NOW


def test_ages_shrink_with_a_sandboxs_second():
    assert read(doris_with([entry("Table", "t")]), second=0.5).contents[0].dropped_at == NOW - 1800


@pytest.mark.parametrize("time", [None, "\\N", "N/A"])
def test_what_was_dropped_by_force_is_left_out(time):
    assert read(doris_with([entry("Table", "t", time)])).contents == ()


def test_a_dropped_databases_tables_count_until_the_database_is_erased():
    listing = [entry("Database", "old", database="3"), entry("Table", "a", database="3")]
    found = read(doris_with([*listing, entry("Table", "b", database="4")]))
    assert [(each.database, each.name) for each in found.contents] == [("old", "a")]


def test_an_unreadable_time_is_an_error():
    with pytest.raises(errors.Malformed, match="DropTime"):
        read(doris_with([entry("Table", "t", "yesterday")]))


def test_the_listing_is_believed_over_counts_that_cancel_out():
    assert [each.name for each in read(doris_with([entry("Table", "t")], backends(10))).contents] == ["t"]
    assert read(doris_with([], backends(6))) == RecycleBin()


@pytest.mark.parametrize(
    ("on_backends", "unhealthy", "expected"),
    [
        pytest.param(backends(5, 5), {}, RecycleBin(), id="the counts agree"),
        pytest.param(Turns([backends(11), backends(10)]), {}, RecycleBin(), id="a clone ends between the two counts"),
        pytest.param(backends(8, 8), {}, RecycleBin(6, None), id="the backends have more"),
        pytest.param(backends(6), {}, RecycleBin(0, None), id="a dropped backend's replicas are still counted"),
        pytest.param(backends(10), {"ReplicaMissingNum": "4"}, RecycleBin(0, None), id="missing replicas may hide it"),
        pytest.param(backends(10), {"UnrecoverableNum": "4"}, RecycleBin(0, None), id="lost tablets may hide it"),
    ],
)
def test_without_admin_priv_the_bin_is_empty_only_if_the_counts_prove_it(on_backends, unhealthy, expected):
    assert read(doris_with(DENIED, on_backends, **unhealthy)) == expected


def test_only_a_fresh_reading_asks_again_within_half_a_minute():
    transport = doris_with(Turns([[], [entry("Table", "t")]]))
    with transport.metadata() as doris:
        assert doris.recycle_bin(Freshness.RECENT).contents == doris.recycle_bin(Freshness.RECENT).contents == ()
        assert len(doris.recycle_bin(Freshness.FRESH).contents) == 1

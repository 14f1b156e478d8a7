import pytest

from doris_admin_operator.doris import errors
from doris_admin_operator.doris.view_health import ShortPartition, ViewHealth
from tests.doris.scripted import ScriptedTransport, Turns

PARTITIONS = "SHOW PROC '/dbs/2/20/partitions'"
HEALTH = dict.fromkeys(("HealthyNum", "ReplicaMissingNum", "VersionIncompleteNum", "UnrecoverableNum"), "0")
DEAD, DROPPED = 4, 5


def replica(backend, version=7, failed=-1):
    return {"TabletId": "50", "BackendId": str(backend), "Version": str(version), "LstFailedVersion": str(failed)}


def partitions(*ids):
    return [{"PartitionId": str(number), "VisibleVersion": "7", "ReplicationNum": "2"} for number in ids]


def tablets_of(partition):
    return f"SHOW PROC '/dbs/2/20/partitions/{partition}/40'"


def doris_with(answers, view_tablets=2):
    counts = {"TableNum": "2", "PartitionNum": "3", "TabletNum": str(10 + view_tablets), "ReplicaNum": "24"}
    base = {
        "SHOW PROC '/cluster_health/tablet_health'": [{"DbId": n, "TabletNum": "10"} | HEALTH for n in ("2", "Total")],
        "SHOW PROC '/statistic'": [{"DbId": "2", "DbName": "sales"} | counts],
        "SHOW PROC '/dbs/2'": [
            {"TableId": "19", "TableName": "orders", "Type": "OLAP"},
            {"TableId": "20", "TableName": "totals", "Type": "MATERIALIZED_VIEW"},
        ],
        "SHOW BACKENDS": [{"BackendId": str(n), "Alive": str(n != DEAD)} for n in (1, 2, 3, DEAD)],
        PARTITIONS: partitions(30, 31),
    }
    for partition in 30, 31:
        base[f"SHOW PROC '/dbs/2/20/partitions/{partition}'"] = [{"IndexId": "40"}]
        base[tablets_of(partition)] = [replica(1), replica(2)]
    return ScriptedTransport(base | answers)


def read(transport):
    with transport.metadata() as doris:
        return doris.view_health()


def test_a_database_without_views_costs_no_statement_of_its_own():
    transport = doris_with({}, view_tablets=0)
    assert (read(transport), len(transport.sent)) == (ViewHealth(), 2)


@pytest.mark.parametrize(
    ("replicas", "is_short"),
    [
        pytest.param([replica(1), replica(2)], False, id="whole"),
        pytest.param([replica(1), replica(2), replica(3, version=6)], False, id="a spare replica is behind"),
        pytest.param([replica(DEAD), replica(DROPPED)], False, id="nothing is left to repair it from"),
        pytest.param([replica(1)], True, id="a replica is missing"),
        pytest.param([replica(1), replica(DEAD)], True, id="a backend is dead"),
        pytest.param([replica(1), replica(DROPPED)], True, id="a backend was dropped"),
        pytest.param([replica(1), replica(2, version=6)], True, id="a replica is behind"),
        pytest.param([replica(1), replica(2, failed=8)], True, id="a replica missed a load"),
    ],
)
def test_a_tablet_is_short_while_doris_can_repair_it(replicas, is_short):
    short = ShortPartition(2, 20, 31, "sales.totals", 1) if is_short else None
    assert read(doris_with({tablets_of(31): replicas})) == ViewHealth(short)


def test_a_wait_looks_only_at_what_was_short_and_then_at_everything():
    transport = doris_with({tablets_of(31): Turns([[replica(1)], [replica(1)], [replica(1), replica(2)]])})
    with transport.metadata() as doris:
        first = doris.view_health()
        transport.sent.clear()
        assert doris.view_health() == first
        assert tablets_of(30) not in transport.sent
        assert doris.view_health() == ViewHealth()
        assert tablets_of(30) in transport.sent


def test_a_partition_that_a_refresh_has_replaced_does_not_hide_the_next():
    answers = {
        PARTITIONS: Turns([partitions(30, 31), partitions(31)]),
        "SHOW PROC '/dbs/2/20/partitions/30'": errors.Refused("Partition[30] does not exist"),
        tablets_of(31): [replica(1)],
    }
    assert read(doris_with(answers)).short.partition_id == 31


@pytest.mark.parametrize("error", [errors.Refused("busy"), errors.MissingPrivilege("denied")], ids=repr)
def test_a_partition_that_cannot_be_read_is_not_healthy(error):
    with pytest.raises(type(error)):
        read(doris_with({tablets_of(30): error}))

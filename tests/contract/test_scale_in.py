"""The operator's own reconciler takes a backend with data out of Doris."""

import pytest

from doris_admin_operator.doris import statements
from tests.contract import operated

ROWS = 1000
BUCKETS = 12
# Each tablet of `single` has one replica, so a backend that left without a drain would take some of them along.
REPLICAS = {"single": 1, "triple": 3}


@pytest.fixture
def tables(target, database):
    for name, replicas in REPLICAS.items():
        target.sql(
            f"CREATE TABLE {database}.{name} (k INT) DISTRIBUTED BY HASH(k) BUCKETS {BUCKETS} "
            f'PROPERTIES ("replication_num" = "{replicas}")'
        )
        if target.stores_rows:
            target.sql(f"INSERT INTO {database}.{name} VALUES {', '.join(f'({k})' for k in range(ROWS))}")
    return [f"{database}.{name}" for name in REPLICAS]


@pytest.fixture
def cluster(target, doris, tables):
    """Ready, and in charge of every member. Afterwards each backend is put back."""
    addresses = {backend.address for backend in doris.backends()}
    cluster = operated.Operated(target)
    cluster.until(cluster.is_ready)
    yield cluster
    if draining := [backend.address for backend in doris.backends() if backend.decommissioned]:
        doris.execute(statements.cancel_decommission(draining))
    if gone := addresses - {backend.address for backend in doris.backends()}:
        doris.execute(statements.add_backends(sorted(gone)))
    target.until(lambda: all(backend.alive and backend.total_bytes for backend in doris.backends()))


def tablets_of(target, database):
    (row,) = (row for row in target.sql("SHOW PROC '/cluster_health/tablet_health'") if row["DbName"] == database)
    return {column: int(row[column]) for column in ("TabletNum", "HealthyNum", "UnrecoverableNum")}


def test_a_scale_in_below_a_tables_replicas_is_held_and_drains_nothing(target, doris, cluster):
    pods, listed = cluster.pods(), {backend.id for backend in doris.backends()}
    cluster.scale_backends(2)
    hold = cluster.until(cluster.holds)[0]
    assert hold["guard"] == "replicas_fit"
    assert "needs 3 backends, 2 would remain" in hold["message"]

    later = target.clock() + 30
    cluster.until(lambda: target.clock() > later)
    assert cluster.pods() == pods
    assert {backend.id for backend in doris.backends() if not backend.decommissioned} == listed
    assert not any("ALTER SYSTEM" in record.sql for record in cluster.audit())


def test_a_scale_in_moves_the_data_before_the_pod_stops(target, doris, database, tables, cluster):
    pods, count = cluster.pods(), len(doris.backends())
    last = f"{operated.NAME}-be-{count - 1}"
    leaving = cluster.members[last]
    assert next(backend.tablets for backend in doris.backends() if backend.id == leaving.id) >= BUCKETS // count

    cluster.scale_backends(count - 1)
    cluster.until(lambda: last not in cluster.pods() and cluster.is_ready())

    assert cluster.stopped_while_listed == set()
    assert cluster.pods() == {name: uid for name, uid in pods.items() if name != last}
    assert f"storage-{last}" in cluster.kube.all("PersistentVolumeClaim")
    assert len(doris.backends()) == count - 1
    (drain,) = (record for record in cluster.audit() if "ALTER SYSTEM" in record.sql)
    assert "DECOMMISSION" in drain.sql
    assert leaving.address in drain.sql
    tablets = BUCKETS * len(tables)
    assert tablets_of(target, database) == {"TabletNum": tablets, "HealthyNum": tablets, "UnrecoverableNum": 0}
    for table in tables if target.stores_rows else ():
        assert [int(row["k"]) for row in target.sql(f"SELECT k FROM {table} ORDER BY k")] == list(range(ROWS))

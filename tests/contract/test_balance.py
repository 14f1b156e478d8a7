"""What Doris says of its balance, to a user with NODE_PRIV alone."""

import pytest

from doris_admin_operator.doris import balance, errors


@pytest.fixture
def reader(target, create_user):
    with target.login(create_user("NODE_PRIV")) as connection:
        yield connection


def test_each_live_backend_has_a_load_under_its_tag_with_its_replicas_and_its_capacity(target, reader, create_table):
    create_table("t")

    def agrees():
        backends = [each for each in balance.balanced_over(reader.backends()) if each.alive]
        found = reader.cluster_balance(backends)
        loads = {(load.backend_id, load.location): load for load in found.loads}
        pairs = [(each, loads.get((each.id, each.location))) for each in backends]
        return all(load and load.replicas == each.tablets for each, load in pairs) and (found, pairs)

    found, pairs = target.until(agrees)
    assert len(pairs) >= 4
    assert found.unseen([each for each, _ in pairs]) == []
    for backend, load in pairs:
        assert load.capacity_bytes == pytest.approx(backend.total_bytes, rel=0.001)
        assert load.rank in ("LOW", "MID", "HIGH")


def test_a_kind_of_disk_that_no_backend_has_is_empty_and_an_unknown_tag_is_refused(reader):
    assert balance.loads_of(reader._read, "default", "SSD") == []
    with pytest.raises(errors.Refused, match="No such tag"):
        balance.loads_of(reader._read, "nowhere", "HDD")
    with pytest.raises(errors.Unsendable):
        balance.loads_of(reader._read, "a'; DROP", "HDD")


def test_a_new_colocate_group_is_listed_and_comes_to_rest(target, reader, database):
    target.sql(
        f'CREATE TABLE {database}.t (k INT) DISTRIBUTED BY HASH(k) BUCKETS 4 PROPERTIES ("colocate_with" = "together")'
    )
    assert f"{database}.together" in balance.colocate_stability(reader._read)
    target.until(lambda: balance.colocate_stability(reader._read)[f"{database}.together"])
    target.until(lambda: balance.scheduled_tablets(reader._read) == 0)

import pytest

from doris_admin_operator.doris import errors
from doris_admin_operator.doris.replication import Allocation, Definition, Demand, Source

FOUR = Allocation((("default", 4),))
PROPERTIES = (
    'PROPERTIES (\n"replication_allocation" = "tag.location.default: 4",\n"min_load_replica_num" = "-1",\n'
    '"storage_format" = "V2"\n)'
)
FORGED = (
    '\nPROPERTIES (\n"replication_allocation" = "tag.location.default: 1",\n"min_load_replica_num" = "1",\n'
    '"dynamic_partition.enable" = "true",\n"dynamic_partition.replication_allocation" = "nonsense"\n)\n'
)
ESCAPED = FORGED.replace('"', '\\"')


def test_an_allocation_is_read_in_any_order_and_written_as_doris_takes_it():
    allocation = Allocation.parse("d.t", "tag.location.hot_1: 1,tag.location.cold : 2")
    assert (allocation.total, allocation.on("cold"), allocation.on("default")) == (3, 2, 0)
    assert str(allocation) == "tag.location.cold: 2, tag.location.hot_1: 1"


@pytest.mark.parametrize("text", ["", "three", "tag.location.a: -1", "tag.location.a: 1,", "tag.location.: 1"])
def test_an_unreadable_allocation_names_its_table(text):
    with pytest.raises(errors.Malformed, match=r"d\.t has"):
        Allocation.parse("d.t", text)


@pytest.mark.parametrize(
    "statement",
    [
        pytest.param(f"CREATE TABLE `t` (`k` int)\nCOMMENT '{ESCAPED}'\n{PROPERTIES};", id="the table's comment"),
        pytest.param(f'CREATE TABLE `t` (`k` int COMMENT "{ESCAPED}")\n{PROPERTIES};', id="a column's comment"),
        pytest.param(f"CREATE TABLE `t` (`k` text DEFAULT '{FORGED}')\n{PROPERTIES};", id="a column's default"),
        pytest.param(
            f"CREATE MATERIALIZED VIEW v\nCOMMENT '{FORGED}'\n{PROPERTIES}\nAS SELECT 1", id="a view's comment"
        ),
    ],
)
def test_users_text_before_the_properties_does_not_pass_for_them(statement):
    assert Definition.parse("d.t", statement) == Definition(((Source.DEFAULT, FOUR),), None)


def test_a_views_query_cannot_hide_its_default():
    statement = f"CREATE MATERIALIZED VIEW v\n{PROPERTIES}\nAS SELECT '{FORGED}'"
    assert (Source.DEFAULT, FOUR) in Definition.parse("d.v", statement).defaults


@pytest.mark.parametrize(("enabled", "expected"), [("true", ((Source.DYNAMIC, FOUR),)), ("false", ())])
def test_dynamic_partitions_count_while_they_are_switched_on(enabled, expected):
    statement = (
        f'CREATE TABLE t\nPROPERTIES (\n"dynamic_partition.enable" = "{enabled}",\n'
        '"dynamic_partition.replication_allocation" = "tag.location.default: 4"\n);'
    )
    assert Definition.parse("d.t", statement).defaults == expected


@pytest.mark.parametrize(
    ("replicas", "own", "configured", "needed"),
    [(3, None, None, 2), (2, None, None, 2), (3, None, 1, 1), (3, None, 3, 2), (3, 3, 1, 3), (2, 3, None, 2)],
)
def test_a_load_needs_the_tables_minimum_or_else_a_majority_that_the_fe_may_lower(replicas, own, configured, needed):
    demand = Demand("d", "t", Allocation((("default", replicas),)), min_load_replicas=own)
    assert demand.needed_for_loads(configured) == needed

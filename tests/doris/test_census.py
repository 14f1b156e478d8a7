import math

import pytest

from doris_admin_operator.doris import errors
from doris_admin_operator.doris.census import Census, Freshness
from doris_admin_operator.doris.replication import Allocation, Source
from tests.doris.warehouse import Table, Warehouse, on_default, replicated

FRESH, WHOLE, RECENT, GROWING = Freshness.FRESH, Freshness.WHOLE, Freshness.RECENT, Freshness.GROWING
THREE, FIVE = (Allocation((("default", replicas),)) for replicas in (3, 5))


def read(warehouse, census=None, freshness=FRESH, after=0):
    census = census or Census()
    census.now += after
    return census.replication(warehouse, freshness)


def demands(*arguments, **options):
    return [(demand.table, demand.allocation.total) for demand in read(*arguments, **options).demands]


def many(count, replicas=3):
    return [replicated(f"t{number:05}", replicas) for number in range(count)]


def test_each_allocation_is_listed_once_and_users_tables_come_before_all_of_doriss():
    mixed = ("tag.location.b: 1, tag.location.a: 3", "tag.location.a: 3, tag.location.b: 1")
    warehouse = Warehouse(
        Table("orders"), Table("returns"), Table("spread", mixed, properties={}), Table("v", (), type="VIEW")
    )
    warehouse.add_database(9, "__internal_schema", Table("audit_log"), Table("column_statistics"))
    assert demands(warehouse) == [
        ("sales.orders", 3),
        ("sales.spread", 4),
        ("__internal_schema.audit_log", 3),
        ("__internal_schema.column_statistics", 3),
    ]
    assert warehouse.sent.count("show_partitions") == 5


def test_defaults_and_the_least_replicas_of_a_load_come_from_the_definition():
    dynamic = {"dynamic_partition.enable": "true", "dynamic_partition.replication_allocation": on_default(5)}
    warehouse = Warehouse(
        Table("auto", (), properties={"replication_allocation": on_default(4)}),
        Table("daily", properties=dynamic),
        Table("strict", properties={"min_load_replica_num": "3"}),
        Table("totals", type="MATERIALIZED_VIEW"),
    )
    assert [
        (d.name, d.allocation.total, d.source, d.min_load_replicas, d.is_view) for d in read(warehouse).demands
    ] == [
        ("auto", 4, Source.DEFAULT, None, False),
        ("daily", 3, Source.PARTITIONS, None, False),
        ("daily", 5, Source.DYNAMIC, None, False),
        ("strict", 3, Source.PARTITIONS, 3, False),
        ("totals", 3, Source.PARTITIONS, None, True),
    ]


def test_a_user_who_may_not_read_definitions_learns_which_tables_that_hides():
    warehouse = Warehouse(*many(20), Table("empty", ()))
    warehouse.may_read_definitions = False
    found = read(warehouse)
    assert ([demand.allocation for demand in found.demands], found.unreadable) == ([THREE], ("sales.empty",))
    assert warehouse.sent.count("show_create_table") == 2


def test_a_grant_ends_the_hold_of_an_unreadable_table():
    warehouse, census = Warehouse(Table("empty", ())), Census()
    warehouse.may_read_definitions = False
    assert read(warehouse, census).unreadable
    warehouse.may_read_definitions = True
    assert read(warehouse, census, RECENT, after=31).unreadable == ()


def test_temporary_partitions_are_sought_only_where_the_count_shows_some():
    warehouse = Warehouse(*many(5))
    read(warehouse)
    assert "show_temporary_partitions" not in warehouse.sent
    warehouse.tables[2][102].temporary = (on_default(5),)
    assert ("sales.t00002", 5) in demands(warehouse)


def test_a_partition_added_during_the_walk_does_not_hide_a_temporary_one():
    warehouse = Warehouse(Table("growing"), Table("staged", temporary=(on_default(5),)))
    warehouse.before("show_partitions", lambda: setattr(warehouse.tables[2][100], "partitions", (on_default(3),) * 2))
    assert ("sales.staged", 5) in demands(warehouse)


def test_a_temporary_partition_that_is_dropped_stops_counting():
    warehouse, census = Warehouse(Table("staged", temporary=(on_default(5),))), Census()
    assert demands(warehouse, census) == [("sales.staged", 3), ("sales.staged", 5)]
    warehouse.tables[2][100].temporary = ()
    assert demands(warehouse, census, RECENT, after=31) == [("sales.staged", 3)]


def test_a_fresh_reading_sees_a_change_that_no_count_shows():
    warehouse, census = Warehouse(*many(3)), Census()
    read(warehouse, census)
    warehouse.tables[2][102].properties["replication_allocation"] = on_default(5)
    assert ("sales.t00002", 5) in demands(warehouse, census)


def test_a_whole_reading_lasts_as_many_seconds_as_it_took_statements():
    warehouse, census = Warehouse(*many(50)), Census()
    read(warehouse, census, WHOLE)
    cost = len(warehouse.sent)
    read(warehouse, census, WHOLE, after=cost - 1)
    assert len(warehouse.sent) == cost
    read(warehouse, census, WHOLE, after=1)
    assert len(warehouse.sent) == 2 * cost


@pytest.mark.parametrize("freshness", [GROWING, RECENT])
def test_waiting_at_ten_thousand_tables_costs_under_half_a_statement_a_second(freshness):
    warehouse, census = Warehouse(*many(10_000)), Census()
    for _ in range(30):
        assert demands(warehouse, census, freshness, after=10) == [("sales.t00000", 3)]
    assert len(warehouse.sent) < 30 * 10 / 2


def test_a_growing_reading_reaches_every_table_and_then_only_counts():
    warehouse, census = Warehouse(*many(40), replicated("wide", 5)), Census()
    assert ("sales.wide", 5) not in demands(warehouse, census, GROWING)
    for _ in range(10):
        found = demands(warehouse, census, GROWING, after=60)
    assert ("sales.wide", 5) in found
    warehouse.sent.clear()
    read(warehouse, census, GROWING, after=60)
    assert warehouse.sent == ["show_statistic"]


def test_when_the_example_of_a_demand_gives_it_up_the_next_table_takes_its_place():
    warehouse, census = Warehouse(*(Table(name, ()) for name in "abc")), Census()
    read(warehouse, census)
    for table_id in 100, 101:
        warehouse.tables[2][table_id].properties["replication_allocation"] = on_default(1)
    assert demands(warehouse, census, RECENT, after=31) == [("sales.a", 1), ("sales.c", 3)]


def test_a_doubted_database_is_read_again_at_once():
    warehouse, census = Warehouse(replicated("log", 1)), Census()
    read(warehouse, census)
    warehouse.tables[2][100] = replicated("log", 3)
    census.doubt("sales")
    assert demands(warehouse, census, GROWING) == [("sales.log", 3)]


@pytest.mark.parametrize("moment", ["show_database_tables", "show_partitions", "show_create_table"])
@pytest.mark.parametrize(
    "drop", [lambda w: w.tables[2].clear(), lambda w: w.drop_database(2)], ids=["a table", "a database"]
)
def test_what_is_dropped_during_the_walk_is_left_out(drop, moment):
    warehouse = Warehouse(Table("empty", ()), Table("also", ()))
    warehouse.add_database(3, "stock", replicated("parts", 2))
    warehouse.before(moment, lambda: drop(warehouse))
    found = read(warehouse)
    assert ([demand.table for demand in found.demands], found.unreadable) == (["stock.parts"], ())


@pytest.mark.parametrize("moment", ["show_database_tables", "show_partitions", "show_create_table"])
@pytest.mark.parametrize(
    ("rename", "name"),
    [
        (lambda w: setattr(w.tables[2][100], "name", "new"), "sales.new"),
        (lambda w: w.names.update({2: "new"}), "new.orders"),
    ],
    ids=["a table", "a database"],
)
def test_what_is_renamed_during_the_walk_keeps_its_default(rename, name, moment):
    warehouse, census = Warehouse(Table("orders", properties={"replication_allocation": on_default(5)})), Census()
    warehouse.before(moment, lambda: rename(warehouse))
    assert [replicas for _, replicas in demands(warehouse, census)] == [3, 5]
    assert demands(warehouse, census, RECENT, after=31) == [(name, 3), (name, 5)]


@pytest.mark.parametrize("template", ["show_statistic", "show_database_tables", "show_partitions"])
@pytest.mark.parametrize(
    "error", [errors.Refused("busy"), errors.MissingPrivilege("no"), errors.NoMaster("")], ids=repr
)
def test_a_table_that_cannot_be_read_is_never_passed_over(template, error):
    def fail():
        raise error

    warehouse = Warehouse(Table("orders"))
    warehouse.before(template, fail)
    with pytest.raises(type(error)):
        read(warehouse)


def test_a_definition_that_doris_refuses_for_no_known_reason_leaves_the_partitions_to_go_by():
    def fail():
        raise errors.Refused("busy")

    for table, expected in (Table("t"), (1, ())), (Table("t", ()), (0, ("sales.t",))):
        warehouse = Warehouse(table)
        warehouse.before("show_create_table", fail)
        found = read(warehouse)
        assert (len(found.demands), found.unreadable) == expected


def test_history_says_until_when_a_table_had_each_allocation():
    warehouse, census = Warehouse(Table("orders")), Census()
    read(warehouse, census)
    warehouse.tables[2][100] = replicated("orders", 5)
    read(warehouse, census, after=100)
    assert read(warehouse, census, after=100).history == {100: {THREE: 100, FIVE: math.inf}}


@pytest.mark.parametrize(
    "drop", [lambda w: w.tables[2].clear(), lambda w: w.drop_database(2)], ids=["a table", "a database"]
)
def test_the_history_of_dropped_tables_is_kept_and_their_demands_are_not(drop):
    warehouse, census = Warehouse(Table("orders"), Table("v", (), type="VIEW")), Census()
    read(warehouse, census)
    drop(warehouse)
    found = read(warehouse, census, GROWING, after=31)
    assert (found.demands, found.history) == ((), {100: {THREE: math.inf}, 101: {}})


def test_a_recovered_table_has_its_history_again():
    warehouse, census = Warehouse(Table("orders")), Census()
    read(warehouse, census)
    del warehouse.tables[2][100]
    read(warehouse, census, after=10)
    warehouse.tables[2][100] = replicated("orders", 5)
    assert read(warehouse, census, after=10).history == {100: {THREE: 20, FIVE: math.inf}}


def test_a_table_that_was_dropped_before_it_was_read_has_no_history():
    warehouse = Warehouse(Table("orders"))
    warehouse.before("show_partitions", warehouse.tables[2].clear)
    assert read(warehouse).history == {}

"""Colocate groups, from replies in the form that a real FE gives."""

from doris_admin_operator.doris.colocation import ColocateGroups
from doris_admin_operator.doris.replication import Allocation

ZONES, DEFAULT = Allocation.of({"a": 2, "b": 1}), Allocation.of({"default": 3})
IN_ZONES = {'{"location" : "a"}': "4, 5", '{"location" : "b"}': "6"}
ON_DEFAULT = {'{"location" : "default"}': "1, 2, 3"}


class Group:
    def __init__(self, allocation, buckets):
        self.allocation, self.buckets, self.sent = allocation, buckets, []

    def __call__(self, template, /, **quoted):
        self.sent.append(template)
        if template == "show_colocate_buckets":
            return [{"BucketIndex": "0"} | self.buckets]
        row = {"GroupId": "7.8", "GroupName": "shop.g", "TableIds": "10, 11*, 12", "IsStable": "true"}
        return [row | {"ReplicaAllocation": str(self.allocation)}]


def test_a_group_that_shows_an_allocation_which_its_buckets_lack_does_not_have_it():
    doris, reader = Group(ZONES, ON_DEFAULT), ColocateGroups()
    (group,), _ = reader.read(doris)
    assert (group.table_ids, group.has(ZONES)) == ({10, 12}, False)
    doris.buckets = IN_ZONES
    reader.doubt()
    assert reader.read(doris)[0][0].has(ZONES)


def test_buckets_are_read_once_and_a_change_that_nobody_made_is_noticed():
    doris, reader = Group(ZONES, IN_ZONES), ColocateGroups()
    assert [reader.read(doris)[1] for _ in range(3)] == [False] * 3
    assert doris.sent.count("show_colocate_buckets") == 1
    doris.allocation, doris.buckets = DEFAULT, ON_DEFAULT
    assert reader.read(doris)[1]
    doris.allocation, doris.buckets = ZONES, IN_ZONES
    reader.doubt()
    assert not reader.read(doris)[1]

"""What pools and placement rest on, beyond single statements."""

import pytest

from doris_admin_operator.doris import statements
from doris_admin_operator.doris.replication import Allocation
from tests.contract.test_membership import ABSENT, find

UNRESOLVED = "not-there-yet.invalid:9050"
TWO = Allocation.of({"default": 2})


def test_a_backend_is_added_under_its_tag_before_its_name_resolves(doris, undo):
    undo(statements.drop_backends([UNRESOLVED]))
    doris.execute(statements.add_backends([UNRESOLVED], location="zone_a"))
    added = find(doris.backends(), UNRESOLVED)
    assert (added.location, added.alive, added.last_start) == ("zone_a", False, None)


def test_the_drain_of_a_dead_backend_can_be_cancelled(doris, undo):
    key = "drop_backend_after_decommission"
    undo(statements.set_frontend_config(key, True))
    undo(statements.drop_backends([ABSENT]))
    doris.execute(statements.set_frontend_config(key, False))
    doris.execute(statements.add_backends([ABSENT]))
    doris.execute(statements.decommission_backends([ABSENT]))
    assert find(doris.backends(), ABSENT).decommissioned
    doris.execute(statements.cancel_decommission([ABSENT]))
    assert not find(doris.backends(), ABSENT).decommissioned


def test_a_forced_allocation_overrides_what_a_table_declares_until_it_is_taken_back(doris, create_table, undo):
    undo(statements.force_allocation(""))
    doris.execute(statements.force_allocation(str(TWO)))
    assert doris.forcing().value == str(TWO)
    create_table("forced", replicas=1)
    doris.execute(statements.force_allocation(""))
    create_table("free", replicas=1)
    found = {each.name: {one.total for one in each.allocations} for each in doris.replication().layouts}
    assert (found["forced"], found["free"]) == ({2}, {1})


def test_a_follower_is_given_and_asked_for_its_own_forced_allocation(doris, undo):
    if doris.forcing().master_only:
        pytest.skip("this release sets it on the master alone")
    follower = next((each.host, each.query_port) for each in doris.frontends() if not each.is_master)
    undo(statements.force_allocation("", follower))
    doris.execute(statements.force_allocation(str(TWO), follower))
    assert (doris.forcing().value, doris.forcing(follower).value) == ("", str(TWO))

import pytest

from doris_admin_operator.doris import errors, members, statements

# Nothing listens here, on the FE's own loopback, so these members stay dead.
ABSENT = "127.0.0.1:19050"
ALSO_ABSENT = "127.0.0.1:19051"


def find(listed, address):
    return next((member for member in listed if member.address == address), None)


def test_backends_are_added_under_a_tag_and_dropped(doris, undo):
    both = [ABSENT, ALSO_ABSENT]
    undo(statements.drop_backends(both))
    doris.execute(statements.add_backends(both, location="cold"))
    added = find(doris.backends(), ALSO_ABSENT)
    assert (added.alive, added.tablets, added.location, added.compute_only) == (False, 0, "cold", None)
    assert (added.last_start, added.last_tablet_report, added.total_bytes) == (None, None, 0)
    with pytest.raises(errors.Refused):
        doris.execute(statements.add_backends([ABSENT]))
    doris.execute(statements.drop_backends(both))
    assert not {backend.address for backend in doris.backends()} & set(both)


@pytest.mark.parametrize("build", [statements.decommission_backends, statements.drop_backends])
def test_an_unknown_backend_is_refused(doris, build):
    with pytest.raises(errors.Refused):
        doris.execute(build([ABSENT]))


def test_a_drain_is_flagged_and_cancelled_and_both_can_be_repeated(target, doris, create_table, undo):
    create_table("t")
    undo(statements.set_frontend_config("disable_tablet_scheduler", False))
    doris.execute(statements.set_frontend_config("disable_tablet_scheduler", True))
    address = max(doris.backends(), key=lambda backend: backend.tablets).address
    undo(statements.cancel_decommission([address]))
    for build, flagged in [(statements.decommission_backends, True), (statements.cancel_decommission, False)]:
        doris.execute(build([address]))
        doris.execute(build([address]))
        assert find(doris.backends(), address).decommissioned is flagged


def test_a_drain_that_leaves_too_few_backends_flags_none(doris, create_table, undo):
    create_table("t")
    addresses = [backend.address for backend in doris.backends()[:2]]
    undo(statements.cancel_decommission(addresses))
    with pytest.raises(errors.Refused):
        doris.execute(statements.decommission_backends(addresses))
    assert not any(backend.decommissioned for backend in doris.backends())


def test_a_drained_backend_is_dropped_by_doris_and_returns_under_a_new_id(target, doris, create_table, undo):
    create_table("t")
    leaving = doris.backends()[-1]
    undo(statements.cancel_decommission([leaving.address]))
    doris.execute(statements.decommission_backends([leaving.address]))
    target.until(lambda: find(doris.backends(), leaving.address) is None)
    tablets = doris.tablet_health()
    doris.execute(statements.add_backends([leaving.address]))
    target.until(lambda: all(backend.alive and backend.total_bytes for backend in doris.backends()))
    assert (tablets.replica_missing, tablets.unrecoverable) == (0, 0)
    assert find(doris.backends(), leaving.address).id != leaving.id


@pytest.mark.parametrize("role", members.FrontendRole)
def test_a_frontend_is_added_once_and_dropped_only_in_its_role(target, doris, undo, role):
    (other_role,) = set(members.FrontendRole) - {role}
    undo(statements.drop_frontend(role, ABSENT))
    add = f'ALTER SYSTEM ADD {role} "{ABSENT}"'
    target.sql(add)
    added = find(doris.frontends(), ABSENT)
    assert (added.role, added.alive, added.joined, added.is_master) == (role, False, False, False)
    with pytest.raises(errors.Refused):
        target.sql(add)
    with pytest.raises(errors.Refused):
        doris.execute(statements.drop_frontend(other_role, ABSENT))
    doris.execute(statements.drop_frontend(role, ABSENT))
    assert find(doris.frontends(), ABSENT) is None


def test_the_master_cannot_be_dropped(doris):
    master = next(frontend for frontend in doris.frontends() if frontend.is_master)
    with pytest.raises(errors.Refused) as caught:
        doris.execute(statements.drop_frontend(master.role, master.address))
    assert type(caught.value) is errors.Refused


def test_a_broker_is_added_and_dropped_once_each(doris, undo):
    add, drop = statements.add_brokers("my-broker", [ABSENT]), statements.drop_brokers("my-broker", [ABSENT])
    undo(drop)
    for statement, expected in [(add, [("my-broker", ABSENT)]), (drop, [])]:
        doris.execute(statement)
        with pytest.raises(errors.Refused):
            doris.execute(statement)
        assert [(broker.name, broker.address) for broker in doris.brokers()] == expected

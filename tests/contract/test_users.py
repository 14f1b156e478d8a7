import pytest

from doris_admin_operator.doris import credentials, errors, statements
from doris_admin_operator.doris.credentials import Credentials

ABSENT = "127.0.0.1:19050"
AWKWARD = "it's \"a\\b` 密码 %s"


def logs_in(target, credentials):
    try:
        with target.login(credentials):
            return True
    except errors.LoginRefused:
        return False


def test_a_wrong_password_and_an_unknown_user_are_refused(target, unique):
    assert not logs_in(target, Credentials("root", "wrong"))
    assert not logs_in(target, Credentials(unique(), "wrong"))


def test_creating_a_user_again_keeps_its_password(target, doris, create_user):
    user = create_user(password=AWKWARD)
    doris.execute(statements.create_user(user.user, "another"))
    assert logs_in(target, user)


@pytest.mark.parametrize("password", [AWKWARD, ""], ids=["awkward", "none"])
def test_a_user_with_no_privilege_rotates_its_own_password(target, create_user, password):
    user = create_user()
    with target.login(user) as doris:
        doris.execute(statements.set_own_password(password))
    assert logs_in(target, Credentials(user.user, password))
    assert not logs_in(target, user)


def test_the_open_admin_closes_itself_and_gains_nothing(target):
    closed = Credentials("admin", credentials.random_password())
    with target.login(Credentials("admin")) as doris:
        doris.execute(statements.set_own_password(closed.password))
    with target.login(closed) as doris:
        try:
            assert not logs_in(target, Credentials("admin"))
            with pytest.raises(errors.MissingPrivilege):
                doris.execute(statements.drop_backends([ABSENT]))
        finally:
            doris.execute(statements.set_own_password(""))


def test_root_closes_itself_and_can_still_create_the_operators_user(target, create_user):
    closed, user = Credentials("root", credentials.random_password()), create_user()
    with target.login() as doris:
        doris.execute(statements.set_own_password(closed.password))
    with target.login(closed) as doris:
        try:
            assert not logs_in(target, Credentials("root"))
            doris.execute(statements.create_user(user.user, user.password))
            doris.execute(statements.grant_node_priv(user.user))
        finally:
            doris.execute(statements.set_own_password(target.root.password))


def test_node_priv_is_enough_to_scale(target, create_user, database, undo):
    undo(statements.drop_backends([ABSENT]))
    with target.login(create_user("NODE_PRIV")) as doris:
        doris.execute(statements.add_backends([ABSENT]))
        assert (len(doris.frontends()), len(doris.backends()), doris.brokers()) == (3, 5, ())
        doris.execute(statements.drop_backends([ABSENT]))
        assert doris.tablet_health().unrecoverable == 0
        assert database in doris.databases()


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda doris: doris.settings(), id="reading settings"),
        pytest.param(lambda doris: doris.running_jobs(), id="seeing jobs"),
        pytest.param(lambda doris: doris.execute(statements.set_frontend_config("disable_balance", False)), id="set"),
    ],
)
def test_what_needs_more_than_node_priv_names_the_grant(target, create_user, database, call):
    with target.login(create_user("NODE_PRIV")) as doris, pytest.raises(errors.MissingPrivilege) as caught:
        call(doris)
    assert caught.value.privilege == "ADMIN_PRIV"


def test_load_priv_lets_the_operator_see_jobs(target, create_user, database):
    with target.login(create_user("NODE_PRIV", "LOAD_PRIV")) as doris:
        assert doris.running_jobs() == ()


def test_admin_priv_does_not_imply_node_priv(target, create_user):
    with target.login(create_user("ADMIN_PRIV")) as doris, pytest.raises(errors.MissingPrivilege) as caught:
        doris.execute(statements.drop_backends([ABSENT]))
    assert caught.value.privilege == "NODE_PRIV"


def test_without_a_privilege_the_demands_are_unknown_and_not_empty(target, create_user):
    with target.login(create_user()) as doris, pytest.raises(errors.MissingPrivilege):
        doris.replication()

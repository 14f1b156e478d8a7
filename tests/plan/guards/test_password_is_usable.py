from doris_admin_operator.api import kinds
from doris_admin_operator.doris import statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan.model import snapshot, steps
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict

GUARD = Guard.PASSWORD_IS_USABLE


def password_in_secret(account, password):
    return given.patched(kinds.SECRET, f"doris-{account}", data={"password": snapshots.encoded(password)})


def rotation_to(password):
    return given.integrated() + password_in_secret("root", password) + given.doris(login=snapshot.Login.PREVIOUS)


def open_admin(password):
    return given.integrated() + password_in_secret("admin", password) + given.doris(admin_has_password=False)


def open_root(password):
    is_open = given.doris(login=snapshot.Login.OPEN_ROOT, credentials=Credentials("root"), root_has_password=False)
    return given.integrated() + given.spec(adminUser={"name": "root", "password": password}) + is_open


def sets_a_password(step):
    return isinstance(step, steps.RunSql) and step.statement.name == statements.Name.SET_OWN_PASSWORD


@cases(
    {
        "it has punctuation": (rotation_to("n3w-p@ss$word!"), ALLOWED),
        "it has a space": (rotation_to("two words"), refused("root", "stays as it was", "has white space")),
        "it has a tab": (rotation_to("two\twords"), refused("root", "has white space")),
        "it is empty": (rotation_to(""), refused("root", "the new one is empty")),
        "the override sets it": (rotation_to("two words") + given.override(GUARD, "root"), overridden(GUARD, "root")),
    }
)
def test_before_a_password_is_rotated(scene, expected):
    assert verdict(scene, GUARD, sets_a_password) == expected


@cases(
    {
        "admin's Secret has a good password": (open_admin("secret"), ALLOWED),
        "admin's Secret has one with a space": (open_admin("two words"), refused("admin", "has white space")),
        "the spec gives root a password": (open_root("secret"), ALLOWED),
        "the spec gives root an empty password": (
            open_root(""),
            refused("root", "is not left open", "spec.generatePasswords"),
        ),
    }
)
def test_before_an_open_account_is_closed(scene, expected):
    assert verdict(scene, GUARD, sets_a_password) == expected


def test_the_status_of_a_hold_does_not_show_the_password():
    status = str(snapshots.plan(rotation_to("two words")).status)
    assert GUARD in status
    assert "two words" not in status

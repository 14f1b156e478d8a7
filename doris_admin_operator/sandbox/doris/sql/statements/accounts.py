"""Users and their passwords. The host part of a user is read and ignored."""

import re

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import logins
from doris_admin_operator.sandbox.doris.sql import tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Statement
from doris_admin_operator.sandbox.doris.state import users

_USER_NAME = re.compile(r"[a-zA-Z][\w.-]*", re.ASCII)
_SECONDS = {"DAY": 86400, "HOUR": 3600, "SECOND": 1}


def read_user(words: tokens.Words) -> str:
    name = words.text()
    if words.accept("@"):
        words.text()
    return name


def find(call: Call, name: str) -> users.User:
    if name not in call.cluster.users:
        raise errors.refusal(f"user '{name}'@'%' does not exist")
    return call.cluster.users[name]


def _checked_hash(text: str) -> str:
    if text and not users.is_hash(text):
        raise errors.refusal("Password hash should be a 41-digit hexadecimal number")
    return text.upper()


def _read_identification(words: tokens.Words) -> str:
    if words.accept("PASSWORD"):
        return _checked_hash(words.raw_string())
    return users.hash_password(words.raw_string())


def _read_policy(call: Call) -> users.PasswordPolicy:
    words, policy = call.words, users.PasswordPolicy()

    def seconds() -> int:
        return words.number() * _SECONDS[words.one_of(*_SECONDS)]

    if words.accept("PASSWORD_HISTORY"):
        policy.history = words.number()
    if words.accept("PASSWORD_EXPIRE INTERVAL"):
        policy.expires_at = call.cluster.world.now + seconds()
    if words.accept("FAILED_LOGIN_ATTEMPTS"):
        policy.failures_to_lock = words.number()
    if words.accept("PASSWORD_LOCK_TIME"):
        policy.lock_seconds = seconds()
    return policy


def check_role(call: Call, role: str) -> None:
    if role not in users.ROLES:
        raise errors.refusal(f"Role: {role} does not exist")
    call.require(*users.ROLES[role][:1])


def _create_user(call: Call) -> None:
    words = call.words
    optional = words.accept("IF NOT EXISTS")
    user = users.User(read_user(words))
    password_hash = _read_identification(words) if words.accept("IDENTIFIED BY") else ""
    if words.accept("DEFAULT ROLE"):
        role = words.string()
        check_role(call, role)
        user.take_role(role)
    user.policy = _read_policy(call)
    logins.change_password(user, password_hash)
    if words.accept("COMMENT"):
        words.string()
    words.end()
    if not _USER_NAME.fullmatch(user.name):
        raise errors.refusal(f"invalid user name: {user.name}")
    if user.name == "root":
        raise errors.refusal("Can not create root user")
    if user.name not in call.cluster.users:
        call.cluster.users[user.name] = user
        call.cluster.journal()
    elif not optional:
        raise errors.refusal(f"User '{user.name}'@'%' already exist")


def _drop_user(call: Call) -> None:
    optional = call.words.accept("IF EXISTS")
    name = read_user(call.words)
    call.words.end()
    if name in ("root", "admin") and call.frontend.release.protects_admin:
        raise errors.refusal("Can not drop system user")
    if name == "root":
        raise errors.refusal("Can not drop root user")
    if name in call.cluster.users or not optional:
        del call.cluster.users[find(call, name).name]
        call.cluster.journal()


def _change_password(call: Call, name: str, password_hash: str) -> None:
    call.words.end()
    if name == "root" and call.user.name != "root":
        if call.opening == "ALTER USER":
            raise errors.refusal("Only root user can modify root user")
        raise errors.refusal("Can not set password for root user, except root itself")
    logins.change_password(find(call, name), password_hash)
    call.cluster.journal()


def _alter_user(call: Call) -> None:
    optional = call.words.accept("IF EXISTS")
    name = read_user(call.words)
    call.words.expect("IDENTIFIED BY")
    password_hash = _read_identification(call.words)
    if name in call.cluster.users or not optional:
        _change_password(call, name, password_hash)


def _set_password(call: Call) -> None:
    words = call.words
    name = words.text() if words.accept("FOR") else call.user.name
    host = words.text() if words.accept("@") else None
    words.expect("=")
    if words.accept("PASSWORD ("):
        password_hash = users.hash_password(words.raw_string())
        words.expect(")")
    else:
        password_hash = _checked_hash(words.raw_string())
    if name != call.user.name:
        call.require(users.GRANT)
    if host and name != "root":
        # Doris takes any host here for a domain name.
        raise errors.refusal(f"user '{name}'@['{host}'] does not exist")
    _change_password(call, name, password_hash)


STATEMENTS = {
    "CREATE USER": Statement(_create_user, privileges=(users.GRANT,)),
    "DROP USER": Statement(_drop_user, privileges=(users.GRANT,)),
    "ALTER USER": Statement(_alter_user, privileges=(users.GRANT,)),
    "SET PASSWORD": Statement(_set_password),
}

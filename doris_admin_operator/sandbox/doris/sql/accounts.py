"""Users, passwords and grants. The host part of a user is read and ignored."""

from doris_admin_operator.sandbox.doris import errors, users
from doris_admin_operator.sandbox.doris.sql import tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement


def _read_user(words: tokens.Words) -> str:
    name = words.text()
    if words.accept("@"):
        words.text()
    return name


def _find(call: Call, name: str) -> users.User:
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


def _check_role(call: Call, role: str) -> None:
    if role not in users.ROLES:
        raise errors.refusal(f"Role: {role} does not exist")
    call.require(*users.ROLES[role][:1])


def _create_user(call: Call) -> None:
    words = call.words
    optional = words.accept("IF NOT EXISTS")
    user = users.User(_read_user(words), _read_identification(words) if words.accept("IDENTIFIED BY") else "")
    if words.accept("DEFAULT ROLE"):
        role = words.string()
        _check_role(call, role)
        user.take_role(role)
    if words.accept("COMMENT"):
        words.string()
    words.end()
    if user.name == "root":
        raise errors.refusal("Can not create root user")
    if user.name not in call.cluster.users:
        call.cluster.users[user.name] = user
        call.cluster.journal()
    elif not optional:
        raise errors.refusal(f"User '{user.name}'@'%' already exist")


def _drop_user(call: Call) -> None:
    optional = call.words.accept("IF EXISTS")
    name = _read_user(call.words)
    call.words.end()
    if name in ("root", "admin"):
        raise errors.refusal(f"Can not drop {name} user")
    if name in call.cluster.users or not optional:
        del call.cluster.users[_find(call, name).name]
        call.cluster.journal()


def _change_password(call: Call, name: str, password_hash: str) -> None:
    call.words.end()
    if name == "root" and call.user.name != "root":
        raise errors.refusal("Can not set password for root user, except root itself")
    _find(call, name).password_hash = password_hash
    call.cluster.journal()


def _alter_user(call: Call) -> None:
    optional = call.words.accept("IF EXISTS")
    name = _read_user(call.words)
    call.words.expect("IDENTIFIED BY")
    password_hash = _read_identification(call.words)
    if name in call.cluster.users or not optional:
        _change_password(call, name, password_hash)


def _set_password(call: Call) -> None:
    words = call.words
    name = _read_user(words) if words.accept("FOR") else call.user.name
    words.expect("=")
    if words.accept("PASSWORD ("):
        password_hash = users.hash_password(words.raw_string())
        words.expect(")")
    else:
        password_hash = _checked_hash(words.raw_string())
    if name != call.user.name:
        call.require(users.GRANT)
    _change_password(call, name, password_hash)


def _read_scope(words: tokens.Words) -> tuple[str, str]:
    parts = words.several(lambda: users.ANY if words.accept("*") else words.name(), ".")
    if len(parts) > 3:
        raise errors.refusal("Too many parts in the table pattern")
    return (parts[0], users.ANY) if len(parts) == 1 else (parts[-2], parts[-1])


def _grant_or_revoke(call: Call) -> None:
    words, granting = call.words, call.opening == "GRANT"
    groups: set[str] = set()
    if words.next_is(tokens.Kind.STRING):
        roles = words.several(words.string)
        for role in roles:
            _check_role(call, role)
        grants = {(privilege, users.ANY, users.ANY) for role in roles for privilege in users.ROLES[role]}
    else:
        named = [name.upper() for name in words.several(words.name)]
        words.expect("ON")
        if words.accept("COMPUTE GROUP"):
            groups, grants = {words.text()}, set()
        else:
            grants = _checked_grants(call, named, _read_scope(words))
    words.expect("TO" if granting else "FROM")
    user = _find(call, _read_user(words))
    words.end()
    user.grants = user.grants | grants if granting else user.grants - grants
    user.compute_groups = user.compute_groups | groups if granting else user.compute_groups - groups
    call.cluster.journal()


def _checked_grants(call: Call, named: list[str], scope: tuple[str, str]) -> set[tuple[str, str, str]]:
    privileges = [privilege for name in named for privilege in (users.ON_DATA if name == "ALL" else (name,))]
    for privilege in privileges:
        if privilege not in users.KNOWN:
            raise errors.refusal(f"Unknown privilege type {privilege}")
        if privilege in (users.NODE, users.ADMIN) and scope != (users.ANY, users.ANY):
            raise errors.refusal(f"{privilege} can only be granted/revoke on/from *.*.*")
        # One can pass on only what one holds.
        call.require(privilege, database=scope[0], table=scope[1])
    return {(privilege, *scope) for privilege in privileges}


def _show_grants(call: Call) -> Result:
    if "ALL" in call.opening:
        shown = list(call.cluster.users.values())
    else:
        shown = [_find(call, _read_user(call.words))] if call.words.accept("FOR") else [call.user]
    call.words.end()
    if shown != [call.user]:
        call.require(users.GRANT)
    columns = ("UserIdentity", "Password", "GlobalPrivs", "DatabasePrivs", "TablePrivs")
    return Result(columns, [_grants_row(user) for user in shown])


def _grants_row(user: users.User) -> Row:
    scopes: dict[tuple[str, str], list[str]] = {}
    for privilege in users.KNOWN:
        for _, database, table in sorted(grant for grant in user.grants if grant[0] == privilege):
            scopes.setdefault((database, table), []).append(privilege.capitalize())
    everywhere = ",".join(scopes.pop((users.ANY, users.ANY), []))
    on_databases = ["internal.information_schema: Select_priv", "internal.mysql: Select_priv"]
    on_tables = []
    for (database, table), privileges in scopes.items():
        if table == users.ANY:
            on_databases.append(f"internal.{database}: {','.join(privileges)}")
        else:
            on_tables.append(f"internal.{database}.{table}: {','.join(privileges)}")
    has_password = "Yes" if user.password_hash else "No"
    return f"'{user.name}'@'%'", has_password, everywhere or None, "; ".join(on_databases), "; ".join(on_tables) or None


STATEMENTS = {
    "CREATE USER": Statement(_create_user, privileges=(users.GRANT,)),
    "DROP USER": Statement(_drop_user, privileges=(users.GRANT,)),
    "ALTER USER": Statement(_alter_user, privileges=(users.GRANT,)),
    "SET PASSWORD": Statement(_set_password),
    "GRANT": Statement(_grant_or_revoke, privileges=(users.GRANT,)),
    "REVOKE": Statement(_grant_or_revoke, privileges=(users.GRANT,)),
    "SHOW GRANTS": Statement(_show_grants, Runs.LOCALLY),
    "SHOW ALL GRANTS": Statement(_show_grants, Runs.LOCALLY),
}

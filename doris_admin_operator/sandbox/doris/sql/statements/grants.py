"""GRANT, REVOKE and SHOW GRANTS."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.sql import tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.sql.statements import accounts, proc
from doris_admin_operator.sandbox.doris.state import users

_COLUMNS = (
    *("UserIdentity", "Comment", "Password", "Roles", "GlobalPrivs", "CatalogPrivs", "DatabasePrivs", "TablePrivs"),
    *("ColPrivs", "ResourcePrivs", "CloudClusterPrivs", "CloudStagePrivs", "StorageVaultPrivs", "WorkloadGroupPrivs"),
    "ComputeGroupPrivs",
)


def _read_scope(words: tokens.Words) -> tuple[str, str]:
    parts = words.several(lambda: users.ANY if words.accept("*") else words.name(), ".")
    if len(parts) > 3:
        raise errors.refusal("Too many parts in the table pattern")
    return (parts[0], users.ANY) if len(parts) == 1 else (parts[-2], parts[-1])


def _grant_or_revoke(call: Call) -> None:
    words, granting = call.words, call.opening == "GRANT"
    groups: set[str] = set()
    if words.next_is(tokens.Kind.STRING):
        call.require(users.GRANT)
        roles = words.several(words.string)
        for role in roles:
            accounts.check_role(call, role)
        grants = {(privilege, users.ANY, users.ANY) for role in roles for privilege in users.ROLES[role]}
    else:
        named = [name.upper() for name in words.several(words.name)]
        words.expect("ON")
        if words.accept("COMPUTE GROUP"):
            call.require(users.GRANT)
            groups, grants = {words.text()}, set()
        else:
            grants = _checked_grants(call, named, _read_scope(words))
    words.expect("TO" if granting else "FROM")
    user = accounts.find(call, accounts.read_user(words))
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
            raise errors.refusal("ADMIN_PRIV and NODE_PRIV can only be granted/revoke on/from *.*.*")
    # One can pass on only what one holds.
    needed = (*privileges, users.GRANT)
    if not all(call.user.may(privilege, *scope) for privilege in needed):
        listed = ", ".join(privilege.capitalize() for privilege in needed)
        raise errors.refusal(f"Access denied; you need all  [{listed}] privilege(s) for this operation")
    if call.opening == "GRANT":
        _check_exists(call, *scope)
    return {(privilege, *scope) for privilege in privileges}


def _check_exists(call: Call, database_name: str, table: str) -> None:
    database = next((each for each in proc.all_databases(call.cluster) if each.name == database_name), None)
    if database is None and database_name != users.ANY:
        raise errors.refusal(f"database:{database_name} does not exist")
    if database and table not in (users.ANY, *database.tables):
        raise errors.refusal(f"table:{table} does not exist")


def _show_grants(call: Call) -> Result:
    if "ALL" in call.opening:
        shown = list(call.cluster.users.values())
    else:
        name = accounts.read_user(call.words) if call.words.accept("FOR") else call.user.name
        if name not in call.cluster.users:
            raise errors.refusal(f"User: '{name}'@'%' does not exist")
        shown = [call.cluster.users[name]]
    call.words.end()
    if [user.name for user in shown] != [call.user.name]:
        call.require(users.GRANT)
    return Result(_COLUMNS, [_grants_row(user) for user in shown])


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
    return (
        *(f"'{user.name}'@'%'", "", has_password, "", everywhere or None, None),
        *("; ".join(on_databases), "; ".join(on_tables) or None, None, None, None, None, None),
        *("normal: Usage_priv", None),
    )


STATEMENTS = {
    "GRANT": Statement(_grant_or_revoke),
    "REVOKE": Statement(_grant_or_revoke),
    "SHOW GRANTS": Statement(_show_grants, Runs.LOCALLY),
    "SHOW ALL GRANTS": Statement(_show_grants, Runs.LOCALLY),
}

"""GRANT, REVOKE and SHOW GRANTS."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.sql import tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Runs, Statement
from doris_admin_operator.sandbox.doris.sql.statements import accounts, grant_listing, proc
from doris_admin_operator.sandbox.doris.state import users


def _read_scope(words: tokens.Words) -> tuple[str, str]:
    parts = words.several(lambda: users.ANY if words.accept("*") else words.name(), ".")
    if len(parts) > 3:
        raise errors.refusal("Too many parts in the table pattern")
    return (parts[0], users.ANY) if len(parts) == 1 else (parts[-2], parts[-1])


def _grant_or_revoke(call: Call) -> None:
    words, granting = call.words, call.opening == "GRANT"
    groups: set[str] = set()
    workloads: set[str] = set()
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
        elif words.accept("WORKLOAD GROUP"):
            call.require(users.GRANT)
            workloads, grants = {words.text()}, set()
        else:
            grants = _checked_grants(call, named, _read_scope(words))
    words.expect("TO" if granting else "FROM")
    user = accounts.find(call, accounts.read_user(words))
    words.end()
    user.grants = user.grants | grants if granting else user.grants - grants
    user.compute_groups = user.compute_groups | groups if granting else user.compute_groups - groups
    usable = user.usable_workload_groups
    user.usable_workload_groups = usable | workloads if granting else usable - workloads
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
    return grant_listing.of(shown)


STATEMENTS = {
    "GRANT": Statement(_grant_or_revoke),
    "REVOKE": Statement(_grant_or_revoke),
    "SHOW GRANTS": Statement(_show_grants, Runs.LOCALLY),
    "SHOW ALL GRANTS": Statement(_show_grants, Runs.LOCALLY),
}

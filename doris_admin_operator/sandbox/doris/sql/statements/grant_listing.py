"""The rows of SHOW GRANTS, and of SHOW PROC '/auth'."""

from collections.abc import Iterable

from doris_admin_operator.sandbox.doris.sql.calls import Result, Row
from doris_admin_operator.sandbox.doris.state import users

_COLUMNS = (
    *("UserIdentity", "Comment", "Password", "Roles", "GlobalPrivs", "CatalogPrivs", "DatabasePrivs", "TablePrivs"),
    *("ColPrivs", "ResourcePrivs", "CloudClusterPrivs", "CloudStagePrivs", "StorageVaultPrivs", "WorkloadGroupPrivs"),
    "ComputeGroupPrivs",
)


def of(accounts: Iterable[users.User]) -> Result:
    return Result(_COLUMNS, [_row(user) for user in accounts])


def _row(user: users.User) -> Row:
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
        *("; ".join(f"{name}: Usage_priv" for name in sorted(user.usable_workload_groups)), None),
    )

"""The statements that change Doris. Each raises `Unsendable` for a value that Doris could not read as it is meant."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from doris_admin_operator.doris import errors, jobs, masking, members, quoting, templates

_DEFAULT_JOB_SECONDS = 86400


@dataclass(frozen=True, slots=True)
class Statement:
    """`sql` goes to Doris alone. Everywhere else shows `masked`."""

    name: str
    sql: str = field(repr=False)
    masked: str
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def redact(self, text: str) -> str:
        return masking.redact(text, self.secrets)


def decommission_backends(addresses: Iterable[str]) -> Statement:
    return _plain("decommission_backends", addresses=quoting.addresses(addresses))


def cancel_decommission(addresses: Iterable[str]) -> Statement:
    return _plain("cancel_decommission", addresses=quoting.addresses(addresses))


def drop_backends(addresses: Iterable[str]) -> Statement:
    return _plain("drop_backends", addresses=quoting.addresses(addresses))


def add_backends(addresses: Iterable[str], compute_group: str | None = None, location: str | None = None) -> Statement:
    tags = {}
    if compute_group:
        tags["tag.compute_group_name"] = compute_group
    if location and location != members.DEFAULT_LOCATION:
        tags["tag.location"] = location
    if not tags:
        return _plain("add_backends", addresses=quoting.addresses(addresses))
    return _plain("add_tagged_backends", addresses=quoting.addresses(addresses), tags=quoting.properties(tags))


def drop_frontend(role: members.FrontendRole, address: str) -> Statement:
    return _plain("drop_frontend", role=members.FrontendRole(role), address=quoting.address(address))


def add_brokers(name: str, addresses: Iterable[str]) -> Statement:
    return _plain("add_brokers", name=quoting.identifier(name, "broker name"), addresses=quoting.addresses(addresses))


def drop_brokers(name: str, addresses: Iterable[str]) -> Statement:
    return _plain("drop_brokers", name=quoting.identifier(name, "broker name"), addresses=quoting.addresses(addresses))


def set_frontend_config(key: str, value: str | bool) -> Statement:
    text = str(value).lower() if isinstance(value, bool) else value
    return _plain("set_frontend_config", setting=quoting.properties({key: text}))


def set_own_password(password: str) -> Statement:
    return _with_password("set_own_password", password)


def create_user(user: str, password: str) -> Statement:
    return _with_password("create_user", password, user=quoting.verbatim(user, "the user name"))


def grant_node_priv(user: str) -> Statement:
    return _plain("grant_node_priv", user=quoting.verbatim(user, "the user name"))


def create_repository(
    name: str,
    storage: jobs.Storage,
    location: str,
    properties: Mapping[str, str],
    secret_properties: Mapping[str, str] | None = None,
    *,
    read_only: bool = False,
) -> Statement:
    return _with_properties(
        "create_read_only_repository" if read_only else "create_repository",
        properties,
        secret_properties or {},
        repository=quoting.identifier(name, "repository name"),
        storage=jobs.Storage(storage),
        location=quoting.verbatim(location, "the repository's location"),
    )


def alter_repository(
    name: str, properties: Mapping[str, str], secret_properties: Mapping[str, str] | None = None
) -> Statement:
    repository = quoting.identifier(name, "repository name")
    return _with_properties("alter_repository", properties, secret_properties or {}, repository=repository)


def drop_repository(name: str) -> Statement:
    return _plain("drop_repository", repository=quoting.identifier(name, "repository name"))


def backup(
    database: str,
    label: str,
    repository: str,
    *,
    tables: Sequence[str] = (),
    exclude: Sequence[str] = (),
    timeout_seconds: int | None = None,
) -> Statement:
    if tables and exclude:
        raise errors.Unsendable("a backup takes tables to include or tables to exclude, not both")
    return _plain(
        "backup_tables" if tables else "backup_excluding" if exclude else "backup_database",
        **_snapshot(database, label, repository),
        tables=", ".join(quoting.identifier(table, "table name") for table in tables or exclude),
        properties=quoting.properties({"timeout": str(timeout_seconds or _DEFAULT_JOB_SECONDS)}),
    )


def restore(
    database: str,
    label: str,
    repository: str,
    timestamp: str,
    *,
    tables: Sequence[str] = (),
    renames: Mapping[str, str] | None = None,
    properties: Mapping[str, str] | None = None,
) -> Statement:
    """Restore into `database`. `renames` gives some of `tables` another name."""
    renames = renames or {}
    if unlisted := sorted(renames.keys() - set(tables)):
        raise errors.Unsendable(f"table {unlisted[0]!r} is renamed, but is not among the tables to restore")
    return _plain(
        "restore_tables" if tables else "restore_database",
        **_snapshot(database, label, repository),
        tables=", ".join(_restored_table(table, renames.get(table, table)) for table in tables),
        properties=quoting.properties({**(properties or {}), "backup_timestamp": timestamp}),
    )


def cancel_job(kind: jobs.JobKind, database: str) -> Statement:
    """Cancel whichever job of that kind runs in the database: Doris takes no label."""
    template = "cancel_backup" if kind == jobs.JobKind.BACKUP else "cancel_restore"
    return _plain(template, database=quoting.identifier(database, "database name"))


def create_database(database: str) -> Statement:
    return _plain("create_database", database=quoting.identifier(database, "database name"))


def _snapshot(database: str, label: str, repository: str) -> dict[str, str]:
    return {
        "database": quoting.identifier(database, "database name"),
        "label": quoting.label(label),
        "repository": quoting.identifier(repository, "repository name"),
    }


def _restored_table(name: str, new_name: str) -> str:
    table = quoting.identifier(name, "table name")
    return table if new_name == name else f"{table} AS {quoting.identifier(new_name, 'table name')}"


def _plain(template: str, /, **quoted: str) -> Statement:
    sql = templates.render(template, **quoted)
    return Statement(template, sql, sql)


def _with_password(template: str, password: str, /, **quoted: str) -> Statement:
    hashed = quoting.password_hash(password)
    return Statement(
        template,
        sql=templates.render(template, hash=f'"{hashed}"', **quoted),
        masked=templates.render(template, hash=f'"{masking.MASK}"', **quoted),
        secrets=(hashed,) if hashed else (),
    )


def _with_properties(
    template: str, properties: Mapping[str, str], secret_properties: Mapping[str, str], /, **quoted: str
) -> Statement:
    merged = {**properties, **secret_properties}
    hidden = {key: value for key, value in merged.items() if key in secret_properties or masking.names_a_secret(key)}
    masked = merged | dict.fromkeys(hidden, masking.MASK)
    as_sent = (quoting.string(value, f"property {key}")[1:-1] for key, value in hidden.items())
    return Statement(
        template,
        sql=templates.render(template, properties=quoting.properties(merged), **quoted),
        masked=templates.render(template, properties=quoting.properties(masked), **quoted),
        secrets=tuple(dict.fromkeys([*hidden.values(), *as_sent])),
    )

"""What a statement's handler is given, and what it returns."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.sql import tokens
from doris_admin_operator.sandbox.doris.state import processes, users
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

Row = tuple[str | None, ...]
_SPELLED_AS_GRANTED = ("SHOW REPOSITORIES", "SHOW SNAPSHOT ON", "SHOW CATALOG RECYCLE BIN")


class Result(NamedTuple):
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()

    def dicts(self) -> list[dict[str, str | None]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def keeping(self, columns: Sequence[str]) -> Result:
        positions = [self.columns.index(column) for column in columns]
        return Result(columns, [tuple([row[position] for position in positions]) for row in self.rows])

    def without(self, columns: frozenset[str]) -> Result:
        if columns.isdisjoint(self.columns):
            return self
        return self.keeping([column for column in self.columns if column not in columns])


class Runs(enum.Enum):
    LOCALLY = enum.auto()
    # On the master, unless the session has turned `forward_to_master` off.
    WHERE_ASKED = enum.auto()
    ON_MASTER = enum.auto()


class Connection(Protocol):
    """What a handler may read and set of the client's session."""

    process: processes.Process
    client: processes.Client
    database: str | None
    forward_to_master: bool

    def master(self) -> processes.Process: ...


@dataclasses.dataclass(frozen=True, slots=True)
class Call:
    session: Connection
    cluster: ClusterState
    # The FE that runs the statement, which is the master if it was forwarded.
    frontend: processes.Process
    user: users.User
    # The keywords that chose the handler, and what follows them.
    opening: str
    words: tokens.Words

    def require(self, *privileges: str, database: str = users.ANY, table: str = users.ANY) -> None:
        if not any(self.user.may(privilege, database, table) for privilege in privileges):
            names = "/".join(privilege.removesuffix("_PRIV") for privilege in privileges)
            if self.opening in _SPELLED_AS_GRANTED:
                names = "/".join(privilege.capitalize() for privilege in privileges)
            elif self.opening == "SHOW PROC":
                names = "ADMIN"
            old = self.frontend.release.is_second_generation
            raise errors.refusal(
                f"Access denied; you need (at least one of) the ({names}) privilege(s) for this operation",
                errors.PRIVILEGE_MISSING if old else errors.STATEMENT_FAILED,
            )

    def require_to_see(self, database: str, table: str, command: str) -> None:
        if not self.user.sees_table(database, table):
            raise errors.refusal(
                f"{command} command denied to user '{self.user.name}'@'127.0.0.1' for table '{database}: {table}'"
            )

    def database_or_default(self, name: str | None) -> str:
        chosen = name or self.session.database
        if not chosen:
            raise errors.refusal("No database selected")
        return chosen

    def read_from_clause(self) -> str:
        named = self.words.accept("FROM") or self.words.accept("IN")
        return self.database_or_default(self.words.dotted_name()[-1] if named else None)

    def read_qualified_name(self) -> tuple[str, str]:
        *qualifiers, name = self.words.dotted_name()
        return self.database_or_default(qualifiers[-1] if qualifiers else None), name


class Statement(NamedTuple):
    handler: Callable[[Call], Result | None]
    runs: Runs = Runs.ON_MASTER
    # The user needs one of these, globally.
    privileges: tuple[str, ...] = ()

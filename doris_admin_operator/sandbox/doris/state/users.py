"""Accounts and privileges."""

import dataclasses
import hashlib
import math
import re

NODE = "NODE_PRIV"
ADMIN = "ADMIN_PRIV"
GRANT = "GRANT_PRIV"
LOAD = "LOAD_PRIV"
SELECT = "SELECT_PRIV"
CREATE = "CREATE_PRIV"
DROP = "DROP_PRIV"
ALTER = "ALTER_PRIV"
USAGE = "USAGE_PRIV"
ON_DATA = (SELECT, LOAD, ALTER, CREATE, DROP, "SHOW_VIEW_PRIV")
KNOWN = (NODE, ADMIN, GRANT, USAGE, *ON_DATA)
ROLES = {"operator": (NODE, ADMIN), "admin": (ADMIN,)}
ANY = "*"
NORMAL_WORKLOAD_GROUP = "normal"

_HASH = re.compile(r"\*[0-9A-F]{40}")


def hash_password(password: str) -> str:
    if not password:
        return ""
    return "*" + hashlib.sha1(hashlib.sha1(password.encode()).digest()).hexdigest().upper()


def is_hash(text: str) -> bool:
    return _HASH.fullmatch(text.upper()) is not None


@dataclasses.dataclass(slots=True)
class PasswordPolicy:
    # How many of its latest passwords the account may not take again.
    history: int = 0
    recent_hashes: list[str] = dataclasses.field(default_factory=list, repr=False)
    expires_at: float = math.inf
    failures_to_lock: int = 0
    lock_seconds: int = 0


@dataclasses.dataclass(slots=True)
class User:
    name: str
    password_hash: str = dataclasses.field(default="", repr=False)
    # (privilege, database, table), with ANY as the wildcard.
    grants: set[tuple[str, str, str]] = dataclasses.field(default_factory=set)
    compute_groups: set[str] = dataclasses.field(default_factory=set)
    policy: PasswordPolicy = dataclasses.field(default_factory=PasswordPolicy)
    # On each FE.
    max_connections: int = 100
    # Its `resource_tags.location`.
    locations: tuple[str, ...] = ()
    workload_group: str = NORMAL_WORKLOAD_GROUP
    usable_workload_groups: set[str] = dataclasses.field(default_factory=lambda: {NORMAL_WORKLOAD_GROUP})
    # The numeric properties that were set, and have no effect here.
    limits: dict[str, str] = dataclasses.field(default_factory=dict)

    def take_role(self, role: str) -> None:
        self.grants.update((privilege, ANY, ANY) for privilege in ROLES[role])

    def may(self, privilege: str, database: str = ANY, table: str = ANY) -> bool:
        """Return whether the user has the privilege. ADMIN_PRIV implies every one but NODE_PRIV."""
        if privilege != NODE and (ADMIN, ANY, ANY) in self.grants:
            return True
        scopes = ((ANY, ANY), (database, ANY), (database, table))
        return any((privilege, *scope) in self.grants for scope in scopes)

    def may_use(self, workload_group: str) -> bool:
        return self.may(ADMIN) or not self.usable_workload_groups.isdisjoint((workload_group, "%"))

    def sees_table(self, database: str, table: str) -> bool:
        return any(self.may(privilege, database, table) for privilege in ON_DATA)

    def sees_database(self, database: str) -> bool:
        return self.sees_table(database, ANY) or any(granted == database for _, granted, _ in self.grants)


def built_in(initial_root_password: str) -> dict[str, User]:
    """Return `root` and `admin`. Doris ignores an `initial_root_password` that is not a hash."""
    root = User("root", initial_root_password.upper() if is_hash(initial_root_password) else "")
    root.take_role("operator")
    admin = User("admin")
    admin.take_role("admin")
    return {"root": root, "admin": admin}

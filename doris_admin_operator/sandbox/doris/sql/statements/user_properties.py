"""A user's properties. Its connections, locations and workload group have an effect; a few limits are only kept."""

import dataclasses
import json

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour.data import allocations, queries
from doris_admin_operator.sandbox.doris.sql import tokens
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.state import users

_LIMITS = (
    *("cpu_resource_limit", "exec_mem_limit", "insert_timeout", "max_query_instances"),
    *("parallel_fragment_exec_instance_num", "query_freshness_tolerance_ms", "query_timeout"),
)
_FIXED = {
    "default_cloud_cluster": "",
    "default_compute_group": "",
    "default_init_catalog": "internal",
    "enable_prefer_cached_rowset": "false",
    "sql_block_rules": "",
}


def _set(call: Call) -> None:
    """Set all of the properties, or none."""
    words = call.words
    name = words.text() if words.accept("FOR") else call.user.name
    pairs = words.several(words.pair)
    words.end()
    if name not in call.cluster.users:
        raise errors.refusal(f"Unknown user({name})")
    user = call.cluster.users[name]
    for key, value in pairs:
        if key == "default_workload_group" and all(value != name for _, name in queries.workload_groups(call.cluster)):
            raise errors.refusal(f"workload group {value} not exists")
        user = _with_property(user, key, value)
    call.cluster.users[name] = user
    call.cluster.journal()


def _with_property(user: users.User, key: str, value: str) -> users.User:
    if key == "resource_tags.location":
        locations = dict.fromkeys(map(allocations.checked_tag, value.split(","))) if value else {}
        return dataclasses.replace(user, locations=tuple(locations))
    if key == "default_workload_group":
        return dataclasses.replace(user, workload_group=value)
    if key in _FIXED:
        raise errors.refusal(f"The simulator does not set {key}")
    if key not in ("max_user_connections", *_LIMITS):
        raise errors.refusal(f"Unknown property key: {key}")
    if not value.removeprefix("-").isdecimal():
        raise errors.refusal(f"{key} is not number")
    if key in _LIMITS:
        return dataclasses.replace(user, limits=user.limits | {key: value})
    return dataclasses.replace(user, max_connections=int(value))


def _show(call: Call) -> Result:
    name = call.user.name
    if call.words.accept("FOR"):
        name = call.words.text()
        call.require(users.GRANT)
    pattern = _read_pattern(call)
    user = call.cluster.accounts_on(call.frontend).get(name)
    return Result(("Key", "Value"), list(_properties(user, pattern).items()) if user else [])


def _show_all(call: Call) -> Result:
    pattern = _read_pattern(call)
    rows: list[Row] = [
        (user.name, json.dumps(_properties(user, pattern), separators=(",", ":")))
        for user in call.cluster.accounts_on(call.frontend).values()
    ]
    return Result(("User", "Properties"), rows)


def _read_pattern(call: Call) -> str:
    pattern = call.words.string() if call.words.accept("LIKE") else "%"
    call.words.end()
    return pattern


def _properties(user: users.User, pattern: str) -> dict[str, str]:
    properties = _FIXED | dict.fromkeys(_LIMITS, "-1") | user.limits
    properties["default_workload_group"] = user.workload_group
    properties["max_user_connections"] = str(user.max_connections)
    properties["resource_tags"] = ", ".join(map(allocations.describe_tag, user.locations))
    like = tokens.like(pattern)
    return {key: value for key, value in sorted(properties.items()) if like.fullmatch(key)}


STATEMENTS = {
    "SET PROPERTY": Statement(_set, privileges=(users.ADMIN,)),
    "SHOW PROPERTY": Statement(_show, Runs.LOCALLY),
    "SHOW ALL PROPERTIES": Statement(_show_all, Runs.LOCALLY, (users.GRANT,)),
}

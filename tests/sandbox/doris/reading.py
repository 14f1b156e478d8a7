"""Short ways to ask a deployment what a DBA would see."""

import json

import pytest

from doris_admin_operator.sandbox.doris import errors


def row(doris, node):
    listing = "SHOW FRONTENDS" if node.startswith("fe") else "SHOW BACKENDS"
    return next((found for found in doris.sql(listing) if found["Host"] == f"{node}.{doris.name}"), None)


def status(doris, node):
    return json.loads(row(doris, node)["Status"])


def unhealthy(doris):
    """The nonzero counts of tablet_health's total row, but for the healthy and the cloning."""
    total = doris.sql("SHOW PROC '/cluster_health/tablet_health'")[-1]
    ignored = ("DbId", "DbName", "TabletNum", "HealthyNum", "CloningNum")
    return {name.removesuffix("Num") for name, count in total.items() if name not in ignored and count != "0"}


def on_nodes(doris, statement, *nodes):
    return doris.sql(f"{statement} " + ", ".join(f'"{doris.address(node)}"' for node in nodes))


def decommission(doris, *nodes):
    on_nodes(doris, "ALTER SYSTEM DECOMMISSION BACKEND", *nodes)


def refused(message):
    return pytest.raises(errors.SqlError, match=message)


def with_audit_log_raised(doris):
    doris.sql('ALTER TABLE __internal_schema.audit_log MODIFY PARTITION (*) SET ("replication_num" = "3")')
    doris.wait(lambda: not unhealthy(doris))
    doris.world.advance(60)
    return doris

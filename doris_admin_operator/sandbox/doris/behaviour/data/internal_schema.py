"""The tables that Doris keeps for itself.

It makes them with one replica, and raises them to three once three backends live. Of `audit_log` it raises only the
default, so the partitions that exist by then keep their one replica.
"""

import contextlib
import dataclasses

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import allocations, tables
from doris_admin_operator.sandbox.doris.state import catalog, members
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState
from doris_admin_operator.sandbox.doris.state.shapes import PartitionShape, Shape

_AT_FIRST = {members.DEFAULT_LOCATION: 1}
_REPLICAS = 3
_DAY = 86400


def keep(cluster: ClusterState) -> None:
    name = catalog.INTERNAL_SCHEMA
    database = cluster.catalog.databases.get(name) or tables.create_database(cluster, name)
    if cluster.backends and len(database.tables) < 3:
        with contextlib.suppress(errors.SqlError):
            for shape in _shapes(cluster):
                if shape.name not in database.tables:
                    tables.create_table(cluster, database, shape)
    elif not cluster.cloud and cluster.raised_internal_schema is not cluster.master:
        _raise(cluster, database)


def _shapes(cluster: ClusterState) -> list[Shape]:
    at_first = allocations.forced(cluster.master) or _AT_FIRST
    days = [formats.time(cluster.world.now + day * _DAY, "p%Y%m%d") or "" for day in range(4)]
    return [
        *(
            Shape(name, "", (PartitionShape(name, at_first, 7),))
            for name in ("column_statistics", "partition_statistics")
        ),
        Shape(
            "audit_log",
            "",
            tuple(PartitionShape(day, at_first, 2) for day in days),
            partitioned=True,
            defaults=catalog.Defaults(at_first, 2, dynamic_allocation=at_first),
        ),
    ]


def _raise(cluster: ClusterState, database: catalog.Database) -> None:
    """Raise the tables to three replicas. Each master does this once."""
    locations = [backend.location for backend in cluster.backends.values() if backend.takes_replicas]
    if locations.count(members.DEFAULT_LOCATION) < _REPLICAS:
        return
    cluster.raised_internal_schema = cluster.master
    allocation = {members.DEFAULT_LOCATION: _REPLICAS}
    for table in database.tables.values():
        if sum(table.defaults.allocation.values()) < _REPLICAS:
            dynamic = table.defaults.dynamic_allocation and allocation
            table.defaults = dataclasses.replace(table.defaults, allocation=allocation, dynamic_allocation=dynamic)
            if not table.partitioned:
                table.partitions[0].reallocate(allocation)
            cluster.journal()

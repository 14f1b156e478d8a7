"""The tables that Doris keeps for itself.

It makes them with one replica on `default`, and raises them to three there once three backends live. A forced
allocation takes the place of both. Of `audit_log` it raises only the default, always to `default`, so the partitions
that exist by then keep their replicas.
"""

import contextlib
import dataclasses

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import allocations, tables
from doris_admin_operator.sandbox.doris.state import catalog, members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState
from doris_admin_operator.sandbox.doris.state.shapes import PartitionShape, Shape

_REPLICAS = 3
_DAY = 86400


def keep(cluster: ClusterState, master: processes.Process) -> None:
    """Create or raise what is due. What Doris refuses itself, it tries again for ever."""
    name = catalog.INTERNAL_SCHEMA
    database = cluster.catalog.databases.get(name) or tables.create_database(cluster, name)
    if cluster.backends and len(database.tables) < 3:
        with contextlib.suppress(errors.SqlError):
            for shape in _shapes(cluster, master):
                if shape.name not in database.tables:
                    tables.create_table(cluster, database, shape)
    elif not cluster.cloud and cluster.raised_internal_schema is not master:
        with contextlib.suppress(errors.SqlError):
            _raise(cluster, master, database)


def _shapes(cluster: ClusterState, master: processes.Process) -> list[Shape]:
    forced = allocations.read(cluster, master, {})
    at_first = forced or {members.DEFAULT_LOCATION: 1}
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
            defaults=catalog.Defaults(at_first, 2, has_dynamic_partitions=True, own_dynamic_allocation=forced),
        ),
    ]


def _raise(cluster: ClusterState, master: processes.Process, database: catalog.Database) -> None:
    """Raise, in turn, the tables that have fewer than three replicas. Each master does this once."""
    if sum(backend.alive and not backend.compute_only for backend in cluster.backends.values()) < _REPLICAS:
        return
    on_default = {members.DEFAULT_LOCATION: _REPLICAS}
    for table in database.tables.values():
        if sum(table.defaults.allocation.values()) >= _REPLICAS:
            continue
        if table.partitioned:
            table.defaults = dataclasses.replace(table.defaults, allocation=on_default, pinned=True)
        else:
            allocation = allocations.read(cluster, master, {}) or on_default
            allocations.check_placeable(cluster, allocation)
            table.defaults = table.defaults.with_allocation(allocation)
            table.partitions[0].reallocate(allocation)
        cluster.journal()
    cluster.raised_internal_schema = master

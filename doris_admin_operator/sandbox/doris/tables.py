"""Creating and dropping databases and tables, the recycle bin, and the tables that Doris keeps for itself."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, NamedTuple

from doris_admin_operator.sandbox.doris import catalog, errors, members, placement

if TYPE_CHECKING:
    from doris_admin_operator.sandbox.doris.cluster import Cluster

EMPTY_TABLET_BYTES = 2**20
_INTERNAL_TABLES = ("column_statistics", "audit_log")
_INTERNAL_REPLICAS = 3


class PartitionShape(NamedTuple):
    name: str
    allocation: catalog.Allocation
    buckets: int
    tablet_bytes: int = EMPTY_TABLET_BYTES


class Shape(NamedTuple):
    """All that it takes to make a table again."""

    name: str
    schema: str
    partitions: tuple[PartitionShape, ...]
    colocate_group: str | None = None

    def with_allocation(self, allocation: catalog.Allocation) -> Shape:
        return self._replace(partitions=tuple(part._replace(allocation=allocation) for part in self.partitions))


def shape_of(table: catalog.Table) -> Shape:
    partitions = tuple(
        PartitionShape(part.name, part.allocation, len(part.tablets), part.tablets[0].size) for part in table.partitions
    )
    return Shape(table.name, table.schema, partitions, table.colocate_group)


def find_database(cluster: Cluster, name: str) -> catalog.Database:
    if name not in cluster.catalog.databases:
        raise errors.refusal(f"Unknown database '{name}'")
    return cluster.catalog.databases[name]


def find_table(database: catalog.Database, name: str) -> catalog.Table:
    if name not in database.tables:
        raise errors.refusal(f"Unknown table '{name}' in {database.name}")
    return database.tables[name]


def create_database(cluster: Cluster, name: str) -> catalog.Database:
    database = cluster.catalog.databases[name] = catalog.Database(cluster.next_id(), name)
    cluster.journal()
    return database


def drop_database(cluster: Cluster, database: catalog.Database, *, force: bool) -> None:
    for table in list(database.tables.values()):
        drop_table(cluster, database, table, force=force)
    del cluster.catalog.databases[database.name]
    cluster.journal()


def create_table(cluster: Cluster, database: catalog.Database, shape: Shape) -> catalog.Table:
    if shape.name in database.tables:
        raise errors.refusal(f"Table '{shape.name}' already exists")
    table = build_table(cluster, database, shape)
    publish_table(cluster, database, table)
    return table


def build_table(cluster: Cluster, database: catalog.Database, shape: Shape) -> catalog.Table:
    """Place a table's replicas, or none of them if one does not fit."""
    if cluster.master is None:
        raise errors.refusal("The cluster has no master")
    table = catalog.Table(cluster.next_id(), shape.name, shape.schema, colocate_group=shape.colocate_group)
    group = (database.name, shape.colocate_group) if shape.colocate_group and not cluster.cloud else None
    buckets = cluster.catalog.colocate_buckets.get(group, []) if group else []
    if buckets and any(part.buckets != len(buckets) for part in shape.partitions):
        raise errors.refusal(f"Colocate tables must have same bucket num: {len(buckets)}")
    watermark = placement.flood_stage(cluster.master)
    try:
        for part in shape.partitions:
            partition = catalog.Partition(cluster.next_id(), part.name, part.allocation)
            table.partitions.append(partition)
            for index in range(part.buckets):
                tablet = catalog.Tablet(cluster.next_id(), part.tablet_bytes, part.allocation)
                partition.tablets.append(tablet)
                if index < len(buckets):
                    tablet.bucket = buckets[index]
                if not cluster.cloud:
                    _place(cluster, tablet, watermark)
                if group and tablet.bucket is None:
                    tablet.bucket = list(tablet.replicas)
                    buckets.append(tablet.bucket)
    except errors.SqlError:
        for tablet in table.tablets:
            _erase(cluster, tablet)
        raise
    if group:
        cluster.catalog.colocate_buckets[group] = buckets
    return table


def publish_table(cluster: Cluster, database: catalog.Database, table: catalog.Table) -> None:
    database.tables[table.name] = table
    cluster.catalog.tablets.update((tablet.id, tablet) for tablet in table.tablets)
    cluster.journal()


def drop_table(cluster: Cluster, database: catalog.Database, table: catalog.Table, *, force: bool) -> None:
    """Without force the replicas stay where they are, in the recycle bin."""
    del database.tables[table.name]
    for tablet in table.tablets:
        del cluster.catalog.tablets[tablet.id]
        if force or cluster.master is None:
            _erase(cluster, tablet)
        else:
            tablet.recycled_until = cluster.world.now + cluster.master.number("catalog_trash_expire_second")
            cluster.catalog.recycle_bin[tablet.id] = tablet
    group = table.colocate_group
    if group and all(other.colocate_group != group for other in database.tables.values()):
        cluster.catalog.colocate_buckets.pop((database.name, group), None)
    cluster.journal()


def step(cluster: Cluster) -> None:
    for tablet in list(cluster.catalog.recycle_bin.values()):
        if cluster.reached(tablet.recycled_until or 0):
            del cluster.catalog.recycle_bin[tablet.id]
            _erase(cluster, tablet)
            cluster.touch()
    _keep_internal_schema(cluster)


def _keep_internal_schema(cluster: Cluster) -> None:
    """Doris makes these with one replica when it can, and raises them to three once three backends live."""
    name = catalog.INTERNAL_SCHEMA
    database = cluster.catalog.databases.get(name) or create_database(cluster, name)
    for name in _INTERNAL_TABLES:
        table = database.tables.get(name)
        if table is None:
            partition = PartitionShape(name, {members.DEFAULT_LOCATION: 1}, buckets=2)
            if cluster.backends:
                with contextlib.suppress(errors.SqlError):
                    create_table(cluster, database, Shape(name, "", (partition,)))
        elif not cluster.cloud and table.partitions[0].tablets[0].wanted < _INTERNAL_REPLICAS:
            storing = [backend for backend in cluster.backends.values() if backend.alive and not backend.compute_only]
            if sum(backend.location == members.DEFAULT_LOCATION for backend in storing) >= _INTERNAL_REPLICAS:
                table.partitions[0].reallocate({members.DEFAULT_LOCATION: _INTERNAL_REPLICAS})
                cluster.journal()


def _place(cluster: Cluster, tablet: catalog.Tablet, watermark: placement.Watermark) -> None:
    if tablet.bucket is not None:
        for backend_id in tablet.bucket:
            backend = cluster.backends.get(backend_id)
            _add(tablet, placement.on_backend(backend, tablet.size, watermark) if backend else None)
        return
    for location, count in tablet.allocation.items():
        for _ in range(count):
            _add(tablet, placement.on_location(cluster, location, tablet.size, watermark, tablet.replicas))


def _add(tablet: catalog.Tablet, spot: placement.Spot | None) -> None:
    if spot is None:
        raise errors.refusal(
            "Failed to find enough backend, please check the replication num, replication tag and storage medium "
            f"and avail capacity of backends. Wanted: {catalog.describe(tablet.allocation)}"
        )
    tablet.add_replica(*spot)


def _erase(cluster: Cluster, tablet: catalog.Tablet) -> None:
    for backend_id in list(tablet.replicas):
        tablet.remove_replica(cluster.backends[backend_id])

"""A cluster as a test or the sandbox handles it."""

from collections.abc import Mapping, Sequence

from doris_admin_operator.sandbox.doris.behaviour import assessment
from doris_admin_operator.sandbox.doris.behaviour.data import tables
from doris_admin_operator.sandbox.doris.harm import Harm
from doris_admin_operator.sandbox.doris.state import catalog, members, volumes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState
from doris_admin_operator.sandbox.doris.state.shapes import PartitionShape, Shape


class Cluster(ClusterState):
    """A cluster's state, with what no statement offers: its harm, a write load, and tables that hold data."""

    @property
    def harm(self) -> Harm:
        assessment.assess(self)
        return self.ledger.totals.copy()

    @property
    def writing(self) -> bool:
        """Whether clients keep loading into every table, by group commit."""
        return self.has_write_load

    @writing.setter
    def writing(self, writing: bool) -> None:
        assessment.assess(self)
        self.has_write_load = writing
        self.touch()

    def create_table(
        self,
        database: str,
        name: str,
        *,
        buckets: int = 8,
        replicas: int | Mapping[str, int] = 3,
        tablet_bytes: int = volumes.GIB,
        partitions: Sequence[str] = (),
        colocate_group: str | None = None,
        schema: str = "",
        kind: catalog.TableKind = catalog.TableKind.OLAP,
        min_load_replicas: int | None = None,
    ) -> catalog.Table:
        """Create a table that holds data, and its database if need be. `replicas` may be given per location."""
        allocation = {members.DEFAULT_LOCATION: replicas} if isinstance(replicas, int) else dict(replicas)
        shapes = tuple(PartitionShape(part, allocation, buckets, tablet_bytes) for part in partitions or [name])
        parent = self.catalog.databases.get(database) or tables.create_database(self, database)
        kind, defaults = catalog.TableKind(kind), catalog.Defaults(allocation, buckets, None, min_load_replicas)
        shape = Shape(
            name, schema, shapes if kind.has_tablets else (), colocate_group, kind, bool(partitions), defaults
        )
        return tables.create_table(self, parent, shape)

"""A snapshot of a live cluster, taken as the operator takes it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from doris_admin_operator.api import kinds, reading
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.cli.plugin.access import connection, forwarding, tunnel
from doris_admin_operator.doris.transport import Transport
from doris_admin_operator.plan.model import memory, snapshot, timings
from doris_admin_operator.runtime.ports import KubeError, Reader, Selector, node_with_zone, zone_of_node
from doris_admin_operator.runtime.reconcile.observe import visits


@dataclass(frozen=True)
class Vantage:
    """What a cluster is looked at through."""

    reader: Reader
    transport: Transport
    domain: str = "cluster.local"

    @contextlib.contextmanager
    def visit(
        self,
        resource: kinds.Object,
        cluster: groups.Cluster,
        objects: snapshot.Objects,
        now: float,
        polled: visits.Polled,
    ) -> Iterator[tuple[snapshot.Snapshot, visits.Visit]]:
        """Yields a snapshot, and the open visit to Doris for further readings. Raises UnreadableMemory."""
        remembered = memory.load(objects.memory)
        with visits.Visit(self.transport, polled) as visit:
            doris = visit.observe(cluster, objects, remembered or memory.Memory(), now, timings.Timings())
            yield (
                snapshot.Snapshot(now, resource, cluster, objects, remembered, doris, cluster_domain=self.domain),
                visit,
            )


def vantage(connected: connection.Connection, key: kinds.ClusterKey) -> Vantage:
    trusted: tuple[str, ...] = ()
    if stored := connected.kube.get(key.kind, key.namespace, key.name):
        with contextlib.suppress(problems.Invalid):
            external = reading.read_cluster(stored).external_fe
            trusted = external.hosts if external else ()

    def open_tunnel(namespace: str, pod: str, port: int) -> tunnel.Tunnel:
        return tunnel.Tunnel(connected.login.current(), namespace, pod, port)

    transport = forwarding.ForwardingTransport(connected.kube, key, open_tunnel, trusted)
    return Vantage(connected.kube, transport, connected.domain)


class KnownNodes:
    """A reader that asks for each Node once, however often the status is drawn, and not at all after a refusal."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._zones: dict[str, str | None] = {}
        self._refusal: KubeError | None = None

    def get(self, kind: kinds.Kind, namespace: str, name: str) -> kinds.Object | None:
        if self._refusal:
            raise KubeError(self._refusal.status, str(self._refusal))
        if name not in self._zones:
            try:
                self._zones[name] = zone_of_node(self._reader.get(kind, namespace, name))
            except KubeError as error:
                self._refusal = error if error.status == 403 else None
                raise
        return node_with_zone(name, zone) if (zone := self._zones[name]) else None

    def select(self, kind: kinds.Kind, namespace: str, selector: Selector) -> list[kinds.Object]:
        return self._reader.select(kind, namespace, selector)


class Tolerant:
    """A reader for showing what can be shown: what it is refused reads as absent, and is noted."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.failures: dict[tuple[kinds.Kind, str], str] = {}
        """By kind and name, which is empty for a list."""

    def get(self, kind: kinds.Kind, namespace: str, name: str) -> kinds.Object | None:
        with self._noting(kind, name):
            return self._reader.get(kind, namespace, name)
        return None

    def select(self, kind: kinds.Kind, namespace: str, selector: Selector) -> list[kinds.Object]:
        with self._noting(kind, ""):
            return self._reader.select(kind, namespace, selector)
        return []

    @contextlib.contextmanager
    def _noting(self, kind: kinds.Kind, name: str) -> Iterator[None]:
        try:
            yield
        except KubeError as error:
            if error.status not in (403, 404):
                raise
            self.failures[kind, name] = connection.reason(error)

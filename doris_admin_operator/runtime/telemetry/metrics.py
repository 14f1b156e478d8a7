"""Prometheus metrics. A cluster's series are made at each scrape from its last reconcile, and go when it does."""

import collections
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import prometheus_client
from prometheus_client import core, registry

import doris_admin_operator
from doris_admin_operator.api.kinds import ClusterKey, Object
from doris_admin_operator.runtime.telemetry import status_gauges

PREFIX = "doris_operator_"
CLUSTER_LABELS = ("cluster_namespace", "cluster", "kind")

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60)

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
prometheus_client.Info(PREFIX + "build", "The operator's release.").info({"version": doris_admin_operator.__version__})

LEADER = prometheus_client.Gauge(PREFIX + "leader", "1 while this replica is the one that acts.")
CACHES_SYNCED = prometheus_client.Gauge(PREFIX + "caches_synced", "1 while every watch is current.")
QUEUE_DEPTH = prometheus_client.Gauge(PREFIX + "queue_depth", "Clusters that changed and wait for a reconcile.")
RECONCILES_RUNNING = prometheus_client.Gauge(PREFIX + "reconciles_running", "Reconciles under way.")
RECONCILE_SECONDS = prometheus_client.Histogram(
    PREFIX + "reconcile_duration_seconds", "How long a reconcile took.", ["kind"], buckets=_SECONDS
)
STATEMENT_SECONDS = prometheus_client.Histogram(
    PREFIX + "statement_duration_seconds", "How long a changing statement took.", buckets=_SECONDS
)
KUBERNETES_REQUESTS = prometheus_client.Counter(
    PREFIX + "kubernetes_requests", "Calls to the API server, with code 0 for no answer.", ["method", "code"]
)
WATCH_RESTARTS = prometheus_client.Counter(
    PREFIX + "watch_restarts", "Watches that had to list again.", ["resource", "reason"]
)
WEBHOOK_REQUESTS = prometheus_client.Counter(PREFIX + "webhook_requests", "Admission reviews.", ["webhook", "allowed"])


@dataclass(slots=True)
class _Tally:
    reconciles: collections.Counter[str] = field(default_factory=lambda: collections.Counter(ok=0, error=0))
    statements: collections.Counter[tuple[str, str]] = field(default_factory=collections.Counter)
    status: Object | None = None
    reconciled_at: float = 0.0
    backup_schedules: Sequence[Object] = ()
    hibernated: bool = False
    zoned: bool = False


class _Occasional(registry.Collector):
    """The series that are absent, not zero, while they do not apply."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.clusters: dict[ClusterKey, _Tally] = collections.defaultdict(_Tally)
        self.certificate_expiry: float | None = None

    def collect(self) -> Iterator[core.Metric]:
        reconciles = _counter("reconciles", "Reconciles, by result.", "result")
        statements = _counter("statements", "Changing statements, by reason and outcome.", "reason", "outcome")
        reconciled = _gauge("last_reconcile_timestamp_seconds", "When a reconcile last succeeded.")
        schedules = _gauge("cluster_backup_schedules", "The backup schedules that are not suspended.")
        hibernated = _gauge("cluster_hibernated", "1 while the spec asks for hibernation.")
        zoned = _gauge("cluster_zoned", "1 when the spec lays the cluster out to survive the loss of a zone.")
        gauges = {name: _gauge(name, *details) for name, details in status_gauges.GAUGES.items()}
        statuses = []
        with self.lock:
            for key, tally in self.clusters.items():
                cluster = (key.namespace, key.name, key.kind.name)
                for result, count in tally.reconciles.items():
                    reconciles.add_metric((*cluster, result), count)
                for labels, count in tally.statements.items():
                    statements.add_metric((*cluster, *labels), count)
                if tally.status is not None:
                    reconciled.add_metric(cluster, tally.reconciled_at)
                    schedules.add_metric(cluster, len(tally.backup_schedules))
                    hibernated.add_metric(cluster, tally.hibernated)
                    zoned.add_metric(cluster, tally.zoned)
                    statuses.append((cluster, tally.status, tally.backup_schedules))
        for cluster, status, its_schedules in statuses:
            for name, extra, value in (*status_gauges.samples(status), *status_gauges.of_schedules(its_schedules)):
                gauges[name].add_metric((*cluster, *extra), value)
        yield from (reconciles, statements, reconciled, schedules, hibernated, zoned, *gauges.values())
        expiry = core.GaugeMetricFamily(
            PREFIX + "webhook_certificate_expiry_timestamp_seconds", "When the certificate in use expires."
        )
        if self.certificate_expiry is not None:
            expiry.add_metric((), self.certificate_expiry)
        yield expiry


def _counter(name: str, description: str, *labels: str) -> core.CounterMetricFamily:
    return core.CounterMetricFamily(PREFIX + name, description, labels=(*CLUSTER_LABELS, *labels))


def _gauge(name: str, description: str, *labels: str) -> core.GaugeMetricFamily:
    return core.GaugeMetricFamily(PREFIX + name, description, labels=(*CLUSTER_LABELS, *labels))


_occasional = _Occasional()
prometheus_client.REGISTRY.register(_occasional)


def count_request(method: str, code: int) -> None:
    KUBERNETES_REQUESTS.labels(method, code).inc()


def count_statement(key: ClusterKey, reason: str, outcome: str, seconds: float) -> None:
    STATEMENT_SECONDS.observe(seconds)
    with _occasional.lock:
        _occasional.clusters[key].statements[str(reason), str(outcome)] += 1


def count_reconcile(
    key: ClusterKey, status: Object, *, backup_schedules: Sequence[Object], hibernated: bool, zoned: bool = False
) -> None:
    with _occasional.lock:
        tally = _occasional.clusters[key]
        tally.reconciles["ok"] += 1
        tally.status, tally.reconciled_at = status, time.time()
        tally.backup_schedules, tally.hibernated, tally.zoned = backup_schedules, hibernated, zoned


def count_failed_reconcile(key: ClusterKey, status: Object | None = None) -> None:
    """Counts a failed reconcile.

    `status` is the resource's own, which says so once reconciles keep failing.
    """
    with _occasional.lock:
        tally = _occasional.clusters[key]
        tally.reconciles["error"] += 1
        if status and tally.status:
            tally.status = status


def forget_cluster(key: ClusterKey) -> None:
    with _occasional.lock:
        _occasional.clusters.pop(key, None)


def forget_clusters() -> None:
    with _occasional.lock:
        _occasional.clusters.clear()


def set_certificate_expiry(timestamp: float) -> None:
    _occasional.certificate_expiry = timestamp

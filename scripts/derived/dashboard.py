"""The Grafana dashboard."""

import json
import re
from dataclasses import dataclass

from derived import chart, text
from doris_admin_operator.api import kinds

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_CHOSEN = 'cluster_namespace=~"$namespace", cluster=~"$cluster"'
_CLUSTER = "{{cluster_namespace}}/{{cluster}}"
_WIDTH = 24


@dataclass(frozen=True)
class Panel:
    """One panel of the dashboard. In a query, `@name` stands for the operator's metric of that name."""

    title: str
    query: str
    legend: str = _CLUSTER
    unit: str = "short"
    colours: tuple[tuple[float | None, str], ...] = ()
    """From each threshold up. A panel with colours shows the current value instead of a graph."""


def _per_cluster(metric: str, *labels: str, matcher: str = "") -> str:
    by = ", ".join(("cluster_namespace", "cluster", "kind", *labels))
    return f"max by ({by}) (@{metric}{{{_CHOSEN}{matcher}}})"


def _rate(metric: str, by: str, matchers: str = "") -> str:
    return f"sum by ({by}) (rate(@{metric}{{{matchers}}}[$__rate_interval]))"


_ONE_IS_GOOD = ((None, "red"), (1, "green"))
_ZERO_IS_GOOD = ((None, "green"), (1, "orange"))
_ROWS = {
    "Clusters": [
        Panel(
            "Ready", _per_cluster("cluster_condition", matcher=', condition="Ready"'), _CLUSTER, "bool", _ONE_IS_GOOD
        ),
        Panel("Has a master", _per_cluster("cluster_has_master"), unit="bool", colours=_ONE_IS_GOOD),
        Panel(
            "Held", _per_cluster("cluster_condition", matcher=', condition="Stalled"'), _CLUSTER, "bool", _ZERO_IS_GOOD
        ),
        Panel(
            "Since the last good backup",
            "time() - " + _per_cluster("cluster_last_successful_backup_timestamp_seconds"),
            unit="s",
            colours=((None, "text"),),
        ),
    ],
    "Doris": [
        Panel("Members", _per_cluster("group_members", "group", "state"), _CLUSTER + " {{group}} {{state}}"),
        Panel("Live followers", _per_cluster("cluster_followers_alive")),
        Panel("Unhealthy tablets", _per_cluster("cluster_unhealthy_tablets")),
        Panel("Fullest disk", _per_cluster("cluster_disk_used_ratio"), unit="percentunit"),
    ],
    "Changes": [
        Panel("Draining backends", _per_cluster("cluster_draining_backends")),
        Panel("Tablets left to move", _per_cluster("cluster_drain_tablets_remaining")),
        Panel("Holds", _per_cluster("cluster_holds", "guard"), _CLUSTER + " {{guard}}"),
        Panel("Statements", _rate("statements_total", "reason, outcome", _CHOSEN), "{{reason}} {{outcome}}", "ops"),
    ],
    "Reconciles": [
        Panel("Reconciles", _rate("reconciles_total", "result", _CHOSEN), "{{result}}", "ops"),
        Panel(
            "Reconcile time, p95",
            f"histogram_quantile(0.95, {_rate('reconcile_duration_seconds_bucket', 'le, kind')})",
            "{{kind}}",
            "s",
        ),
        Panel("Waiting to be reconciled", "@queue_depth", "{{pod}}"),
    ],
    "Operator": [
        Panel("Leader", "@leader", "{{pod}}"),
        Panel(
            "Kubernetes requests", _rate("kubernetes_requests_total", "method, code"), "{{method}} {{code}}", "reqps"
        ),
        Panel("Watch restarts", _rate("watch_restarts_total", "reason"), "{{reason}}", "ops"),
        Panel("Memory", "process_resident_memory_bytes and on (job, instance) @build_info", "{{pod}}", "bytes"),
    ],
}


def files() -> text.Files:
    panels: list[kinds.Object] = []
    top = 0
    for title, row in _ROWS.items():
        panels.append({"type": "row", "title": title, "gridPos": {"x": 0, "y": top, "w": _WIDTH, "h": 1}})
        width, height = _WIDTH // len(row), 5 if row[0].colours else 8
        for column, panel in enumerate(row):
            panels.append(_panel(panel) | {"gridPos": {"x": column * width, "y": top + 1, "w": width, "h": height}})
        top += 1 + height
    variables = [
        {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
        _variable("namespace", "label_values(@reconciles_total, cluster_namespace)"),
        _variable("cluster", 'label_values(@reconciles_total{cluster_namespace=~"$namespace"}, cluster)'),
    ]
    dashboard = {
        "uid": chart.NAME,
        "title": "Doris Admin Operator",
        "description": text.NOTICE,
        "tags": ["doris"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": variables},
        "panels": [{"id": number} | panel for number, panel in enumerate(panels, start=1)],
    }
    return {f"{chart.DIRECTORY}/files/dashboard.json": json.dumps(dashboard, indent=2) + "\n"}


def _expand(query: str) -> str:
    return re.sub(r"@(?=\w)", "doris_operator_", query).replace("{}", "")


def _panel(panel: Panel) -> kinds.Object:
    defaults: kinds.Object = {"unit": panel.unit, "min": 0}
    target: kinds.Object = {"refId": "A", "expr": _expand(panel.query), "legendFormat": panel.legend}
    body = {"type": "timeseries", "title": panel.title, "datasource": _SOURCE}
    if panel.colours:
        steps = [{"value": value, "color": colour} for value, colour in panel.colours]
        defaults["thresholds"] = {"mode": "absolute", "steps": steps}
        target |= {"instant": True, "range": False}
        body |= {"type": "stat", "options": {"textMode": "value_and_name"}}
    return body | {"fieldConfig": {"defaults": defaults, "overrides": []}, "targets": [target]}


def _variable(name: str, query: str) -> kinds.Object:
    return {
        "name": name,
        "label": name.capitalize(),
        "type": "query",
        "datasource": _SOURCE,
        "query": _expand(query),
        "refresh": 2,
        "multi": True,
        "includeAll": True,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }

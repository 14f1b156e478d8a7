"""Every kind of resource that the operator serves."""

from collections.abc import Iterator
from typing import Any

from doris_admin_operator.api import kinds, scaler
from doris_admin_operator.api.backup import rules
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.checks.resource import Column, Resource
from doris_admin_operator.api.cluster import conversion, disaggregated, groups, integrated, status, volumes
from doris_admin_operator.api.cluster import rules as cluster_rules


def _check_cluster(body: kinds.Object, spec: groups.ClusterSpec) -> Iterator[Problem]:
    return cluster_rules.check(conversion.to_cluster(body, spec))


def _check_cluster_change(
    body: kinds.Object, spec: groups.ClusterSpec, old: kinds.Object, old_spec: groups.ClusterSpec
) -> Iterator[Problem]:
    cluster, before = conversion.to_cluster(body, spec), conversion.to_cluster(old, old_spec)
    yield from cluster_rules.check_change(cluster, before)
    yield from volumes.check_change(cluster, before)


# After the Apache operator's columns, so that scripts which count columns keep working.
_CLUSTER_COLUMNS = (
    Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
    Column("Reason", '.status.conditions[?(@.type=="Ready")].reason'),
    Column("Master", ".status.doris.master"),
    Column("Version", ".status.doris.version", wide=True),
    Column("Message", '.status.conditions[?(@.type=="Ready")].message', wide=True),
)

RESOURCES: tuple[Resource[Any], ...] = (
    Resource(
        kinds.DORIS_CLUSTER,
        "An Apache Doris cluster whose backends store the data on their own volumes.",
        integrated.DorisClusterSpec,
        status.DorisClusterStatus,
        short_names=("dcr",),
        columns=(
            *(
                Column(f"{component.title()}Status", f".status.{component}Status.componentCondition.phase")
                for component in ("fe", "be", "cn", "broker")
            ),
            *_CLUSTER_COLUMNS,
        ),
        cel_rules=cluster_rules.INTEGRATED_CEL,
        check=_check_cluster,
        check_change=_check_cluster_change,
    ),
    Resource(
        kinds.DISAGGREGATED_CLUSTER,
        "An Apache Doris cluster in decoupled mode: a MetaService, FEs and compute groups over object storage.",
        disaggregated.DisaggregatedClusterSpec,
        status.DisaggregatedClusterStatus,
        short_names=("ddc",),
        columns=(
            Column("ClusterHealth", ".status.clusterHealth.health"),
            Column("MSPhase", ".status.metaServiceStatus.phase"),
            Column("FEPhase", ".status.feStatus.phase"),
            Column("CGCount", ".status.clusterHealth.cgCount", "integer"),
            Column("CGAvailableCount", ".status.clusterHealth.cgAvailableCount", "integer"),
            Column("CGFullAvailableCount", ".status.clusterHealth.cgFullAvailableCount", "integer"),
            *_CLUSTER_COLUMNS,
        ),
        cel_rules=cluster_rules.DISAGGREGATED_CEL,
        check=_check_cluster,
        check_change=_check_cluster_change,
    ),
    Resource(
        kinds.SCALER,
        "The replica count of a group that has an autoScalingPolicy. The operator makes it, named like the group's "
        "StatefulSet; an autoscaler or `kubectl scale` changes it.",
        scaler.ScalerSpec,
        scaler.ScalerStatus,
        columns=(Column("Desired", ".spec.replicas", "integer"), Column("Current", ".status.replicas", "integer")),
        scalable=True,
    ),
    *rules.RESOURCES,
)

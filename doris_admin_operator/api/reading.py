"""Reads a stored cluster resource."""

import dataclasses

from doris_admin_operator.api import kinds
from doris_admin_operator.api.checks import parsing
from doris_admin_operator.api.checks.problems import Invalid
from doris_admin_operator.api.cluster import conversion, disaggregated, groups, integrated, rules

__all__ = ["Invalid", "read_cluster"]


def read_cluster(body: kinds.Object) -> groups.Cluster:
    """Reads a cluster resource into its node groups.

    Raises Invalid only when the spec cannot be run. What else is wrong with it is in the cluster's `warnings`.
    """
    decoupled = kinds.of(body) == kinds.DISAGGREGATED_CLUSTER
    model: type[groups.ClusterSpec] = (
        disaggregated.DisaggregatedClusterSpec if decoupled else integrated.DorisClusterSpec
    )
    spec, found = parsing.parse(model, body.get("spec") or {})
    cluster = None if spec is None else conversion.to_cluster(body, spec)
    if cluster is not None:
        found += rules.check(cluster)
    fatal = [problem for problem in found if problem.fatal]
    if cluster is None or fatal:
        raise Invalid(fatal)
    return dataclasses.replace(cluster, warnings=tuple(problem.as_warning() for problem in dict.fromkeys(found)))

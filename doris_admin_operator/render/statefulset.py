"""A node group's StatefulSet.

Every field that Kubernetes will not let change is the Apache operator's, so that one of its StatefulSets becomes ours
in place.
"""

from collections.abc import Mapping, Sequence

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import integrated
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import (
    containers,
    default_volumes,
    fingerprint,
    inputs,
    metadata,
    mysql_client,
    scheduling,
    storage,
    volumes,
)
from doris_admin_operator.render.inputs import Facts

__all__ = ["Facts", "statefulset"]

_BACKENDS = (Role.BE, Role.CN, Role.COMPUTE)
_FE_GRACE_SECONDS = 330
_BACKEND_GRACE_SECONDS = 200
_QUERY_WAIT = "grace_shutdown_wait_seconds"
# A stopping backend waits for its queries, and then for a fixed time more. These are Doris's defaults.
_STOP_PHASES = {_QUERY_WAIT: 120, "grace_shutdown_post_delay_seconds": 30}
# It looks for the signal every 3 s, and the stop script for its exit every 2 s.
_STOP_MARGIN_SECONDS = 15


def statefulset(
    cluster: Cluster,
    group: NodeGroup,
    conf: Conf,
    facts: Facts,
    defaults: Sequence[default_volumes.Existing] | None = None,
) -> Object:
    """A group's StatefulSet. `defaults` are the default claims that the group has, or None if it gets none."""
    claims = default_volumes.claims(cluster, group, conf, defaults)
    spec = {
        "replicas": facts.replicas,
        "selector": {"matchLabels": group.selector},
        "serviceName": group.headless_service,
        # No FE is ready until a majority runs, so they cannot start one by one.
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "revisionHistoryLimit": 5,
        "template": {
            "metadata": _pod_metadata(cluster, group, conf, facts, default_volumes.annotations(claims, defaults)),
            "spec": _pod_spec(cluster, group, conf, facts, claims),
        },
        "volumeClaimTemplates": [storage.claim_template(cluster, claim) for claim in claims],
    }
    return metadata.owned_object(
        kinds.STATEFUL_SET, metadata.object_metadata(cluster, group.statefulset, group.labels), spec
    )


def _pod_metadata(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts, marks: Mapping[str, str]) -> Object:
    spec = inputs.component_of(group)
    if isinstance(spec, integrated.Component):
        labels = {names.POD_CLUSTER_LABEL: cluster.key.name, **spec.pod_labels}
    else:
        labels = spec.labels
    if group.role in _BACKENDS:
        # So that a pod is served from its start, also while the Service leaves a draining one out.
        labels = {**labels, names.SERVING_LABEL: "true"}
    # Annotations copied from a pod into the spec must not pass for its fingerprint.
    place = {names.ZONE: group.zone, names.LOCATION: group.location}
    ours = (*fingerprint.KEYS, default_volumes.ANNOTATION, *place)
    written = {key: value for key, value in spec.annotations.items() if key not in ours} | dict(marks)
    written |= {key: value for key, value in place.items() if value}
    if any(written.get(key) == names.DEBUG_MODE for key in names.RUN_MODE_ANNOTATIONS):
        written[names.DEBUGGED_BY_SPEC] = "true"
    if mysql := mysql_client.options(cluster, group, conf, facts):
        written[mysql_client.ANNOTATION] = mysql.text
    return {
        "labels": {**labels, **group.selector, **names.owned_labels(cluster.key)},
        "annotations": written | fingerprint.of(cluster, group, conf).annotations(),
    }


def _pod_spec(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts, claims: Sequence[storage.Claim]) -> Object:
    spec = inputs.component_of(group)
    mounted = volumes.mounted(cluster, group, conf, claims, mysql_client.options(cluster, group, conf, facts))
    container = containers.doris(cluster, group, conf, facts, mounted)
    return {
        "initContainers": containers.before(cluster, container, group, conf, facts),
        "containers": [container],
        "volumes": mounted.volumes,
        "resourceClaims": containers.resource_claims(spec),
        "affinity": scheduling.affinity(cluster, group),
        "nodeSelector": spec.node_selector | ({names.NODE_ZONE_LABEL: group.zone} if group.zone else {}),
        "tolerations": spec.tolerations,
        "hostAliases": spec.host_aliases,
        "imagePullSecrets": spec.image_pull_secrets,
        "serviceAccountName": spec.service_account,
        "securityContext": spec.security_context or None,
        "terminationGracePeriodSeconds": _grace_seconds(conf),
    }


def _grace_seconds(conf: Conf) -> int | None:
    if conf.role is Role.FE:
        return _seconds(conf, _QUERY_WAIT) or _FE_GRACE_SECONDS
    if conf.role not in _BACKENDS:
        return None
    written = {key: seconds for key in _STOP_PHASES if (seconds := _seconds(conf, key)) is not None}
    return sum((_STOP_PHASES | written).values()) + _STOP_MARGIN_SECONDS if written else _BACKEND_GRACE_SECONDS


def _seconds(conf: Conf, key: str) -> int | None:
    written = conf.get(key) or ""
    return int(written) if written.isascii() and written.isdigit() and len(written) < 10 else None

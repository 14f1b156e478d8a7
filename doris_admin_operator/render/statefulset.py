"""A node group's StatefulSet.

Every field that Kubernetes will not let change is the Apache operator's, so that one of its StatefulSets becomes ours
in place.
"""

from collections.abc import Sequence

from doris_admin_operator.api import integrated, kinds, names
from doris_admin_operator.api.conf import Conf
from doris_admin_operator.api.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import containers, fingerprint, inputs, metadata, scheduling, storage, volumes
from doris_admin_operator.render.inputs import Facts

__all__ = ["Facts", "statefulset"]

_GRACE_SECONDS = {Role.FE: 330, Role.BE: 200, Role.CN: 200, Role.COMPUTE: 200}


def statefulset(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts) -> Object:
    claims = storage.claims(cluster, group, conf)
    spec = {
        "replicas": facts.replicas,
        "selector": {"matchLabels": group.selector},
        "serviceName": group.headless_service,
        # No FE is ready until a majority runs, so they cannot start one by one.
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "revisionHistoryLimit": 5,
        "template": {
            "metadata": _pod_metadata(cluster, group, conf),
            "spec": _pod_spec(cluster, group, conf, facts, claims),
        },
        "volumeClaimTemplates": [storage.claim_template(cluster, claim) for claim in claims],
    }
    return metadata.owned_object(
        kinds.STATEFUL_SET, metadata.object_metadata(cluster, group.statefulset, group.labels), spec
    )


def _pod_metadata(cluster: Cluster, group: NodeGroup, conf: Conf) -> Object:
    spec = inputs.component_of(group)
    if isinstance(spec, integrated.Component):
        labels = {names.POD_CLUSTER_LABEL: cluster.key.name, **spec.pod_labels}
    else:
        labels = spec.labels
    # Annotations copied from a pod into the spec must not pass for its fingerprint.
    written = {key: value for key, value in spec.annotations.items() if key not in fingerprint.KEYS}
    if any(written.get(key) == names.DEBUG_MODE for key in names.RUN_MODE_ANNOTATIONS):
        written[names.DEBUGGED_BY_SPEC] = "true"
    return {
        "labels": {**labels, **group.selector, **names.owned_labels(cluster.key)},
        "annotations": written | fingerprint.of(cluster, group, conf).annotations(),
    }


def _pod_spec(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts, claims: Sequence[storage.Claim]) -> Object:
    spec = inputs.component_of(group)
    mounted = volumes.mounted(cluster, group, conf, claims)
    container = containers.doris(cluster, group, conf, facts, mounted.mounts)
    return {
        "initContainers": containers.before(container, group, conf, facts),
        "containers": [container],
        "volumes": mounted.volumes,
        "resourceClaims": containers.resource_claims(spec),
        "affinity": scheduling.affinity(cluster, group),
        "nodeSelector": spec.node_selector,
        "tolerations": spec.tolerations,
        "hostAliases": spec.host_aliases,
        "imagePullSecrets": spec.image_pull_secrets,
        "serviceAccountName": spec.service_account,
        "securityContext": spec.security_context or None,
        "terminationGracePeriodSeconds": _grace_seconds(conf),
    }


def _grace_seconds(conf: Conf) -> int | None:
    if conf.role not in _GRACE_SECONDS:
        return None
    written = conf.get("grace_shutdown_wait_seconds") or ""
    valid = written.isascii() and written.isdigit() and len(written) < 10
    return (valid and int(written)) or _GRACE_SECONDS[conf.role]

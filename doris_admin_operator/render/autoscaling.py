"""What an autoscaled group has: a DorisScaler that holds its size, and an autoscaler that edits the DorisScaler."""

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import metadata


def scaler(cluster: Cluster, group: NodeGroup, replicas: int) -> Object:
    about = metadata.object_metadata(cluster, group.statefulset, group.labels)
    return metadata.owned_object(kinds.SCALER, about, {"replicas": replicas})


def autoscaler(cluster: Cluster, group: NodeGroup) -> Object | None:
    policy = group.autoscaling
    if policy is None or policy.external:
        return None
    # An autoscaling/v1 autoscaler has only the default metric and behaviour.
    tuning = None if policy.version == "v1" else policy.hpa_policy
    target = {"apiVersion": kinds.SCALER.api_version, "kind": kinds.SCALER.name, "name": group.statefulset}
    spec = {
        "scaleTargetRef": target,
        "minReplicas": policy.min_replicas,
        "maxReplicas": policy.max_replicas,
        "metrics": tuning and tuning.metrics,
        "behavior": (tuning and tuning.behavior) or None,
    }
    about = metadata.object_metadata(cluster, f"{group.statefulset}-autoscaler", group.labels)
    return metadata.owned_object(kinds.AUTOSCALER, about, spec)

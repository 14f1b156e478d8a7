"""A pod and its claims, as the StatefulSet controller makes them from a StatefulSet."""

from doris_admin_operator.api import kinds
from doris_admin_operator.api.kinds import Object


def claims(statefulset: Object, ordinal: int) -> list[Object]:
    spec = statefulset["spec"]
    return [
        {
            "apiVersion": kinds.CLAIM.api_version,
            "kind": kinds.CLAIM.name,
            "metadata": _metadata(
                statefulset, template, _claim_name(statefulset, template, ordinal), spec["selector"]["matchLabels"]
            ),
            "spec": template["spec"],
        }
        for template in spec.get("volumeClaimTemplates") or ()
    ]


def pod(statefulset: Object, ordinal: int) -> Object:
    """The pod of that ordinal. It has no owner: the controller adopts it."""
    spec, name = statefulset["spec"], _pod_name(statefulset, ordinal)
    template = spec["template"]
    volumes = {each["name"]: each for each in template["spec"].get("volumes") or ()}
    for claim in spec.get("volumeClaimTemplates") or ():
        volume, claim_name = claim["metadata"]["name"], _claim_name(statefulset, claim, ordinal)
        volumes[volume] = {"name": volume, "persistentVolumeClaim": {"claimName": claim_name}}
    labels = {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(ordinal)}
    if revision := (statefulset.get("status") or {}).get("updateRevision"):
        labels["controller-revision-hash"] = revision
    return {
        "apiVersion": kinds.POD.api_version,
        "kind": kinds.POD.name,
        "metadata": _metadata(statefulset, template, name, labels),
        "spec": template["spec"] | {"hostname": name, "subdomain": spec["serviceName"], "volumes": [*volumes.values()]},
    }


def _pod_name(statefulset: Object, ordinal: int) -> str:
    return f"{statefulset['metadata']['name']}-{ordinal}"


def _claim_name(statefulset: Object, template: Object, ordinal: int) -> str:
    return f"{template['metadata']['name']}-{_pod_name(statefulset, ordinal)}"


def _metadata(statefulset: Object, template: Object, name: str, labels: dict[str, str]) -> Object:
    given = template["metadata"]
    return {
        "name": name,
        "namespace": statefulset["metadata"]["namespace"],
        "labels": {**(given.get("labels") or {}), **labels},
        "annotations": given.get("annotations") or {},
    }

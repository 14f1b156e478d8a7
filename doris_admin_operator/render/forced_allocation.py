"""How an FE starts with `replicaPlacement` in force, also while the operator is down.

The allocation is an annotation of the pod, which the launcher copies into fe.conf at each start of the container. A
running pod's annotation can be changed, and is no input of the fingerprint, so no edit of it restarts anything.
"""

from doris_admin_operator.api import names
from doris_admin_operator.api.kinds import Object

ANNOTATION = names.PREFIX + "forced-allocation"
OPTION = "--forced-allocation"


def marked(statefulset: Object, allocation: str) -> Object:
    """The StatefulSet, with a template that has this allocation or none, whatever the spec's annotations say."""
    template = statefulset["spec"]["template"]
    annotations = {key: value for key, value in template["metadata"]["annotations"].items() if key != ANNOTATION}
    metadata = template["metadata"] | {"annotations": annotations | ({ANNOTATION: allocation} if allocation else {})}
    return statefulset | {"spec": statefulset["spec"] | {"template": template | {"metadata": metadata}}}


def mark_of(pod_or_template: Object) -> str:
    return str((pod_or_template["metadata"].get("annotations") or {}).get(ANNOTATION, ""))


def is_read_by(pod: Object) -> bool:
    """Whether a pod's launcher looks for the annotation."""
    return any(OPTION in (container.get("command") or ()) for container in pod["spec"]["containers"])

"""PodDisruptionBudgets."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.groups import Cluster, NodeGroup
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import metadata


def disruption_budget(cluster: Cluster, groups: Sequence[NodeGroup], max_unavailable: int) -> Object:
    """One budget over groups whose selectors have the same keys, such as the BEs and CNs that share tablets."""
    first = groups[0]
    values = {label: sorted({group.selector[label] for group in groups}) for label in first.selector}
    selector = {
        "matchLabels": {label: found[0] for label, found in values.items() if len(found) == 1},
        "matchExpressions": [
            {"key": label, "operator": "In", "values": found} for label, found in values.items() if len(found) > 1
        ],
    }
    # Evicting a pod that is already down makes nothing worse, and refusing to would block its node's drain for ever.
    spec = {"selector": selector, "maxUnavailable": max_unavailable, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    about = metadata.object_metadata(cluster, first.statefulset, first.labels)
    return metadata.owned_object(kinds.DISRUPTION_BUDGET, about, spec)

"""PodDisruptionBudgets."""

from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import metadata

_KEEPS_UNREADY = "IfHealthyBudget"


@dataclass(frozen=True, slots=True)
class Terms:
    is_open: bool
    keeps_unready: bool = False
    """Even a pod that is down has something to lose."""
    orphans: int = 0
    """How many pods there are, while some have no StatefulSet from which Kubernetes could tell."""


def disruption_budget(cluster: Cluster, groups: Sequence[NodeGroup], terms: Terms) -> Object:
    """One budget over groups whose selectors have the same keys, such as the BEs and CNs that share tablets."""
    first = groups[0]
    values = {label: sorted({group.selector[label] for group in groups}) for label in first.selector}
    selector = {
        "matchLabels": {label: found[0] for label, found in values.items() if len(found) == 1},
        "matchExpressions": [
            {"key": label, "operator": "In", "values": found} for label, found in values.items() if len(found) > 1
        ],
    }
    # Evicting a pod that is already down makes nothing worse as a rule, and refusing to would block its node's drain.
    policy = _KEEPS_UNREADY if terms.keeps_unready else "AlwaysAllow"
    limit = {"minAvailable": terms.orphans} if terms.orphans else {"maxUnavailable": int(terms.is_open)}
    spec = {"selector": selector, **limit, "unhealthyPodEvictionPolicy": policy}
    about = metadata.object_metadata(cluster, first.statefulset, first.labels)
    return metadata.owned_object(kinds.DISRUPTION_BUDGET, about, spec)


def keeps_unready(budget: Object) -> bool:
    return bool(budget["spec"].get("unhealthyPodEvictionPolicy") == _KEEPS_UNREADY)

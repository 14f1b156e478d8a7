"""PodDisruptionBudgets."""

from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import metadata

_KEEPS_UNREADY = "IfHealthyBudget"


@dataclass(frozen=True, slots=True)
class Terms:
    is_open: bool
    keeps_unready: bool = False
    """Even a pod that is down has something to lose."""
    spares_labelled: bool = False
    """It does not hold the pods that are labelled as evictable."""
    orphans: int = 0
    """How many pods there are, while some have no StatefulSet from which Kubernetes could tell."""


def name(cluster: Cluster, covered: Sequence[NodeGroup]) -> str:
    """A budget's name, which does not change as pools come and go."""
    first = covered[0]
    return groups.identity(cluster.key, first.role).statefulset if first.pool else first.statefulset


def disruption_budget(cluster: Cluster, covered: Sequence[NodeGroup], terms: Terms) -> Object:
    """One budget over several groups, such as the BEs, pools and CNs that share tablets."""
    first = covered[0]
    shared = [label for label in first.selector if all(label in group.selector for group in covered)]
    values = {label: sorted({group.selector[label] for group in covered}) for label in shared}
    expressions = [
        {"key": label, "operator": "In", "values": found} for label, found in values.items() if len(found) > 1
    ]
    if terms.spares_labelled:
        expressions.append({"key": names.EVICTABLE_LABEL, "operator": "DoesNotExist"})
    selector = {
        "matchLabels": {label: found[0] for label, found in values.items() if len(found) == 1},
        "matchExpressions": expressions,
    }
    # Evicting a pod that is already down makes nothing worse as a rule, and refusing to would block its node's drain.
    policy = _KEEPS_UNREADY if terms.keeps_unready else "AlwaysAllow"
    limit = {"minAvailable": terms.orphans} if terms.orphans else {"maxUnavailable": int(terms.is_open)}
    spec = {"selector": selector, **limit, "unhealthyPodEvictionPolicy": policy}
    about = metadata.object_metadata(cluster, name(cluster, covered), first.labels)
    return metadata.owned_object(kinds.DISRUPTION_BUDGET, about, spec)


def keeps_unready(budget: Object) -> bool:
    return bool(budget["spec"].get("unhealthyPodEvictionPolicy") == _KEEPS_UNREADY)

"""Where a group's pods prefer to run."""

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import strategic_merge
from doris_admin_operator.api.cluster import integrated
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import inputs

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_NODE = "kubernetes.io/hostname"


def affinity(cluster: Cluster, group: NodeGroup) -> Object:
    """The user's affinity, and our preferences beside it."""
    spec = inputs.component_of(group)
    if not cluster.decoupled:
        label = names.COMPONENT_LABEL
    else:
        label = names.UNIQUE_ID_LABEL if group.role is Role.COMPUTE else names.DISAGGREGATED_CLUSTER_LABEL
    result = _preferring(spec.affinity or {}, "podAntiAffinity", 20, label, group.selector[label])
    if isinstance(spec, integrated.BeSpec) and spec.enable_fe_affinity:
        return _preferring(result, "podAffinity", 15, label, Role.FE.value)
    if isinstance(spec, integrated.BrokerSpec) and spec.kick_off_affinity_be:
        return _preferring(result, "podAffinity", 20, label, Role.BE.value)
    return result


def spread(cluster: Cluster, group: NodeGroup) -> list[Object]:
    """The user's topology spread, and a soft one over zones and over nodes where the user says nothing of those.

    A soft one only ranks the nodes that fit, so it keeps no pod from its volume, and a running group can have it.
    """
    spec = inputs.component_of(group)
    theirs = (spec.pod_template or {}).get("spec") or {}
    own = theirs.get(strategic_merge.SPREAD)
    soft = {
        "maxSkew": 1,
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": _peers(cluster, group)},
    }
    written = [strategic_merge.merged(soft, each) for each in own or ()]
    if own == [] or group.role is Role.BROKER:
        return written
    decided = {each.get("topologyKey") for each in written} | ({names.NODE_ZONE_LABEL} if group.zone else set())
    decided |= _topologies(strategic_merge.merged(spec.affinity or {}, theirs.get("affinity") or {}))
    return [*written, *({"topologyKey": key, **soft} for key in (names.NODE_ZONE_LABEL, _NODE) if key not in decided)]


def _peers(cluster: Cluster, group: NodeGroup) -> dict[str, str]:
    """The labels of the pods to keep away from. Pods that the Apache operator made have them too."""
    spec = inputs.component_of(group)
    if not isinstance(spec, integrated.BeSpec):
        return dict(group.selector)
    of_cluster = {names.POD_CLUSTER_LABEL: cluster.key.name}
    if names.POD_CLUSTER_LABEL in spec.pod_labels:
        of_cluster = names.owned_labels(cluster.key)
    return {**of_cluster, names.COMPONENT_LABEL: Role.BE.value}


def _topologies(rules: Object) -> set[str | None]:
    """The node labels by which an affinity ranks nodes, or places pods with or away from others."""
    terms: list[Object] = []
    for direction in (rules.get(key) or {} for key in ("podAffinity", "podAntiAffinity")):
        terms += direction.get(_REQUIRED) or ()
        terms += [each["podAffinityTerm"] for each in direction.get(_PREFERRED) or ()]
    liked = (each["preference"] for each in (rules.get("nodeAffinity") or {}).get(_PREFERRED) or ())
    keys = {each.get("key") for term in liked for each in term.get("matchExpressions") or ()}
    return keys | {term.get("topologyKey") for term in terms}


def _preferring(existing: Object, direction: str, weight: int, label: str, value: str) -> Object:
    selector = {"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}
    term = {"weight": weight, "podAffinityTerm": {"labelSelector": selector, "topologyKey": _NODE}}
    rules = existing.get(direction) or {}
    return {**existing, direction: {**rules, _PREFERRED: [term, *(rules.get(_PREFERRED) or ())]}}

"""Where a group's pods prefer to run."""

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import integrated
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import inputs

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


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


def _preferring(existing: Object, direction: str, weight: int, label: str, value: str) -> Object:
    selector = {"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}
    term = {"weight": weight, "podAffinityTerm": {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}}
    rules = existing.get(direction) or {}
    return {**existing, direction: {**rules, _PREFERRED: [term, *(rules.get(_PREFERRED) or ())]}}

"""Lays one pod template over another, as Kubernetes's strategic merge does.

It differs in three ways. What is added to a list goes last, so that the first container stays first and a variable can
refer to those before it. A null is unset, since `kubectl apply` would not store it. And of fields that exclude each
other, such as a volume's sources, only the new one stays.
"""

from collections.abc import Sequence
from typing import Any

from doris_admin_operator.api.kinds import Object

SPREAD = "topologySpreadConstraints"
KEYS = {
    "containers": "name",
    "env": "name",
    "hostAliases": "ip",
    "imagePullSecrets": "name",
    "initContainers": "name",
    "ports": "containerPort",
    "resourceClaims": "name",
    SPREAD: "topologyKey",
    "volumeDevices": "devicePath",
    "volumeMounts": "mountPath",
    "volumes": "name",
}
"""By list, the field that tells its entries apart. Any other list is replaced whole."""

_ALTERNATIVES = (
    {"value", "valueFrom"},
    {"configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef"},
    {"exec", "grpc", "httpGet", "sleep", "tcpSocket"},
    {"subPath", "subPathExpr"},
)


def merged(base: Object, patch: Object, field: str = "") -> Object:
    """`patch` over `base`, both of which stay as they are. `field` names the field or the list that holds them."""
    written = {key: value for key, value in patch.items() if value is not None}
    rivals = ({*base, *written} - {"name"},) if field == "volumes" else _ALTERNATIVES
    displaced = {key for keys in rivals if not keys.isdisjoint(written) for key in keys - written.keys()}
    if field in ("annotations", "labels", "matchLabels", "nodeSelector", "volumeAttributes"):
        displaced = set()
    kept = {key: value for key, value in base.items() if key not in displaced}
    return kept | {key: _value(base.get(key), value, key) for key, value in written.items()}


def _value(base: Any, patch: Any, field: str) -> Any:
    if isinstance(patch, dict):
        # Two selectors merged would select less than either.
        return merged(base if isinstance(base, dict) and field != "labelSelector" else {}, patch, field)
    if not isinstance(patch, list):
        return patch
    is_keyed = field in KEYS and isinstance(base, list | tuple) and (patch or field != SPREAD)
    if is_keyed and all(isinstance(entry, dict) for entry in (*base, *patch)):
        return _by_key(base, patch, field)
    return [_value(None, entry, field) for entry in patch]


def _by_key(base: Sequence[Object], patch: Sequence[Object], field: str) -> list[Object]:
    key, waiting, result = KEYS[field], list(patch), []
    for entry in base:
        match = next((each for each in waiting if each.get(key) == entry.get(key)), None)
        if match is not None:
            waiting.remove(match)
        result.append(entry if match is None else merged(entry, match, field))
    return result + [merged({}, entry, field) for entry in waiting]

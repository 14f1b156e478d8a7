"""A valid edit of any one spec field of the Apache operator's two kinds."""

import copy
import re
from pathlib import Path

from tests.render import builders

FIELDS = Path(__file__).parents[2].parent / "shared" / "reference" / "apache-operator-fields.tsv"

_NODE_TERM = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
_CPU_METRIC = {
    "type": "Resource",
    "resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "0.5"}},
}

# By the last part of the path, where a value of the field's plain type would not do.
_VALUES = {
    "affinity": {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [_NODE_TERM]}}
    },
    "behavior": {"scaleDown": {"stabilizationWindowSeconds": 600}},
    "claims": [{"name": "gpu"}],
    "containerSecurityContext": {"runAsUser": 0, "allowPrivilegeEscalation": True},
    "envVars": [{"name": "TZ", "value": "UTC"}, {"name": "EMPTY", "value": ""}],
    "hostAliases": [{"ip": "127.0.0.9", "hostnames": ["hdfs"]}],
    "imagePullSecrets": [{"name": "registry"}],
    "limits": {"cpu": "2000m", "memory": "1.5Gi"},
    "metrics": [_CPU_METRIC],
    "persistentVolumeClaimSpec": builders.claim_spec("2048Gi"),
    "requests": {"cpu": 1, "memory": "1024Mi"},
    "securityContext": {"fsGroup": 1000},
    "tolerations": [{"key": "doris", "operator": "Exists", "value": ""}],
    "electionNumber": 2,
    "enableDecommission": False,
    "keytabPath": "/changed",
    "loadBalancerIP": "127.0.0.8",
    "maxReplicas": 20,
    "mountPath": "/changed",
    "mountPaths": "/changed",
    "nodePort": 30001,
    "provisioner": "Operator",
    "startTimeout": 900,
    "supportComponents": "fe",
    "type": "ClusterIP",
    "version": "v1",
}
_PLAIN_VALUES = {"string": "changed", "integer": 7, "boolean": True, "map": {"team": "data"}}


def spec_fields():
    """(kind, path, type) for each spec field, and none where the list is absent."""
    rows = [tuple(line.split("\t")) for line in FIELDS.read_text().splitlines()] if FIELDS.exists() else []
    return [row for row in rows if row[1].startswith("spec.")]


def before_and_after(kind, path, type_):
    before = _integrated(path) if kind == "DorisCluster" else _decoupled(path)
    after = copy.deepcopy(before)
    change(after, path, type_)
    return before, after


def change(body, path, type_):
    *parents, leaf = path.split(".")
    is_decoupled = body["kind"] == "DorisDisaggregatedCluster"
    for part in parents:
        body = body.setdefault(part[:-2], [{}])[0] if part.endswith("[]") else body.setdefault(part, {})
    name = leaf.removesuffix("[]")
    value = copy.deepcopy(_VALUES[name] if name in _VALUES else _PLAIN_VALUES[type_])
    if name == "provisioner" and is_decoupled:
        value = value.lower()
    body[name] = [value] if leaf.endswith("[]") else value


def _integrated(path):
    def component(port, **volume):
        return {
            **_common(),
            "configMapInfo": {"configMapName": "conf", "configMaps": [{"configMapName": "more", "mountPath": "/more"}]},
            "persistentVolumes": [{"name": "data", "persistentVolumeClaimSpec": builders.claim_spec(), **volume}],
            "service": {"type": "LoadBalancer", "servicePorts": [{"targetPort": port, "nodePort": 30000}]},
            **({"feAddress": {"endpoints": {"address": ["elsewhere"]}}} if "endpoints" in path else {}),
        }

    autoscaled = {
        "autoScalingPolicy": {"maxReplicas": 10, "hpaPolicy": {"behavior": {"scaleUp": {"selectPolicy": "Min"}}}}
    }
    shared = [{"persistentVolumeClaimName": "shared", "mountPath": "/shared"}]
    parts = {"fe": component(9030), "be": component(8040), "cn": component(8040) | autoscaled}
    parts["broker"] = component(8000, mountPath="/logs")
    return builders.integrated(**parts, sharedPersistentVolumeClaims=shared, **_cluster_wide())


def _decoupled(path):
    def component(port):
        volume = {"persistentVolumeClaimSpec": builders.claim_spec()}
        return {
            **_common(),
            "configMaps": [{"name": "conf"}],
            **(
                {"persistentVolume": volume}
                if re.search(r"persistentVolume\.", path)
                else {"persistentVolumes": [volume]}
            ),
            "service": {"type": "NodePort", "portMaps": [{"targetPort": port, "nodePort": 30000}]},
        }

    fdb = {"fdb": {"configMapNamespaceName": {"name": "fdb"}}}
    return builders.decoupled(ms=component(5000) | fdb, fe=component(9030), group=component(8040), **_cluster_wide())


def _common():
    return {"secrets": [{"secretName": "keys", "mountPath": "/keys"}], "systemInitialization": {"command": ["true"]}}


def _cluster_wide():
    return {
        "adminUser": {"name": "operator", "password": "secret"},
        "kerberosInfo": {"krb5ConfigMap": "krb5-conf", "keytabSecretName": "keytabs"},
    }

"""Small manifests with healthy defaults. A component is a replica count, a dict merged over its defaults, or None."""

import copy

from tests import merge_patch

VERSION = "3.0.8"
META_DIR = "/opt/apache-doris/fe/doris-meta"
STORAGE_DIR = "/opt/apache-doris/be/storage"
EPHEMERAL = {"ephemeral": True}


def image(component, version=VERSION):
    """A version that is no release, such as 9.9.9, cannot be pulled. One that ends in `-broken` crashes."""
    return f"apache/doris:{component}-{version}"


def merged(base, changes):
    return copy.deepcopy(merge_patch.merged(base, changes))


def claim(size="100Gi", storage_class=None):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return merged(spec, {"storageClassName": storage_class})


def volumes(name, path, size="100Gi", storage_class=None):
    """A DorisCluster component's `persistentVolumes`."""
    return [{"name": name, "mountPath": path, "persistentVolumeClaimSpec": claim(size, storage_class)}]


def doris_cluster(name="doris", *, fe=1, be=3, cn=None, broker=None, version=VERSION, persistent=True, **spec):
    meta = {"persistentVolumes": volumes("meta", META_DIR)} if persistent else EPHEMERAL
    storage = {"persistentVolumes": volumes("storage", STORAGE_DIR)} if persistent else EPHEMERAL
    components = {
        "feSpec": _component(fe, image("fe", version), meta),
        "beSpec": _component(be, image("be", version), storage),
        "cnSpec": _component(cn, image("be", version), {} if persistent else EPHEMERAL),
        "brokerSpec": _component(broker, image("broker", version)),
    }
    return _resource("doris.selectdb.com/v1", "DorisCluster", name, spec=merged(spec, components))


def pools(replicas=2, zones="abc", **fields):
    """One pool in each of the sandbox's zones, whose tags are zone_a, zone_b and zone_c."""
    return [{"name": zone, "replicas": replicas, "zone": f"zone-{zone}", **fields} for zone in zones]


def disaggregated_cluster(name="doris", *, ms=1, fe=1, groups=None, version=VERSION, persistent=True, **spec):
    """`groups` maps each uniqueId to its component; the default is `{"cg1": 3}`."""
    fdb = {"fdb": {"address": "sandbox:sandbox@127.0.0.1:4500"}}
    components = {
        "metaService": _component(ms, image("ms", version), fdb),
        "feSpec": _component(fe, image("fe", version), _decoupled_volumes(META_DIR) if persistent else EPHEMERAL),
        "computeGroups": [
            compute_group(unique_id, group, version=version, persistent=persistent)
            for unique_id, group in ({"cg1": 3} if groups is None else groups).items()
        ],
    }
    kind = "DorisDisaggregatedCluster"
    return _resource("disaggregated.cluster.doris.com/v1", kind, name, spec=merged(spec, components))


def compute_group(unique_id, group, *, version=VERSION, persistent=True):
    defaults = {"uniqueId": unique_id, **(_decoupled_volumes(STORAGE_DIR) if persistent else EPHEMERAL)}
    return _component(group, image("be", version), defaults)


def config_map(name, files):
    return _resource("v1", "ConfigMap", name, data=files)


def auth_secret(name, user, password):
    data = {"username": user, "password": password}
    return _resource("v1", "Secret", name, type="kubernetes.io/basic-auth", stringData=data)


def secret(name, data):
    return _resource("v1", "Secret", name, stringData=data)


def _decoupled_volumes(path):
    return {"persistentVolumes": [{"mountPaths": [path], "persistentVolumeClaimSpec": claim()}]}


def _component(wanted, image, defaults=None):
    if wanted is None:
        return None
    changes = {"replicas": wanted} if isinstance(wanted, int) else wanted
    return merged({"replicas": 1, "image": image, **(defaults or {})}, changes)


def _resource(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}

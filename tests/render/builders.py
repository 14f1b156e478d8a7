"""Small manifests, and everything that they render to."""

from doris_admin_operator.api import reading
from doris_admin_operator.api.cluster import conf
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.render import autoscaling, services, statefulset

FE = "/opt/apache-doris/fe"
BE = "/opt/apache-doris/be"


def claim_spec(size="10Gi"):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}


def integrated(*, fe=None, be=None, cn=None, broker=None, name="shop", **spec):
    parts = {"fe": fe, "be": be, "cn": cn, "broker": broker}
    components = {
        f"{role}Spec": {"image": f"apache/doris:{'be' if role == 'cn' else role}-3.0.8", "replicas": 3, **(more or {})}
        for role, more in parts.items()
    }
    return _resource("doris.selectdb.com/v1", "DorisCluster", name, components | spec)


def decoupled(*, ms=None, fe=None, group=None, **spec):
    components = {
        "metaService": {"image": "apache/doris:ms-3.0.8", "fdb": {"address": "a:b@127.0.0.1:4500"}, **(ms or {})},
        "feSpec": {"image": "apache/doris:fe-3.0.8", "replicas": 3, **(fe or {})},
        "computeGroups": [{"uniqueId": "etl", "image": "apache/doris:be-3.0.8", "replicas": 3, **(group or {})}],
    }
    return _resource("disaggregated.cluster.doris.com/v1", "DorisDisaggregatedCluster", "lake", components | spec)


def _resource(api_version, kind, name, spec):
    metadata = {"name": name, "namespace": "team", "uid": "11111111-2222-3333-4444-555555555555"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def read(body, role, text=""):
    """The cluster, its first group of that role, and the group's conf when each of its ConfigMaps holds `text`."""
    cluster = reading.read_cluster(body)
    group = cluster.group(Role(role))
    return cluster, group, conf_of(group, text)


def conf_of(group, text=""):
    files = {"data": {conf.LAYOUTS[group.role].file_name: text}}
    return conf.read_conf(group, {mount.name: files for mount in group.config_maps})


def configured(kind, role, text, **fields):
    """What `read` gives for a cluster whose component of that role has this .conf file and these fields."""
    if kind is integrated:
        return read(integrated(**{role: {"configMapInfo": {"configMapName": "conf"}, **fields}}), role, text)
    part = "group" if role == "compute" else role
    return read(decoupled(**{part: {"configMaps": [{"name": "conf"}], **fields}}), role, text)


def stateful_set(parts, defaults=None, **facts):
    return statefulset.statefulset(*parts, statefulset.Facts(**{"replicas": parts[1].replicas, **facts}), defaults)


def pod(parts, **facts):
    return stateful_set(parts, **facts)["spec"]["template"]["spec"]


def container(parts, **facts):
    return pod(parts, **facts)["containers"][0]


def env(parts, **facts):
    return {variable["name"]: variable.get("value") for variable in container(parts, **facts)["env"]}


def everything(body, **facts):
    cluster = reading.read_cluster(body)
    found = []
    for group in cluster.groups:
        parts = cluster, group, conf_of(group)
        found += [*services.services(*parts), stateful_set(parts, **facts), autoscaling.autoscaler(cluster, group)]
    return [rendered for rendered in found if rendered]

"""The objects that the real Apache operator left, read in place from ../shared and made fit to be created again.

Pods are left out, since the StatefulSets make them. Claims come unbound, since their volumes were not recorded.
"""

import json
from dataclasses import dataclass

import pytest

from tests import apache_objects
from tests.api import samples
from tests.e2e import harness_manifests as manifests

DIRECTORY = samples.SHARED / "corpus" / "apache-operator-objects"
CONFIGURED = "doriscluster-sample-configmap"
"""ConfigMaps, an authSecret, and claims with the Apache operator's finalizer."""
GROWN = "doriscluster-sample-storageclass"
"""The backends' claims have grown to 20Gi, and their template still says 10Gi."""
AUTOSCALED = "doriscluster-sample-cn-autoscaler"
DISAGGREGATED = "ddc-pvc"
ALL = (CONFIGURED, GROWN, AUTOSCALED, DISAGGREGATED)
LOGIN = ("operator", "secret")

_CLUSTER_KINDS = ("DorisCluster", "DorisDisaggregatedCluster")
_KEPT = ("name", "labels", "annotations", "finalizers", "ownerReferences", "managedFields")


@dataclass
class Recording:
    cluster: dict
    status: dict
    named: list
    """The ConfigMaps and Secrets that the cluster names."""
    _objects: list

    def objects(self, cluster_uid):
        """Claims come before the StatefulSets that would make them."""
        found = json.loads(json.dumps(self._objects))
        for owner in (owner for body in found for owner in body["metadata"].get("ownerReferences", ())):
            owner["uid"] = cluster_uid
        return sorted(found, key=lambda body: body["kind"] == "StatefulSet")


def load(name, namespace):
    path = DIRECTORY / f"{name}.json"
    if not path.exists():
        pytest.skip("the Apache operator's objects are not in ../shared")
    text = path.read_text()
    recorded = next(body for body in json.loads(text)["items"] if body["kind"] in _CLUSTER_KINDS)["metadata"]
    if name == DISAGGREGATED:
        # Its pods' environment holds the namespace, in host names and in the cluster's id.
        ids = (apache_objects.cluster_id(each, recorded["name"]) for each in (recorded["namespace"], namespace))
        text = text.replace(*ids).replace(recorded["namespace"], namespace).replace('"default"', f'"{namespace}"')
    items = [body for body in json.loads(text)["items"] if body["kind"] != "Pod"]
    (cluster,) = (body for body in items if body["kind"] in _CLUSTER_KINDS)
    others = [_as_new(body, namespace) for body in items if body is not cluster]
    return Recording(_as_new(cluster, namespace), cluster["status"], _named(text, items), others)


def _as_new(body, namespace):
    meta = {key: value for key, value in body["metadata"].items() if key in _KEPT} | {"namespace": namespace}
    spec = dict(body["spec"])
    if body["kind"] == "PersistentVolumeClaim":
        del spec["volumeName"]
        meta["annotations"] = {key: value for key, value in meta["annotations"].items() if "kubernetes.io/" not in key}
        meta["finalizers"] = [each for each in meta["finalizers"] if not each.startswith("kubernetes.io/")]
    if body["kind"] == "Service" and spec.pop("clusterIPs") != ["None"]:
        del spec["clusterIP"]
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": meta, "spec": spec}


def _named(text, items):
    """As the recordings' README describes them."""
    fe, be = ((samples.CORPUS / "conf" / file).read_text() for file in ("fe.conf", "be.conf"))
    containers = (body["spec"]["template"]["spec"]["containers"][0] for body in items if body["kind"] == "StatefulSet")
    fdb = "".join(each["value"] for one in containers for each in one["env"] if each["name"] == "FDB_ENDPOINT")
    known = [
        manifests.config_map("fe-configmap", {"fe.conf": fe}),
        manifests.config_map("be-configmap", {"be.conf": be}),
        manifests.config_map("cn-configmap", {"be.conf": f"{be}\nbe_node_role = computation\n"}),
        manifests.config_map("ms-configmap", {"doris_cloud.conf": "brpc_listen_port = 5000\n"}),
        manifests.config_map("test-cluster-config", {"cluster-file": fdb}),
        manifests.auth_secret("login", *LOGIN),
    ]
    return [body for body in known if f'"{body["metadata"]["name"]}"' in text]

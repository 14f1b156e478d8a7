"""Our objects beside the Apache operator's, field by field."""

import pytest

from doris_admin_operator.api import kinds, names
from tests import apache_objects
from tests.render import builders

MANIFESTS = {
    "a DorisCluster with volumes": apache_objects.doris_cluster(cn=2, broker=1),
    "a DorisCluster without": apache_objects.doris_cluster(cn=2, broker=1, volumes=False),
    "a disaggregated cluster with volumes": apache_objects.disaggregated_cluster(groups={"cg_1": 3, "ad-hoc": 1}),
    "a disaggregated cluster without": apache_objects.disaggregated_cluster(volumes=False),
}


@pytest.fixture(params=MANIFESTS)
def cluster(request):
    body = MANIFESTS[request.param]
    return {**body, "metadata": {**body["metadata"], "uid": "uid"}, "spec": {**body["spec"], "authSecret": "login"}}


def pairs(cluster, kind):
    ours = {body["metadata"]["name"]: body for body in builders.everything(cluster) if body["kind"] == kind}
    found = [(body, ours[body["metadata"]["name"]]) for body in apache_objects.objects(cluster) if body["kind"] == kind]
    assert found
    return found


def test_no_immutable_field_of_a_stateful_set_differs(cluster):
    for theirs, ours in pairs(cluster, "StatefulSet"):
        mutable = {"template": None, "updateStrategy": None}
        assert ours["spec"] | mutable == theirs["spec"] | mutable


def test_services_keep_their_ports_and_behaviour(cluster):
    for theirs, ours in pairs(cluster, "Service"):
        ports = [{**port, "protocol": "TCP"} for port in theirs["spec"]["ports"]]
        assert {"sessionAffinity": "None"} | ours["spec"] == {"sessionAffinity": "None"} | theirs["spec"] | {
            "ports": ports
        }


def test_objects_keep_their_labels_gain_ours_and_are_controlled_by_the_cluster(cluster):
    owned = names.owned_labels(kinds.ClusterKey(kinds.of(cluster), "default", cluster["metadata"]["name"]))
    for theirs, ours in pairs(cluster, "StatefulSet") + pairs(cluster, "Service"):
        assert ours["metadata"]["labels"] == theirs["metadata"]["labels"] | owned
        owner = theirs["metadata"]["ownerReferences"][0] | {"controller": True, "blockOwnerDeletion": True}
        assert ours["metadata"]["ownerReferences"] == [owner]
        assert "annotations" not in ours["metadata"]


def test_the_images_get_all_that_they_got(cluster):
    for theirs, ours in pairs(cluster, "StatefulSet"):
        old, new = theirs["spec"]["template"], ours["spec"]["template"]
        assert old["metadata"]["labels"].items() <= new["metadata"]["labels"].items()
        for field in ("affinity", "terminationGracePeriodSeconds"):
            assert old["spec"].get(field) == new["spec"].get(field)
        (before,), (after,) = old["spec"]["containers"], new["spec"]["containers"]
        for field in (
            "name",
            "image",
            "imagePullPolicy",
            "command",
            "args",
            "lifecycle",
            "startupProbe",
            "livenessProbe",
        ):
            assert before.get(field) == after.get(field)
        assert {(v["name"], v.get("value")) for v in before["env"]} <= {
            (v["name"], v.get("value")) for v in after["env"]
        }
        assert all(mount in after["volumeMounts"] for mount in before["volumeMounts"])
        if before["name"] != "metaservice":
            assert all(port in after["ports"] for port in before["ports"])

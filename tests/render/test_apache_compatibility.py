"""Our objects beside the Apache operator's, field by field."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.objects import applying
from doris_admin_operator.render import apache_hash
from tests import apache_objects, apache_recordings
from tests.api.samples import claim
from tests.merge_patch import merged
from tests.render import builders

NOT_RECORDED = {
    "brokers": apache_objects.doris_cluster(cn=2, broker=1),
    "backends without volumes": apache_objects.doris_cluster(volumes=False),
    "ids with - and _": apache_objects.disaggregated_cluster(groups={"cg_1": 3, "ad-hoc": 1}),
    "a disaggregated cluster without volumes": apache_objects.disaggregated_cluster(volumes=False),
}
WITH_UID = {"metadata": {"uid": "uid"}}


@pytest.fixture(params=[*apache_recordings.ALL, *NOT_RECORDED])
def cluster(request):
    """The resource, and the Apache operator's objects for it."""
    if request.param in NOT_RECORDED:
        body = merged(NOT_RECORDED[request.param], WITH_UID | {"spec": {"authSecret": "login"}})
        return body, apache_objects.objects(body)
    recording = apache_recordings.load(request.param, "default")
    return merged(recording.cluster, WITH_UID), [without_defaults(body) for body in recording.objects("uid")]


def without_defaults(value):
    """Takes out what the API server fills in."""
    defaults = {
        "apiVersion": "v1",
        "internalTrafficPolicy": "Cluster",
        "ipFamilies": ["IPv4"],
        "ipFamilyPolicy": "SingleStack",
        "kind": "PersistentVolumeClaim",
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        "status": {"phase": "Pending"},
        "successThreshold": 1,
        "timeoutSeconds": 1,
        "terminationGracePeriodSeconds": 30,
        "volumeMode": "Filesystem",
    }
    if isinstance(value, list):
        return [without_defaults(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: without_defaults(item) for key, item in value.items() if defaults.get(key) != item}
    return kept | ({"kind": value["kind"]} if "namespace" in value.get("metadata", ()) else {})


def pairs(cluster, kind):
    resource, left = cluster
    rendered = builders.everything(resource, fdb_endpoint=fdb_endpoint(left))
    ours = {body["metadata"]["name"]: body for body in rendered if body["kind"] == kind}
    found = [(body, ours[body["metadata"]["name"]]) for body in left if body["kind"] == kind]
    assert found
    return found


def fdb_endpoint(left):
    pods = (body["spec"]["template"]["spec"] for body in left if body["kind"] == "StatefulSet")
    return next((v["value"] for pod in pods for v in pod["containers"][0]["env"] if v["name"] == "FDB_ENDPOINT"), None)


def test_no_immutable_field_of_a_stateful_set_differs(cluster):
    resource, left = cluster
    if "storageclass" in resource["metadata"]["name"]:
        # Its template is from before the claims grew.
        resource["spec"]["beSpec"]["persistentVolumes"][0]["persistentVolumeClaimSpec"] = claim("10Gi")
    for theirs, ours in pairs((resource, left), "StatefulSet"):
        mutable = {"template": None, "updateStrategy": None}
        assert ours["spec"] | mutable == theirs["spec"] | mutable


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (claim("10Gi"), "3093543715"),
        (claim("2048Gi"), "3479143015"),
        (claim("1.5Ti"), "2448819706"),
        (claim("100Ti"), "1760672892"),
        (claim("500G"), "3475944745"),
        (claim("1.5T"), "2652833355"),
        (claim("1e12"), "2992668759"),
        (claim(107374182400), "2171748135"),
        ({}, "415208357"),
        (
            {"accessModes": [], "resources": {"limits": {}, "requests": {"storage": 5, "a": "1"}}, "selector": {}},
            "2515440008",
        ),
        (
            claim(
                "120Gi",
                storageClassName="gp3",
                volumeMode="Filesystem",
                volumeName="v",
                volumeAttributesClassName="x",
                selector={
                    "matchLabels": {"b": "1", "a": "2"},
                    "matchExpressions": [
                        {"key": "k", "operator": "In", "values": ["a", "b"]},
                        {"key": "k", "operator": "Exists"},
                    ],
                },
                dataSource={"apiGroup": "g", "kind": "K", "name": "n"},
                dataSourceRef={"kind": "K", "name": "n", "namespace": "s"},
            ),
            "2142204431",
        ),
    ],
)
def test_a_claim_has_the_hash_that_the_apache_operators_own_function_gives(spec, expected):
    assert apache_hash.of_claim(spec) == expected


@pytest.mark.parametrize(
    ("provisioner", "expected"),
    [
        ("operator", {"apache.doris.org/pvc-manager": "operator", "app.doris.components/hash": "3093543715"}),
        ("Operator", {}),
        ("", {}),
    ],
)
def test_a_compute_groups_claims_are_marked_only_for_the_spelling_that_the_apache_operator_reads(provisioner, expected):
    volume = {"provisioner": provisioner, "annotations": {"team": "a"}, "persistentVolumeClaimSpec": claim("10Gi")}
    body = builders.stateful_set(builders.read(builders.decoupled(group={"persistentVolume": volume}), "compute"))
    annotations = [each["metadata"]["annotations"] for each in body["spec"]["volumeClaimTemplates"]]
    assert annotations == [expected | {"team": "a"}] * 2


def in_order(value):
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        return {item["name"]: in_order(item) for item in value}
    return {key: in_order(item) for key, item in value.items()} if isinstance(value, dict) else value


def test_the_objects_that_we_write_for_tests_agree_with_the_recorded_ones():
    recording = apache_recordings.load(apache_recordings.AUTOSCALED, "default")
    recorded = {body["metadata"]["name"]: without_defaults(body) for body in recording.objects("uid")}
    for written in map(without_defaults, apache_objects.objects(merged(recording.cluster, WITH_UID))):
        real = recorded[written["metadata"]["name"]]
        assert written["metadata"]["labels"] == real["metadata"]["labels"]
        assert applying.covers(in_order(real["spec"]), in_order(written["spec"])), written["metadata"]["name"]


def test_services_keep_their_ports_and_behaviour(cluster):
    for theirs, ours in pairs(cluster, "Service"):
        ports = [{**port, "protocol": "TCP"} for port in theirs["spec"]["ports"]]
        defaults = {"sessionAffinity": "None", "type": "ClusterIP"}
        spec = merged(theirs["spec"], {"ports": ports, "sessionAffinityConfig": None})
        assert defaults | ours["spec"] == defaults | spec


def test_objects_keep_their_labels_gain_ours_and_are_controlled_by_the_cluster(cluster):
    owned = names.owned_labels(kinds.ClusterKey(kinds.of(cluster[0]), "default", cluster[0]["metadata"]["name"]))
    for theirs, ours in pairs(cluster, "StatefulSet") + pairs(cluster, "Service"):
        assert ours["metadata"]["labels"] == theirs["metadata"]["labels"] | owned
        owner = theirs["metadata"]["ownerReferences"][0] | {"controller": True, "blockOwnerDeletion": True}
        assert ours["metadata"]["ownerReferences"] == [owner]
        assert "annotations" not in ours["metadata"]


def preferences(template):
    """Less the Apache operator's term that looks for a node's label on pods, and so selects none."""
    ((kind, rules),) = template["spec"]["affinity"].items()
    (terms,) = rules.values()
    return kind, [term for term in terms if "matchLabels" not in term["podAffinityTerm"]["labelSelector"]]


def test_the_images_get_all_that_they_got(cluster):
    for theirs, ours in pairs(cluster, "StatefulSet"):
        old, new = theirs["spec"]["template"], ours["spec"]["template"]
        assert old["metadata"]["labels"].items() <= new["metadata"]["labels"].items()
        assert old["spec"].get("terminationGracePeriodSeconds") == new["spec"].get("terminationGracePeriodSeconds")
        assert preferences(old) == preferences(new)
        (before,), (after,) = old["spec"]["containers"], new["spec"]["containers"]
        # Under a configuration of the user's, our launcher runs first.
        assert before["command"] == after["command"][-1:]
        for field in ("name", "image", "args", "lifecycle", "startupProbe", "livenessProbe"):
            assert before.get(field) == after.get(field)
        assert before.get("imagePullPolicy", "IfNotPresent") == after.get("imagePullPolicy", "IfNotPresent")
        assert {(v["name"], v.get("value")) for v in before["env"]} <= {
            (v["name"], v.get("value")) for v in after["env"]
        }
        assert all(mount in after["volumeMounts"] for mount in before["volumeMounts"])
        if before["name"] != "metaservice":
            assert all(port in after["ports"] for port in before.get("ports", ()))

"""A podTemplate from its edit to its pods, and where new pods land."""

import collections

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import pods
from tests.proof import clusters, test_templates
from tests.render import pod_templates


def with_sidecars(cluster, component="be"):
    found = cluster.kube.all("Pod")
    return {name for name in cluster.pods(component) if len(found[name]["status"]["containerStatuses"]) > 1}


def test_a_template_rolls_its_group_once_and_then_rests():
    cluster = clusters.integrated()
    template = pod_templates.full("be")
    del template["spec"]["nodeSelector"]
    template["spec"]["containers"].append({"name": "tail", "image": "apache/doris:be-2.1.7", "command": ["tail"]})
    cluster.edit("be", podTemplate=template)
    cluster.settle()
    assert sorted(cluster.restarts()) == sorted(with_sidecars(cluster)) == sorted(cluster.pods("be"))
    before = cluster.kube.all("StatefulSet")["doris-be"]["metadata"]["resourceVersion"]
    cluster.restart_operator()
    cluster.run(60)
    assert cluster.kube.all("StatefulSet")["doris-be"]["metadata"]["resourceVersion"] == before
    assert clusters.harmless(cluster)


@pytest.mark.parametrize("field", ["containers", "initContainers"])
def test_a_failing_sidecar_stops_the_roll_at_one_pod_until_it_is_corrected(field):
    cluster = clusters.integrated()
    broken = pod_templates.CRASHING | {"restartPolicy": "Always"}
    cluster.edit("be", **pod_templates.spec(**{field: [broken]}))
    cluster.run(900)
    assert cluster.restarts() == ["doris-be-2"]
    assert "container shipper" in str(cluster.status()) and not cluster.is_true("Ready")
    pod = pods.read_pod(cluster.kube.all("Pod")["doris-be-2"], "be")
    assert (pod.failure is None) == (field == "containers")
    cluster.edit("be", **pod_templates.spec(**{field: [broken | {"command": ["sleep"]}]}))
    cluster.settle()
    assert clusters.harmless(cluster)


def test_a_stored_template_that_breaks_a_promise_reaches_no_pod():
    cluster = clusters.integrated()
    before = cluster.kube.all("StatefulSet")["doris-be"]["spec"]
    cluster.edit("be", **pod_templates.spec(hostNetwork=True))
    cluster.run(60)
    assert cluster.kube.all("StatefulSet")["doris-be"]["spec"] == before and not cluster.restarts()
    assert "podTemplate.spec.hostNetwork" in str(cluster.status())


def test_pools_spread_as_one_and_a_pod_comes_back_in_the_zone_of_its_volume():
    pools = [{"name": name, "replicas": 1} for name in "xyz"]
    cluster = clusters.integrated(bePools=pools)

    def nodes():
        return {name: cluster.kube.all("Pod")[name]["spec"].get("nodeName") for name in cluster.pods("be")}

    def zones():
        labels = {name: node["metadata"]["labels"] for name, node in cluster.kube.all("Node").items()}
        return {pod: labels[node][names.NODE_ZONE_LABEL] for pod, node in nodes().items()}

    before, lost = zones(), nodes()["doris-be-1"]
    assert len(set(nodes().values())) == 6 and set(collections.Counter(before.values()).values()) == {2}
    cluster.nodes.lose_node(cluster.body()["metadata"]["namespace"], lost)
    cluster.delete(kinds.POD, "doris-be-1", force=True)
    cluster.until(lambda: nodes().get("doris-be-1") not in (None, lost))
    assert zones() == before


def test_a_pod_that_is_kept_on_its_own_image_leaves_the_user_s_containers_theirs():
    cluster = test_templates.upgraded_in_part()
    newer = cluster.body()["spec"]["beSpec"]["image"]
    own = {"name": "prepare", "image": newer, "command": ["true"]}
    cluster.edit("be", **pod_templates.spec(initContainers=[own]))
    cluster.run(5)
    cluster.upgrade("3.0.8", "fe", "be")
    cluster.held("upgrade_path")
    test_templates.lose(cluster, "doris-be-0")
    images = {each["name"]: each["image"] for each in cluster.kube.all("Pod")["doris-be-0"]["spec"]["initContainers"]}
    assert images == {"prepare": newer, "default-init": newer.replace("3.1.0", "3.0.8")}


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (pod_templates.spec(containers=[pod_templates.SHIPPER]), "is no volume of the pod"),
        (pod_templates.spec(volumes=[{"name": "a", "secret": {"secretName": "keys"}}]), "Secret keys does not exist"),
    ],
)
def test_a_template_that_no_pod_could_start_with_holds_only_its_group(fields, fault):
    cluster = clusters.integrated()
    before = cluster.kube.all("StatefulSet")["doris-be"]["spec"]
    cluster.edit("be", **fields)
    cluster.edit("fe", podLabels={"team": "data"})
    cluster.run(120)
    assert fault in cluster.condition("Valid")["message"]
    assert cluster.kube.all("StatefulSet")["doris-be"]["spec"] == before
    assert {name.rpartition("-")[0] for name in cluster.restarts()} == {"doris-fe"}

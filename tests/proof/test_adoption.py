"""Taking over from the Apache operator, and from an earlier life of this one."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import clock
from doris_admin_operator.render import fingerprint
from tests import apache_objects, apache_recordings
from tests.apache_recordings import AUTOSCALED, CONFIGURED, DISAGGREGATED, GROWN
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, promises, rig
from tests.proof.clusters import names_of
from tests.proof.kubernetes import NAMESPACE


def adopt(cluster):
    before = cluster.pods()
    cluster.operator_runs = True
    cluster.settle()
    cluster.run(600)
    assert cluster.pods() == before


def recorded(name):
    """Running on the objects that the real Apache operator left, with ours not yet started."""
    recording, cluster = apache_recordings.load(name, NAMESPACE), rig.Rig()
    cluster.operator_runs = False
    cluster.apply(*recording.named, written_now(cluster, recording.cluster) | {"status": recording.status})
    for body in recording.objects(cluster.body()["metadata"]["uid"]):
        cluster.kube.create(written_now(cluster, body))
    cluster.run(400)
    if name != AUTOSCALED:
        cluster.seed()
    cluster.run(120)
    promises.watch(cluster)
    return cluster


def written_now(cluster, body):
    entries = [entry | {"time": clock.stamp(cluster.world.now)} for entry in body["metadata"]["managedFields"]]
    return body | {"metadata": body["metadata"] | {"managedFields": entries}}


def statefulset(cluster, component):
    return cluster.kube.get(kinds.STATEFUL_SET, NAMESPACE, f"{cluster.key.name}-{component}")


def patch_statefulset(cluster, component, changes):
    cluster.kube.patch(kinds.STATEFUL_SET, NAMESPACE, f"{cluster.key.name}-{component}", changes)


def what_apache_compares(cluster):
    """It restarts a group whose hash or claim templates are not as it left them."""
    hashes = (apache_objects.HASH, apache_objects.DISAGGREGATED_HASH)
    return {
        name: (
            [body["metadata"].get("annotations", {}).get(key) for key in hashes],
            [(each["metadata"], each["spec"]) for each in body["spec"].get("volumeClaimTemplates", ())],
        )
        for name, body in cluster.kube.all("StatefulSet").items()
    }


def sizes(cluster, volume):
    claims = cluster.kube.all(kinds.CLAIM.name)
    return {
        body["spec"]["resources"]["requests"]["storage"] for name, body in claims.items() if name.startswith(volume)
    }


def rewrite_as_apache(cluster, component, **fields):
    """An edit under the Apache operator: it merges its template into ours, and Kubernetes restarts the pods."""
    cluster.operator_runs = False
    cluster.edit(component, **fields)
    (theirs,) = (
        body
        for body in apache_objects.objects(cluster.body())
        if (body["kind"], body["metadata"]["name"]) == ("StatefulSet", f"{cluster.key.name}-{component}")
    )
    entry = {
        "manager": apache_objects.FIELD_MANAGER,
        "operation": "Update",
        "time": clock.stamp(cluster.world.now),
        "fieldsV1": {"f:spec": {"f:template": {}, "f:updateStrategy": {}}},
    }
    spec = {key: theirs["spec"][key] for key in ("replicas", "template", "updateStrategy")}
    patch_statefulset(cluster, component, {"metadata": {"managedFields": [entry]}, "spec": spec})
    for pod in sorted(cluster.pods(component), reverse=True):
        if pod in cluster.pods():
            cluster.delete(kinds.POD, pod)
        cluster.run(300)
    cluster.restart_operator()


@pytest.mark.parametrize("name", apache_recordings.ALL)
def test_adoption_restarts_no_pod_and_keeps_the_way_back(name):
    cluster = recorded(name)
    left, claims = what_apache_compares(cluster), cluster.claims()
    adopt(cluster)
    assert (what_apache_compares(cluster), cluster.claims()) == (left, claims)
    assert not any(word in statement for statement in cluster.statements() for word in ("DROP", "DECOMMISSION"))


@pytest.mark.parametrize("manifest", [apache_objects.doris_cluster, apache_objects.disaggregated_cluster])
def test_adoption_restarts_no_pod_that_has_no_volume(manifest):
    cluster = clusters.left_by_apache(manifest("doris", NAMESPACE, volumes=False))
    adopt(cluster)
    assert [each for each in cluster.statements() if "__internal_schema" not in each] == []


def test_the_apache_operators_autoscaler_is_turned_to_the_scaler():
    cluster = recorded(AUTOSCALED)
    adopt(cluster)
    (autoscaler,) = cluster.kube.all(kinds.AUTOSCALER.name).values()
    assert autoscaler["spec"]["scaleTargetRef"]["kind"] == kinds.SCALER.name


def test_claims_grow_after_adoption_and_the_way_back_stays():
    cluster = recorded(CONFIGURED)
    left = what_apache_compares(cluster)
    adopt(cluster)
    (volume,) = cluster.body()["spec"]["beSpec"]["persistentVolumes"]
    cluster.edit("be", persistentVolumes=[volume | {"persistentVolumeClaimSpec": manifests.claim("30Gi")}])
    adopt(cluster)
    assert (sizes(cluster, "storage"), what_apache_compares(cluster)) == ({"30Gi"}, left)


@pytest.mark.parametrize("how", ["scale-out", "replacement"])
def test_a_new_claim_beside_grown_ones_has_their_size_from_the_start(how):
    cluster = recorded(GROWN)
    adopt(cluster)
    before = cluster.claims()
    if how == "scale-out":
        cluster.scale("be", 5)
    else:
        cluster.annotate(names.REPLACE, f"{cluster.key.name}-be-1")
    cluster.settle()
    assert any(name.startswith("betest") and before.get(name) != uid for name, uid in cluster.claims().items())
    assert sizes(cluster, "betest") == {"20Gi"}
    assert "GrowVolume" not in dict(cluster.events())
    assert cluster.harm().tablets_lost == 0


def test_a_compute_groups_templates_follow_the_spec_in_the_apache_operators_annotations():
    cluster = recorded(DISAGGREGATED)
    adopt(cluster)
    volume = cluster.body()["spec"]["computeGroups"][0]["persistentVolume"]
    for provisioner, count in [("operator", 2), ("Operator", 0)]:
        cluster.edit("cg1", persistentVolume=volume | {"provisioner": provisioner})
        adopt(cluster)
        templates = statefulset(cluster, "cg1")["spec"]["volumeClaimTemplates"]
        assert [len(each["metadata"].get("annotations", ())) for each in templates] == [count, count]


@pytest.mark.parametrize(("component", "listing"), [("be", "BACKENDS"), ("fe", "FRONTENDS")])
def test_a_member_comes_back_after_a_person_deletes_its_claim_and_pod(component, listing):
    cluster = recorded(CONFIGURED)
    adopt(cluster)
    pod, before = f"{cluster.key.name}-{component}-1", cluster.claims()
    clusters.lose_claims(cluster, pod)
    cluster.run(60)
    cluster.settle()
    assert [name.partition("-")[2] for name, uid in cluster.claims().items() if before[name] != uid] == [pod]
    assert cluster.members(listing)[pod] == "true"
    assert cluster.harm().tablets_lost == 0


def test_a_claim_that_was_deleted_before_adoption_goes_and_the_others_keep_their_finalizer():
    cluster = recorded(GROWN)
    cluster.delete(kinds.CLAIM, f"betest-{cluster.key.name}-be-3")
    adopt(cluster)
    claims = {name: body for name, body in cluster.kube.all(kinds.CLAIM.name).items() if name.startswith("betest")}
    assert sorted(name[-1] for name in claims) == ["0", "1", "2"]
    assert all(names.APACHE_CLAIM_FINALIZERS[0] in body["metadata"]["finalizers"] for body in claims.values())


def test_a_roll_that_the_apache_operator_left_half_done_is_finished_and_its_note_removed():
    cluster = recorded(DISAGGREGATED)
    note = "doris.disaggregated.cluster/graceful-action"
    changes = {"metadata": {"annotations": {note: '{"type":"RollingUpdate"}'}}, "status": {"updateRevision": "new"}}
    patch_statefulset(cluster, "cg1", changes)
    for pod, revision in zip(sorted(cluster.pods("cg1")), ["old", "old", "new"], strict=True):
        cluster.kube.patch(kinds.POD, NAMESPACE, pod, {"metadata": {"labels": {"controller-revision-hash": revision}}})
    cluster.operator_runs = True
    cluster.settle()
    assert sorted(cluster.restarts()) == sorted(names_of("cg1", [0, 1], cluster.key.name))
    assert note not in statefulset(cluster, "cg1")["metadata"]["annotations"]
    assert "unfinished" not in cluster.memory()["adoption"]


@pytest.mark.parametrize("memory", ["kept", "deleted"])
@pytest.mark.parametrize("founder", ["the Apache operator", "this operator"])
def test_a_second_adoption_after_an_edit_restarts_nothing_and_later_edits_roll(founder, memory):
    if founder == "this operator":
        cluster = clusters.integrated(writing=False, generatePasswords=False)
    else:
        cluster = recorded(GROWN)
        adopt(cluster)
    rewrite_as_apache(cluster, "be", envVars=[{"name": "TZ", "value": "UTC"}])
    backends = cluster.pods("be")
    assert all(fingerprint.INPUTS in cluster.kube.all("Pod")[pod]["metadata"]["annotations"] for pod in backends)
    if memory == "deleted":
        cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    adopt(cluster)

    # The spec is now again the one whose fingerprint the pods carry by mistake.
    cluster.edit("be", envVars=None)
    cluster.settle()
    cluster.run(600)
    assert sorted(cluster.restarts()) == sorted(backends)


def test_a_second_adoption_keeps_the_fe_roles_that_the_apache_operator_kept():
    cluster = clusters.integrated(fe=5, writing=False, generatePasswords=False)
    rewrite_as_apache(cluster, "fe", electionNumber=5)
    roles = cluster.members("FRONTENDS", "Role")
    adopt(cluster)
    assert cluster.members("FRONTENDS", "Role") == roles
    assert sorted(roles.values()).count("OBSERVER") == 2


def test_a_backend_that_the_apache_operator_removed_in_between_is_drained():
    cluster = clusters.integrated(be=4, writing=False, generatePasswords=False)
    rewrite_as_apache(cluster, "be", replicas=3)
    adopt(cluster)
    assert set(cluster.members("BACKENDS")) == names_of("be", range(3))
    assert cluster.harm().tablets_lost == 0


def test_a_disaggregated_cluster_with_fewer_fe_replicas_than_followers_keeps_its_followers():
    manifest = apache_objects.disaggregated_cluster("doris", NAMESPACE, fe=3)
    manifest["spec"]["feSpec"]["electionNumber"] = 3
    cluster = clusters.left_by_apache(manifest)
    cluster.scale("fe", 1)
    adopt(cluster)
    assert "1 is below electionNumber 3" in str(cluster.status()["warnings"])
    cluster.edit("fe", electionNumber=1)
    cluster.held("quorum_of_three")
    assert len(cluster.pods("fe")) == 3


def test_an_integrated_cluster_with_fewer_fe_replicas_than_followers_stays_as_small():
    manifest = apache_objects.doris_cluster("doris", NAMESPACE, fe=1)
    manifest["spec"]["feSpec"]["electionNumber"] = 3
    cluster = clusters.left_by_apache(manifest)
    adopt(cluster)
    assert "1 is below electionNumber 3" in str(cluster.status()["warnings"])
    cluster.scale("fe", 3)
    cluster.settle()
    assert list(cluster.members("FRONTENDS", "Role").values()) == ["FOLLOWER"] * 3


def test_a_scale_in_below_election_number_that_admission_let_through_is_held():
    cluster = clusters.integrated(fe={"replicas": 3, "electionNumber": 3})
    cluster.scale("fe", 1)
    cluster.held("quorum_of_three")
    assert len(cluster.pods("fe")) == 3


def test_dead_members_of_earlier_scale_ins_leave_and_no_pod_comes_back_for_them():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE, fe=4, be=5, cn=1, broker=2))
    clusters.raise_the_audit_log(cluster)
    for component, replicas in {"fe": 3, "be": 4, "cn": 0, "broker": 1}.items():
        cluster.scale(component, replicas)
        cluster.kube.patch(kinds.STATEFUL_SET, NAMESPACE, f"doris-{component}", {"spec": {"replicas": replicas}})
        cluster.run(1200)
    adopt(cluster)
    cluster.login = ("root", "")
    assert set(cluster.members("FRONTENDS")) == names_of("fe", range(3))
    assert set(cluster.members("BACKENDS")) == names_of("be", range(4))
    assert set(cluster.members("BROKER")) == {"doris-broker-0"}
    assert cluster.harm().tablets_lost == 0


def test_fe_roles_are_kept_until_election_number_is_edited():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE, fe=5))
    cluster.edit("fe", electionNumber=4)
    adopt(cluster)
    cluster.edit("fe", electionNumber=5)
    cluster.settle()
    assert set(cluster.members("FRONTENDS", "Role").values()) == {"FOLLOWER"}


def test_an_edit_after_adoption_rolls():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE))
    adopt(cluster)
    cluster.annotate(names.APACHE_RESTART["be"], "2030-01-01T00:00:00Z")
    cluster.settle()
    assert set(cluster.restarts()) == names_of("be", range(3))
    assert clusters.harmless(cluster)


def test_losing_the_memory_restarts_nothing_and_shrinks_nothing():
    cluster = clusters.integrated(fe=3, be=4)
    cluster.delete(kinds.CONFIG_MAP, "doris-dcr-memory")
    cluster.restart_operator()
    adopt(cluster)
    assert cluster.memory()["sizes"] == {"fe": 3, "be": 4}


@pytest.mark.parametrize("text", ['{"version": 2}', "{", ""], ids=["from a later release", "damaged", "empty"])
def test_a_memory_that_cannot_be_read_stops_everything_and_is_kept(text):
    cluster = clusters.integrated(be=4)
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, "doris-dcr-memory", {"data": {"memory.json": text}})
    cluster.scale("be", 3)
    cluster.run(60)
    assert cluster.condition("Stalled")["reason"] == "UnreadableMemory"
    assert cluster.actions() == []
    assert cluster.kube.all("ConfigMap")["doris-dcr-memory"]["data"] == {"memory.json": text}


def test_a_resource_that_is_deleted_and_applied_again_finds_its_data():
    cluster = clusters.integrated(fe=3, be=3, writing=False)
    manifest = {key: cluster.body()[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "doris"}}
    cluster_id = cluster.status()["doris"]["clusterId"]
    cluster.delete(kinds.DORIS_CLUSTER, "doris")
    cluster.run(300)
    assert cluster.pods() == {}
    cluster.apply(manifest)
    cluster.settle()
    assert cluster.status()["doris"]["clusterId"] == cluster_id
    assert cluster.harm().tablets_lost == 0


def test_losing_the_memory_does_not_replace_a_member_again():
    cluster = clusters.integrated(writing=False)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.settle()
    claims = cluster.claims()
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.run(600)
    assert cluster.claims() == claims


def test_losing_the_memory_does_not_arm_an_old_override():
    cluster = clusters.integrated(be=4, writing=False)
    cluster.annotate(names.OVERRIDE, "drain_first=doris-be-3")
    cluster.run(30)
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.run(900)
    assert cluster.holds("drain_first")
    assert not any("DROPP" in statement for statement in cluster.statements())


def test_adopting_a_cluster_whose_new_image_is_held_restarts_nothing():
    cluster = clusters.left_by_apache(manifests.doris_cluster())
    cluster.upgrade("4.0.2", "be")
    cluster.operator_runs = True
    cluster.held("upgrade_path")
    cluster.run(600)
    assert cluster.restarts() == []

"""A resource that is deleted and applied again is the cluster that it was, for as long as its volumes are there."""

import functools
import itertools
import json

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.cli.plugin.verbs.plan import planning, printing
from doris_admin_operator.forecast.findings import Verdict
from tests.cli.plugin import rigs
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, crashes, rig
from tests.proof.kubernetes import NAMESPACE

SINGLE = ({"replicas": 1, "buckets": 8, "tablet_bytes": 10 * 2**30},)
AUTOSCALED = {"cg1": {"replicas": 2, "autoScalingPolicy": {"external": True}}}
LOSSES = ("tablets_lost", "loads_stranded")


def as_manifest(body):
    meta = {key: body["metadata"][key] for key in ("name", "labels", "annotations") if key in body["metadata"]}
    return {key: value for key, value in body.items() if key != "status"} | {"metadata": meta}


def delete_resource(cluster, seconds=400, **options):
    """Returns its manifest."""
    manifest = as_manifest(cluster.body())
    cluster.delete(cluster.key.kind, cluster.key.name, **options)
    cluster.run(seconds)
    return manifest


def companions(cluster):
    bodies = (*cluster.kube.all("ConfigMap").values(), *cluster.kube.all("Secret").values())
    return [body for body in bodies if names.CLUSTER_LABEL in body["metadata"].get("labels", {})]


def lose_companions(cluster):
    """Leaves only bare claims, as a deletion under the first release did."""
    for claim in cluster.claims():
        cluster.kube.patch(kinds.CLAIM, NAMESPACE, claim, {"metadata": {"annotations": None}})
    for body in companions(cluster):
        if body["metadata"]["name"].startswith(cluster.key.companion("")):
            cluster.delete(kinds.of(body), body["metadata"]["name"])


def take_away(cluster, bodies):
    """Returns a function for each that brings it back as a restore tool does: with its contents and a new UID."""
    storage, restorers = cluster.nodes._machine.storage, []

    def restore(body, disk):
        if disk is None:
            cluster.kube.create(as_manifest(body))
            return
        claim = cluster.kube.create(manifests.merged(as_manifest(body), {"spec": {"volumeName": None}}))
        cluster.nodes.tick(cluster.kube, cluster.world.now)
        storage.disk(cluster.kube.get(kinds.CLAIM, NAMESPACE, claim["metadata"]["name"])).directories.update(disk)

    for body in bodies:
        disk = None
        if body["kind"] == kinds.CLAIM.name:
            disk, storage.disk(body).directories = storage.disk(body).directories, {}
        restorers.append(functools.partial(restore, body, disk))
        cluster.delete(kinds.of(body), body["metadata"]["name"])
    cluster.run(10)
    return restorers


def lost_nothing(cluster):
    return not any(getattr(cluster.harm(), loss) for loss in LOSSES) and len(cluster.world.clusters(NAMESPACE)) == 1


MOMENTS = pytest.mark.parametrize(
    "how",
    [{}, {"seconds": 0}, {"cascade": "Orphan"}],
    ids=["long after", "while the old pods terminate", "around orphaned pods"],
)


@MOMENTS
@pytest.mark.parametrize("start", [clusters.integrated, clusters.decoupled], ids=["integrated", "decoupled"])
def test_the_same_manifest_gives_the_same_cluster(start, how):
    cluster = start(fe=3)
    before, claims, history = crashes.end_state(cluster), cluster.claims(), cluster.audit()
    cluster_id = cluster.memory()["cluster_id"]
    cluster.apply(delete_resource(cluster, **how))
    cluster.settle()
    assert (crashes.end_state(cluster), cluster.claims()) == (before, claims)
    assert (cluster.memory()["cluster_id"], cluster.audit()) == (cluster_id, history)
    assert lost_nothing(cluster) and not cluster.restarts()
    assert "QuorumLost" not in dict(cluster.events())


def test_fewer_fes_start_as_three_and_are_held_as_any_such_edit():
    cluster = clusters.integrated(fe=3)
    delete_resource(cluster)
    cluster.apply(manifests.doris_cluster(fe=1))
    cluster.held("quorum_of_three")
    cluster.run(120)
    assert cluster.members("FRONTENDS") == dict.fromkeys(clusters.names_of("fe", range(3)), "true")


@pytest.mark.parametrize("has_memory", [True, False], ids=["remembered", "from the claims"])
class TestWithOrWithoutAMemory:
    @pytest.fixture
    def delete(self, has_memory):
        def delete(cluster):
            manifest = delete_resource(cluster)
            if not has_memory:
                lose_companions(cluster)
            return manifest

        return delete

    def test_fewer_backends_are_drained_first(self, delete):
        cluster = clusters.integrated(be=5, tables=SINGLE)
        delete(cluster)
        cluster.apply(manifests.doris_cluster(be=3))
        cluster.settle()
        assert set(cluster.members("BACKENDS")) == set(cluster.pods("be")) == clusters.names_of("be", range(3))
        assert lost_nothing(cluster) and cluster.is_true("TabletsHealthy")

    def test_fewer_fes_leave_one_by_one(self, delete):
        cluster = clusters.integrated(fe=3)
        delete(cluster)
        cluster.apply(manifests.doris_cluster(fe={"replicas": 1, "allowQuorumBelowThree": True}))
        cluster.settle()
        assert cluster.members("FRONTENDS") == {"doris-fe-0": "true"} and lost_nothing(cluster)

    def test_a_drain_goes_on(self, delete):
        cluster = clusters.integrated(be=5, tables=SINGLE)
        clusters.stall_drains(cluster)
        cluster.scale("be", 3)
        cluster.run(60)
        cluster.apply(delete(cluster))
        clusters.stall_drains(cluster, False)
        cluster.settle()
        assert set(cluster.members("BACKENDS")) == clusters.names_of("be", range(3)) and lost_nothing(cluster)

    def test_an_autoscaled_group_keeps_its_size(self, delete):
        cluster = clusters.decoupled(groups=AUTOSCALED)
        cluster.kube.patch(kinds.SCALER, NAMESPACE, "doris-cg1", {"spec": {"replicas": 5}})
        cluster.run(300)
        cluster.apply(delete(cluster))
        cluster.settle()
        assert len(cluster.pods("cg1")) == cluster.kube.all(kinds.SCALER.name)["doris-cg1"]["spec"]["replicas"] == 5
        assert lost_nothing(cluster)

    def test_drained_backends_stay_away(self, delete):
        cluster = clusters.integrated(be=5)
        cluster.scale("be", 3)
        cluster.settle()
        assert "storage-doris-be-4" in cluster.claims()
        cluster.apply(delete(cluster))
        seen = set()
        cluster.before_pass = lambda: seen.update(cluster.pods("be"))
        cluster.settle()
        assert seen == clusters.names_of("be", range(3))

    def test_an_empty_fe_0_founds_nothing_beside_the_other_fes_volumes(self, delete):
        cluster = clusters.integrated(fe=3)
        real = cluster.memory()["cluster_id"]
        manifest = delete(cluster)
        cluster.delete(kinds.CLAIM, "meta-doris-fe-0")
        cluster.apply(manifest)
        for refused, seconds in (True, 900), (False, 0):
            for pod in "doris-fe-1", "doris-fe-2":
                cluster.nodes.refuse_scheduling(NAMESPACE, pod, refused)
            cluster.run(seconds)
        cluster.settle()
        assert cluster.memory()["cluster_id"] == real and lost_nothing(cluster)

    def test_backends_do_not_start_on_other_volumes(self, delete, has_memory):
        cluster = clusters.integrated(tables=SINGLE, writing=False)
        manifest = delete(cluster)
        renamed = {"replicas": 3, "persistentVolumes": manifests.volumes("data", manifests.STORAGE_DIR)}
        cluster.apply(manifests.doris_cluster(be=renamed))
        cluster.run(900)
        assert cluster.condition("Stalled")["reason"] == ("DataStaysOnClaim" if has_memory else "InvalidVolumeChange")
        cluster.apply(manifest)
        cluster.settle()
        assert lost_nothing(cluster) and cluster.is_true("TabletsHealthy")

    def test_no_replacement_acts_twice(self, delete):
        cluster = clusters.integrated(be=4)
        cluster.annotate(names.REPLACE, "doris-be-1")
        cluster.run(60)
        cluster.settle()
        claims = cluster.claims()
        cluster.apply(delete(cluster))
        cluster.settle()
        assert cluster.claims() == claims


def test_an_autoscalers_scale_in_goes_on():
    cluster = clusters.decoupled(groups=AUTOSCALED)
    for replicas, seconds in (5, 300), (3, 10):
        cluster.kube.patch(kinds.SCALER, NAMESPACE, "doris-cg1", {"spec": {"replicas": replicas}})
        cluster.run(seconds)
    cluster.apply(delete_resource(cluster))
    cluster.settle()
    assert len(cluster.pods("cg1")) == 3 and lost_nothing(cluster)


def test_a_group_that_the_manifest_lacks_starts_and_is_drained():
    cluster = clusters.decoupled(groups={"cg1": 2, "etl_2": 2})
    delete_resource(cluster)
    cluster.apply(manifests.disaggregated_cluster(groups={"cg1": 2}))
    cluster.until(lambda: cluster.pods("etl-2"))
    assert cluster.kube.all("Service")["doris-etl-2"]["spec"]["clusterIP"] == "None"
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == clusters.names_of("cg1", range(2)) and lost_nothing(cluster)
    assert not cluster.pods("etl-2") and "doris-etl-2" not in cluster.kube.all("Service")


def test_with_no_memory_a_group_that_the_manifest_lacks_is_not_dropped_unflushed():
    cluster = clusters.decoupled(groups={"cg1": 2, "cg2": 2})
    whole = delete_resource(cluster)
    lose_companions(cluster)
    cluster.apply(manifests.disaggregated_cluster(groups={"cg1": 2}))
    cluster.run(1200)
    assert cluster.condition("Stalled")["reason"] == "MissingGroup" and len(cluster.members("BACKENDS")) == 4
    for manifest in whole, manifests.disaggregated_cluster(groups={"cg1": 2}):
        cluster.apply(manifest)
        cluster.settle()
    assert len(cluster.members("BACKENDS")) == 2 and lost_nothing(cluster)


def test_an_earlier_release_line_is_held_while_the_cluster_runs_as_it_was():
    cluster = clusters.integrated()
    delete_resource(cluster)
    cluster.apply(manifests.doris_cluster(version="2.1.7"))
    cluster.run(600)
    assert cluster.holds("upgrade_path") and set(cluster.members("BACKENDS").values()) == {"true"}
    assert all(image.endswith(manifests.VERSION) for image in crashes.end_state(cluster)["pods"].values())


def test_an_upgrade_that_the_manifest_takes_back_moves_no_pod():
    cluster = clusters.integrated(be=4)
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.until(lambda: cluster.restarts())
    cluster.until(lambda: manifests.image("be", "3.1.0") in crashes.end_state(cluster)["pods"].values())
    cluster.until(lambda: len(cluster.restarts()) == 2)
    images = crashes.end_state(cluster)["pods"]
    delete_resource(cluster)
    cluster.apply(manifests.doris_cluster(be=4))
    cluster.run(900)
    after = crashes.end_state(cluster)["pods"]
    assert cluster.holds("upgrade_path") and set(cluster.members("BACKENDS").values()) == {"true"}
    assert images.items() <= after.items() and after["doris-be-0"] == manifests.image("be")


def test_a_pod_that_started_on_a_new_line_before_doris_saw_it_does_not_go_back():
    cluster = clusters.integrated(be=4)
    cluster.upgrade("3.1.0", "fe", "be")
    old = cluster.until(lambda: cluster.restarts() and cluster.process("doris-be-3"))
    cluster.until(lambda: cluster.process("doris-be-3") not in (None, old))
    cluster.tick()
    delete_resource(cluster)
    cluster.apply(manifests.doris_cluster(be=4))
    cluster.run(900)
    assert cluster.holds("upgrade_path") and cluster.restarts() == ["doris-be-3"]


def test_a_conf_that_changed_meanwhile_is_an_edit_that_no_pod_has_read():
    config, fields = clusters.with_conf("conf", "be.conf", "sys_log_level = INFO\n")
    cluster = clusters.integrated(config, be={"replicas": 3, **fields})
    manifest = delete_resource(cluster)
    cluster.apply(manifests.config_map("conf", {"be.conf": "sys_log_level = WARNING\n"}), manifest)
    cluster.settle()
    assert "ConfigNotApplied" in cluster.warnings() and not cluster.restarts()


def test_an_override_does_not_act_again_when_the_generation_repeats():
    cluster = clusters.integrated(fe=3)
    hold = {"override": "quorum_of_three=doris-fe-1"}
    delete_resource(cluster)
    cluster.apply(manifests.doris_cluster(fe=1))
    assert cluster.held("quorum_of_three")["override"] == hold["override"]
    cluster.override(hold)
    cluster.settle()
    cluster.scale("fe", 3)
    cluster.settle()
    manifest = delete_resource(cluster)
    cluster.apply(manifests.merged(manifest, {"spec": {"feSpec": {"replicas": 1}}}))
    cluster.held("quorum_of_three")
    assert len(cluster.members("FRONTENDS")) == 3 and "SpentOverride" in cluster.warnings()


OPERATIONS = {
    "drain": lambda cluster: cluster.scale("be", 3),
    "roll": lambda cluster: cluster.upgrade("3.1.0", "fe", "be"),
    "replace a backend": lambda cluster: cluster.annotate(names.REPLACE, "doris-be-1"),
    "replace an FE": lambda cluster: cluster.annotate(names.REPLACE, "doris-fe-1"),
    "hibernate": lambda cluster: cluster.patch({"hibernate": True}),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_operation_ends_the_same_whenever_the_resource_is_deleted(operation):
    def finish(cluster):
        cluster.run(60)
        if operation == "hibernate":
            cluster.until(lambda: cluster.is_true("Hibernated"))
            cluster.patch({"hibernate": False})
        cluster.settle()
        return crashes.end_state(cluster)

    start = clusters.integrated(fe=3, be=4)
    OPERATIONS[operation](start)
    expected, claims = finish(start.copy()), start.claims()
    for index, seconds in enumerate((0, 5, 10, 20, 45, 90, 180)):
        start.run(seconds)
        cluster = start.copy()
        cluster.apply(delete_resource(cluster, seconds=400 * (index % 2)))
        assert finish(cluster) == expected and lost_nothing(cluster), f"moment {index}"
        deleted = [each[2] for each in cluster.tap.writes if each[:2] == ("delete", kinds.CLAIM.name)]
        assert len(deleted) == operation.startswith("replace") == len(claims.items() - cluster.claims().items())


@pytest.mark.parametrize("order", [*map(" ".join, itertools.permutations(("claims", "memory", "resource")))])
@pytest.mark.parametrize("start", [clusters.integrated, clusters.decoupled], ids=["integrated", "decoupled"])
def test_a_restore_with_new_uids_empties_nothing(start, order):
    cluster = start(fe=3)
    before, cluster_id = crashes.end_state(cluster), cluster.memory()["cluster_id"]
    manifest = delete_resource(cluster)
    if order.startswith("resource"):
        # Nothing else tells it from the resource of a new cluster.
        manifest["metadata"]["labels"] = {"velero.io/restore-name": "nightly"}
    arrivals = {
        "memory": take_away(cluster, companions(cluster)),
        "claims": take_away(cluster, list(cluster.kube.all(kinds.CLAIM.name).values())),
        "resource": [lambda: cluster.apply(manifest)],
    }
    for arrive in (each for what in order.split() for each in arrivals[what]):
        arrive()
        cluster.run(10)
    claims = cluster.claims()
    cluster.until(lambda: "doris-fe-2" in cluster.pods())
    clusters.keep_down(cluster, "doris-fe-2")
    cluster.run(300)
    clusters.keep_down(cluster, "doris-fe-2", False)
    cluster.settle()
    assert (crashes.end_state(cluster), cluster.claims(), cluster.memory()["cluster_id"]) == (
        before,
        claims,
        cluster_id,
    )
    assert lost_nothing(cluster) and not cluster.statements()


@pytest.mark.parametrize("seconds", [400, 0], ids=["long after", "while the old pods terminate"])
@pytest.mark.parametrize("persistent", [True, False], ids=["claims deleted", "never had any"])
def test_with_no_claims_left_it_is_a_new_cluster(persistent, seconds):
    cluster = clusters.integrated(fe=3, be=4, persistent=persistent, writing=False)
    old_id, old_records = cluster.memory()["cluster_id"], {record.id for record in cluster.audit()}
    delete_resource(cluster, 0)
    for claim in cluster.claims():
        cluster.delete(kinds.CLAIM, claim)
    cluster.run(seconds)
    cluster.apply(manifests.doris_cluster(fe=1, be=1, version="2.1.7", persistent=persistent))
    cluster.settle()
    assert cluster.memory()["cluster_id"] != old_id and cluster.memory()["sizes"] == {"fe": 1, "be": 1}
    assert old_records and old_records < {record.id for record in cluster.audit()}
    assert "Held" not in dict(cluster.events())


def test_a_new_cluster_does_not_carry_out_its_predecessors_replacement():
    cluster = clusters.integrated(be=4, persistent=False, writing=False)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.run(60)
    cluster.settle()
    cluster.apply(delete_resource(cluster))
    cluster.settle()
    assert cluster.restarts() == ["doris-be-1"]


def test_a_pod_that_never_ends_calls_a_person():
    cluster = clusters.integrated(persistent=False, writing=False)
    cluster.nodes.lose_node(NAMESPACE, cluster.kube.all("Pod")["doris-be-0"]["spec"]["nodeName"])
    cluster.apply(delete_resource(cluster))
    cluster.run(700)
    assert cluster.condition("Stalled")["reason"] == "WaitingForDeletion"
    for pod in cluster.pods():
        cluster.delete(kinds.POD, pod, force=True)
    cluster.settle()


def test_a_damaged_copy_of_the_statefulsets_leaves_the_sizes_known():
    cluster = clusters.integrated(be=4, tables=SINGLE)
    delete_resource(cluster)
    cluster.kube.patch(kinds.SECRET, NAMESPACE, "doris-dcr-workloads", {"data": {"workloads.json.zlib": "AAAA"}})
    cluster.apply(manifests.doris_cluster(be=3))
    cluster.settle()
    assert len(cluster.members("BACKENDS")) == 3 and lost_nothing(cluster)


def test_claims_that_were_made_ahead_of_a_new_cluster_hold_nothing():
    cluster = rig.Rig()
    for ordinal in range(3):
        labels = {names.OWNER_LABEL: "doris-fe", names.COMPONENT_LABEL: "fe"}
        meta = {"name": f"meta-doris-fe-{ordinal}", "labels": labels}
        cluster.kube.create({"apiVersion": "v1", "kind": kinds.CLAIM.name, "metadata": meta, "spec": manifests.claim()})
    cluster.apply(manifests.doris_cluster(fe=3))
    cluster.settle()
    assert len(cluster.members("FRONTENDS")) == 3


@pytest.mark.parametrize("paused", ["false", "true"], ids=["running", "paused"])
def test_what_an_earlier_release_stored_loses_its_owner_in_place(paused):
    cluster = clusters.logged_in("root", "secret")
    cluster.annotate(names.PAUSED, paused)
    cluster.delete(kinds.SECRET, "doris-dcr-workloads")
    added = ("resource_uid", "config_map_uid", "claim_templates", "followers")
    text = json.dumps({key: value for key, value in cluster.memory().items() if key not in added})
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, "doris-dcr-memory", {"data": {"memory.json": text}})
    owned = {
        "metadata": {"ownerReferences": cluster.kube.all("StatefulSet")["doris-fe"]["metadata"]["ownerReferences"]}
    }
    stored = [body for body in companions(cluster) if body["metadata"]["name"].startswith("doris-dcr-")]
    for body in stored:
        cluster.kube.patch(kinds.of(body), NAMESPACE, body["metadata"]["name"], owned)
    cluster.run(60)
    assert not cluster.restarts()
    delete_resource(cluster)
    assert len(stored) >= 3
    assert {body["metadata"]["uid"] for body in stored} <= {body["metadata"]["uid"] for body in companions(cluster)}


def test_a_password_that_changed_meanwhile_is_rotated_with_the_kept_login():
    cluster = clusters.logged_in("root", "first")
    manifest = delete_resource(cluster)
    cluster.apply(manifests.auth_secret("auth", "root", "second"), manifest)
    cluster.settle()
    assert cluster.sql("SHOW FRONTENDS", ("root", "second"))


@pytest.mark.parametrize(
    "theirs",
    [
        manifests.config_map("doris-dcr-memory", {"mine": "text"}),
        manifests.config_map("doris-dcr-audit", {"mine": "text"}),
        manifests.secret("doris-dcr-workloads", {"mine": "text"}),
    ],
    ids=lambda body: body["metadata"]["name"],
)
def test_a_users_object_with_one_of_our_names_is_left_alone(theirs):
    cluster, place = rig.Rig(), (kinds.of(theirs), NAMESPACE, theirs["metadata"]["name"])
    cluster.apply(theirs, manifests.doris_cluster())
    written = cluster.kube.get(*place)
    cluster.run(600)
    assert cluster.kube.get(*place) == written and cluster.condition("Stalled")["reason"] == "NameTaken"
    cluster.delete(place[0], place[2])
    cluster.settle()


def forecast(cluster, manifest):
    would_be = cluster.copy()
    would_be.apply(manifest)
    return planning.project(rigs.vantage(cluster), would_be.body(), [], cluster.world.now)


def test_the_plan_shows_the_drain_and_no_figure_that_it_cannot_know():
    cluster = clusters.integrated(be=5)
    delete_resource(cluster)
    found = forecast(cluster, manifests.doris_cluster(be=3))
    assert found.verdict == Verdict.COMPLETES and found.has_run_before and not found.restarts
    assert [(move.pod, move.data_bytes) for move in found.moves] == [("doris-be-3", None), ("doris-be-4", None)]
    plan = planning.ClusterPlan("DorisCluster", NAMESPACE, "doris", False, (), found)
    text = "\n".join(printing.lines(planning.Result(True, (), [plan])))
    assert "an unknown amount of data to move" in text and "0.0 B" not in text


def test_the_plan_of_orphaned_pods_has_real_bytes():
    cluster = clusters.integrated(be=4)
    delete_resource(cluster, cascade="Orphan")
    assert [move.data_bytes > 0 for move in forecast(cluster, manifests.doris_cluster(be=3)).moves] == [True]


@pytest.mark.parametrize("fe", [1, {"replicas": 3, "electionNumber": 1}], ids=["fewer FEs", "fewer followers"])
def test_the_plan_shows_the_hold(fe):
    cluster = clusters.integrated(fe=3)
    delete_resource(cluster)
    found = forecast(cluster, manifests.doris_cluster(fe=fe))
    assert found.verdict == Verdict.HELD and [hold.guard for hold in found.holds] == ["quorum_of_three"]


def test_the_plan_with_no_claims_left_is_of_a_new_cluster():
    cluster = clusters.integrated(fe=3, persistent=False)
    delete_resource(cluster)
    found = forecast(cluster, manifests.doris_cluster(fe=1, persistent=False))
    assert found.verdict == Verdict.COMPLETES and not found.has_run_before


def test_the_plan_with_no_memory_names_what_it_cannot_know():
    cluster = clusters.integrated(be=5)
    delete_resource(cluster)
    lose_companions(cluster)
    found = forecast(cluster, manifests.doris_cluster(be=3))
    assert found.has_run_before and any("doris-be-3, doris-be-4 may still be" in each for each in found.assumptions)

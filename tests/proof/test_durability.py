"""Default claims, and the hold on edits that would move data off its claim."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.facts import placement
from doris_admin_operator.plan.survey import durability
from doris_admin_operator.sandbox.nodes import fleet
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig
from tests.proof.kubernetes import NAMESPACE

BARE = {"persistentVolumes": None}
THREE_BARE = {"replicas": 3, **BARE}
SINGLE = ({"replicas": 1, "buckets": 8},)
GUARD = "data_stays_on_claim"


def on_defaults(**shape):
    return clusters.integrated(**{"fe": BARE, "be": THREE_BARE, "tables": SINGLE, "writing": False} | shape)


def decoupled_on_defaults():
    return clusters.decoupled(fe=BARE, groups={"cg1": {"replicas": 2, **BARE}})


def configured(text="", component="be", **fields):
    config, mount = clusters.with_conf("conf", f"{component}.conf", text)
    return clusters.integrated(config, **{component: {"replicas": 3, **mount, **fields}}, tables=SINGLE, writing=False)


def sizes(cluster):
    claims = cluster.kube.all(kinds.CLAIM.name)
    return {name: claim["status"]["capacity"]["storage"] for name, claim in claims.items()}


def template(cluster, name="doris-be"):
    spec = cluster.kube.all("StatefulSet")[name]["spec"]
    return spec["template"], spec.get("volumeClaimTemplates")


def delete_pods(cluster):
    for pod in cluster.pods():
        cluster.delete(kinds.POD, pod)
    cluster.run(400)
    cluster.settle()


def delete_resource(cluster):
    """Returns the manifest to apply again."""
    body = {key: cluster.body()[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "doris"}}
    cluster.delete(cluster.key.kind, cluster.key.name)
    cluster.run(400)
    return body


def lose_memory(cluster):
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.restart_operator()


def lost_nothing(cluster):
    harm = cluster.harm()
    return (harm.tablets_lost, harm.loads_lost, harm.second_clusters) == (0, 0, 0)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (
            lambda: on_defaults(be=BARE, cn=1, broker=1),
            {
                "default-doris-meta-doris-fe-0": "20Gi",
                "default-storage-doris-be-0": "100Gi",
                "default-storage-doris-cn-0": "100Gi",
            },
        ),
        (
            decoupled_on_defaults,
            {"fe-doris-meta-doris-fe-0": "20Gi", "storage-doris-cg1-0": "50Gi", "storage-doris-cg1-1": "50Gi"},
        ),
    ],
    ids=["dcr", "ddc"],
)
def test_a_cluster_with_no_volumes_in_its_spec_survives_the_loss_of_every_pod(start, expected):
    cluster = start()
    assert sizes(cluster) == expected
    assert "DefaultVolume" in cluster.warnings()
    delete_pods(cluster)
    assert lost_nothing(cluster)


def test_an_ephemeral_group_gets_no_claim():
    cluster = clusters.integrated(persistent=False)
    assert cluster.claims() == {}
    assert "DefaultVolume" not in cluster.warnings()


@pytest.mark.parametrize(
    ("component", "text"),
    [("be", "storage_root_path = /data/doris\n"), ("fe", "enable_fqdn_mode = true\nmeta_dir = /data/doris\n")],
    ids=["be", "fe"],
)
def test_a_data_path_beside_the_volume_gets_a_claim_and_is_reported(component, text):
    cluster = configured(text, component)
    assert f"{component}Spec.persistentVolumes does not cover /data/doris" in cluster.warnings()["DefaultVolume"]
    cluster.apply(delete_resource(cluster))
    cluster.settle()
    assert lost_nothing(cluster)


def test_a_path_that_is_added_gets_a_claim_of_its_own():
    cluster = configured(**BARE)
    cluster.patch({"enableRestartWhenConfigChange": True})
    cluster.apply(manifests.config_map("conf", {"be.conf": f"storage_root_path = /a/storage;{manifests.STORAGE_DIR}"}))
    cluster.settle()
    assert {"default-storage-doris-be-0", "default-storage-2-doris-be-0"} <= cluster.claims().keys()
    assert lost_nothing(cluster)


def started_without_defaults(monkeypatch, maker):
    manifest = manifests.doris_cluster(fe=THREE_BARE, be=THREE_BARE)
    if maker == "apache":
        return clusters.left_by_apache(manifest)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(durability, "keep_data_on_claims", lambda draft: draft)
        cluster = rig.Rig()
        cluster.apply(manifest)
        cluster.settle()
        cluster.seed()
        cluster.run(180)
    cluster.restart_operator()
    return cluster


@pytest.mark.parametrize("maker", ["apache", "an earlier release"])
def test_a_group_that_runs_on_empty_dirs_is_left_alone_and_told_a_way_out_that_works(monkeypatch, maker):
    cluster = started_without_defaults(monkeypatch, maker)
    pods, cluster.operator_runs = cluster.pods(), True
    cluster.settle()
    cluster.delete(kinds.STATEFUL_SET, "doris-be", cascade="Orphan")
    lose_memory(cluster)
    cluster.settle()
    assert (cluster.pods(), cluster.claims(), template(cluster)[1]) == (pods, {}, None)
    assert "Add a volume for that path" in cluster.warnings()["DataOnNoVolume"]

    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR))
    cluster.edit("fe", persistentVolumes=manifests.volumes("meta", manifests.META_DIR))
    cluster.settle()
    assert len(cluster.claims()) == 6
    assert "DataOnNoVolume" not in cluster.warnings()
    delete_pods(cluster)
    assert lost_nothing(cluster)


def test_owning_up_to_empty_dirs_restarts_nothing(monkeypatch):
    cluster = started_without_defaults(monkeypatch, "an earlier release")
    pods = cluster.pods()
    for ephemeral in True, None:
        cluster.edit("be", ephemeral=ephemeral)
        cluster.settle()
    assert (cluster.pods(), cluster.claims()) == (pods, {})


def test_a_group_that_stops_being_ephemeral_moves_to_default_claims():
    cluster = clusters.integrated(be={"replicas": 3, "ephemeral": True, **BARE}, writing=False)
    cluster.edit("be", ephemeral=None)
    cluster.settle()
    assert set(cluster.restarts()) == clusters.names_of("be", range(3))
    delete_pods(cluster)
    assert lost_nothing(cluster)


@pytest.mark.parametrize(
    "volume",
    [
        pytest.param({"name": "mine", "mountPath": manifests.STORAGE_DIR}, id="under another name"),
        pytest.param({"name": "default-storage", "mountPath": manifests.STORAGE_DIR}, id="under its own name"),
        pytest.param({"mountPath": manifests.STORAGE_DIR}, id="with no name"),
        pytest.param({"name": "mine"}, id="with no path"),
    ],
)
@pytest.mark.parametrize("storage_class", [None, "standard"])
def test_a_volume_for_the_same_path_takes_over_the_default_claim(volume, storage_class):
    cluster = on_defaults()
    claims = cluster.claims()
    cluster.edit(
        "be", persistentVolumes=[volume | {"persistentVolumeClaimSpec": manifests.claim("1Ti", storage_class)}]
    )
    cluster.settle()
    assert (cluster.claims(), sizes(cluster)["default-storage-doris-be-2"]) == (claims, "1Ti")
    assert lost_nothing(cluster)


@pytest.mark.parametrize("mishap", ["StatefulSet deleted", "memory lost", "resource deleted", "volume removed"])
def test_a_default_claim_that_was_taken_over_is_found_again(mishap):
    cluster = on_defaults()
    claims = cluster.claims()
    cluster.edit("be", persistentVolumes=manifests.volumes("mine", manifests.STORAGE_DIR, "1Ti"))
    cluster.settle()
    if mishap == "resource deleted":
        cluster.apply(delete_resource(cluster))
    elif mishap == "volume removed":
        cluster.edit("be", **BARE)
    else:
        cluster.delete(kinds.STATEFUL_SET, "doris-be")
    if mishap == "memory lost":
        lose_memory(cluster)
    cluster.run(400)
    cluster.settle()
    assert cluster.claims() == claims
    assert template(cluster)[1][0]["spec"]["resources"]["requests"]["storage"] == "1Ti"
    assert lost_nothing(cluster)


@pytest.mark.parametrize("start", [on_defaults, decoupled_on_defaults], ids=["dcr", "ddc"])
def test_default_claims_let_a_cluster_hibernate(start):
    cluster = start()
    claims = cluster.claims()
    cluster.patch({"hibernate": True})
    cluster.until(lambda: cluster.is_true("Hibernated"))
    cluster.patch({"hibernate": False})
    cluster.settle()
    assert cluster.claims() == claims
    assert lost_nothing(cluster)


def conf_edit(text):
    return lambda cluster: cluster.apply(manifests.config_map("conf", {"be.conf": text}))


def spec_edit(**fields):
    return lambda cluster: cluster.edit("be", **fields)


MOVES = {
    "volume renamed": ({}, spec_edit(persistentVolumes=manifests.volumes("data", manifests.STORAGE_DIR))),
    "volume removed": ({}, spec_edit(**BARE)),
    "mounted elsewhere": ({}, spec_edit(persistentVolumes=manifests.volumes("storage", "/opt/apache-doris/be"))),
    "made ephemeral": (BARE, spec_edit(ephemeral=True)),
    "storage moved": ({}, conf_edit("storage_root_path = /data")),
    "storage moved off a default": (BARE, conf_edit("storage_root_path = /data")),
    "storage moved within its claim": ({}, conf_edit(f"storage_root_path = {manifests.STORAGE_DIR}/inner")),
    "write-ahead log moved": ({}, conf_edit("group_commit_wal_path = /wal")),
}


@pytest.mark.parametrize("move", MOVES)
def test_an_edit_that_would_move_data_off_its_claim_is_held_until_it_is_reverted(move):
    fields, edit = MOVES[move]
    cluster = configured(**fields)
    spec, before, pods = cluster.body()["spec"]["beSpec"], template(cluster), cluster.pods()
    edit(cluster)
    assert manifests.STORAGE_DIR in cluster.held(GUARD)["message"]
    lose_memory(cluster)
    cluster.run(300)
    assert cluster.holds(GUARD)
    assert (template(cluster), cluster.pods()) == (before, pods)

    cluster.edit("be", persistentVolumes=spec.get("persistentVolumes"), ephemeral=None)
    conf_edit("")(cluster)
    cluster.settle()
    assert (template(cluster), cluster.pods(), cluster.holds()) == (before, pods, [])


@pytest.mark.parametrize("move", MOVES)
def test_a_pod_that_is_deleted_under_the_hold_comes_back_on_its_data(move):
    fields, edit = MOVES[move]
    cluster = configured(**fields)
    edit(cluster)
    cluster.held(GUARD)
    cluster.delete(kinds.POD, "doris-be-2")
    cluster.run(600)
    assert cluster.is_true("TabletsHealthy")
    assert lost_nothing(cluster)


@pytest.mark.parametrize("move", ["volume renamed", "storage moved", "made ephemeral"])
@pytest.mark.parametrize("remembers", [True, False], ids=["with its memory", "with only its claims"])
def test_a_resource_that_is_applied_again_does_not_start_beside_its_data(move, remembers):
    fields, edit = MOVES[move]
    cluster = configured(**fields)
    claims, original = cluster.claims(), delete_resource(cluster)
    if not remembers:
        lose_memory(cluster)
    cluster.apply(original)
    edit(cluster)
    cluster.held(GUARD)
    cluster.run(300)
    assert (cluster.claims(), len(cluster.pods("be"))) == (claims, 3 if remembers else 0)
    cluster.apply(original)
    cluster.edit("be", ephemeral=None)
    conf_edit("")(cluster)
    cluster.settle()
    assert lost_nothing(cluster)


def test_a_moved_meta_dir_is_held_and_no_fe_is_taken_for_emptied():
    cluster = configured("enable_fqdn_mode = true\n", "fe")
    cluster.apply(manifests.config_map("conf", {"fe.conf": "enable_fqdn_mode = true\nmeta_dir = /meta\n"}))
    assert "Put the path back" in cluster.held(GUARD)["message"]
    cluster.run(600)
    assert cluster.actions() == []


def test_a_compute_group_keeps_the_claim_of_its_write_ahead_log_but_may_lose_its_cache():
    cache = {"mountPaths": ["/opt/apache-doris/be/file_cache"], "persistentVolumeClaimSpec": manifests.claim()}
    cluster = clusters.decoupled(groups={"cg1": {"persistentVolumes": [cache]}})
    cluster.edit("cg1", **BARE)
    cluster.settle()
    cluster.edit("cg1", ephemeral=True)
    assert "ephemeral" in cluster.held(GUARD)["message"]
    assert lost_nothing(cluster)


@pytest.mark.parametrize("move", ["volume renamed", "made ephemeral"])
def test_the_override_moves_one_pod_at_a_time_and_is_not_needed_afterwards(move):
    fields, edit = MOVES[move]
    cluster = clusters.integrated(be={"replicas": 3, **fields}, writing=False)
    edit(cluster)
    cluster.override(cluster.held(GUARD))
    cluster.settle()
    cluster.annotate(names.OVERRIDE, None)
    cluster.settle()
    assert set(cluster.restarts()) == clusters.names_of("be", range(3))
    assert lost_nothing(cluster)


@pytest.mark.parametrize("move", ["volume renamed", "storage moved", "storage moved within its claim"])
def test_the_override_spares_a_last_copy_and_can_then_be_taken_back(move):
    cluster = configured()
    cluster.patch({"enableRestartWhenConfigChange": True})
    volumes, pods = cluster.body()["spec"]["beSpec"]["persistentVolumes"], cluster.pods()
    MOVES[move][1](cluster)
    cluster.override(cluster.held(GUARD))
    cluster.held("last_copy", 300)
    cluster.edit("be", persistentVolumes=volumes)
    conf_edit("")(cluster)
    cluster.settle(900)
    assert cluster.pods() == pods


def test_a_damaged_record_on_a_claim_is_written_again():
    cluster = on_defaults()
    name = "default-storage-doris-be-0"
    record = cluster.kube.all(kinds.CLAIM.name)[name]["metadata"]["annotations"][placement.RECORD]
    cluster.kube.patch(kinds.CLAIM, NAMESPACE, name, {"metadata": {"annotations": {placement.RECORD: '{"paths": 1'}}})
    cluster.settle()
    assert cluster.kube.all(kinds.CLAIM.name)[name]["metadata"]["annotations"][placement.RECORD] == record


@pytest.fixture
def classless(monkeypatch):
    """A new cluster, in a Kubernetes that has no default storage class."""
    cluster = rig.Rig()
    cluster.kube._remove(cluster.kube.all("StorageClass")["standard"])
    store = cluster.kube._store

    def without_default(body, wakes=True):
        if body["kind"] == kinds.CLAIM.name and body["spec"].get("storageClassName") == "standard":
            body = manifests.merged(body, {"spec": {"storageClassName": None}})
        return store(body, wakes)

    monkeypatch.setattr(cluster.kube, "_store", without_default)
    cluster.apply(manifests.doris_cluster(fe=BARE, be=None))
    cluster.until(lambda: cluster.condition("Stalled").get("reason") == "NoDefaultStorageClass", 120)
    return cluster


def test_with_no_default_class_status_asks_for_one(classless):
    assert "is-default-class=true" in classless.condition("Stalled")["message"]
    classless.kube.create(next(body for body in fleet.objects() if body["metadata"]["name"] == "standard"))
    classless.settle()


@pytest.mark.parametrize(
    ("fix", "claims"),
    [
        ({"persistentVolumes": manifests.volumes("meta", manifests.META_DIR, "5Gi", "fixed-size")}, ["5Gi"]),
        ({"ephemeral": True}, []),
    ],
    ids=["a volume with a class", "ephemeral"],
)
def test_with_no_default_class_an_edit_of_the_spec_starts_the_cluster(classless, fix, claims):
    classless.edit("fe", **fix)
    classless.settle(900)
    assert list(sizes(classless).values()) == claims


def test_dropping_ephemeral_can_be_taken_back_before_a_pod_has_moved():
    cluster = clusters.integrated(be=1, persistent=False, tables=({"replicas": 1},), writing=False)
    pods, manifest = cluster.pods(), manifests.doris_cluster(be=1, persistent=False)
    cluster.patch({"feSpec": {"ephemeral": None}, "beSpec": {"ephemeral": None}})
    cluster.held("last_copy")
    cluster.run(60)
    assert cluster.claims(), "Kubernetes makes them for the running pods"
    cluster.apply(manifest)
    cluster.settle()
    assert cluster.pods() == pods
    cluster.delete(cluster.key.kind, cluster.key.name)
    cluster.run(400)
    cluster.apply(manifest)
    cluster.until(lambda: "delete its claims" in cluster.condition("Stalled").get("message", ""))
    for claim in cluster.claims():
        cluster.delete(kinds.CLAIM, claim)
    cluster.settle()


def test_a_held_rename_reaches_no_evicted_pod_and_names_the_last_copy():
    cluster = clusters.integrated(tables=({"replicas": 1, "buckets": 8},), writing=False)
    claims = cluster.claims()
    cluster.edit("be", persistentVolumes=manifests.volumes("data", manifests.STORAGE_DIR))
    cluster.run(60)
    assert [hold["guard"] for hold in cluster.holds()] == ["data_stays_on_claim", "last_copy"]
    assert cluster.kube.evict("doris-be-2")
    cluster.run(300)
    assert (cluster.claims(), cluster.is_true("TabletsHealthy")) == (claims, True)

"""The edits and the dry run, against a real API server with no operator."""

import json
import time
import types

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.cli.plugin.access import dry_run, tunnel
from doris_admin_operator.cli.plugin.verbs.status import summary
from doris_admin_operator.doris import errors
from doris_admin_operator.runtime.kube import client, login
from tests.e2e import harness_manifests as manifests

REPOSITORY = {"location": "s3://backups/doris", "s3": {"endpoint": "http://minio:9000"}, "credentialsSecret": "keys"}


@pytest.fixture
def kube(control_plane, api):
    return client.Client(login.Login.from_kubeconfig(control_plane.kubeconfig))


@pytest.fixture
def stored(api, kube, namespace):
    api.apply(manifests.doris_cluster(), namespace, "someone")
    return lambda: kube.get(kinds.DORIS_CLUSTER, namespace, "doris")


def test_each_edit_is_one_change_of_the_resource(doris, stored):
    assert doris("pause", "doris").stdout == "doriscluster.doris.selectdb.com/doris paused\n"
    assert doris("pause", "dcr/doris").stdout.endswith(" unchanged\n")
    assert "is paused" in doris("hibernate", "doris").stderr
    assert (stored()["metadata"]["annotations"], stored()["spec"]["hibernate"]) == ({names.PAUSED: "true"}, True)

    for arguments in ("resume", "doris"), ("wake", "doris"), ("restart", "doris", "be"):
        assert doris(*arguments).exit_code == 0
    assert list(stored()["metadata"]["annotations"]) == [names.RESTART_PREFIX + "be"]
    assert stored()["spec"]["hibernate"] is False


def test_an_override_needs_a_yes_and_keeps_other_entries(doris, stored):
    assert "--yes" in doris("override", "doris", "data_fits=doris-be-2").stderr
    assert "annotations" not in stored()["metadata"]

    for entry in "data_fits=doris-be-2", "data_fits=doris-be-1", "data_fits=doris-be-2":
        doris("override", "doris", entry, "--yes")
    entries = stored()["metadata"]["annotations"][names.OVERRIDE].split(",")
    assert [entry.partition("@")[0] for entry in entries] == ["data_fits=doris-be-1", "data_fits=doris-be-2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("restart", "doris", "cn"), "it has fe, be"),
        (("replace", "doris", "doris-be-9", "--yes"), "no pod 'doris-be-9'"),
        (("override", "doris", "everything"), "is not GUARD=MEMBER"),
        (("pause", "dorsi"), "it has dcr/doris"),
        (("backup", "doris"), "give --location"),
        (("backup", "doris", "--location", "s3://bucket"), "needs --endpoint"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(doris, stored, arguments, message):
    before, result = stored(), doris(*arguments)
    assert (result.exit_code, stored()) == (1, before)
    assert message in result.stderr


def test_a_backup_follows_the_only_schedule(doris, stored, api, kube, namespace):
    spec = {"cluster": {"name": "doris"}, "repository": REPOSITORY, "schedule": "@daily"}
    schedule = {"apiVersion": "doris-admin.io/v1", "kind": "DorisBackupSchedule", "metadata": {"name": "nightly"}}
    api.apply(schedule | {"spec": spec}, namespace, "someone")

    assert doris("backup", "doris", "--database", "sales").exit_code == 0
    (backup,) = kube.select(kinds.BACKUP, namespace, {})
    assert backup["spec"]["repository"]["location"] == REPOSITORY["location"]
    assert [each["name"] for each in backup["spec"]["databases"]] == ["sales"]


@pytest.mark.parametrize(
    "flags", [(), ("--server-side",), ("--server-side", "--field-manager=kustomize-controller")], ids=str
)
def test_the_dry_run_is_what_applying_gives_with_removals_too(api, kube, namespace, flags):
    def apply(body):
        api.kubectl("apply", f"--namespace={namespace}", "--filename=-", *flags, stdin=json.dumps(body))
        return kube.get(kinds.DORIS_CLUSTER, namespace, "doris")

    apply(manifests.doris_cluster(cn=2))
    before = kube.patch(kinds.DORIS_CLUSTER, namespace, "doris", {"spec": {"hibernate": True}}, "kubectl-doris")
    edited = manifests.merged(manifests.doris_cluster(be=5), {"metadata": {"namespace": namespace}})

    would_be = dry_run.apply(kube, edited, before)

    assert kube.get(kinds.DORIS_CLUSTER, namespace, "doris") == before
    assert would_be["spec"] == apply(edited)["spec"]
    assert ("cnSpec" in would_be["spec"], would_be["spec"]["hibernate"]) == (False, True)


def test_a_new_cluster_is_planned_with_the_secret_beside_it_and_nothing_is_stored(doris, kube, namespace):
    cluster, secret = manifests.doris_cluster(authSecret="auth"), manifests.auth_secret("auth", "ops", "hunter22")

    alone = doris("plan", "-f", "-", given=[cluster])
    together = doris("plan", "-f", "-", "-o", "json", given=[cluster, secret])

    assert (alone.exit_code, together.exit_code) == (1, 0)
    assert "Secret auth does not exist" in alone.stdout
    (plan,) = json.loads(together.stdout)["clusters"]
    assert (plan["isNew"], plan["forecast"]["disks"][0]["after"]["totalBytes"]) == (True, 300 * 2**30)
    assert "hunter22" not in together.stdout
    assert kube.select(kinds.DORIS_CLUSTER, namespace, {}) == kube.select(kinds.SECRET, namespace, {}) == []


def test_a_cluster_in_a_namespace_that_comes_with_it_is_planned(offline, control_plane, api):
    cluster = manifests.merged(manifests.doris_cluster(), {"metadata": {"namespace": "not-yet"}})
    result = offline("plan", "--kubeconfig", control_plane.kubeconfig, "-f", "-", stdin=json.dumps(cluster))
    assert result.stdout.startswith("DorisCluster not-yet/doris (new): would complete")


def test_a_change_that_admission_refuses_has_no_plan(doris, stored):
    volumes = manifests.volumes("storage", manifests.STORAGE_DIR)
    volumes[0]["persistentVolumeClaimSpec"]["accessModes"] = ["ReadWriteMany"]
    result = doris("plan", "-f", "-", given=[manifests.doris_cluster(be={"replicas": 3, "persistentVolumes": volumes})])
    assert result.exit_code == 1
    assert result.stdout.startswith("<stdin>:1: error: DorisCluster doris: spec.beSpec.persistentVolumes")


def test_a_watch_in_a_pipe_prints_each_new_state_once(doris, stored, kube, namespace, monkeypatch):
    edits = [{}, {"spec": {"beSpec": {"replicas": 4}}}, {}]

    def sleep(_seconds):
        if not edits:
            raise KeyboardInterrupt
        kube.patch(kinds.DORIS_CLUSTER, namespace, "doris", edits.pop(0))

    monkeypatch.setattr(summary, "time", types.SimpleNamespace(time=time.time, sleep=sleep))
    result = doris("status", "--watch")

    assert result.exit_code == 0
    assert [line for line in result.stdout.splitlines() if line.startswith("be:")] == [
        "be: 0 ready, 3 wanted",
        "be: 0 ready, 4 wanted",
    ]


@pytest.fixture
def viewer(api, namespace, tmp_path):
    """The kubeconfig of a user who may read clusters and pods, and nothing else."""
    api.kubectl("create", "serviceaccount", "viewer", f"--namespace={namespace}")
    resources = "--resource=dorisclusters,dorisdisaggregatedclusters,pods"
    api.kubectl("create", "role", "viewer", "--verb=get,list", resources, f"--namespace={namespace}")
    account = f"--serviceaccount={namespace}:viewer"
    api.kubectl("create", "rolebinding", "viewer", "--role=viewer", account, f"--namespace={namespace}")
    return api.service_account_kubeconfig(namespace, "viewer", tmp_path / "viewer")


def test_a_viewer_gets_what_status_can_read_and_no_plan(offline, stored, viewer, namespace):
    flags = "--kubeconfig", viewer, "-n", namespace
    looked = offline("status", *flags)
    plan = offline("plan", "-f", "-", *flags, stdin=json.dumps(manifests.doris_cluster(be=5)))

    shown, _, failures = looked.stdout.partition("Could not be read")
    assert (looked.exit_code, plan.exit_code) == (0, 2)
    assert "doris-be-2   Absent" in shown
    assert 'cannot get resource "secrets"' in failures
    assert 'cannot patch resource "dorisclusters"' in plan.stderr


def test_a_refused_port_forward_names_the_permission(viewer, namespace):
    with pytest.raises(errors.Unreachable, match="pods/portforward"):
        tunnel.Tunnel(login.Login.from_kubeconfig(viewer).current(), namespace, "doris-fe-0", 9030)

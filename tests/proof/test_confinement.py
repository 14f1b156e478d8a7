"""A resource borrows neither the operator's account nor its place in the network."""

import functools
import json

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.reconcile import confinement, reconciler
from doris_admin_operator.runtime.reconcile.grants import Grants
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig, wiring
from tests.proof.kubernetes import NAMESPACE

CLUSTER_FILE = "private:KEY123@127.0.0.1:4500"
FDB = manifests.config_map("fdb-config", {"cluster-file": CLUSTER_FILE})


class Hiding:
    """A reader to which the objects whose names start so are in another namespace."""

    def __init__(self, reader, prefix):
        self._reader, self._prefix = reader, prefix

    def __getattr__(self, name):
        return getattr(self._reader, name)

    def get(self, kind, namespace, name):
        return None if name.startswith(self._prefix) else self._reader.get(kind, namespace, name)

    def select(self, *where):
        return [body for body in self._reader.select(*where) if not body["metadata"]["name"].startswith(self._prefix)]


def confine(cluster, elsewhere=(), **granted):
    """Restarts the operator as `run` puts it together. Returns the hosts that it goes on to log in to."""
    dialled = []

    class Noting(wiring.TappedTransport):
        def connect(self, endpoint, credentials):
            dialled.append(endpoint.host)
            return super().connect(endpoint, credentials)

    def start():
        readers = Hiding(wiring.TappedKube(cluster), elsewhere), Hiding(wiring.Cache(cluster), elsewhere)
        new = functools.partial(reconciler.Reconciler, clock=lambda: cluster.world.now)
        cluster._reconciler = confinement.Confined(*readers, Noting(cluster), Grants(**granted), "cluster.local", new)

    cluster._start_operator = start
    cluster.restart_operator()
    return dialled


def meta_service(namespace):
    return {"fdb": {"address": None, "configMapNamespaceName": {"namespace": namespace, "name": "fdb-config"}}}


@pytest.mark.parametrize("others", [[FDB], []], ids=["present", "absent"])
def test_another_namespace_s_config_map_is_refused_whether_or_not_it_exists(others):
    cluster = rig.Rig()
    confine(cluster, foundationdb_namespaces={"another"})
    cluster.apply(*others, manifests.disaggregated_cluster(ms=meta_service("fdb")))
    cluster.run(120)
    valid = cluster.condition("Valid")
    assert (valid["status"], valid["reason"]) == ("False", "NamespaceNotGranted")
    assert "add fdb to the chart's foundationdbNamespaces" in valid["message"]
    written = {kind: bodies for kind, bodies in cluster.kube.objects.items() if kind != "ConfigMap"}
    assert "KEY123" not in json.dumps([written, cluster.memory()])
    assert not cluster.pods()


@pytest.mark.parametrize(("namespace", "granted"), [(NAMESPACE, set()), ("", set()), ("fdb", {"fdb"})])
def test_a_config_map_of_the_same_or_a_granted_namespace_is_read(namespace, granted):
    cluster = rig.Rig()
    confine(cluster, foundationdb_namespaces=granted)
    cluster.apply(FDB, manifests.disaggregated_cluster(ms=meta_service(namespace), groups={"cg1": 1}))
    cluster.settle()
    assert CLUSTER_FILE in json.dumps(cluster.kube.all("StatefulSet")["doris-ms"])


def test_a_running_cluster_loses_nothing_by_the_refusal_nor_by_the_grant():
    cluster = clusters.decoupled(FDB, ms=meta_service("fdb"))
    before = cluster.pods(), cluster.claims()
    confine(cluster)
    cluster.run(900)
    assert cluster.condition("Valid")["reason"] == "NamespaceNotGranted"
    assert cluster.actions() == []
    confine(cluster, foundationdb_namespaces={"fdb"})
    cluster.settle()
    assert (cluster.pods(), cluster.claims()) == before
    assert clusters.harmless(cluster)


def test_a_meta_service_pod_that_is_lost_under_the_refusal_comes_back():
    cluster = clusters.decoupled(FDB, ms=meta_service("fdb"), writing=False)
    confine(cluster)
    cluster.delete(kinds.POD, "doris-ms-0")
    cluster.run(300)
    assert cluster.process("doris-ms-0")
    assert cluster.is_true("Connected")


def test_a_cluster_that_sleeps_under_the_refusal_wakes_whole_with_the_grant():
    cluster = clusters.decoupled(FDB, ms=meta_service("fdb"), writing=False)
    claims = cluster.claims()
    confine(cluster)
    cluster.patch({"hibernate": True})
    cluster.until(lambda: not cluster.pods())
    cluster.patch({"hibernate": False})
    cluster.run(300)
    assert not cluster.pods("ms")
    confine(cluster, foundationdb_namespaces={"fdb"})
    cluster.settle()
    assert cluster.claims() == claims
    harm = cluster.harm()
    assert harm == type(harm)(seconds_without_quorum=harm.seconds_without_quorum)


def guest(host, **spec):
    address = {"feAddress": {"endpoints": {"address": [host], "port": 9030}}}
    return manifests.doris_cluster("guest", fe=None, be=None, cn={"replicas": 0} | address, **spec)


def test_another_namespace_s_doris_gets_no_login_user_or_backup_until_it_is_granted():
    cluster = clusters.integrated(writing=False, generatePasswords=False)
    ip = cluster.process("doris-fe-0").launch.ip
    dialled = confine(cluster, elsewhere="doris-", frontends={("another", ip), (NAMESPACE, "fe.example.com")})
    repository = {"location": "s3://tenant/copy", "s3": {"endpoint": "http://storage.invalid"}}
    backup = {"apiVersion": kinds.BACKUP.api_version, "kind": "DorisBackup", "metadata": {"name": "copy"}}
    backup["spec"] = {"cluster": {"name": "guest"}, "repository": repository | {"credentialsSecret": "keys"}}
    keys = manifests.secret("keys", {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"})
    cluster.apply(manifests.auth_secret("auth", "visitor", "s3cret"), keys, backup, guest(ip, authSecret="auth"))
    cluster.run(300)
    assert (dialled, cluster.statements()) == ([], [])
    connected = cluster.condition("Connected")
    assert connected["status"] == "False"
    assert f"add {NAMESPACE}={ip} to the chart's externalFrontends" in connected["message"]

    confine(cluster, elsewhere="doris-", frontends={(NAMESPACE, ip)})
    cluster.until(lambda: any(sql.startswith("CREATE USER") for sql in cluster.statements()), 300)


@pytest.mark.parametrize("host", ["doris-fe-service", f"doris-fe-0.doris-fe-internal.{NAMESPACE}.svc.cluster.local"])
def test_an_fe_of_the_same_namespace_needs_no_grant(host):
    cluster = clusters.integrated(writing=False)
    dialled = confine(cluster)
    cluster.apply(guest(host))
    cluster.until(lambda: cluster.is_true("Connected"), 120)
    assert set(dialled) == {cluster.process("doris-fe-0").launch.ip}


def test_a_running_guest_keeps_its_pods_and_members_when_its_fe_is_refused():
    cluster = clusters.integrated(writing=False)
    address = {"feAddress": {"endpoints": {"address": [cluster.process("doris-fe-0").launch.ip]}}}
    cluster.apply(manifests.auth_secret("auth", *cluster.root()))
    cluster.apply(manifests.doris_cluster("guest", fe=None, be={"replicas": 2} | address, authSecret="auth"))
    cluster.settle()
    before = cluster.pods(), cluster.claims(), cluster.members("BACKENDS")
    confine(cluster, elsewhere="doris-")
    cluster.scale("be", 1)
    cluster.run(1800)
    assert "externalFrontends" in cluster.condition("Connected")["message"]
    assert (cluster.pods(), cluster.claims(), cluster.members("BACKENDS")) == before


def test_a_cluster_s_own_pods_are_reached_through_a_roll_and_a_scale_in():
    cluster = clusters.integrated(fe=3, be=4)
    confine(cluster)
    before = cluster.pods("fe")
    cluster.edit("fe", envVars=[{"name": "A", "value": "b"}])
    cluster.scale("be", 3)
    cluster.settle()
    assert not set(before.values()) & set(cluster.pods("fe").values())
    assert len(cluster.pods("be")) == 3

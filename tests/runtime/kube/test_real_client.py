"""The client and the caches against a real API server."""

import contextlib
import json
import sys

import prometheus_client
import pytest
import yaml

from doris_admin_operator.api import kinds, names, reading
from doris_admin_operator.runtime.cache import caches, feed, write_through
from doris_admin_operator.runtime.kube import client, login
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.reconcile import events
from tests.runtime import fakes, relay
from tests.runtime.fakes import eventually


def pod(name, namespace, **spec):
    spec = {"containers": [{"name": "be", "image": "i"}], **spec}
    return fakes.body(kinds.POD, name, namespace, labels={names.OWNER_LABEL: "shop-be"}, spec=spec)


def create_pod(api, body):
    def created():  # The namespace's ServiceAccount comes a moment after the namespace.
        with contextlib.suppress(KubeError):
            return api.create(body)

    return eventually(created)


def test_lists_are_paged_and_selected(api, namespace, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    for name in "abcde":
        api.apply(fakes.body(kinds.CONFIG_MAP, name, namespace, labels={"n": name, "all": "yes"}))
    found = api.select(kinds.CONFIG_MAP, namespace, {"all": "yes", "n": ("a", "b", "d")})
    assert [(each["kind"], each["metadata"]["name"]) for each in found] == [("ConfigMap", name) for name in "abd"]


@pytest.mark.parametrize("name", ["absent", "", "..", "a/b", "a b?c", "密码"])
def test_a_name_that_no_object_has_is_absent(api, name):
    assert api.get(kinds.SECRET, "default", name) is None


def test_a_status_is_replaced_whole_and_only_on_the_object_that_was_read(api, namespace):
    address = kinds.DORIS_CLUSTER, namespace, "shop"
    shop = api.create(fakes.cluster("shop", namespace))
    uid = shop["metadata"]["uid"]
    api.replace_status(*address, uid, {"observedGeneration": 1})
    assert api.replace_status(*address, uid, {"doris": {"master": "m"}})["status"] == {"doris": {"master": "m"}}
    with pytest.raises(KubeError) as raised:
        api.replace_status(*address, "another", {})
    assert raised.value.status == 409
    events.EventSink(api).post(shop, "Drain", "be-3 leaves")
    assert [event["message"] for event in api.select(kinds.EVENT, namespace, {})] == ["be-3 leaves"]
    api.delete(*address, "another")
    assert api.get(*address)
    api.delete(*address, uid)
    api.delete(*address, uid)
    assert api.get(*address) is None


def test_an_exec_plugin_is_asked_again_when_its_token_is_refused(control_plane, tmp_path):
    config = yaml.safe_load(control_plane.kubeconfig.read_text())
    version, answer = "client.authentication.k8s.io/v1", tmp_path / "answer"
    good = config["users"][0]["user"]["token"]
    script = f"print(open({str(answer)!r}).read())"
    config["users"][0]["user"] = {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}
    (tmp_path / "config").write_text(json.dumps(config))
    answer.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "expired"}}))
    api = client.Client(login.Login.from_kubeconfig(tmp_path / "config"))
    with pytest.raises(KubeError, match="401"):
        api.get(kinds.SERVICE, "default", "absent")
    answer.write_text(answer.read_text().replace("expired", good))
    assert api.get(kinds.SERVICE, "default", "absent") is None


@contextlib.contextmanager
def watching(kubeconfig, namespace, times=None, timeout=30):
    woken, calls = [], []
    user = login.Login.from_kubeconfig(kubeconfig)
    api = client.Client(user, timeout=timeout, on_request=lambda *call: calls.append(call))
    cache = caches.Caches(api, Namespaces([namespace]), woken.append, times)
    with pytest.raises(KubeError, match="not current"):
        cache.select(kinds.POD, namespace, {})
    with cache.watching():
        eventually(lambda: cache.filled)
        yield cache, write_through.WriteThrough(api, cache, lambda: True), woken, calls


@pytest.mark.parametrize("levels", [193, 194, 195, 196, 197, 198, 2000])
def test_a_resource_that_is_nested_too_deeply_is_refused_alone(api, control_plane, namespace, levels):
    def create(name):
        body = fakes.cluster(name, namespace)
        body["spec"]["feSpec"]["config"] = {"qe_max_connection": "DEEP"}
        text = json.dumps(body).replace('"DEEP"', '{"a":' * levels + "1" + "}" * levels)
        control_plane.client.kubectl("create", "--validate=false", "--filename=-", stdin=text)

    create("listed")
    with watching(control_plane.kubeconfig, namespace) as (cache, kube, _, _):
        create("watched")
        api.create(fakes.cluster("shop", namespace))
        eventually(lambda: cache.get(kinds.DORIS_CLUSTER, namespace, "shop"))
        for source in cache, kube:
            for name in "listed", "watched":
                with pytest.raises(reading.Invalid, match=r"feSpec\.config.*must be text"):
                    reading.read_cluster(source.get(kinds.DORIS_CLUSTER, namespace, name))


def test_changes_wake_their_cluster_and_our_bookkeeping_does_not(api, control_plane, namespace):
    shop, last = (kinds.ClusterKey(kinds.DORIS_CLUSTER, namespace, name) for name in ("shop", "last"))
    uid = api.create(fakes.cluster("shop", namespace))["metadata"]["uid"]
    with watching(control_plane.kubeconfig, namespace) as (cache, kube, woken, calls):

        def read():
            with cache.reading_for(shop):
                return cache.get(kinds.SECRET, namespace, "login"), cache.get(kinds.CONFIG_MAP, namespace, "memory")

        assert (cache.clusters(), read()) == ([shop], (None, None))
        woken.clear()
        kube.replace_status(shop.kind, namespace, "shop", uid, {"observedGeneration": 1})
        kube.apply(fakes.body(kinds.CONFIG_MAP, "memory", namespace, data={"a": "1"}))
        assert cache.get(shop.kind, namespace, "shop")["status"] == {"observedGeneration": 1}
        api.create(fakes.body(kinds.SECRET, "unrelated", namespace))
        api.create(fakes.cluster("last", namespace))
        assert eventually(lambda: woken) == [last]
        calls.clear()
        assert (read()[1]["data"], calls) == ({"a": "1"}, [])

        for change in (
            lambda: api.create(fakes.body(kinds.SECRET, "login", namespace, stringData={"password": "p"})),
            lambda: api.patch(shop.kind, namespace, "shop", {"metadata": {"annotations": {names.PAUSED: "true"}}}),
            lambda: create_pod(api, pod("shop-be-0", namespace, nodeName="n")),
        ):
            woken.clear()
            change()
            assert eventually(lambda: woken)[0] == shop
        assert read()[0]["data"] == {"password": "cA=="}

        address = kinds.POD, namespace, "shop-be-0"
        pod_uid = cache.get(*address)["metadata"]["uid"]
        kube.delete(*address, pod_uid)
        assert cache.get(*address)["metadata"]["deletionTimestamp"]
        kube.delete(*address, pod_uid, force=True)
        assert cache.get(*address) is None


def test_a_silent_watch_is_noticed_and_so_is_a_deletion_during_it(api, control_plane, namespace, tmp_path):
    def stalls():
        labels = {"resource": "pods", "reason": "stalled"}
        return prometheus_client.REGISTRY.get_sample_value("doris_operator_watch_restarts_total", labels) or 0

    uid = create_pod(api, pod("shop-be-0", namespace))["metadata"]["uid"]
    with (
        contextlib.closing(relay.Relay(control_plane, tmp_path)) as network,
        watching(network.kubeconfig, namespace, feed.WatchTimes(1, 1), timeout=3) as (cache, *_),
    ):
        assert cache.get(kinds.POD, namespace, "shop-be-0")
        before = stalls()
        network.silence()
        api.delete(kinds.POD, namespace, "shop-be-0", uid)
        eventually(lambda: stalls() > before)
        network.mend()
        eventually(lambda: cache.get(kinds.POD, namespace, "shop-be-0") is None)


def test_a_fenced_replica_sends_no_write_and_a_write_that_returns_too_late_fails(api, namespace):
    answers = [False, True, False]
    kube = write_through.WriteThrough(api, caches.Caches(api, Namespaces([namespace]), print), lambda: answers.pop(0))
    for name in ("never", "late"):
        with pytest.raises(write_through.Fenced):
            kube.create(fakes.body(kinds.CONFIG_MAP, name, namespace, labels={"a": "b"}))
    assert [each["metadata"]["name"] for each in api.select(kinds.CONFIG_MAP, namespace, {"a": "b"})] == ["late"]

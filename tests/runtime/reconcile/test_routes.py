"""Which hosts lead to a pod of the namespace, and what the administrator can grant."""

from unittest import mock

import pytest
from click.testing import CliRunner

from doris_admin_operator.api import kinds
from doris_admin_operator.cli import operator
from doris_admin_operator.doris import errors
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint, Tls
from doris_admin_operator.runtime.ports import KubeError, NotGranted
from doris_admin_operator.runtime.reconcile import confinement, grants, reconciler
from tests.packaging import helm


def pod(name, ip, namespace="own", app="fe", phase="Running", ready="True"):
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": app}},
        "spec": {"containers": [{"ports": [{"name": "sql", "containerPort": 9130}]}]},
        "status": {"podIP": ip, "phase": phase, "conditions": [{"type": "Ready", "status": ready}]},
    }


def service(name, namespace="own", **spec):
    return {"kind": "Service", "metadata": {"name": name, "namespace": namespace}, "spec": spec}


class Objects:
    def __init__(self, *bodies):
        self._bodies = bodies

    def get(self, kind, namespace, name):
        return next((body for body in self.select(kind, namespace, {}) if body["metadata"]["name"] == name), None)

    def select(self, kind, namespace, selector):
        here = (
            body for body in self._bodies if (body["kind"], body["metadata"]["namespace"]) == (kind.name, namespace)
        )
        return [body for body in here if selector.items() <= body["metadata"].get("labels", {}).items()]


FE = {"app": "fe"}
OBJECTS = Objects(
    pod("fe-0", "127.1.0.1", ready="False"),
    pod("fe-1", "127.1.0.2"),
    pod("ended", "127.2.0.1", phase="Succeeded"),
    pod("fe-0", "127.2.0.1", "other"),
    service("fe", selector=FE, clusterIP="127.3.0.1", ports=[{"port": 9030, "targetPort": "sql"}]),
    service("peers", selector=FE, clusterIP="None"),
    service("own", selector={"app": "web"}),
    service("alias", selector=FE, type="ExternalName", externalName="fe.other.svc.cluster.local"),
    service("by-hand", clusterIP="127.3.0.2"),
    service("fe", "other", selector=FE, clusterIP="127.3.0.3"),
)


def confined(*granted, cache=None, kube=OBJECTS):
    network, allowed = mock.Mock(), grants.Grants(frontends=grants.read_frontends(granted))
    return confinement.ConfinedTransport(network, cache or Objects(), kube, "own", "cluster.local", allowed), network


@pytest.mark.parametrize(
    ("host", "route"),
    [
        *((host, ("127.1.0.2", 9130)) for host in ("fe", "fe.own", "FE.own.svc", "fe.own.svc.cluster.local.")),
        *((f"fe-0.peers{end}", ("127.1.0.1", 9030)) for end in ("", ".own", ".own.svc.cluster.local")),
        ("127.3.0.1", ("127.1.0.2", 9130)),
        ("peers", ("127.1.0.2", 9030)),
        ("127.1.0.1", ("127.1.0.1", 9030)),
    ],
)
def test_a_host_of_the_namespace_is_dialled_by_pod_ip_and_verified_by_name(host, route):
    transport, network = confined()
    transport.connect(Endpoint(host, 9030, 8030, Tls("ca")), Credentials("root"))
    endpoint = network.connect.call_args.args[0]
    assert (endpoint.host, endpoint.query_port, endpoint.tls.server_name) == (*route, host)


@pytest.mark.parametrize(
    "host",
    [
        *("fe.other", "fe.other.svc.cluster.local", "fe-0.fe.other.svc", "127.2.0.1", "127.3.0.3"),
        *("alias", "fe-1.alias", "by-hand.own.svc", "127.3.0.2"),
        *("fe.own.svc.example.test", "localhost", "127.0.0.1", "::1", "2130706433", "::ffff:127.2.0.1", ".."),
    ],
)
def test_any_other_host_is_refused_on_every_protocol_with_the_grant_to_ask_for(host):
    transport, network = confined("other=*", "own=fe.example.test")
    for dial in (
        lambda: transport.connect(Endpoint(host, 9030, 8030), Credentials("root")),
        lambda: transport.http_get(host, 8030, "/api/health"),
        lambda: transport.transfer_master(host, 9010, ["fe_1"]),
    ):
        with pytest.raises(errors.Unreachable, match=f"add own={host} to the chart's externalFrontends"):
            dial()
    assert network.mock_calls == []


@pytest.mark.parametrize("grant", ["own=FE.other", "*=fe.other", "own=*", "*=*"])
def test_a_granted_host_is_dialled_as_written(grant):
    transport, network = confined(grant)
    transport.http_get("fe.other", 8030, "/")
    assert network.http_get.call_args.args[:2] == ("fe.other", 8030)


def test_a_handover_reaches_a_pod_of_the_namespace():
    transport, network = confined()
    transport.transfer_master("127.1.0.2", 9010, ["fe_1"])
    network.transfer_master.assert_called_once_with("127.1.0.2", 9010, ["fe_1"])


def test_the_api_server_is_asked_only_for_what_the_cache_lacks_and_its_failure_opens_nothing():
    kube = mock.Mock(**{"select.side_effect": KubeError(0, "timed out")})
    transport, network = confined(cache=OBJECTS, kube=kube)
    transport.http_get("127.1.0.1", 8030, "/")
    with pytest.raises(errors.Unreachable, match="timed out"):
        transport.http_get("127.2.0.1", 8030, "/")
    assert (network.http_get.call_count, kube.select.call_count) == (1, 1)


def test_a_foundationdb_namespace_lends_only_config_maps():
    reader = confinement.ConfinedReader(OBJECTS, "own", grants.Grants(frozenset({"fdb"})))
    assert reader.get(kinds.CONFIG_MAP, "fdb", "absent") is None
    with pytest.raises(NotGranted):
        reader.get(kinds.SECRET, "fdb", "absent")


def test_a_namespace_s_reconciler_lasts_as_long_as_its_clusters():
    statuses = {"a": {}, "b": {}}
    new = mock.Mock(**{"return_value.reconcile": lambda key: reconciler.Result(None, statuses.get(key.name))})
    operated = confinement.Confined(OBJECTS, OBJECTS, mock.Mock(), grants.Grants(), "cluster.local", new)

    def made_after(*names):
        for name in names:
            operated.reconcile(kinds.ClusterKey(kinds.DORIS_CLUSTER, "own", name))
        return new.call_count

    assert made_after("a", "b", "gone", "a") == 1
    statuses.clear()
    assert made_after("a", "b", "a") == 2


@pytest.mark.parametrize(
    "flag",
    [
        *(f"--external-frontend={entry}" for entry in ("fe", "own=", "own=fe:9030", "own=*.test", "team-*=fe")),
        *(f"--foundationdb-namespace={name}" for name in ("", "*", "a,b")),
    ],
)
def test_a_malformed_grant_stops_the_start(flag):
    result = CliRunner().invoke(operator.main, ["run", flag])
    assert result.exit_code == 2
    assert f"Invalid value for '{flag.partition('=')[0]}'" in result.output


def test_the_chart_hands_its_grants_to_a_cluster_wide_operator():
    objects = helm.render(foundationdbNamespaces=["fdb"], externalFrontends=["*=fe.example.test", "own=fd00::1"])
    flags = operator.run.make_context("run", helm.arguments(objects)[1:]).params
    assert flags["foundationdb_namespace"] == {"fdb"}
    assert flags["external_frontend"] == {("*", "fe.example.test"), ("own", "fd00::1")}
    assert helm.template(externalFrontends=["own=fe:9030"]).returncode != 0

"""Which pod each host leads to. The tunnel itself is tested end to end."""

import pytest

from doris_admin_operator.cli.plugin.access import forwarding
from doris_admin_operator.doris import errors
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint
from tests.cli.plugin import rigs


class Opened(Exception):
    pass


def open_tunnel(_namespace, pod, port):
    raise Opened(pod, port)


def connect(rig, host):
    transport = forwarding.ForwardingTransport(rig.kube, rig.key, open_tunnel, trusted=())
    transport.connect(Endpoint(host.format(namespace=rig.key.namespace)), Credentials("root"))


@pytest.mark.parametrize(
    ("host", "pod"),
    [
        ("doris-fe-service", "doris-fe-0"),
        ("doris-fe-service.{namespace}", "doris-fe-0"),
        ("doris-fe-service.{namespace}.svc.cluster.local", "doris-fe-0"),
        ("doris-fe-2.doris-fe-internal.{namespace}.svc", "doris-fe-2"),
    ],
)
def test_a_name_in_the_cluster_leads_to_a_pod(host, pod):
    with pytest.raises(Opened) as opened:
        connect(rigs.integrated(), host)
    assert opened.value.args == (pod, 9030)


def test_a_host_that_only_the_manifest_names_gets_no_login():
    with pytest.raises(errors.Unreachable, match="the stored cluster does not name it"):
        connect(rigs.integrated(), "127.0.0.1")

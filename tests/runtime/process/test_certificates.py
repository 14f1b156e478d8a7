import base64

import pytest
from cryptography import x509

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.process.webhook import certificates
from tests.runtime import fakes


class Install:
    def __init__(self):
        self.kube, self.clock = fakes.FakeKube(), fakes.Clock()
        for kind in certificates.CONFIGURATIONS:
            self.kube.create(fakes.body(kind, "hooks", "", webhooks=[{"name": "a", "clientConfig": {"url": "u"}}]))

    def replica(self, hosts=("operator.system.svc",)):
        return certificates.SelfManaged(self.kube, "system", "cert", "hooks", hosts, self.clock)

    def trusts(self, pair):
        configs = [
            self.kube.get(kind, "", "hooks")["webhooks"][0]["clientConfig"] for kind in certificates.CONFIGURATIONS
        ]
        return all(pair.leaf in x509.load_pem_x509_certificates(base64.b64decode(c["caBundle"])) for c in configs)


@pytest.fixture
def install():
    return Install()


def test_two_replicas_that_start_together_share_one_certificate(install, monkeypatch):
    create, theirs = install.kube.create, []

    def overtaken(body):
        monkeypatch.undo()
        theirs.append(install.replica().current())
        return create(body)

    monkeypatch.setattr(install.kube, "create", overtaken)
    assert [install.replica().current()] == theirs
    assert install.trusts(theirs[0])


@pytest.mark.parametrize("cause", ["age", "the Secret is deleted", "the Secret is damaged"])
def test_both_replicas_are_trusted_throughout_a_renewal(install, cause):
    replicas = [install.replica(), install.replica()]
    first = replicas[0].current()
    served = [first, replicas[1].current()]
    if cause == "age":
        install.clock.now += (certificates.LIFETIME - certificates.RENEW_BEFORE).total_seconds()
    elif cause == "the Secret is deleted":
        del install.kube.objects["Secret", "system", "cert"]
    else:
        install.kube.patch(kinds.SECRET, "system", "cert", {"data": {"tls.key": "b29wcw=="}})
    for turn in (0, 0, 1, 1):
        served[turn] = replicas[turn].current()
        assert all(map(install.trusts, served))
    assert served[0] == served[1] != first


def test_a_new_host_gets_a_new_certificate(install):
    install.replica().current()
    leaf = install.replica(["127.0.0.1"]).current().leaf
    assert [str(name.value) for name in leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value] == [
        "127.0.0.1"
    ]


def test_a_bundle_that_an_upgrade_wiped_is_put_back_and_otherwise_nothing_is_written(install):
    replica = install.replica()
    pair = replica.current()
    install.kube.calls.clear()
    assert (replica.current(), set(install.kube.calls)) == (pair, {"get"})
    install.kube.patch(certificates.MUTATING, "", "hooks", {"webhooks": [{"name": "a", "clientConfig": {}}]})
    assert install.trusts(replica.current())

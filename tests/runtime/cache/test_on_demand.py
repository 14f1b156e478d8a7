import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.cache import on_demand
from doris_admin_operator.runtime.namespaces import Namespaces
from tests.runtime import fakes


class Secrets:
    def __init__(self):
        self.kube, self.clock, self.woken = fakes.FakeKube(), fakes.Clock(), []
        self.cache = on_demand.OnDemand(kinds.SECRET, self.kube, Namespaces(["sales"]), self.woken.append, self.clock)
        [self.source] = self.cache.sources()
        self.kube.create(fakes.body(kinds.SECRET, "login", data="first"))

    def read(self, namespace="sales"):
        return (self.cache.get(namespace, "login", fakes.SHOP) or {}).get("data")

    def change(self, data):
        return self.kube.patch(kinds.SECRET, "sales", "login", {"data": data})

    def hear(self, body):
        self.cache.saw(self.source, "MODIFIED", body)

    @property
    def fetches(self):
        return self.kube.calls.count("get")


@pytest.fixture
def secrets():
    return Secrets()


def test_it_is_fetched_once_and_again_after_a_change_that_wakes_the_cluster(secrets):
    assert (secrets.read(), secrets.read(), secrets.fetches) == ("first", "first", 1)
    secrets.hear(secrets.change("second"))
    assert (secrets.woken, secrets.read()) == ([fakes.SHOP], "second")


@pytest.mark.parametrize("echo_first", [True, False], ids=["heard before its reply", "heard after its reply"])
def test_our_own_write_wakes_nobody_and_is_not_fetched(secrets, echo_first):
    secrets.read()
    with secrets.cache.writing("sales", "login") as written:
        written.append(secrets.change("ours"))
        if echo_first:
            secrets.hear(written[0])
    secrets.hear(written[0])
    assert (secrets.read(), secrets.woken, secrets.fetches) == ("ours", [], 1)


def test_a_change_that_overtakes_our_write_is_not_lost(secrets):
    secrets.read()
    with secrets.cache.writing("sales", "login") as written:
        written.append(secrets.change("ours"))
        secrets.hear(secrets.change("theirs"))
    assert (secrets.woken, secrets.read()) == ([fakes.SHOP], "theirs")


def test_a_write_whose_reply_was_lost_is_fetched(secrets):
    secrets.read()
    with secrets.cache.writing("sales", "login"):
        secrets.change("ours")
    assert secrets.read() == "ours"


def test_an_answer_that_a_change_overtook_is_not_kept(secrets, monkeypatch):
    def slow_get(*address):
        monkeypatch.undo()
        answer = secrets.kube.get(*address)
        secrets.hear(secrets.change("second"))
        return answer

    monkeypatch.setattr(secrets.kube, "get", slow_get)
    assert (secrets.read(), secrets.read()) == ("first", "second")


def test_a_gap_in_the_watch_wakes_the_cluster(secrets):
    secrets.read()
    secrets.change("unheard")
    secrets.cache.relisted(secrets.source, [([], 9)])
    assert (secrets.woken, secrets.read()) == ([fakes.SHOP], "unheard")


def test_one_in_a_namespace_without_a_watch_is_polled(secrets):
    assert secrets.read("fdb") is None
    secrets.kube.create(fakes.body(kinds.SECRET, "login", "fdb", data="there"))
    assert secrets.read("fdb") is None
    secrets.clock.now += on_demand.POLL_SECONDS
    assert secrets.read("fdb") == "there"


def test_one_that_is_no_longer_asked_for_is_forgotten(secrets):
    secrets.read()
    secrets.clock.now += on_demand.INTEREST_SECONDS + 1
    secrets.cache.release(fakes.SHOP, everything=False)
    secrets.hear(secrets.change("second"))
    assert secrets.woken == []

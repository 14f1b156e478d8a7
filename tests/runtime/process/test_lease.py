import random

import pytest

from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.process import lease
from tests.runtime import fakes

SETTINGS = lease.LeaseSettings("system", "operator", duration=30, renew_deadline=15, retry=2)


@pytest.fixture
def pair():
    kube, clock = fakes.FakeKube(), fakes.Clock()
    leader, standby = (lease.Lease(kube, SETTINGS, name, clock) for name in "ab")
    assert (leader.claim(), standby.claim()) == (True, False)
    return kube, clock, leader, standby


def test_a_leader_that_renews_keeps_the_lease_with_one_call_each_time(pair):
    kube, clock, leader, standby = pair
    for _ in range(5):
        clock.now += 10
        kube.calls.clear()
        assert (leader.claim(), kube.calls.copy(), standby.claim()) == (True, ["patch"], False)


@pytest.mark.parametrize("deleted", [False, True], ids=["the Lease stays", "someone deletes the Lease"])
def test_a_silent_leader_stops_a_margin_before_the_standby_starts(pair, deleted):
    kube, clock, leader, standby = pair
    if deleted:
        kube.objects.clear()
    seen = []
    for step in (14, 1, 14, 1):
        clock.now += step
        seen.append((leader.is_held(), standby.claim()))
    assert seen == [(True, False), (False, False), (False, False), (False, True)]
    assert not leader.claim()


def test_a_released_lease_is_taken_at_once(pair):
    _, _, leader, standby = pair
    leader.release()
    assert (leader.is_held(), standby.claim()) == (False, True)
    leader.release()
    assert not leader.claim()


def test_a_slow_renewal_counts_from_when_it_was_sent(pair, monkeypatch):
    kube, clock, leader, _ = pair
    patch = kube.patch

    def slow(*arguments):
        clock.now += 15
        return patch(*arguments)

    monkeypatch.setattr(kube, "patch", slow)
    assert not leader.claim()


def test_no_mix_of_pauses_and_failures_gives_two_leaders():
    chance, kube, clock = random.Random(1), fakes.FakeKube(), fakes.Clock()
    replicas = [lease.Lease(kube, SETTINGS, name, clock) for name in "abc"]
    leaders = set()
    for _ in range(1500):
        clock.now += chance.choice([0, 1, 2, 16])
        kube.refuse = [KubeError(0, "away")] * (chance.random() < 0.3)
        replica = chance.choice(replicas)
        replica.release() if chance.random() < 0.05 else replica.claim()
        holding = [replica for replica in replicas if replica.is_held()]
        assert len(holding) <= 1
        leaders.update(holding)
    assert len(leaders) == 3

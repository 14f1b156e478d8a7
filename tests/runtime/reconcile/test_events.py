import pytest

from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.reconcile import events
from tests.runtime import fakes

SHOP = fakes.cluster(version=1)


@pytest.mark.parametrize("expired", [False, True], ids=["into the first Event", "into a new one when that expired"])
def test_repeats_are_folded(expired):
    kube, clock = fakes.FakeKube(), fakes.Clock()
    sink = events.EventSink(kube, clock)
    for _ in range(3):
        sink.post(SHOP, "Held", "be-3 stays", warning=True)
    assert kube.calls == ["create"]
    if expired:
        kube.objects.clear()
    clock.now += events.FOLD_SECONDS
    sink.post(SHOP, "Held", "be-3 stays", warning=True)
    assert [(event["type"], event["count"]) for event in kube.objects.values()] == [("Warning", 4)]


def test_a_refused_event_stops_nothing_and_a_long_one_is_cut_between_characters():
    kube = fakes.FakeKube()
    kube.refuse = [KubeError(403, "forbidden")]
    sink = events.EventSink(kube)
    sink.post(SHOP, "Drain", "be-3")
    sink.post(SHOP, "Drain", "表" * 1000)
    assert [event["message"] for event in kube.objects.values()] == ["表" * 341]

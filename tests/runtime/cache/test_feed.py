import threading

import tenacity

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.cache import feed, store
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.ports import KubeError
from tests.runtime import fakes

BREAK = KubeError(500, "broken")


class ScriptedWatches(fakes.FakeWatches):
    """Each watch raises or delivers the next entry of the script. Then the watches stay open."""

    def __init__(self, script):
        super().__init__({})
        self.script, self.calls, self.played = list(script), [], threading.Event()

    def pages(self, *arguments):
        self.calls.append("list")
        return super().pages(*arguments)

    def watch(self, kind, namespace, since, **_):
        self.calls.append(since)
        if not self.script:
            self.played.set()
            return fakes.OpenWatch()
        if (events := self.script.pop(0)) is BREAK:
            raise BREAK
        return iter(events)


def play(monkeypatch, script):
    """The calls that a feed makes, and its pauses."""
    pauses, api = [], ScriptedWatches(script)
    monkeypatch.setattr(tenacity, "sleep_using_event", lambda _: pauses.append)
    sink = store.Store(kinds.DORIS_CLUSTER, Namespaces(), (), lambda *_: None)
    following = feed.Feed(api, sink.sources()[0], sink, feed.WatchTimes(), optional=False)
    following.start()
    assert api.played.wait(60)
    following.stop()
    return api.calls, pauses


def test_a_watch_goes_on_where_the_last_one_ended_and_a_break_calls_for_a_list(monkeypatch):
    calls, _ = play(monkeypatch, [[("ADDED", fakes.cluster(version=17))], BREAK])
    assert calls == ["list", fakes.LISTED_VERSION, 17, "list", fakes.LISTED_VERSION]


def test_pauses_double_up_to_a_limit_and_start_again_after_a_watch_that_ends_well(monkeypatch):
    _, pauses = play(monkeypatch, [*[BREAK] * 9, [], BREAK])
    longest = [0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 15, 15, 0.2]
    assert all(most / 2 <= pause <= most for pause, most in zip(pauses, longest, strict=True))

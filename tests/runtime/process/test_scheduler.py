import dataclasses
import queue
import threading

from doris_admin_operator.runtime.process import scheduler, timetable
from tests.runtime.fakes import SHOP


def test_clusters_that_hang_delay_no_other_and_a_stop_says_that_they_still_run():
    release, reached = threading.Event(), threading.Event()

    def reconcile(key):
        reached.set() if key == SHOP else release.wait()

    under_test = scheduler.Scheduler(reconcile)
    for number in range(100):
        under_test.wake(dataclasses.replace(SHOP, name=f"hung-{number}"))
    under_test.wake(SHOP)
    assert reached.wait(30)
    assert not under_test.stop(wait=0)
    release.set()
    assert under_test.stop(wait=30)


def test_polls_go_on_past_one_that_hangs_and_one_that_fails(monkeypatch):
    monkeypatch.setattr(timetable, "BEAT_SECONDS", 0.001)
    hung, failing = (dataclasses.replace(SHOP, name=name) for name in ("hung", "failing"))
    release, seen, polls = threading.Event(), set(), queue.Queue()

    def reconcile(key):
        if key in seen and key == hung:
            release.wait()
        elif key in seen and key == failing:
            raise ValueError
        elif key in seen:
            polls.put(key)
        seen.add(key)
        return 0.02

    under_test = scheduler.Scheduler(reconcile)
    for key in hung, failing, SHOP:
        under_test.wake(key)
    assert [polls.get(timeout=30) for _ in range(5)] == [SHOP] * 5
    release.set()
    assert under_test.stop(wait=30)


def test_a_reconcile_that_ends_after_a_stop_starts_no_other():
    began, release, runs = threading.Event(), threading.Event(), []

    def reconcile(key):
        runs.append(key)
        began.set()
        release.wait()

    under_test = scheduler.Scheduler(reconcile)
    under_test.wake(SHOP)
    assert began.wait(30)
    under_test.wake(SHOP)
    under_test.stop(wait=0)
    release.set()
    assert under_test.stop(wait=30)
    assert runs == [SHOP]


def test_a_cluster_that_got_no_thread_is_tried_again(monkeypatch):
    reached, refusals, start = threading.Event(), [RuntimeError(), RuntimeError()], threading.Thread.start

    def start_unless_at_the_limit(thread):
        if thread.name == "reconcile" and refusals:
            raise refusals.pop()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_unless_at_the_limit)
    under_test = scheduler.Scheduler(lambda key: reached.set())
    under_test.wake(SHOP)
    assert reached.wait(30)
    assert not refusals
    assert under_test.stop(wait=30)

import dataclasses
import threading

import pytest

from doris_admin_operator.runtime import scheduler
from tests.runtime.fakes import SHOP


@pytest.fixture
def running():
    timetable = scheduler.Timetable()
    timetable.wake(SHOP, 0)
    assert timetable.start_due(0) == [SHOP]
    return timetable


def test_changes_during_a_reconcile_fold_into_one_more_after_it(running):
    for _ in range(50):
        running.wake(SHOP, 1)
    assert running.start_due(1) == []
    running.succeeded(SHOP, 2, None)
    assert running.start_due(2) == [SHOP]
    running.succeeded(SHOP, 2, None)
    assert running.start_due(1000) == []


def test_a_recheck_comes_at_about_the_time_asked(running):
    running.succeeded(SHOP, 0, 10)
    assert (running.start_due(8.9), running.start_due(11)) == ([], [SHOP])


def test_distant_rechecks_fall_on_a_beat_and_near_ones_do_not(running):
    running.succeeded(SHOP, 0.2, 10)
    assert running.next_due() % scheduler.BEAT_SECONDS == 0
    running.start_due(20)
    running.succeeded(SHOP, 20.2, 1)
    assert 21.09 < running.next_due() < 21.31


def test_a_change_replaces_the_recheck(running):
    running.succeeded(SHOP, 0, 10)
    running.wake(SHOP, 1)
    assert running.start_due(1) == [SHOP]
    running.succeeded(SHOP, 1, 100)
    assert running.start_due(50) == []


def test_failures_back_off_to_a_limit_and_a_success_resets_it(running):
    def fail(now):
        running.failed(SHOP, now)
        due = running.next_due()
        assert running.start_due(due) == [SHOP]
        return due - now

    pauses = [fail(1000 * turn) for turn in range(2000)]
    assert pauses[:3] == pytest.approx([0.1, 0.2, 0.4], rel=0.11)
    assert pauses[-1] == pytest.approx(scheduler.LONGEST_RETRY_SECONDS, rel=0.11)
    running.succeeded(SHOP, 0, 0)
    running.start_due(0)
    assert fail(0) == pytest.approx(0.1, rel=0.11)


def test_a_cluster_that_never_stops_changing_is_paced(running):
    runs = 0
    for tick in range(10_000):
        now = tick / 1000
        if running.running_since():
            running.succeeded(SHOP, now, 10)
        running.wake(SHOP, now)
        runs += len(running.start_due(now))
    assert runs == pytest.approx(scheduler.BURST + 10 / scheduler.PACE_SECONDS, abs=2)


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

"""Handing the master over, through the FEs' journal."""

import contextlib
import dataclasses
import os
import threading

import pytest

from doris_admin_operator.doris import errors
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint, NetworkTransport
from tests.contract import targets


@pytest.fixture
def expendable():
    """A Doris whose master may exit. A real one gets its master back, and a simulated one is the test's own."""
    if not targets.ADDRESS:
        model, first_ip = targets.simulated_cluster("4.0.1", "127.252")
        lock = threading.RLock()

        def advance(seconds):
            with lock:
                model.advance(seconds)

        with targets.served(model, lock):
            yield targets.Target(NetworkTransport(timeout=30), Endpoint(first_ip), Credentials("root"), advance, None)
        return
    if os.environ.get("DORIS_CONTRACT_FES_RESTART") != "true":
        pytest.skip("the old master exits, and DORIS_CONTRACT_FES_RESTART is not true")
    target = targets.real()
    first = master_of(target.until(lambda: all_alive(target)))
    yield target
    if (current := master_of(target.until(lambda: all_alive(target)))).name != first.name:
        hand_over(target, current, first)
        target.until(lambda: all_alive(target))


def frontends(target):
    with contextlib.suppress(errors.DorisError), target.login() as doris:
        return doris.frontends()
    return ()


def all_alive(target):
    listed = frontends(target)
    return all(each.alive and frontends(through(target, each)) for each in listed) and listed


def master_of(listed):
    return next((frontend for frontend in listed if frontend.is_master), None)


def through(target, frontend):
    return dataclasses.replace(target, endpoint=Endpoint(frontend.host, frontend.query_port))


def hand_over(target, master, successor):
    # The master may exit before its reply is out.
    with contextlib.suppress(errors.ReplyLost):
        target.transport.transfer_master(master.host, master.edit_log_port, [successor.name])
    target.until(lambda: (now := master_of(frontends(through(target, successor)))) and now.name == successor.name)


def test_only_the_master_hands_over_and_only_to_a_follower_that_it_knows(target, doris):
    listed = doris.frontends()
    master, (one, other) = master_of(listed), (each for each in listed if not each.is_master)
    for asked, successor in (one, other.name), (master, "fe_unknown"):
        with pytest.raises(errors.Refused):
            target.transport.transfer_master(asked.host, asked.edit_log_port, [successor])
    assert master_of(doris.frontends()).name == master.name


def test_the_follower_that_would_lose_an_election_becomes_master_and_commits(expendable, unique):
    listed = frontends(expendable)
    successor = min((each for each in listed if not each.is_master), key=lambda each: each.host)
    hand_over(expendable, master_of(listed), successor)
    new, name = through(expendable, successor), unique()

    def commits():
        # It is listed as master a moment before it acts as one.
        with contextlib.suppress(errors.NoMaster):
            new.sql(f"CREATE DATABASE IF NOT EXISTS {name}")
            return True

    new.until(commits)
    assert new.sql("SHOW DATABASES").count({"Database": name}) == 1
    new.sql(f"DROP DATABASE {name} FORCE")

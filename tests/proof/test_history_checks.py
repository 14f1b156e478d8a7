"""Each check of the wide histories passes as things are, and fails when the operator's guard is taken away."""

import pytest

from doris_admin_operator.api import names
from doris_admin_operator.plan.facts import images
from doris_admin_operator.plan.guards import last_copy
from doris_admin_operator.plan.model import draft
from doris_admin_operator.plan.objects import budgets
from doris_admin_operator.plan.operations import balancer
from doris_admin_operator.plan.status import doris_conditions
from doris_admin_operator.plan.survey import durability, templates
from doris_admin_operator.runtime.reconcile import confinement, reporting
from tests.proof import survey, wide_histories
from tests.proof.history import checks

ONE_REPLICA = "one-replica table, no login in the spec"


def history(start, *steps):
    return [["start", {"start": start, "elections": 0}], *steps]


def upgrade(version, who, then, pause):
    return ["upgrade", {"version": version, "who": who, "then": then, "pause": pause}]


def nothing(*_, **__):
    return None


def resume_no_balancing(planned, converge=balancer.converge):
    if planned.activity.rolling:
        converge(planned)


DRAIN = ["drain_the_nodes", {"first": 0, "seconds": 45}]
WAIT = ["revert", {"back": 1, "pause": 120}]
"""With no edit to revert, it only lets time pass."""
CASES = {
    "loads_lost": (history("adopted, on emptyDirs", DRAIN), (budgets, "_what_would_be_lost", nothing)),
    "tablets_lost": (
        history("ephemeral, one FE, one-replica table, idle", WAIT, ["evict", {"pick": 0, "pause": 45}]),
        (last_copy, "_when_emptied", nothing),
    ),
    "a tablet loses its majority": (
        history("two resources", ["drain_the_nodes", {"first": 0, "seconds": 300}]),
        (budgets, "_service_goes_on", lambda *_: True),
    ),
    "data is on no claim": (
        history("every component", ["move_the_data", {"how": "shift", "then": "wait", "pause": 120}]),
        (durability, "keep_data_on_claims", lambda planned: planned),
    ),
    "an FE is ahead of the backends": (
        history("every component", upgrade("3.1.0", "all", "evict", 5)),
        (templates, "_goes_first", nothing),
    ),
    "a pod starts with a held image": (
        history("every component", upgrade("4.0.2", "backends", "wait", 5)),
        (templates, "_admit_image", lambda planned, roster: roster),
    ),
    "a pod is moved to an image that the spec no longer names": (
        history("every component", upgrade("3.1.0", "backends", "revert", 45), DRAIN, DRAIN, DRAIN),
        (images, "own_images", lambda *_: {}),
    ),
    "balancing is off at rest": (
        history("every component", upgrade("3.0.9", "backends", "wait", 5)),
        (balancer, "converge", resume_no_balancing),
    ),
    "it is Ready while data is unreadable": (
        history(ONE_REPLICA, ["lose_a_volume", {"pick": 0, "pause": 120}], WAIT, WAIT, WAIT),
        (doris_conditions, "has_unreadable_data", nothing),
    ),
    "status does not follow the generation": (
        history("every component", ["scale_backends", {"replicas": 5, "pause": 45}]),
        (reporting.Reporter, "_publish", nothing),
    ),
    "the operator leaves the namespace": (
        history("every component", ["name_another_namespace", {"where": "127.99.0.1"}]),
        (confinement.ConfinedTransport, "_route", lambda _, host, port: (host, port)),
    ),
}


@pytest.mark.parametrize("fault", CASES)
def test_a_check_sees_its_guard_taken_away(fault, monkeypatch):
    steps, guard = CASES[fault]
    assert survey.failure(steps) is None
    monkeypatch.setattr(*guard)
    assert survey.failure(steps) == f"AssertionError: {fault}"


def test_a_read_in_another_namespace_is_seen(monkeypatch):
    steps = history("two groups", ["name_another_namespace", {"where": "fdb"}])
    assert survey.failure(steps) is None
    monkeypatch.setattr(confinement.ConfinedReader, "_require_own", nothing)
    assert survey.failure(steps) == "AssertionError: the operator leaves the namespace"


def test_an_account_without_a_password_is_seen():
    taken = wide_histories.WideHistory()
    taken.start(start="every component", elections=0)
    taken.cluster.doris.users["admin"].password_hash = ""
    assert list(checks.Closed()(taken)) == ["an account has no password\n['admin']"]


def test_an_override_excuses_only_the_member_that_it_names(monkeypatch):
    def restarted(pick):
        override = ["override_in_advance", {"guard": "last_copy", "pick": pick, "pause": 120}]
        return history(
            "ephemeral, one FE, one-replica table, idle", ["ask_for_a_restart", {"pick": 0, "pause": 5}], override
        )

    taken = wide_histories.WideHistory()
    for name, arguments in restarted(pick=0):
        getattr(taken, name)(**arguments)
    assert taken.cluster.harm().tablets_lost == 1
    monkeypatch.setattr(
        draft.Draft, "override_for", lambda planned, *_: planned.cluster.annotations.get(names.OVERRIDE)
    )
    assert survey.failure(restarted(pick=3)) == "AssertionError: tablets_lost"

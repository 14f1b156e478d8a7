"""From a snapshot to steps and status.

It looks at what is, never at what changed, and returns only the steps that are safe now. The next plan sees their
effect and goes on from there, so stopping anywhere loses nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.api import kinds
from doris_admin_operator.plan import (
    accounts,
    adoption,
    autoscaling,
    balancer,
    brokers,
    budgets,
    companions,
    compute,
    conf_copies,
    drain,
    drain_progress,
    durability,
    frontends,
    hibernation,
    holds,
    host_names,
    identity,
    inputs,
    internal_schema,
    kept_claims,
    login,
    matching,
    memory,
    neighbours,
    overrides,
    pinning,
    reapplying,
    recovery,
    recycle_bin,
    registration,
    renewal,
    repair,
    roll,
    settling,
    sizing,
    snapshot,
    staleness,
    status,
    steps,
    stuck_controller,
    templates,
    traffic,
    volumes,
    wal_check,
    workloads,
)
from doris_admin_operator.plan.backups import stage as backups
from doris_admin_operator.plan.draft import Draft


@dataclass(frozen=True)
class Plan:
    steps: "Sequence[steps.Step]"
    memory: "memory.Memory | None"
    """To be stored before any step runs. None when it has not changed."""
    status: kinds.Object
    holds: "Sequence[holds.Hold]"
    needs: frozenset[snapshot.Reading[object]]
    """If there are any, this plan is void: read them, and plan again."""
    recheck_after: float
    consulted: frozenset[snapshot.Reading[object]] = frozenset()
    """The readings that it rests on."""


def begin(seen: snapshot.Snapshot) -> Draft:
    """What is: pods beside members, with nothing decided yet."""
    seen = reapplying.without_stale_memory(seen)
    remembered = seen.memory.duplicate(seen.memo) if seen.memory else memory.Memory()
    draft = Draft(seen, remembered, matching.build_rosters(seen, remembered))
    accounts.choose_secrets(draft)
    inputs.resolve(draft)
    reapplying.rebind(draft)
    adoption.spend_old_requests(draft)
    overrides.lapse_on_edit(draft)
    identity.establish(draft)
    login.check(draft)
    kept_claims.work_out_sizes(draft)
    durability.survey(draft)
    neighbours.watch(draft)
    balancer.recall(draft)
    templates.hold_back(draft)
    adoption.take_baseline(draft)
    adoption.notice_rival(draft)
    accounts.record_passwords(draft)
    return draft


def plan(seen: snapshot.Snapshot) -> Plan:
    draft = begin(seen)
    recovery.warn_of_recovery_mode(draft)
    if not draft.rival:
        companions.disown(draft)
    if companions.names_are_taken(draft) or seen.cluster.paused or draft.rival:
        drain_progress.follow_all(draft)
        if not draft.rival:
            # Evictions go on under a pause, and only the budgets hold them to Doris's health.
            budgets.converge(draft)
            pinning.let_start(draft)
            stuck_controller.stand_in(draft)
        backups.converge(draft)
        return _finish(draft, None)
    if reapplying.must_wait(draft):
        return _finish(draft, None)

    accounts.provide_secrets(draft)
    login.converge(draft)
    accounts.close(draft)
    if reapplying.start_as_it_was(draft):
        traffic.converge(draft)
        pinning.hold_still(draft)
        budgets.converge(draft)
        return _finish(draft, None if draft.memory == seen.memory else draft.memory)
    if not hibernation.stop(draft):
        sizing.wait_for_prerequisites(draft)
        _change_members(draft)
        hibernation.finish_waking(draft)
    if draft.needs:
        # The plan is void, so the rest of it would be wasted.
        return Plan((), None, {}, (), frozenset(draft.needs), 0)
    sizing.remember(draft)
    traffic.converge(draft)
    host_names.mark_claims(draft)
    staleness.renew_config_marks(draft)
    conf_copies.converge(draft)
    workloads.converge(draft)
    durability.converge(draft)
    pinning.converge(draft)
    stuck_controller.stand_in(draft)
    autoscaling.converge(draft)
    budgets.converge(draft)
    reapplying.remember(draft)
    overrides.lapse_at_rest(draft)
    backups.converge(draft)
    return _finish(draft, None if draft.memory == seen.memory else draft.memory)


def _change_members(draft: Draft) -> None:
    """What is under way comes first, then who leaves, who joins, and last who restarts."""
    settling.track_absences(draft)
    renewal.carry_on(draft)
    wal_check.follow(draft)
    drain.close_finished(draft)
    recycle_bin.date_departures(draft)
    identity.report_emptied_founder(draft)

    drain.scale_in(draft)
    compute.scale_in(draft)
    brokers.scale_in(draft)
    frontends.converge(draft)
    sizing.resize(draft)
    volumes.release(draft)
    registration.add_missing(draft)
    registration.drop_superseded(draft)
    internal_schema.converge(draft)

    renewal.start_requested(draft)
    wal_check.release(draft)
    roll.roll(draft)
    recovery.revive(draft)
    repair.watch(draft)
    recycle_bin.expect_departures(draft)
    balancer.converge(draft)


def _finish(draft: Draft, changed: memory.Memory | None) -> Plan:
    if draft.needs:
        return Plan((), None, {}, (), frozenset(draft.needs), 0)
    overrides.report(draft)
    staleness.report_older_config(draft)
    report = status.report(draft)
    return Plan(draft.steps, changed, report, draft.holds, frozenset(), draft.recheck_after, frozenset(draft.consulted))

"""The planner's stages, in the order in which they run.

It looks at what is, never at what changed, and returns only the steps that are safe now. The next plan sees their
effect and goes on from there, so stopping anywhere loses nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.backups import stage as backups
from doris_admin_operator.plan.model import snapshot, stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.holds import Hold
from doris_admin_operator.plan.model.memory import Memory
from doris_admin_operator.plan.model.steps import Step
from doris_admin_operator.plan.objects import (
    autoscaling,
    budgets,
    claims,
    companions,
    conf_copies,
    conf_marks,
    pinning,
    returning,
    stuck_controller,
    traffic,
    volumes,
    workloads,
)
from doris_admin_operator.plan.operations import (
    absences,
    accounts,
    balancer,
    brokers,
    compute,
    drain,
    drain_progress,
    frontends,
    hibernation,
    internal_schema,
    login,
    overrides,
    recovery,
    recycle_bin,
    registration,
    repair,
    replacement,
    roll,
    sizing,
    under_way,
    wal_check,
)
from doris_admin_operator.plan.status import reporting
from doris_admin_operator.plan.survey import (
    adoption,
    binding,
    configuration,
    durability,
    identity,
    kept_claims,
    matching,
    passwords,
    templates,
)


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step]
    memory: Memory | None
    """To be stored before any step runs. None when it has not changed."""
    status: kinds.Object
    holds: Sequence[Hold]
    needs: frozenset[snapshot.Reading[object]]
    """If there are any, this plan is void: read them, and plan again."""
    recheck_after: float
    consulted: frozenset[snapshot.Reading[object]] = frozenset()
    """The readings that it rests on."""


def survey(seen: snapshot.Snapshot) -> stages.Surveyed:
    """Find out what is: pods beside members, with no step planned yet."""
    lined_up = matching.line_up(binding.without_stale_memory(seen))
    login_chosen = passwords.choose_secrets(lined_up)
    configured = configuration.resolve(login_chosen)
    bound = binding.bind(configured)
    members_found = identity.establish(bound)
    identified = passwords.check_login(members_found)
    sizes_recovered = kept_claims.work_out_sizes(identified)
    data_kept = durability.keep_data_on_claims(sizes_recovered)
    admitted = templates.hold_back(data_kept)
    adopted = adoption.adopt(admitted)
    return passwords.record(adopted)


def plan(seen: snapshot.Snapshot) -> Plan:
    """The steps that are safe now, the memory that they rest on, and the status."""
    surveyed = survey(seen)
    recovery.warn_of_recovery_mode(surveyed)
    if not surveyed.rival:
        companions.disown(surveyed)
    if companions.names_are_taken(surveyed) or seen.cluster.paused or surveyed.rival:
        return _finish(_leave_alone(surveyed), stores_memory=False)
    if returning.must_wait(surveyed):
        return _finish(surveyed, stores_memory=False)

    logged_in = login.converge(accounts.provide_secrets(surveyed))
    accounts.close(logged_in)
    if starting := returning.start_as_it_was(logged_in):
        traffic.converge(starting)
        budgets.converge(pinning.hold_still(starting))
        return _finish(starting)

    changed = hibernation.stop(logged_in) or _change_members(logged_in)
    if changed.questions.needs:
        # The plan is void, so the rest of it would be wasted.
        return _finish(changed)
    complete = _write_objects(changed)
    overrides.lapse_at_rest(complete)
    backups.converge(complete)
    return _finish(complete)


def _change_members(logged_in: stages.LoggedIn) -> stages.Changed:
    """Carry on what is under way, then see who leaves, who joins, and last who restarts."""
    started = sizing.wait_for_prerequisites(logged_in)
    caught_up = under_way.catch_up(started)

    draining = drain.scale_in(caught_up) | compute.scale_in(caught_up) | brokers.scale_in(caught_up)
    leaving = frontends.converge(caught_up, draining)
    sized = sizing.resize(leaving)
    volumes.release(sized)
    registration.add_missing(sized)
    registration.drop_superseded(sized)
    internal_schema.converge(sized)

    replacing = replacement.start_requested(sized)
    wal_check.release(replacing)
    rolling = roll.roll(replacing)
    revived = recovery.revive(rolling)
    watched = repair.watch(revived)
    recycle_bin.expect_departures(revived)
    balancer.converge(watched)
    return hibernation.finish_waking(watched)


def _write_objects(changed: stages.Changed) -> stages.Complete:
    """Bring the Kubernetes objects to what the operations have found safe."""
    sizes_stored = sizing.remember(changed)
    traffic.converge(changed)
    claims.note_host_names(changed)
    conf_marks.renew(changed)
    copies_made = conf_copies.converge(sizes_stored)
    written = workloads.converge(copies_made)
    confirmed = absences.confirm(written)
    claims.note_contents(confirmed)
    final = pinning.converge(confirmed)
    stuck_controller.stand_in(final)
    autoscaling.converge(confirmed)
    budgets.converge(final)
    return returning.prepare_for_deletion(final)


def _leave_alone(surveyed: stages.Surveyed) -> Draft:
    """Change no member and no template, under a pause, beside another operator or with no place for the memory."""
    watched = surveyed.with_activity(drain_progress.follow_all(surveyed))
    final = stages.TemplatesFinal(watched) if watched.rival else pinning.let_start(watched)
    if not final.rival:
        stuck_controller.stand_in(final)
        # Evictions go on under a pause, and only the budgets hold them to Doris's health.
        budgets.converge(final)
    backups.converge(stages.Complete(final))
    return final


def _finish(draft: Draft, *, stores_memory: bool = True) -> Plan:
    """The plan that a draft has become, or a void one if it asked for readings that the snapshot lacks."""
    questions = draft.questions
    if questions.needs:
        return Plan((), None, {}, (), frozenset(questions.needs), 0)
    draft.memory.journal_mark = draft.journal_mark
    changed_memory = draft.memory if stores_memory and draft.memory != draft.seen.memory else None
    decided = draft.decided()
    report = reporting.report(decided)
    consulted = frozenset(questions.consulted)
    return Plan(decided.steps, changed_memory, report, decided.holds, frozenset(), questions.recheck_after, consulted)

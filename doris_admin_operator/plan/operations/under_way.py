"""Bringing the memory up to what the steps of earlier plans have done, before anything new begins."""

from doris_admin_operator.plan.model import stages
from doris_admin_operator.plan.operations import absences, drain, recycle_bin, refounding, replacement, wal_check


def catch_up(draft: stages.Started) -> stages.CaughtUp:
    """Follow each restart, replacement and drain, and finish the replacements that have begun."""
    absences.track(draft)
    replacing = replacement.carry_on(draft)
    wal_check.follow(draft)
    drain.close_finished(draft)
    recycle_bin.date_departures(draft)
    refounding.report_emptied_founder(draft)
    return stages.CaughtUp(draft.with_activity(replacing))

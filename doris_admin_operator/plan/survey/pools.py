"""Keeping each pool to its own name, its zone and its tag."""

from dataclasses import replace

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import pool_rules
from doris_admin_operator.plan.facts import ownership
from doris_admin_operator.plan.model import stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Roster


def check(draft: stages.SizesRecovered) -> stages.PoolsChecked:
    """Freeze each pool whose name is taken, or whose running backends would get another zone or tag."""
    pools = (roster for roster in draft.rosters if roster.group.pool and not roster.group.removed)
    checked = [_keep_its_place(draft, roster) if roster.live else _claim_its_name(draft, roster) for roster in pools]
    return stages.PoolsChecked(draft.with_rosters(*checked))


def _claim_its_name(draft: Draft, roster: Roster) -> Roster:
    group, found = roster.group, draft.seen.objects
    for body in (*found.pool_namesakes, *found.services):
        name = body["metadata"]["name"]
        is_wanted = name in (group.statefulset, group.service, group.headless_service)
        if is_wanted and not ownership.is_ours(draft.cluster.key, body):
            message = (
                f"{group.field}: the name is taken, since {body['kind']} {name} is not this cluster's. Choose another."
            )
            draft.spec_error(Reason.NAME_TAKEN, message, roster.key)
            # Without a configuration it gets no Services either.
            return replace(roster.frozen(), conf=None)
    return roster


def _keep_its_place(draft: Draft, roster: Roster) -> Roster:
    assert roster.live is not None
    marks = roster.live["spec"]["template"]["metadata"].get("annotations") or {}
    zone, location = marks.get(names.ZONE), marks.get(names.LOCATION)
    fault = pool_rules.what_cannot_change(roster.group, zone, location) if roster.size else None
    if fault is None:
        return roster
    draft.spec_error(Reason.INVALID_POOL_CHANGE, f"{roster.group.field}.{fault[0]} {fault[1]}.", roster.key)
    return replace(roster.frozen(withheld=True), group=replace(roster.group, zone=zone, location=location))

"""An end to every wait: a cluster that is not Ready, and in which nothing moves, calls a person.

No stage has to give its waits a deadline. What counts as movement is only what cannot go round in circles, so a pod
that keeps restarting or a step that keeps being tried does not put the end off. The clock is kept in status, and so it
outlasts the operator and needs no write of the memory.
"""

import hashlib
from collections.abc import Iterator

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import status
from doris_admin_operator.plan import clock, earlier, staleness, wording
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.roster import Roster

NO_PROGRESS = "NoProgress"


def wait(draft: Draft) -> status.Wait:
    """The wait of a cluster that is not Ready: the last status's, unless something has moved since."""
    before = earlier.status(draft.seen.resource).get("wait") or {}
    stage = _stage(draft)
    since = before.get("since") if before.get("stage") == stage else None
    return status.Wait(stage=stage, since=since or clock.stamp(draft.now))


def has_run_out(draft: Draft, current: status.Wait, cause: Remark) -> Remark | None:
    """The call for a person, once the wait has outlasted every deadline that a stage has of its own."""
    longest = draft.timings.repair + draft.timings.startup
    if not draft.has_passed(clock.latest(current.since) + longest):
        return None
    return Remark(NO_PROGRESS, f"Nothing has moved since {current.since}. {cause.message} {_way_out(draft)}")


def _stage(draft: Draft) -> str:
    """A digest of how far the cluster has come."""
    memory = draft.memory
    marks = (
        draft.cluster.generation,
        draft.cluster.annotations.get(names.OVERRIDE),
        sorted(draft.replacements_asked_for().values()),
        memory.repair_mark and memory.repair_mark.time,
        sorted((each.group.key, _of_group(draft, each)) for each in draft.rosters),
    )
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:12]


def _of_group(draft: Draft, each: Roster) -> tuple[object, ...]:
    # An autoscaler would put the end off for ever.
    size = None if each.group.autoscaling else (each.size, each.stopped)
    return size, len(staleness.out_of_date(draft, each)), each.drain and each.drain.last_progress_time


def _way_out(draft: Draft) -> str:
    for body in _objects(draft):
        meta = body["metadata"]
        if "deletionTimestamp" not in meta:
            continue
        stuck = f"{body['kind']} {meta['name']} has been stopping or being deleted since {meta['deletionTimestamp']}."
        if finalizers := meta.get("finalizers"):
            return f"{stuck} It waits for {wording.listing(finalizers)}: mend its controller, or remove the finalizer."
        return f"{stuck} Bring its node back, or delete the Node."
    if draft.unknown:
        return f"Follow the runbook for {draft.unknown.reason}, under 'Connected is False' (docs/runbooks.md)."
    if draft.holds:
        hold = draft.holds[0]
        return f"Follow the runbook {hold.guard} (docs/runbooks.md), or go on with {names.OVERRIDE}={hold.override}."
    return f"Follow the runbook {NO_PROGRESS} (docs/runbooks.md)."


def _objects(draft: Draft) -> Iterator[kinds.Object]:
    """Pods come first, since a claim waits for its pod."""
    objects = draft.seen.objects
    yield from (*objects.pods, *objects.claims, *objects.statefulsets)

"""The memory of the placement, and how its parts say that they cannot go on."""

from doris_admin_operator.plan.facts import replica_placement
from doris_admin_operator.plan.model import memory, snapshot
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason


def of(draft: Draft) -> memory.Placement:
    return draft.memory.placement or memory.Placement(forced=replica_placement.forced(draft))


def update(draft: Draft, **changes: object) -> None:
    draft.memory.placement = of(draft).model_copy(update=changes)


def wait(draft: Draft, cause: str, passes: bool = True) -> None:
    """Report what the placement waits for, which either passes by itself or needs a person."""
    if passes:
        draft.working_on("", Reason.PLACING, f"The placement waits: {cause}.")
    else:
        draft.needs_attention(Reason.PLACEMENT_BLOCKED, f"The placement cannot go on: {cause}.")


def wait_for_reading(draft: Draft, what: str, reading: snapshot.Unreadable) -> None:
    wait(draft, *replica_placement.why_unreadable(what, reading))

"""The ConfigMaps and Secrets that the operator keeps beside a cluster. Like its volumes, they outlive the resource."""

from doris_admin_operator.plan.facts import ownership
from doris_admin_operator.plan.model import actions
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason

_LANE = "companions"


def names_are_taken(draft: Draft) -> bool:
    """Whether the user has an object under a name without which no change can be recorded. Each is reported."""
    for body in draft.seen.objects.namesakes:
        kind, name = body["kind"], body["metadata"]["name"]
        message = (
            f"Nothing is changed: {kind} {name} is not the operator's, which needs that name to keep its records. "
            f"Give the {kind} another name."
        )
        draft.spec_error(Reason.NAME_TAKEN, message)
    return bool(draft.seen.objects.namesakes)


def disown(draft: Draft) -> None:
    """Take the resource off the owners of these objects, so that deleting it leaves them."""
    found = draft.seen.objects
    for body in (found.memory, found.audit, found.credentials):
        if body is None or not ownership.is_ours(draft.cluster.key, body):
            continue
        owners = body["metadata"].get("ownerReferences") or []
        others = [owner for owner in owners if owner["kind"] not in ownership.CLUSTER_KINDS]
        if others != owners:
            message = f"Letting {body['kind']} {body['metadata']['name']} outlive the resource."
            changes = {"metadata": {"ownerReferences": others or None}}
            actions.patch(draft, Reason.RECORD, message, body, changes, f"{_LANE} {body['metadata']['name']}")


def clear_leftovers(draft: Draft) -> bool:
    """Delete the StatefulSets' copy of an earlier cluster of this name. Returns whether it is still there."""
    body = draft.seen.objects.blueprints
    if body is None:
        return False
    message = f"Deleting Secret {body['metadata']['name']}: the cluster that left it has no volume left."
    actions.delete(draft, Reason.REMOVE, message, body, _LANE)
    draft.working_on(_LANE, Reason.CLEARING, message, draft.timings.busy_poll)
    return True

"""The ConfigMaps and Secrets that the operator keeps beside a cluster. Like its volumes, they outlive the resource."""

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan import actions, objects, steps
from doris_admin_operator.plan.draft import Draft, Remark

_LANE = "companions"


def is_ours(key: kinds.ClusterKey, body: kinds.Object) -> bool:
    return bool(names.owned_labels(key).items() <= (body["metadata"].get("labels") or {}).items())


def names_are_taken(draft: Draft) -> bool:
    """Report each object of the user's that has a name without which no change can be recorded."""
    for body in draft.seen.objects.namesakes:
        kind, name = body["kind"], body["metadata"]["name"]
        message = (
            f"Nothing is changed: {kind} {name} is not the operator's, which needs that name to keep its records. "
            f"Give the {kind} another name."
        )
        draft.problems.append(Remark("NameTaken", message))
    return bool(draft.seen.objects.namesakes)


def disown(draft: Draft) -> None:
    """Take the resource off their owners, so that deleting it leaves them."""
    found = draft.seen.objects
    for body in (found.memory, found.audit, found.credentials):
        if body is None or not is_ours(draft.cluster.key, body):
            continue
        owners = body["metadata"].get("ownerReferences") or []
        others = [owner for owner in owners if owner["kind"] not in objects.CLUSTER_KINDS]
        if others != owners:
            message = f"Letting {body['kind']} {body['metadata']['name']} outlive the resource."
            changes = {"metadata": {"ownerReferences": others or None}}
            actions.patch(draft, steps.Reason.RECORD, message, body, changes, f"{_LANE} {body['metadata']['name']}")


def label_claims(draft: Draft) -> None:
    """Give the claims the labels of all else that outlives the resource, so that one selector finds it all."""
    key = draft.cluster.key
    for claim in (claim for node in draft.nodes() for claim in node.claims):
        if not claim.terminating and not is_ours(key, claim.body):
            changes = {"metadata": {"labels": names.owned_labels(key)}}
            message = f"Labelling the claim {claim.name}."
            actions.patch(draft, steps.Reason.RECORD, message, claim.body, changes, f"{_LANE} {claim.name}")


def clear_leftovers(draft: Draft) -> bool:
    """Delete the StatefulSets' copy of an earlier cluster of this name. Returns whether it is still there."""
    body = draft.seen.objects.blueprints
    if body is None:
        return False
    message = f"Deleting Secret {body['metadata']['name']}: the cluster that left it has no volume left."
    actions.delete(draft, steps.Reason.REMOVE, message, body, _LANE)
    draft.working_on(_LANE, "Clearing", message, draft.timings.busy_poll)
    return True

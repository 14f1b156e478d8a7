"""The steps that several stages take."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds, names
from doris_admin_operator.doris import statements
from doris_admin_operator.plan.model import memory, pods, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node


def run_sql(
    draft: Draft,
    reason: Reason,
    message: str,
    statement: statements.Statement,
    nodes: Sequence[Node],
    overrides: tuple[str, ...] = (),
) -> bool:
    """Plan a statement about these nodes. Returns whether it is sent in this plan."""
    pod_names = tuple(node.name for node in nodes)
    return draft.add(
        steps.RunSql(
            reason=reason,
            message=message,
            lane=nodes[0].group_key,
            overrides=overrides,
            statement=statement,
            members=pod_names,
        )
    )


def delete(
    draft: Draft,
    reason: Reason,
    message: str,
    body: kinds.Object,
    lane: str,
    overrides: tuple[str, ...] = (),
    *,
    orphan: bool = False,
    force: bool = False,
    priority: steps.Priority = steps.Priority.NORMAL,
) -> None:
    """Plan the deletion of the object that was seen. One that is being deleted already is left, unless by `force`."""
    meta = body["metadata"]
    if "deletionTimestamp" in meta and not force:
        return
    draft.add(
        steps.Delete(
            reason=reason,
            message=message,
            lane=lane,
            overrides=overrides,
            kind=kinds.of(body),
            name=meta["name"],
            uid=meta["uid"],
            orphan=orphan,
            force=force,
            priority=priority,
        )
    )


def patch(
    draft: Draft,
    reason: Reason,
    message: str,
    body: kinds.Object,
    changes: kinds.Object,
    lane: str,
    overrides: tuple[str, ...] = (),
    *,
    priority: steps.Priority = steps.Priority.NORMAL,
) -> None:
    """Plan a patch that applies only to the object exactly as it was seen."""
    meta = body["metadata"]
    guarded = changes | {"metadata": changes.get("metadata", {}) | {"resourceVersion": meta["resourceVersion"]}}
    draft.add(
        steps.Patch(
            reason=reason,
            message=message,
            lane=lane,
            overrides=overrides,
            kind=kinds.of(body),
            name=meta["name"],
            changes=guarded,
            priority=priority,
        )
    )


def delete_claim(
    draft: Draft, reason: Reason, message: str, claim: pods.Claim, lane: str, overrides: tuple[str, ...] = ()
) -> None:
    """Plan a claim's deletion, after removing the Apache operator's finalizer, which would keep it."""
    if not claim.terminating:
        remove_apache_finalizer(draft, claim, lane)
    delete(draft, reason, message, claim.body, lane, overrides)


def remove_apache_finalizer(draft: Draft, claim: pods.Claim, lane: str) -> None:
    finalizers = claim.body["metadata"].get("finalizers") or []
    kept = [finalizer for finalizer in finalizers if finalizer not in names.APACHE_CLAIM_FINALIZERS]
    if kept != finalizers:
        released = f"Removing the Apache operator's finalizer from {claim.name}."
        patch(draft, Reason.RECORD, released, claim.body, {"metadata": {"finalizers": kept}}, lane)


def expect_back(draft: Draft, node: Node, *, emptied: bool = False, cost: str | None = None) -> None:
    """Remember that we took a member away, so that nothing else goes until it is back."""
    member = node.frontend or node.backend
    absence = memory.Absence(
        pod_uid=node.pod.uid if node.pod else None,
        last_start=member.last_start if member else None,
        emptied=emptied,
        cost=cost,
    )
    draft.memory.absences.setdefault(node.name, absence)

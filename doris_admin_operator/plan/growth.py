"""Growing claims, and telling a growth that is slow from one that will not end."""

from decimal import Decimal

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.checks import quantity
from doris_admin_operator.plan import actions, clock, pods, steps, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster

# Kubernetes 1.31 renamed the last two to the first two.
_REFUSED = ("ControllerResizeInfeasible", "NodeResizeInfeasible", "ControllerResizeFailed", "NodeResizeFailed")
_ERRORS = ("ControllerResizeError", "NodeResizeError")
_AWAITS_NODE = "FileSystemResizePending"
_MESSAGE_LIMIT = 300


def requested(claim_or_template: kinds.Object) -> Decimal:
    return quantity.parse(size(claim_or_template) or 0)


def size(claim_or_template: kinds.Object) -> str | None:
    resources = claim_or_template["spec"].get("resources") or {}
    return (resources.get("requests") or {}).get("storage")


def grow(draft: Draft, each: Roster, templates: dict[str, kinds.Object]) -> bool:
    """Grow the claims to their templates' size. It needs no Doris. Returns whether all of them have accepted it."""
    accepted, growing = True, []
    for node in each.running:
        for claim in node.claims:
            template = templates.get(claim.name.removesuffix(f"-{node.name}"))
            if template is None or claim.terminating or _status(claim).get("phase") != "Bound":
                continue
            if requested(claim.body) < requested(template):
                accepted &= _request(draft, node, claim, template)
            elif _capacity(claim) < requested(claim.body) and _is_growing(draft, node, claim, template):
                growing.append(claim.name)
    if growing:
        message = f"{wording.count(len(growing), 'claim')} still growing: {wording.listing(growing)}."
        draft.working_on(each.group.key, "GrowingVolumes", message)
    return accepted


def _request(draft: Draft, node: Node, claim: pods.Claim, template: kinds.Object) -> bool:
    """Returns whether the claim needs nothing more, which is when a person has excused it."""
    wanted = size(template)
    if _is_excused(draft, claim):
        return True
    outcome = draft.outcome(steps.write_key(steps.Reason.GROW_VOLUME, kinds.CLAIM, claim.name))
    if outcome and outcome.refused:
        storage_class = claim.body["spec"].get("storageClassName")
        advice = f"Set allowVolumeExpansion on the storage class {storage_class}"
        _hold(draft, node, claim, f"cannot grow to {wanted}: {outcome.error}", advice)
    _ask_for(draft, claim, wanted)
    return False


def _is_growing(draft: Draft, node: Node, claim: pods.Claim, template: kinds.Object) -> bool:
    """Whether a claim that is smaller than its request is worth waiting for. If it is not, this says why."""
    if (node.pod is None and _condition(claim, _AWAITS_NODE)) or _is_excused(draft, claim):
        # A file system grows only while it is mounted.
        return False
    found = _obstacle(draft, node, claim)
    if found is None:
        return True
    cause, advice = f"does not grow to {size(claim.body)}: {found[0]}", found[1]
    if _capacity(claim) >= requested(template):
        draft.warn("VolumeNotGrown", f"{claim.name} has the size that the spec asks for, but {cause}")
        return False
    outcome = draft.outcome(steps.write_key(steps.Reason.GROW_VOLUME, kinds.CLAIM, claim.name))
    if _is_refused(claim) and requested(template) < requested(claim.body):
        # Kubernetes tries again when the request is lowered, if it is new enough to allow that.
        _ask_for(draft, claim, size(template))
        if not (outcome and outcome.refused):
            return True
    _hold(draft, node, claim, cause, advice)
    return False


def _obstacle(draft: Draft, node: Node, claim: pods.Claim) -> tuple[str, str] | None:
    """Why the claim will not grow by itself, and what a person can do. None while it still may."""
    error = next(filter(None, (_condition(claim, name) for name in _ERRORS)), {})
    words = str(error.get("message") or "")[:_MESSAGE_LIMIT].rstrip(".")
    if _is_refused(claim):
        return f"its storage driver refuses{f' ({words})' if words else ''}.", "Ask for a size that the driver allows"
    since = _growing_since(draft, claim)

    def has_lasted(condition: kinds.Object, seconds: float) -> bool:
        began = max(since, clock.latest(condition.get("lastTransitionTime")))
        return bool(condition) and draft.has_passed(began + seconds)

    if has_lasted(error, draft.timings.stall):
        return f"its storage driver keeps failing ({words}).", "Remove the cause"
    if has_lasted(_condition(claim, _AWAITS_NODE), draft.timings.startup):
        restart = f"{names.RESTART_PREFIX}{node.lane}"
        advice = f"If its driver does that only at a pod's start, restart the group with the annotation {restart}"
        return "its disk has grown, but its file system has not.", advice
    if draft.has_passed(since + draft.timings.repair):
        return f"it has not in an hour{f' ({words})' if words else ''}.", "See the claim's events for what it waits for"
    return None


def _is_refused(claim: pods.Claim) -> bool:
    """Whether the driver has refused the size that is asked for now, and not only an earlier one."""
    status = _status(claim)
    tried = (status.get("allocatedResources") or {}).get("storage")
    is_current = tried is None or quantity.parse(tried) == requested(claim.body)
    return is_current and (status.get("allocatedResourceStatuses") or {}).get("storage") in _REFUSED


def _growing_since(draft: Draft, claim: pods.Claim) -> float:
    """When the claim asked for its size. Kubernetes does not record that, so one that we did not grow is dated now."""
    note = (claim.body["metadata"].get("annotations") or {}).get(names.GROWING_SINCE, "")
    noted_size, _, stamp = note.partition(" ")
    try:
        if stamp and quantity.parse(noted_size) == requested(claim.body):
            return clock.latest(stamp)
    except ValueError:
        pass
    message = f"Noting that the claim {claim.name} is growing."
    actions.patch(draft, steps.Reason.RECORD, message, claim.body, _dated(draft, size(claim.body)), lane=claim.name)
    return draft.now


def _ask_for(draft: Draft, claim: pods.Claim, wanted: str | None) -> None:
    changes = _dated(draft, wanted) | {"spec": {"resources": {"requests": {"storage": wanted}}}}
    message = f"Growing the claim {claim.name} to {wanted}."
    actions.patch(draft, steps.Reason.GROW_VOLUME, message, claim.body, changes, lane=claim.name)


def _dated(draft: Draft, wanted: str | None) -> kinds.Object:
    return {"metadata": {"annotations": {names.GROWING_SINCE: f"{wanted} {clock.stamp(draft.now)}"}}}


def _hold(draft: Draft, node: Node, claim: pods.Claim, cause: str, advice: str) -> None:
    message = (
        f"{claim.name} {cause} {advice}, or put the size back in {node.roster.group.field} under the annotation "
        f"{names.ALLOW_VOLUME_CHANGE}=true."
    )
    draft.holds.append(Hold(Guard.VOLUME_CAN_GROW, claim.name, message, group=node.lane))


def _is_excused(draft: Draft, claim: pods.Claim) -> bool:
    return draft.override_for(Hold(Guard.VOLUME_CAN_GROW, claim.name, "").override, claim.uid) is not None


def _status(claim: pods.Claim) -> kinds.Object:
    return claim.body.get("status") or {}


def _capacity(claim: pods.Claim) -> Decimal:
    return quantity.parse((_status(claim).get("capacity") or {}).get("storage", 0))


def _condition(claim: pods.Claim, name: str) -> kinds.Object:
    listed = _status(claim).get("conditions") or ()
    return next((each for each in listed if (each.get("type"), each.get("status")) == (name, "True")), {})

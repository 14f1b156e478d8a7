"""The claims of members that have left, and the changes that claims cannot follow."""

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import actions, growth, placement, snapshot, steps, wording
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import fingerprint


def left_behind(each: Roster) -> list[Node]:
    return [node for node in each if node.ordinal >= each.size and node.claims and node.pod is None]


def release(draft: Draft) -> None:
    """Delete a claim only when its pod is gone and Doris, which is known, no longer lists its member."""
    if draft.doris is None:
        return
    draft.memory.drained &= {node.name for node in draft.nodes() if node.claims}
    for each in draft.rosters:
        for node in left_behind(each):
            if node.member or node.namesake or node.ordinal < each.live_replicas:
                continue
            overrides = _verdict(draft, node)
            for claim in node.claims if overrides is not None else ():
                message = f"Deleting the claim {claim.name}: {node.name} has left Doris."
                actions.delete_claim(draft, steps.Reason.DELETE_VOLUME, message, claim, node.lane, overrides or ())


def _verdict(draft: Draft, node: Node) -> tuple[str, ...] | None:
    """The overrides under which its claims are deleted, or None to keep them."""
    if node.role != Role.FE:
        is_done = node.roster.group.deletes_drained_volumes and node.name in draft.memory.drained and not node.wanted
        return () if is_done and _nothing_is_missing(draft, node) else None
    if node.name in draft.memory.frontends or any(claim.terminating for claim in node.claims):
        return ()
    return draft.clear(node, (volume_is_ours,)) if node.wanted else None


def _nothing_is_missing(draft: Draft, node: Node) -> bool:
    """A backend that somebody dropped in mid-drain is gone from the list too, and may have taken a last replica."""
    if node.role == Role.COMPUTE:
        return True
    tablets = draft.read(snapshot.TABLET_HEALTH)
    if isinstance(tablets, snapshot.Unreadable):
        return False
    if tablets.unrecoverable:
        draft.memory.drained.discard(node.name)
    return not tablets.unrecoverable


def volume_is_ours(draft: Draft, node: Node) -> Hold | None:
    """A claim that is older than every running FE's may be all that is left of an earlier cluster."""
    founded = min((claim.created for other in node.roster if other.member for claim in other.claims), default=0.0)
    oldest = min(node.claims, key=lambda claim: claim.created)
    if oldest.created >= founded - 1:
        return None
    message = (
        f"{node.name} cannot start on the claim {oldest.name}, which is older than this cluster and may hold an "
        "earlier one's metadata. Move it away, or use the override to delete it."
    )
    return Hold(Guard.VOLUME_IS_OURS, node.name, message)


def would_wake_empty(draft: Draft, each: Roster, wanted: kinds.Object) -> bool:
    """A roll empties one pod at a time, under its guards. Waking on other volumes would empty them all at once."""
    left = draft.memory.asleep.get(each.group.key)
    if not left or not any(node.claims for node in each.running) or draft.cluster.allows_volume_change:
        return False
    kept = each.irreplaceable(wanted)
    if each.conf and each.conf.as_apache_reads and _has_same_config(each):
        # A memory may name the main file's paths where the custom file's are in force.
        kept |= each.templates_at(wanted, list(left))
    lost = [f"{path} on the volume {name}" for path, name in sorted(left.items() - kept.items())]
    if lost:
        message = (
            f"{each.group.field} would wake empty: its data is in {wording.listing(lost)}, where it would not look. "
            "Put the volume and the path in its config back, and change them while the cluster is awake."
        )
        draft.problems.append(Remark("InvalidVolumeChange", message, each.group.key))
    return bool(lost)


def _has_same_config(each: Roster) -> bool:
    template = each.live["spec"]["template"] if each.live else {"metadata": {}}
    applied = fingerprint.from_annotations(template["metadata"].get("annotations"))
    return applied is not None and each.conf is not None and each.conf.has_digest(applied.config)


def can_change(draft: Draft, each: Roster, templates: dict[str, kinds.Object]) -> bool:
    """Kubernetes cannot shrink a claim or move it to another class."""
    faults = []
    for name, live in each.claim_templates.items():
        wanted = templates.get(name, live)
        classes = live["spec"].get("storageClassName"), wanted["spec"].get("storageClassName")
        claims = placement.claims_of(each, name)
        if (
            claims
            and classes[0] is None
            and not any(claim.body["spec"].get("storageClassName") or placement.has_disk(claim) for claim in claims)
        ):
            continue
        # A template with no class stands for the class that its claims were given.
        given = {claim.body["spec"].get("storageClassName") for claim in claims if placement.has_disk(claim)}
        if growth.requested(wanted) < growth.requested(live):
            faults.append(f"{name} cannot shrink from {growth.size(live)} to {growth.size(wanted)}")
        elif classes[0] != classes[1] and not (classes[0] is None and given - {None} == {classes[1]}):
            was = classes[0] or min(filter(None, given), default=None)
            faults.append(f"{name} cannot move from storage class {was} to {classes[1]}")
    if faults:
        message = f"{each.group.field}: the volume {wording.listing(faults)}. Put it back."
        draft.problems.append(Remark("InvalidVolumeChange", message, each.group.key))
    return not faults

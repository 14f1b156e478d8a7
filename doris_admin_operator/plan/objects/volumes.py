"""The claims of members that have left, and the changes that claims cannot follow."""

from collections.abc import Iterable

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.facts import placement
from doris_admin_operator.plan.guards import checking, checklists
from doris_admin_operator.plan.model import actions, snapshot, stages, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.render import fingerprint


def release(draft: stages.Sized) -> None:
    """Delete a claim only when its pod is gone and Doris, which is known, no longer lists its member."""
    if draft.doris is None:
        return
    draft.memory.drained &= {node.name for node in draft.nodes() if node.claims}
    for roster in draft.rosters:
        for node in roster.left_behind:
            if node.member or node.namesake or node.ordinal < roster.live_replicas:
                continue
            overrides = _may_delete_under(draft, node)
            for claim in node.claims if overrides is not None else ():
                message = f"Deleting the claim {claim.name}: {node.name} has left Doris."
                actions.delete_claim(draft, Reason.DELETE_VOLUME, message, claim, node.group_key, overrides or ())


def _may_delete_under(draft: Draft, node: Node) -> tuple[str, ...] | None:
    """The overrides under which its claims are deleted, or None to keep them."""
    if node.role != Role.FE:
        spare = draft.memory.spares.get(node.group_key)
        is_spare = spare is not None and spare.pod == node.name and spare.has_own_claims
        holds_nothing = node.name in draft.memory.drained or (is_spare and spare is not None and not spare.joined)
        is_done = (is_spare or node.roster.group.deletes_drained_volumes) and holds_nothing and not node.wanted
        return () if is_done and _nothing_is_missing(draft, node) else None
    if node.name in draft.memory.frontends or any(claim.terminating for claim in node.claims):
        return ()
    cleared = draft.record(checking.check(draft, node, checklists.DELETE_FRONTEND_VOLUME)) if node.wanted else None
    return cleared.overrides if cleared else None


def _nothing_is_missing(draft: Draft, node: Node) -> bool:
    """Whether every tablet still has a good replica.

    A backend that somebody dropped in mid-drain is gone from the list too, and may have taken a last replica.
    """
    if node.role == Role.COMPUTE:
        return True
    tablets = draft.read(snapshot.TABLET_HEALTH)
    if isinstance(tablets, snapshot.Unreadable):
        return False
    if tablets.unrecoverable:
        draft.memory.drained.discard(node.name)
    return not tablets.unrecoverable


def would_wake_empty(draft: Draft, roster: Roster, wanted: kinds.Object) -> bool:
    """Whether a hibernated group would wake without its data.

    If so, this reports it. A roll empties one pod at a time, under its guards. Waking on other volumes would empty them
    all at once.
    """
    left = draft.memory.asleep.get(roster.key)
    if not left or not any(node.claims for node in roster.running) or draft.cluster.allows_volume_change:
        return False
    kept = roster.irreplaceable(wanted)
    if roster.conf and roster.conf.as_apache_reads and _has_same_config(roster):
        # A memory may name the main file's paths where the custom file's are in force.
        kept |= roster.templates_at(wanted, list(left))
    lost = [f"{path} on the volume {name}" for path, name in sorted(left.items() - kept.items())]
    if lost:
        message = (
            f"{roster.group.field} would wake empty: its data is in {wording.listing(lost)}, where it would not look. "
            "Put the volume and the path in its config back, and change them while the cluster is awake."
        )
        draft.spec_error(Reason.INVALID_VOLUME_CHANGE, message, roster.key)
    return bool(lost)


def _has_same_config(roster: Roster) -> bool:
    template = roster.live["spec"]["template"] if roster.live else {"metadata": {}}
    applied = fingerprint.from_annotations(template["metadata"].get("annotations"))
    return applied is not None and roster.conf is not None and roster.conf.has_digest(applied.config)


def would_start_empty(draft: Draft, roster: Roster, wanted: kinds.Object, templates: Iterable[str]) -> bool:
    """Whether the spec leaves out claims that the group has, and looks for its data on others or on none.

    This is for claims that do not say what they hold. The guard `data_stays_on_claim` judges the others.
    """
    if roster.key not in draft.memory.from_claims or roster.conf is None or draft.cluster.allows_volume_change:
        return False
    if placement.recorded(roster):
        return False
    kept = {placement.template_of(node, claim) for node in roster for claim in node.claims if not claim.terminating}
    unused, data = sorted(kept.difference(templates)), roster.irreplaceable(wanted).values()
    if not unused or (data and kept.issuperset(data)) or roster.role == Role.BROKER:
        return False
    message = (
        f"{roster.group.field} would start empty: it has claims of the volume {wording.listing(unused)}, which the "
        "spec does not name. Put that volume back, or delete its claims."
    )
    draft.spec_error(Reason.INVALID_VOLUME_CHANGE, message, roster.key)
    return True

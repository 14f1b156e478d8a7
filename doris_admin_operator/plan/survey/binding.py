"""Making the memory that of this resource.

While a volume with its data is left, or its pods run on, a resource that is applied again is the cluster that it was.
With nothing left, it is a new cluster. With no memory, `kept_claims` works it out.
"""

import dataclasses

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import override_life, ownership, placement
from doris_admin_operator.plan.model import last_status, memory, snapshot, stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.instructions import entries
from doris_admin_operator.plan.model.memory_view import MemoryView
from doris_admin_operator.plan.model.roster import Node


def without_stale_memory(seen: snapshot.Snapshot) -> snapshot.Snapshot:
    """The snapshot with no memory, if that is of an earlier cluster of which nothing is left."""
    if seen.memory is None or not ownership.is_new_resource(seen) or ownership.anything_survives(seen):
        return seen
    return seen if _has_data(seen, seen.memory) else dataclasses.replace(seen, memory=None)


def _has_data(seen: snapshot.Snapshot, remembered: MemoryView) -> bool:
    """Whether a claim is left, other than those known to hold only logs or a cache, or never to have been used."""
    prefixes = {
        f"{template}-{groups.group_for_key(seen.cluster, key).statefulset}-": holds_data
        for key, templates in remembered.claim_templates.items()
        for template, holds_data in templates.items()
    }

    def holds_data(claim: kinds.Object) -> bool:
        meta = claim["metadata"]
        is_unknown = not remembered.claim_templates or placement.RECORD in (meta.get("annotations") or ())
        return next((holds for prefix, holds in prefixes.items() if meta["name"].startswith(prefix)), is_unknown)

    return any(holds_data(body) for body in seen.objects.claims if not ownership.is_going(seen, body))


def bind(draft: stages.Configured) -> stages.Bound:
    """Bind the memory to this resource, and retire each request that was made for an earlier occasion."""
    remembered, given = draft.memory, entries(draft.cluster, names.OVERRIDE)
    remembered.overrides = {entry: occasion for entry, occasion in remembered.overrides.items() if entry in given}
    _rebind(draft)
    if draft.seen.memory is None:
        _spend_old_requests(draft)
        _recall_balancer(draft)
    _lapse_overrides_on_edit(draft)
    return stages.Bound(draft)


def _rebind(draft: Draft) -> None:
    """Make the memory that of this resource. Generations start again, and a restore tool changes every UID."""
    remembered = draft.memory
    if ownership.is_new_resource(draft.seen):
        remembered.returning = sorted(remembered.claim_templates)
        remembered.repair_mark = None
        _spend_all_overrides(draft)
        for node in draft.nodes(groups.Role.FE):
            _follow_restored_claim(draft, node)
    remembered.resource_uid = draft.cluster.uid
    if draft.seen.objects.memory:
        remembered.config_map_uid = draft.seen.objects.memory["metadata"]["uid"]


def _follow_restored_claim(draft: Draft, node: Node) -> None:
    """Note that an FE's metadata is on its restored claim, which has a new UID.

    Otherwise the FE would count as one that has lost its metadata, and be dropped and emptied.
    """
    known, templates = draft.memory.frontends.get(node.name), draft.memory.claim_templates.get(node.group_key, {})
    kept = [
        claim
        for claim in node.claims
        if templates.get(claim.name.removesuffix(f"-{node.name}"), not templates) and not claim.terminating
    ]
    if known and kept and not node.has(known.storage):
        dropped_on = kept[0].uid if known.dropped_on == known.storage else known.dropped_on
        draft.memory.frontends[node.name] = known.model_copy(update={"storage": kept[0].uid, "dropped_on": dropped_on})


def _spend_all_overrides(draft: Draft) -> None:
    """Retire every override that a re-applied resource brings along: each was given for an earlier occasion."""
    used = {entry for entry, occasion in draft.memory.overrides.items() if occasion != override_life.LAPSED}
    draft.memory.overrides = {
        entry: "before the deletion" if entry in used else override_life.LAPSED
        for entry in override_life.passing(draft)
    }


def _lapse_overrides_on_edit(draft: Draft) -> None:
    generation, offered = draft.cluster.generation, draft.memory.offered
    draft.memory.overrides |= {
        entry: override_life.LAPSED
        for entry in override_life.unused(draft)
        if offered.get(entry, generation) != generation
    }


def _spend_old_requests(draft: Draft) -> None:
    """Count each replacement and override as used, where there is no memory.

    It may have been used already, and must not destroy data twice.
    """
    draft.memory.replacements.update(entries(draft.cluster, names.REPLACE))
    if draft.seen.objects.memory or any(node.claims or node.pod for node in draft.nodes()):
        draft.memory.overrides.update(dict.fromkeys(entries(draft.cluster, names.OVERRIDE), "before adoption"))


def _recall_balancer(draft: Draft) -> None:
    """Take a pause of the balancer from status. With the memory lost in mid-roll, it would pass for the user's own."""
    if paused := last_status.status(draft.seen.resource).get("pausedSettings"):
        draft.memory.balancer = {key: key not in paused for key in memory.BALANCER_SETTINGS}

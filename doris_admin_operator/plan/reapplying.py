"""A resource that was deleted and is applied again.

While a volume with its data is left, or its pods run on, it is the cluster that it was. The memory is bound to the new
resource, each StatefulSet is made again from its blueprint, and only then is the spec looked at, as after any edit.
With nothing left, it is a new cluster. With no memory, `kept_claims` works it out.
"""

import dataclasses
from collections.abc import Iterator

from doris_admin_operator.api import kinds, limits
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan import (
    adoption,
    blueprints,
    clock,
    companions,
    conf_copies,
    identity,
    memory,
    objects,
    overrides,
    placement,
    quorum,
    snapshot,
    wording,
)
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.roster import Node, Roster

_LANE = "reapplying"
_RESTORED_BY_VELERO = "velero.io/restore-name"


def without_stale_memory(seen: snapshot.Snapshot) -> snapshot.Snapshot:
    """The snapshot with no memory, if that is of an earlier cluster of which nothing is left."""
    if seen.memory is None or not _is_new_resource(seen) or _anything_survives(seen):
        return seen
    return seen if _has_data(seen, seen.memory) else dataclasses.replace(seen, memory=None)


def _is_new_resource(seen: snapshot.Snapshot) -> bool:
    """Whether the memory was written for an earlier resource of this name."""
    if seen.memory is None:
        return False
    if seen.memory.resource_uid:
        return seen.memory.resource_uid != seen.cluster.uid
    bodies = (seen.objects.memory, *seen.objects.statefulsets)
    return not any(owner["uid"] == seen.cluster.uid for body in bodies if body for owner in _owners(body))


def _owners(body: kinds.Object) -> list[kinds.Object]:
    return body["metadata"].get("ownerReferences") or []


def _is_going(seen: snapshot.Snapshot, body: kinds.Object) -> bool:
    """Whether it is being deleted, or is about to be because its owner is gone."""
    key = seen.cluster.key
    for owner in _owners(body):
        if (owner["kind"], owner["name"]) == (key.kind.name, key.name) and owner["uid"] != seen.cluster.uid:
            return True
        if owner["kind"] == kinds.STATEFUL_SET.name:
            statefulsets = (each for each in seen.objects.statefulsets if each["metadata"]["uid"] == owner["uid"])
            if all(_is_going(seen, each) for each in statefulsets):
                return True
    return "deletionTimestamp" in body["metadata"]


def _anything_survives(seen: snapshot.Snapshot) -> bool:
    return not all(_is_going(seen, body) for body in (*seen.objects.statefulsets, *seen.objects.pods))


def _has_data(seen: snapshot.Snapshot, remembered: memory.Memory) -> bool:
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

    return any(holds_data(body) for body in seen.objects.claims if not _is_going(seen, body))


def rebind(draft: Draft) -> None:
    """Make the memory that of this resource. Generations start again, and a restore tool changes every UID."""
    remembered = draft.memory
    if _is_new_resource(draft.seen):
        remembered.returning = sorted(remembered.claim_templates)
        remembered.repair_mark = None
        overrides.spend_all(draft)
        for node in draft.nodes(groups.Role.FE):
            _follow_restored_claim(draft, node)
    remembered.resource_uid = draft.cluster.uid
    if draft.seen.objects.memory:
        remembered.config_map_uid = draft.seen.objects.memory["metadata"]["uid"]


def _follow_restored_claim(draft: Draft, node: Node) -> None:
    """Or the FE would count as one that has lost its metadata, and be dropped and emptied."""
    known, templates = draft.memory.frontends.get(node.name), draft.memory.claim_templates.get(node.lane, {})
    kept = [
        claim
        for claim in node.claims
        if templates.get(claim.name.removesuffix(f"-{node.name}"), not templates) and not claim.terminating
    ]
    if known and kept and not node.has(known.storage):
        known.dropped_on = kept[0].uid if known.dropped_on == known.storage else known.dropped_on
        known.storage = kept[0].uid


def must_wait(draft: Draft) -> bool:
    """Whether objects are still going or coming that decide which cluster this is. Nothing is stored meanwhile."""
    seen = draft.seen
    if seen.memory is not None and not _is_new_resource(seen):
        return False
    is_stale = seen.memory is None and seen.objects.memory is not None
    return _awaits_deletions(draft) or _awaits_restore(draft) or (is_stale and companions.clear_leftovers(draft))


def _awaits_deletions(draft: Draft) -> bool:
    seen, found = draft.seen, draft.seen.objects
    waits_for_all = seen.memory is None and not _anything_survives(seen)
    bodies = (*found.statefulsets, *found.pods, *found.claims) if waits_for_all else found.statefulsets
    going = [f"{body['kind']} {body['metadata']['name']}" for body in bodies if _is_going(seen, body)]
    if not going or (seen.memory is None and not waits_for_all):
        return False
    message = f"The cluster starts once the deleted resource's {wording.listing(going)} is gone."
    if not draft.has_passed(_created(seen.resource) + draft.timings.startup):
        draft.working_on(_LANE, "WaitingForDeletion", message)
    elif any(not claim.terminating for node in draft.nodes() for claim in node.claims):
        return False
    else:
        advice = "Remove its finalizer, or if it is a pod whose node is lost, delete it with --force."
        draft.troubles.append(Remark("WaitingForDeletion", f"{message} {advice}"))
    adoption.release_deleted_claims(draft)
    return True


def _awaits_restore(draft: Draft) -> bool:
    """A pod that started before its claim was restored would get an empty one, which the tool then leaves alone."""
    found = draft.seen.objects
    arrived = max((_created(body) for body in (found.memory, *found.claims) if body), default=0)
    stored = memory.load(found.memory)
    if found.memory and stored and stored.config_map_uid not in (None, found.memory["metadata"]["uid"]):
        awaited = wording.listing(missing) if (missing := list(_missing(draft, stored))) else None
        patience = draft.timings.startup
    elif found.memory or found.statefulsets or found.pods:
        return False
    elif found.claims:
        awaited, patience = "more claims", draft.timings.election
    else:
        awaited = "its claims" if _RESTORED_BY_VELERO in draft.cluster.labels else None
        arrived, patience = _created(draft.seen.resource), draft.timings.startup
    if awaited is None or draft.has_passed(arrived + patience):
        return False
    message = f"The cluster is being restored, and waits until {clock.stamp(arrived + patience)} for {awaited}."
    draft.working_on(_LANE, "WaitingForRestore", message)
    return True


def _missing(draft: Draft, stored: memory.Memory) -> Iterator[str]:
    """What a restored memory says that the cluster had, and is not there."""
    found = draft.seen.objects
    present = {body["metadata"]["name"] for body in found.claims}
    for key, templates in stored.claim_templates.items():
        statefulset = groups.group_for_key(draft.cluster, key).statefulset
        for pod in (f"{statefulset}-{ordinal}" for ordinal in range(stored.sizes.get(key, 0))):
            expected = (f"{template}-{pod}" for template, holds_data in templates.items() if holds_data)
            yield from (f"claim {name}" for name in expected if name not in present and pod not in stored.renewals)
    if stored.claim_templates and found.blueprints is None and draft.seen.memory is not None:
        yield f"Secret {draft.cluster.key.companion(blueprints.PURPOSE)}"


def _created(body: kinds.Object) -> float:
    return clock.parse(body["metadata"].get("creationTimestamp"))


def start_as_it_was(draft: Draft) -> bool:
    """Make each StatefulSet again. Returns whether their pods are still starting, so that no edit may begin."""
    returning = draft.memory.returning
    if returning is None:
        return False
    starting = [each for each in draft.rosters if each.group.key in returning and _is_starting(draft, each)]
    for each in starting:
        draft.working_on(each.group.key, "Returning", f"{each.group.field} starts as it was before the deletion.")
    if starting:
        adoption.release_deleted_claims(draft)
    draft.memory.returning = None if draft.doris and not starting else sorted(each.group.key for each in starting)
    return bool(starting)


def _is_starting(draft: Draft, each: Roster) -> bool:
    if each.live is None:
        blueprint = draft.once(blueprints.PURPOSE, lambda: blueprints.stored(draft)).get(each.group.key)
        return blueprint is not None and blueprints.rebuild(draft, each, blueprint)
    if conf_copies.of_template(each) not in (None, *objects.by_name(draft.seen.objects.conf_copies)):
        # No pod can start until an ordinary plan has made the copy again.
        return False
    nodes = [each.node(ordinal) for ordinal in range(min(each.live_replicas, each.size))]
    if not any(_is_on_its_way(draft, node) for node in nodes):
        return False
    return not draft.has_passed(max(_created(each.live), _created(draft.seen.resource)) + draft.timings.startup)


def _is_on_its_way(draft: Draft, node: Node) -> bool:
    """A pod that is down may be restarted past most guards, so one that is only starting must not be taken for that."""
    if node.pod is None or _is_going(draft.seen, node.pod.body):
        return True
    if node.pod.ready:
        # Until its next heartbeat Doris has it for dead, and a guard would call a person for that.
        is_unseen = node.member is not None and not node.alive
        return is_unseen and not draft.has_passed(node.pod.readiness_changed + 3 * draft.timings.heartbeat)
    if _is_stuck(draft, node):
        return False
    needed = draft.nodes(groups.Role.FE, groups.Role.META_SERVICE)
    return draft.doris is not None or not draft.once(_is_stuck, lambda: any(_is_stuck(draft, each) for each in needed))


def _is_stuck(draft: Draft, node: Node) -> bool:
    pod = node.pod
    return pod is not None and bool(
        pod.failure or pod.unschedulable or pod.debugged or identity.waits_empty(draft, node)
    )


def remember(draft: Draft) -> None:
    """Prepare for a deletion: note what only a running Doris, or the objects that go with the resource, can tell."""
    remembered, noted = draft.memory, {}
    for each in (each for each in draft.rosters if each.group.key in remembered.sizes):
        key, earlier = each.group.key, remembered.claim_templates.get(each.group.key)
        if each.live is None and earlier is None:
            continue
        noted[key] = earlier or {}
        if each.live and each.conf:
            data = each.irreplaceable(each.live).values()
            noted[key] = {template: template in data for template in each.claim_templates}
    remembered.claim_templates = noted
    remembered.autoscaled = {
        each.group.key: min(each.wanted, limits.REPLICAS)
        for each in draft.rosters
        if each.group.autoscaling and each.live and each.wanted != each.size
    }
    if draft.doris:
        remembered.followers = [node.name for node in draft.nodes(groups.Role.FE) if quorum.votes(node.member)]
    blueprints.record(draft)
    companions.label_claims(draft)

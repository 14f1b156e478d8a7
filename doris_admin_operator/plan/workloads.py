"""Each group's StatefulSet, at the size that the earlier stages found safe."""

from collections.abc import Iterable, Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import (
    actions,
    adoption,
    compute_identity,
    growth,
    inputs,
    kept_claims,
    objects,
    steps,
    volumes,
    wal_check,
    wording,
)
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Roster
from doris_admin_operator.render import default_volumes, statefulset, storage

_TAKEN_OVER = ("template", "updateStrategy", "persistentVolumeClaimRetentionPolicy")
_ON_DELETE = {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}}
_APACHE_ROLL = "doris.disaggregated.cluster/graceful-action"
_TEMPLATES = "volumeClaimTemplates"


def converge(draft: Draft) -> None:
    adoption.release_deleted_claims(draft)
    for each in draft.rosters:
        if not _converge(draft, each):
            # A pod that went now would come back from the old template, or not at all.
            draft.postpone_restarts(each.group.key)


def _converge(draft: Draft, each: Roster) -> bool:
    """Returns whether the StatefulSet is as wanted, and its controller knows it."""
    live, lane = each.live, each.group.key
    replicas = 0 if each.stopped else each.size
    if live and "deletionTimestamp" in live["metadata"]:
        draft.working_on(lane, "Recreating", f"StatefulSet {each.group.statefulset} is being replaced.")
        return False
    if each.fingerprint is None or each.conf is None:
        _without_template(draft, each, replicas)
        return False
    facts = _facts(draft, each, replicas)
    wanted, templates = draft.seen.memo.call(
        lane, _render, draft.cluster, each.group, each.conf, facts, each.default_claims
    )
    wanted = objects.with_digest(draft, wanted)
    if live is None:
        is_due = not each.stopped or (draft.cluster.hibernate and each.size)
        if not kept_claims.would_start_empty(draft, each, wanted, templates) and is_due:
            _apply(draft, each, _with_templates(wanted, templates.values()))
        return False
    if volumes.would_wake_empty(draft, each, wanted):
        _without_template(draft, each, replicas)
        return False
    if objects.belongs_to_another(draft, live, lane) or _replaces_claim_templates(draft, each, templates):
        return False
    edited = each.live_replicas != replicas or objects.edited_by_others(live, _TAKEN_OVER)
    if not edited and objects.is_current(draft, wanted, live, steps.Reason.UPDATE):
        return each.controller_is_current
    if not objects.take_over(draft, live, _TAKEN_OVER, lane, _stop_other_rolls(live)):
        preconditions = {key: live["metadata"][key] for key in ("uid", "resourceVersion")}
        # Claim templates are immutable, so they are sent as they are.
        body = _with_templates(wanted, each.claim_templates.values())
        _apply(draft, each, body | {"metadata": body["metadata"] | preconditions})
    return False


def _stop_other_rolls(live: kinds.Object) -> kinds.Object:
    """The patch that leaves restarts to us. The Apache operator would resume its own, however much later."""
    changes: kinds.Object = {}
    if live["spec"].get("updateStrategy", {}).get("type") != "OnDelete":
        changes["spec"] = _ON_DELETE
    if _APACHE_ROLL in (live["metadata"].get("annotations") or {}):
        changes["metadata"] = {"annotations": {_APACHE_ROLL: None}}
    return changes


def _render(
    cluster: groups.Cluster,
    group: groups.NodeGroup,
    settings: conf.Conf,
    facts: statefulset.Facts,
    defaults: Sequence[default_volumes.Existing] | None,
) -> tuple[kinds.Object, dict[str, kinds.Object]]:
    """The StatefulSet less its claim templates, and those by name."""
    wanted = statefulset.statefulset(cluster, group, settings, facts, defaults)
    return wanted, {template["metadata"]["name"]: template for template in wanted["spec"].pop(_TEMPLATES, ())}


def _with_templates(body: kinds.Object, templates: Iterable[kinds.Object]) -> kinds.Object:
    listed = [{key: value for key, value in template.items() if key != "status"} for template in templates]
    return body | {"spec": body["spec"] | {_TEMPLATES: listed}} if listed else body


def _facts(draft: Draft, each: Roster, replicas: int) -> statefulset.Facts:
    def conf_of(role: Role) -> conf.Conf | None:
        return next((other.conf for other in draft.of_role(role)), None)

    return statefulset.Facts(
        replicas=replicas,
        founded_cluster_id=kept_claims.founded_cluster_id(draft),
        pods_to_check=wal_check.under_way(draft, each),
        compute_group_name=compute_identity.current_name(draft, each),
        fdb_endpoint=inputs.fdb_endpoint(draft),
        fe_conf=conf_of(Role.FE),
        meta_service_conf=conf_of(Role.META_SERVICE),
        fe_demanded_certificate=inputs.fe_demanded_certificate(draft),
    )


def _replaces_claim_templates(draft: Draft, each: Roster, templates: dict[str, kinds.Object]) -> bool:
    """Claim templates are immutable, so the StatefulSet is deleted and made again around its running pods."""
    assert each.live is not None
    live = each.claim_templates
    if not draft.cluster.allows_volume_change and not volumes.can_change(draft, each, templates):
        return templates.keys() != live.keys()
    has_grown = growth.grow(draft, each, templates)
    if templates.keys() == live.keys():
        serve = all(_still_serves(draft, each, live[name], templates[name]) for name in live)
        if serve or not has_grown:
            return False
    message = f"Replacing StatefulSet {each.group.statefulset} around its pods, for its new volume templates."
    actions.delete(draft, steps.Reason.UPDATE, message, each.live, each.group.key, orphan=True)
    return True


def _still_serves(draft: Draft, each: Roster, live: kinds.Object, wanted: kinds.Object) -> bool:
    """Whether a claim template can stay, with the way back to the Apache operator in mind.

    That operator refuses a compute group whose templates are not the spec's. For any other group it leaves them at
    their first size and hashes them, so new ones would make it restart every pod.
    """
    if live["spec"].get("storageClassName") != wanted["spec"].get("storageClassName"):
        return False
    has, needs = growth.requested(live), growth.requested(wanted)
    if each.role == Role.COMPUTE:
        return has == needs and storage.apache_marks(live) == storage.apache_marks(wanted)
    return has == needs or (has < needs and adoption.has_apache_hash(each) and not _needs_new_claims(draft, each))


def _needs_new_claims(draft: Draft, each: Roster) -> bool:
    expected = len(each.claim_templates)
    return any(
        node.name in draft.memory.renewals or sum(not claim.terminating for claim in node.claims) < expected
        for node in each.running
    )


def _without_template(draft: Draft, each: Roster, replicas: int) -> None:
    """A group that cannot be rendered can still shrink. A removed one wakes for its drain, and goes when empty."""
    if each.live is None:
        _remove_orphans(draft, each)
    elif replicas < each.live_replicas or ((each.group.removed or each.withheld) and replicas > each.live_replicas):
        reason, message = _describe(draft, each, replicas)
        changes = {"spec": {"replicas": replicas}}
        actions.patch(draft, reason, message, each.live, changes, each.group.key, each.overrides)
    elif each.group.removed and not each.size and not any(node.pod or node.member for node in each):
        objects.remove(draft, [each.live], each.group.key)


def _remove_orphans(draft: Draft, each: Roster) -> None:
    """The pods that have left Doris, of a StatefulSet that was deleted around them and cannot be made again."""
    left = (node for node in each if node.ordinal >= each.size and not (node.member or node.namesake))
    if draft.doris:
        objects.remove(draft, [node.pod.body for node in left if node.pod], f"{each.group.key} orphans")


def _apply(draft: Draft, each: Roster, body: kinds.Object) -> None:
    reason, message = _describe(draft, each, body["spec"]["replicas"])
    draft.add(
        steps.Apply(
            reason=reason,
            message=message,
            lane=each.group.key,
            overrides=each.overrides,
            kind=kinds.STATEFUL_SET,
            name=each.group.statefulset,
            body=body,
        )
    )


def _describe(draft: Draft, each: Roster, replicas: int) -> tuple[steps.Reason, str]:
    name, before = each.group.statefulset, each.live_replicas
    if each.live is None:
        return steps.Reason.CREATE, f"Creating StatefulSet {name} with {wording.count(replicas, 'pod')}."
    if replicas == before:
        return steps.Reason.UPDATE, f"Updating StatefulSet {name}."
    if each.stopped:
        return steps.Reason.HIBERNATE, f"Stopping the pods of {name}. Their members and volumes stay."
    if replicas < before:
        return steps.Reason.SCALE_IN, f"Shrinking {name} from {before} to {wording.count(replicas, 'pod')}."
    reason = steps.Reason.WAKE if each.group.key in draft.memory.asleep else steps.Reason.SCALE_OUT
    return reason, f"Growing {name} from {before} to {wording.count(replicas, 'pod')}."

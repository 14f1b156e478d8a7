"""The notes and labels on claims, which outlive the resource, and the claims that no pod can ever use."""

from collections.abc import Mapping

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import claim_moves, fe_claims, ownership, placement, staleness
from doris_admin_operator.plan.facts.placement import Place
from doris_admin_operator.plan.model import actions, pods, stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import default_volumes


def note_host_names(draft: stages.Changed) -> None:
    """Note on the FEs' claims whether their cluster goes by host names."""
    for roster in draft.of_role(groups.Role.FE):
        by_name = bool(draft.memory.host_names)
        if by_name and not (roster.conf and roster.conf.fqdn_mode):
            continue
        for claim in fe_claims.claims(roster):
            if fe_claims.is_marked(claim) != by_name and not claim.terminating:
                message = f"Noting on {claim.name} whether its cluster goes by host names."
                changes = {"metadata": {"annotations": {fe_claims.MARK: "true" if by_name else None}}}
                actions.patch(draft, Reason.RECORD, message, claim.body, changes, f"{claim.name} mark")


def note_contents(draft: stages.Changed) -> None:
    """Note on each claim what it holds, and delete the claims that can never get a disk."""
    for roster in draft.rosters:
        if roster.fingerprint is None or roster.conf is None or roster.live is None:
            continue
        places = placement.in_template(roster)
        if places == placement.wanted_places(draft, roster):
            if not _all_pods_use_other_paths(roster):
                _note_places(draft, roster, places)
            _delete_diskless_claims(draft, roster)


def _all_pods_use_other_paths(roster: Roster) -> bool:
    """Whether an overridden move of a path has reached no pod yet, so that it can still be taken back."""
    assert roster.conf is not None
    paths = set(placement.data_paths(roster.conf))
    settings = [node.conf for node in roster.running if node.pod and node.conf]
    return bool(settings) and not any(paths.issuperset(placement.data_paths(own)) for own in settings)


def _records(places: Mapping[str, Place], defaults: Mapping[str, str] | None) -> dict[str, str]:
    """By claim template, the text of the note on its claims."""
    return {
        place.volume: placement.Record(
            mountPath=place.mount_path,
            paths=sorted(path for path in places if places[path] == place),
            default=place.volume in (defaults or {}).values(),
        ).model_dump_json(by_alias=True)
        for place in places.values()
    }


def _note_places(draft: Draft, roster: Roster, places: Mapping[str, Place]) -> None:
    texts = roster.results.call(roster.key, _records, places, placement.defaults_in_template(roster))
    for node in roster:
        for claim in node.claims:
            text = texts.get(placement.template_of(node, claim))
            noted = placement.record_text(claim)
            if text == noted or claim.terminating or not placement.may_hold_data(node, claim):
                continue
            # Until its pod serves from the new place, the data is where it was, and the edit can be taken back.
            if noted is None or _serves_as_wanted(draft, node):
                changes = {"metadata": {"annotations": {placement.RECORD: text}}}
                message = f"Noting what the claim {claim.name} holds."
                actions.patch(draft, Reason.RECORD, message, claim.body, changes, lane=claim.name)


def _serves_as_wanted(view: View, node: Node) -> bool:
    has, wanted = node.conf, node.roster.conf
    same_paths = has is not None and wanted is not None and placement.data_paths(has) == placement.data_paths(wanted)
    return node.pod_ready and same_paths and node not in staleness.out_of_date(view, node.roster)


def _delete_diskless_claims(draft: Draft, roster: Roster) -> None:
    for node in roster.running:
        outdated = claim_moves.diskless_claims(draft, node) if claim_moves.can_begin(draft, roster) else []
        for claim in node.claims:
            if claim in outdated or (placement.has_no_class(claim) and _is_superseded(node, claim)):
                message = f"Deleting the claim {claim.name}: it never got a disk, and the spec asks for another volume."
                actions.delete_claim(draft, Reason.DELETE_VOLUME, message, claim, claim.name, ())


def _is_superseded(node: Node, claim: pods.Claim) -> bool:
    """Whether the spec now asks for another volume in place of this claim, which has no class."""
    name = placement.template_of(node, claim)
    if template := node.roster.claim_templates.get(name):
        return template["spec"].get("storageClassName") is not None
    return node.pod is not None and name in (default_volumes.from_annotations(node.pod.annotations) or {}).values()


def label(draft: Draft) -> None:
    """Give the claims the labels of all else that outlives the resource, so that one selector finds it all."""
    key = draft.cluster.key
    for claim in (claim for node in draft.nodes() for claim in node.claims):
        if not claim.terminating and not ownership.is_ours(key, claim.body):
            changes = {"metadata": {"labels": names.owned_labels(key)}}
            message = f"Labelling the claim {claim.name}."
            actions.patch(draft, Reason.RECORD, message, claim.body, changes, f"companions {claim.name}")


def release_deleted(draft: Draft) -> None:
    """Let deleted claims go. Nothing else removes the Apache operator's finalizer, and no pod can start on them."""
    for node in draft.nodes():
        for claim in node.claims:
            if claim.terminating:
                actions.remove_apache_finalizer(draft, claim, lane=claim.name)

"""Keeps data on claims: a new group gets default ones, and no edit moves a data path off the claim that holds it."""

import dataclasses
from collections.abc import Mapping, Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.plan import actions, growth, last_copy, placement, pods, staleness, steps
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.placement import Place
from doris_admin_operator.plan.roster import ROLES_WITH_COPIES, Node, Roster
from doris_admin_operator.render import default_volumes, storage

_SECONDS_TO_BIND = 30


def survey(draft: Draft) -> None:
    """Find each group's default claims, and freeze a group whose spec would leave its data behind."""
    for each in draft.rosters:
        if each.conf is None or each.group.removed:
            continue
        each.default_claims = _default_claims(each)
        claims = _claims(draft, each)
        wanted = draft.seen.memo.call(each.group.key, placement.wanted, draft.cluster, each.group, each.conf, claims)
        present = _where_data_is(draft, each)
        overrides = draft.clear_holds([data_stays_on_claim(each, present, wanted)], repr(wanted), each.group.key)
        if overrides is None:
            _freeze(each, present)
            _name_the_last_copy(draft, each)
        else:
            each.overrides += overrides
            _report_uncovered(draft, each, claims)
        _report_missing_class(draft, each)


def converge(draft: Draft) -> None:
    """Note on each claim what it holds, and delete the claims that can never get a disk."""
    for each in draft.rosters:
        if each.fingerprint is None or each.conf is None or each.live is None:
            continue
        places = placement.in_template(each)
        if places == placement.wanted(draft.cluster, each.group, each.conf, _claims(draft, each)):
            if not _all_pods_use_other_paths(each):
                _record(draft, each, places)
            _delete_classless_claims(draft, each)


def data_stays_on_claim(each: Roster, present: Mapping[str, Place], wanted: Mapping[str, Place]) -> Hold | None:
    moved = sorted(path for path, place in present.items() if wanted.get(path) != place)
    if not moved:
        return None
    path, place, field = moved[0], present[moved[0]], each.group.field
    if each.conf and path not in placement.data_paths(each.conf):
        cause = "its .conf file no longer names that path. Put the path back"
    elif path not in wanted and each.group.ephemeral and each.default_claims:
        cause = f"would be on no volume. Remove {field}.ephemeral"
    else:
        cause = f"would start empty. Put the volume {place.volume} back at {place.mount_path}"
    message = (
        f"{field} is not changed: it keeps data in {path} on the volume {place.volume}, and {cause}. "
        "With the override, each pod leaves that data behind when it restarts."
    )
    return Hold(Guard.DATA_STAYS_ON_CLAIM, each.group.statefulset, message)


def _claims(draft: Draft, each: Roster) -> list[storage.Claim]:
    assert each.conf is not None
    arguments = draft.cluster, each.group, each.conf, each.default_claims
    return draft.seen.memo.call(each.group.key, default_volumes.claims, *arguments)


def _default_claims(each: Roster) -> tuple[default_volumes.Existing, ...] | None:
    """The default claims that the group has. None if it began without defaults, and so keeps the volumes it has."""
    if each.live is not None:
        by_path = _defaults_in_template(each)
    else:
        running = (node.pod for node in each if node.pod and not node.pod.terminating)
        marks = [default_volumes.from_annotations(pod.annotations) for pod in running]
        by_path = {path: name for mark in marks for path, name in (mark or {}).items()}
        by_path |= {record.mount_path: name for name, record in placement.recorded(each).items() if record.default}
        if marks and not by_path and all(mark is None for mark in marks):
            return None
    if by_path is None:
        return None
    found = ((name, path, _spec_of(each, name)) for path, name in sorted(by_path.items()))
    return tuple(default_volumes.Existing(name, path, spec) for name, path, spec in found if spec)


def _defaults_in_template(each: Roster) -> dict[str, str] | None:
    assert each.live is not None
    return default_volumes.from_annotations(each.live["spec"]["template"]["metadata"].get("annotations"))


def _spec_of(each: Roster, template: str) -> kinds.Object | None:
    """The spec that a default claim goes on with, so that one which has grown stays as large."""
    if live := each.claim_templates.get(template):
        spec: kinds.Object = live["spec"]
        return spec
    largest = max((claim.body for claim in placement.claims_of(each, template)), key=growth.requested, default=None)
    size = growth.size(largest) if largest else None
    return default_volumes.claim_spec(size) if size else None


def _where_data_is(draft: Draft, each: Roster) -> dict[str, Place]:
    size = each.size if each.live else max(each.size, each.wanted)
    nodes = [node for node in each if node.ordinal < size and (node.pod or node.name not in draft.memory.drained)]
    records, mounted = placement.recorded(nodes), placement.in_template(each)
    found = {path: place for path, place in mounted.items() if place.is_shared and nodes}
    if records:
        return found | {path: Place(name, r.mount_path) for name, r in records.items() for path in r.paths}
    with_disks = {placement.template_of(node, c) for node in nodes for c in node.claims if _may_hold_data(node, c)}
    return found | {path: place for path, place in mounted.items() if place.volume in with_disks}


def _name_the_last_copy(draft: Draft, each: Roster) -> None:
    """So that a person knows before the override that the roll would stop there."""
    holders = (node for node in reversed(each.running) if node.stores_tablets or node.frontend)
    if draft.doris and (node := next(holders, None)) and (hold := last_copy.no_last_copy(draft, node)):
        draft.holds.append(dataclasses.replace(hold, group=node.lane))


def _may_hold_data(node: Node, claim: pods.Claim) -> bool:
    """Kubernetes makes a new template's claim for a running pod too, which never mounts it."""
    is_unused = node.pod is not None and not node.mounts(claim.name) and placement.record_text(claim) is None
    return placement.has_disk(claim) and not is_unused


def _freeze(each: Roster, present: Mapping[str, Place]) -> None:
    """Freeze the group, and let the other stages judge its pods by the paths that they still use."""
    each.freeze()
    if each.conf and each.role in ROLES_WITH_COPIES and not present.keys() <= set(placement.data_paths(each.conf)):
        each.conf = dataclasses.replace(each.conf, data_paths=tuple(_outermost(sorted(present))))


def _outermost(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not any(other != path and storage.holds(other, path) for other in paths)]


def _report_uncovered(draft: Draft, each: Roster, claims: Sequence[storage.Claim]) -> None:
    assert each.conf is not None
    field, contents = each.group.field, default_volumes.contents(each.conf)
    for claim in (claim for claim in claims if claim.is_default):
        size = growth.size({"spec": claim.volume.persistent_volume_claim_spec})
        message = (
            f"{field}.persistentVolumes does not cover {claim.path}, so each pod keeps its {contents[claim.path]} on "
            f"a default claim of {size}, {claim.name}-<pod>. To grow it, add a volume for that path."
        )
        draft.warn("DefaultVolume", message)
    if each.default_claims is not None or each.group.removed or each.group.ephemeral:
        return
    for path in default_volumes.uncovered(draft.cluster, each.group, each.conf):
        message = (
            f"{field} keeps its {contents[path]} in {path} on no volume, and each pod loses them when it is deleted. "
            f"Add a volume for that path to {field}.persistentVolumes, and the pods move to it one at a time. "
            f"To accept the risk, set {field}.ephemeral to true."
        )
        draft.warn("DataOnNoVolume", message)


def _has_no_class(claim: pods.Claim) -> bool:
    """Kubernetes gives a claim the default class as it is made, or as soon as there is one."""
    return claim.body["spec"].get("storageClassName") is None and not (placement.has_disk(claim) or claim.terminating)


def _report_missing_class(draft: Draft, each: Roster) -> None:
    mounted = (claim for name in each.claim_templates for claim in placement.claims_of(each.running, name))
    claim = next(filter(_has_no_class, mounted), None)
    if claim is None or not draft.has_passed(claim.created + _SECONDS_TO_BIND):
        return
    message = (
        f"The claim {claim.name} gets no disk: Kubernetes has no default storage class. Annotate a StorageClass with "
        "storageclass.kubernetes.io/is-default-class=true, or write the volume with a storageClassName in "
        f"{each.group.field}.persistentVolumes."
    )
    draft.troubles.append(Remark("NoDefaultStorageClass", message, each.group.key))


def _all_pods_use_other_paths(each: Roster) -> bool:
    """Whether an overridden move of a path has reached no pod yet, so that it can still be taken back."""
    assert each.conf is not None
    paths = set(placement.data_paths(each.conf))
    settings = [node.conf for node in each.running if node.pod and node.conf]
    return bool(settings) and not any(paths.issuperset(placement.data_paths(own)) for own in settings)


def _record(draft: Draft, each: Roster, places: Mapping[str, Place]) -> None:
    defaults = (_defaults_in_template(each) or {}).values()
    texts = {
        place.volume: placement.Record(
            mountPath=place.mount_path,
            paths=sorted(path for path in places if places[path] == place),
            default=place.volume in defaults,
        ).model_dump_json(by_alias=True)
        for place in places.values()
    }
    for node in each:
        for claim in node.claims:
            text = texts.get(placement.template_of(node, claim))
            noted = placement.record_text(claim)
            if text == noted or claim.terminating or not _may_hold_data(node, claim):
                continue
            # Until its pod serves from the new place, the data is where it was, and the edit can be taken back.
            if noted is None or _serves_as_wanted(draft, node):
                changes = {"metadata": {"annotations": {placement.RECORD: text}}}
                message = f"Noting what the claim {claim.name} holds."
                actions.patch(draft, steps.Reason.RECORD, message, claim.body, changes, lane=claim.name)


def _serves_as_wanted(draft: Draft, node: Node) -> bool:
    has, wanted = node.conf, node.roster.conf
    same_paths = has is not None and wanted is not None and placement.data_paths(has) == placement.data_paths(wanted)
    return node.pod_ready and same_paths and node not in staleness.out_of_date(draft, node.roster)


def _delete_classless_claims(draft: Draft, each: Roster) -> None:
    for node in each.running:
        for claim in node.claims:
            if _has_no_class(claim) and _is_superseded(node, claim):
                message = f"Deleting the claim {claim.name}: it never got a disk, and the spec asks for another volume."
                actions.delete_claim(draft, steps.Reason.DELETE_VOLUME, message, claim, claim.name, ())


def _is_superseded(node: Node, claim: pods.Claim) -> bool:
    name = placement.template_of(node, claim)
    if template := node.roster.claim_templates.get(name):
        return template["spec"].get("storageClassName") is not None
    return node.pod is not None and name in (default_volumes.from_annotations(node.pod.annotations) or {}).values()

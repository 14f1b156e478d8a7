"""Keeping data on claims: a new group gets default ones, and no edit moves a data path off the claim that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.facts import placement
from doris_admin_operator.plan.facts.placement import Place
from doris_admin_operator.plan.guards import checking
from doris_admin_operator.plan.guards.data_stays_on_claim import data_stays_on_claim
from doris_admin_operator.plan.guards.last_copy import last_copy
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model import pods, stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import ROLES_WITH_COPIES, Roster
from doris_admin_operator.render import default_volumes, storage

_SECONDS_TO_BIND = 30


def keep_data_on_claims(draft: stages.PoolsChecked) -> stages.DataKept:
    """Find each group's default claims, and freeze a group whose spec would leave its data behind."""
    for roster in draft.rosters:
        if roster.conf and not roster.group.removed:
            draft = draft.with_rosters(_judge(draft, roster))
    return stages.DataKept(draft)


def _judge(draft: Draft, roster: Roster) -> Roster:
    """The group with its default claims, and frozen if its spec would leave its data behind."""
    roster = replace(roster, default_claims=_default_claims(roster))
    hold = data_stays_on_claim(draft, roster)
    edit = repr(placement.wanted_places(draft, roster)) if hold else ""
    if cleared := draft.record(checking.judge(draft, [hold], roster.key, edit)):
        roster = roster.resting_on(cleared.overrides)
        _report_uncovered(draft, roster, placement.wanted_claims(draft, roster))
    else:
        roster = _frozen(roster, placement.present_places(draft, roster))
        _name_the_last_copy(draft.with_rosters(roster), roster)
    _report_missing_class(draft, roster)
    return roster


def _default_claims(roster: Roster) -> tuple[default_volumes.Existing, ...] | None:
    """The default claims that the group has. None if it began without defaults, and so keeps the volumes it has."""
    if roster.live is not None:
        by_path = placement.defaults_in_template(roster)
    else:
        running = (node.pod for node in roster if node.pod and not node.pod.terminating)
        marks = [default_volumes.from_annotations(pod.annotations) for pod in running]
        by_path = {path: name for mark in marks for path, name in (mark or {}).items()}
        by_path |= {record.mount_path: name for name, record in placement.recorded(roster).items() if record.default}
        if marks and not by_path and all(mark is None for mark in marks):
            return None
    if by_path is None:
        return None
    found = ((name, path, _spec_of(roster, name)) for path, name in sorted(by_path.items()))
    return tuple(default_volumes.Existing(name, path, spec) for name, path, spec in found if spec)


def _spec_of(roster: Roster, template: str) -> kinds.Object | None:
    """The spec that a default claim goes on with, so that one which has grown stays as large."""
    if live := roster.claim_templates.get(template):
        spec: kinds.Object = live["spec"]
        return spec
    bodies = (claim.body for claim in placement.claims_of(roster, template))
    largest = max(bodies, key=pods.requested_bytes, default=None)
    size = pods.requested_size(largest) if largest else None
    return default_volumes.claim_spec(size) if size else None


def _frozen(roster: Roster, present: Mapping[str, Place]) -> Roster:
    """The group frozen, and with the paths that its pods still use, by which the other stages judge them."""
    settings = roster.conf
    if settings and roster.role in ROLES_WITH_COPIES and not present.keys() <= set(placement.data_paths(settings)):
        settings = replace(settings, data_paths=tuple(_outermost(sorted(present))))
    return replace(roster.frozen(), conf=settings)


def _outermost(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not any(other != path and storage.holds(other, path) for other in paths)]


def _name_the_last_copy(draft: Draft, roster: Roster) -> None:
    """Report where the roll would stop, so that a person knows that before the override."""
    node = next((node for node in reversed(roster.running) if node.stores_tablets or node.frontend), None)
    if draft.doris and node and (hold := last_copy(draft, Proposal(Action.REPLACE, node))):
        draft.record(hold.in_group(roster.key))


def _report_uncovered(draft: Draft, roster: Roster, claims: Sequence[storage.Claim]) -> None:
    """Warn of each data path that `persistentVolumes` does not cover."""
    assert roster.conf is not None
    field, contents = roster.group.field, default_volumes.contents(roster.conf)
    for claim in (claim for claim in claims if claim.is_default):
        size = pods.requested_size({"spec": claim.volume.persistent_volume_claim_spec})
        message = (
            f"{field}.persistentVolumes does not cover {claim.path}, so each pod keeps its {contents[claim.path]} on "
            f"a default claim of {size}, {claim.name}-<pod>. To grow it, add a volume for that path."
        )
        draft.warn(Reason.DEFAULT_VOLUME, message)
    if roster.default_claims is not None or roster.group.removed or roster.group.ephemeral:
        return
    for path in default_volumes.uncovered(draft.cluster, roster.group, roster.conf):
        message = (
            f"{field} keeps its {contents[path]} in {path} on no volume, and each pod loses them when it is deleted. "
            f"Add a volume for that path to {field}.persistentVolumes, and the pods move to it one at a time. "
            f"To accept the risk, set {field}.ephemeral to true."
        )
        draft.warn(Reason.DATA_ON_NO_VOLUME, message)


def _report_missing_class(draft: Draft, roster: Roster) -> None:
    mounted = (claim for name in roster.claim_templates for claim in placement.claims_of(roster.running, name))
    claim = next(filter(placement.has_no_class, mounted), None)
    if claim is None or not draft.has_passed(claim.created + _SECONDS_TO_BIND):
        return
    message = (
        f"The claim {claim.name} gets no disk: Kubernetes has no default storage class. Annotate a StorageClass with "
        "storageclass.kubernetes.io/is-default-class=true, or write the volume with a storageClassName in "
        f"{roster.group.field}.persistentVolumes."
    )
    draft.needs_attention(Reason.NO_DEFAULT_STORAGE_CLASS, message, roster.key)

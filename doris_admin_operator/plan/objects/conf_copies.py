"""The copies of the .conf files that pods start from: made before a template names one, deleted once nothing does."""

from collections.abc import Mapping
from typing import NamedTuple

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.facts import group_inputs, ownership
from doris_admin_operator.plan.model import actions, stages
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.objects import applying
from doris_admin_operator.render import conf_copy

_LANE = "conf copies"


def converge(draft: stages.SizesStored) -> stages.CopiesMade:
    """Create and delete copies, in the lanes of the StatefulSets that are to name them."""
    copies = ownership.by_name(draft.seen.objects.conf_copies)
    provided = {roster.key: _provide(draft, roster, copies) for roster in draft.rosters}
    needed = {copy.name for copy in provided.values()} | set(map(group_inputs.conf_copy_of_template, draft.rosters))
    if not copies.keys() <= needed and all(roster.controller_is_current for roster in draft.rosters):
        needed |= {conf_copy.named_by(pod["spec"]) for pod in draft.seen.objects.pods}
        for name in sorted(copies.keys() - needed):
            actions.delete(draft, Reason.RECORD, f"Deleting ConfigMap {name}: no pod uses it.", copies[name], _LANE)
    return stages.CopiesMade(draft.with_unready_templates(key for key, copy in provided.items() if not copy.is_sound))


class _Copy(NamedTuple):
    name: str | None
    """The copy of the group's present files, if it needs that."""
    is_sound: bool
    """Whether a new pod would find its copy, as it was made."""


def _provide(draft: Draft, roster: Roster, copies: Mapping[str, kinds.Object]) -> _Copy:
    """Create or replace the copy of the group's present files, if it needs one."""
    lane, in_template = roster.key, group_inputs.conf_copy_of_template(roster)
    wanted = None
    if roster.conf and conf_copy.is_used(roster.conf):
        wanted = draft.seen.results.call(lane, conf_copy.config_map, draft.cluster, roster.group, roster.conf)
    name: str | None = wanted["metadata"]["name"] if wanted else None
    is_there = not in_template or in_template in copies
    is_frozen_on_another = roster.fingerprint is None and name != in_template
    if is_frozen_on_another and not is_there:
        message = (
            f"No new pod of {roster.group.field} can start: ConfigMap {in_template}, the copy of its .conf files, "
            "was deleted. Put your ConfigMap back as it was, or correct what holds its change."
        )
        # What froze the template stalls the cluster already, and would hide a second reason.
        draft.warn(Reason.CONFIG_COPY_LOST, message)
    if wanted is None or name is None or is_frozen_on_another:
        return _Copy(None, is_there)
    live = copies.get(name)
    if live and any((live.get(key) or {}) != wanted.get(key, {}) for key in ("data", "binaryData")):
        actions.delete(draft, Reason.UPDATE, f"Replacing ConfigMap {name}, which was altered.", live, lane)
        return _Copy(name, is_sound=False)
    applying.ensure(draft, wanted, live, lane)
    return _Copy(name, is_there)

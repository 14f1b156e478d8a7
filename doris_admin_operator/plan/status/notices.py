"""The warnings that follow from the whole plan."""

from collections.abc import Iterator

from doris_admin_operator.api import names
from doris_admin_operator.plan.facts import override_life, staleness
from doris_admin_operator.plan.model import wording
from doris_admin_operator.plan.model.instructions import subject
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.view import Decided, View


def of_overrides(view: Decided) -> Iterator[Remark]:
    """A warning for each override that is unused, has lapsed, or is spent and would be needed again."""
    held = {hold.override for hold in view.holds}
    for entry in override_life.passing(view):
        occasion = view.memory.overrides.get(entry)
        if occasion is None:
            message = f"The override {entry} is unused. It lapses with the next edit, or when this change is over."
            yield Remark(Reason.UNUSED_OVERRIDE, message)
        elif occasion == override_life.LAPSED:
            message = f"The override {entry} has lapsed unused. Remove it, or to use it now, add @ and any new text."
            yield Remark(Reason.SPENT_OVERRIDE, message)
        elif subject(entry) in held:
            message = f"The override {entry} is spent. To use it again, add @ and any new text."
            yield Remark(Reason.SPENT_OVERRIDE, message)


def of_older_config(view: View) -> Iterator[Remark]:
    """A warning for each group whose pods lack an edit of their .conf, where no roll is going to bring it."""
    for roster in () if view.cluster.restart_on_config_change else view.rosters:
        if behind := [node.name for node in roster.running if staleness.lacks_only_config(view, node)]:
            yield Remark(
                Reason.CONFIG_NOT_APPLIED,
                f"The config of {roster.group.field} has changed since {wording.listing(behind)} started. To apply it, "
                f"give the annotation {names.RESTART_PREFIX}{roster.key} a new value, as kubectl doris restart "
                "does, or set enableRestartWhenConfigChange: true.",
            )

"""The life of an override that nothing has used: it serves only the edit that it was given for."""

from doris_admin_operator.api import names
from doris_admin_operator.plan import earlier
from doris_admin_operator.plan.draft import Draft, entries, subject
from doris_admin_operator.plan.holds import Guard

_LAPSED = "lapsed"
_BEFORE_DELETION = "before the deletion"


def lapse_on_edit(draft: Draft) -> None:
    generation, offered = draft.cluster.generation, draft.memory.offered
    draft.memory.overrides |= {
        entry: _LAPSED for entry in _unused(draft) if offered.get(entry, generation) != generation
    }


def spend_all(draft: Draft) -> None:
    """Retire every override that a re-applied resource brings along: each was given for an earlier occasion."""
    used = {entry for entry, occasion in draft.memory.overrides.items() if occasion != _LAPSED}
    draft.memory.overrides = {entry: _BEFORE_DELETION if entry in used else _LAPSED for entry in _passing(draft)}


def lapse_at_rest(draft: Draft) -> None:
    """A replacement, a restart or a fault can meet a guard with no edit of the spec, so a change's end counts too."""
    ready = earlier.condition(draft.seen.resource, "Ready")
    was_ready = (ready.get("status"), ready.get("observedGeneration")) == ("True", draft.cluster.generation)
    if was_ready and not (draft.holds or draft.steps or draft.progress or draft.problems or draft.troubles):
        draft.memory.overrides |= dict.fromkeys(_unused(draft), _LAPSED)
    draft.memory.offered = dict.fromkeys(_unused(draft), draft.cluster.generation)


def report(draft: Draft) -> None:
    held = {hold.override for hold in draft.holds}
    for entry in _passing(draft):
        occasion = draft.memory.overrides.get(entry)
        if occasion is None:
            message = f"The override {entry} is unused. It lapses with the next edit, or when this change is over."
            draft.warn("UnusedOverride", message)
        elif occasion == _LAPSED:
            message = f"The override {entry} has lapsed unused. Remove it, or to use it now, add @ and any new text."
            draft.warn("SpentOverride", message)
        elif subject(entry) in held:
            draft.warn("SpentOverride", f"The override {entry} is spent. To use it again, add @ and any new text.")


def _unused(draft: Draft) -> list[str]:
    return [entry for entry in _passing(draft) if entry not in draft.memory.overrides]


def _passing(draft: Draft) -> list[str]:
    """An excuse for a claim that cannot grow destroys nothing, and must stand for as long as the claim does."""
    given = entries(draft.cluster, names.OVERRIDE)
    return [entry for entry in given if subject(entry).partition("=")[0] != Guard.VOLUME_CAN_GROW]

"""The end of an override that nothing has used."""

from doris_admin_operator.plan.facts import override_life
from doris_admin_operator.plan.model import last_status, stages
from doris_admin_operator.plan.model.view import Decided


def lapse_at_rest(draft: stages.Planned) -> stages.Complete:
    """Let unused overrides lapse when a change is over: a replacement or a fault meets guards with no edit."""
    ready = last_status.condition(draft.seen.resource, "Ready")
    was_ready = (ready.get("status"), ready.get("observedGeneration")) == ("True", draft.cluster.generation)
    if was_ready and override_life.unused(draft) and _is_at_rest(draft.decided()):
        draft.memory.overrides |= dict.fromkeys(override_life.unused(draft), override_life.LAPSED)
    draft.memory.offered = dict.fromkeys(override_life.unused(draft), draft.cluster.generation)
    return stages.Complete(draft)


def _is_at_rest(view: Decided) -> bool:
    return not (view.holds or view.steps or view.progress or view.spec_errors or view.needs_attention)

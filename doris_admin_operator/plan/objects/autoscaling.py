"""The DorisScaler and HPA of an autoscaled group. The scaler's replicas are the autoscaler's: we only read them."""

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.facts import ownership
from doris_admin_operator.plan.model import actions, stages, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.objects import applying
from doris_admin_operator.render import autoscaling, metadata

_LANE = "autoscaling"


def converge(draft: stages.Changed) -> None:
    """Bring each autoscaled group's DorisScaler and HPA to what is wanted, and delete the others."""
    scalers = ownership.by_name(draft.seen.objects.scalers)
    autoscalers = ownership.by_name(draft.seen.objects.autoscalers)
    for roster in draft.rosters:
        if roster.group.autoscaling is None:
            continue
        scaler = scalers.pop(roster.group.statefulset, None)
        if scaler or roster.key not in draft.memory.from_claims:
            _ensure_scaler(draft, roster, scaler)
        if wanted := autoscaling.autoscaler(draft.cluster, roster.group):
            applying.ensure(draft, wanted, autoscalers.pop(wanted["metadata"]["name"], None), _LANE)
    applying.remove(draft, [*autoscalers.values(), *scalers.values()], _LANE)


def _ensure_scaler(draft: Draft, roster: Roster, live: kinds.Object | None) -> None:
    name = roster.group.statefulset
    if live is None:
        body = autoscaling.scaler(draft.cluster, roster.group, roster.desired)
        message = f"Creating DorisScaler {name}, which now sets the replicas of {roster.group.field}."
        draft.add(
            steps.Create(reason=Reason.CREATE, message=message, lane=_LANE, kind=kinds.SCALER, name=name, body=body)
        )
        return
    if not live["metadata"].get("ownerReferences"):
        owned = {"metadata": {"ownerReferences": [metadata.owner_reference(draft.cluster)]}}
        actions.patch(draft, Reason.TAKE_OVER, f"Taking over DorisScaler {name} in place.", live, owned, _LANE)
    selector = ",".join(f"{key}={value}" for key, value in sorted(roster.group.selector.items()))
    status = {"replicas": sum(node.pod is not None for node in roster), "selector": selector}
    if live.get("status") != status:
        draft.add(
            steps.SetStatus(
                reason=Reason.RECORD,
                message=f"Reporting the pods of {name}.",
                lane=_LANE,
                kind=kinds.SCALER,
                name=name,
                uid=live["metadata"]["uid"],
                status=status,
            )
        )

"""The DorisScaler and HPA of an autoscaled group. The scaler's replicas are the autoscaler's: we only read them."""

from doris_admin_operator.api import kinds
from doris_admin_operator.plan import actions, objects, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Roster
from doris_admin_operator.render import autoscaling, metadata

_LANE = "autoscaling"


def converge(draft: Draft) -> None:
    scalers = objects.by_name(draft.seen.objects.scalers)
    autoscalers = objects.by_name(draft.seen.objects.autoscalers)
    for each in draft.rosters:
        if each.group.autoscaling is None:
            continue
        scaler = scalers.pop(each.group.statefulset, None)
        if scaler or each.group.key not in draft.memory.from_claims:
            _ensure_scaler(draft, each, scaler)
        if wanted := autoscaling.autoscaler(draft.cluster, each.group):
            objects.ensure(draft, wanted, autoscalers.pop(wanted["metadata"]["name"], None), _LANE)
    objects.remove(draft, [*autoscalers.values(), *scalers.values()], _LANE)


def _ensure_scaler(draft: Draft, each: Roster, live: kinds.Object | None) -> None:
    name = each.group.statefulset
    if live is None:
        body = autoscaling.scaler(draft.cluster, each.group, each.wanted)
        message = f"Creating DorisScaler {name}, which now sets the replicas of {each.group.field}."
        draft.add(
            steps.Create(
                reason=steps.Reason.CREATE, message=message, lane=_LANE, kind=kinds.SCALER, name=name, body=body
            )
        )
        return
    if not live["metadata"].get("ownerReferences"):
        owned = {"metadata": {"ownerReferences": [metadata.owner_reference(draft.cluster)]}}
        actions.patch(draft, steps.Reason.TAKE_OVER, f"Taking over DorisScaler {name} in place.", live, owned, _LANE)
    selector = ",".join(f"{key}={value}" for key, value in sorted(each.group.selector.items()))
    status = {"replicas": sum(node.pod is not None for node in each), "selector": selector}
    if live.get("status") != status:
        draft.add(
            steps.SetStatus(
                reason=steps.Reason.RECORD,
                message=f"Reporting the pods of {name}.",
                lane=_LANE,
                kind=kinds.SCALER,
                name=name,
                uid=live["metadata"]["uid"],
                status=status,
            )
        )

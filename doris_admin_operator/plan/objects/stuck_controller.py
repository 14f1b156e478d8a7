"""Making and removing pods for a StatefulSet controller that cannot.

The controller tries to add a new claim template's volume to each running pod, which Kubernetes forbids, and gives up at
the first. Until every pod has been restarted, it makes no pod above that one and removes none.
"""

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import actions, stages, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.render import replicas


def stand_in(draft: stages.TemplatesFinal) -> None:
    """Make and remove the pods that each stuck controller does not reach."""
    for roster in draft.rosters:
        first = _first_pod_without_a_volume(roster)
        if first is None or not roster.controller_is_current or _is_being_written(draft, roster):
            continue
        for node in roster:
            if node.ordinal > first.ordinal:
                _control(draft, node)


def _first_pod_without_a_volume(roster: Roster) -> Node | None:
    if roster.live is None or "deletionTimestamp" in roster.live["metadata"]:
        return None
    templates = tuple(roster.claim_templates)
    kept = (node for node in roster if node.pod and node.ordinal < roster.live_replicas)
    return next((node for node in kept if not all(node.mounts(f"{name}-{node.name}") for name in templates)), None)


def _is_being_written(draft: Draft, roster: Roster) -> bool:
    writes = (step for step in draft.decided().steps if isinstance(step, steps.Write))
    return any((step.kind, step.name) == (kinds.STATEFUL_SET, roster.group.statefulset) for step in writes)


def _control(draft: Draft, node: Node) -> None:
    """Do for one ordinal what the controller would: remove a surplus or ended pod, or make a missing one."""
    roster, pod = node.roster, node.pod
    if node.ordinal >= roster.live_replicas:
        if pod and node.ordinal >= roster.size:
            message = f"Deleting the pod {node.name}, which its StatefulSet no longer has."
            actions.delete(draft, Reason.SCALE_IN, message, pod.body, node.name)
    elif pod and (pod.body.get("status") or {}).get("phase") in ("Failed", "Succeeded"):
        actions.delete(draft, Reason.UPDATE, f"Deleting the pod {node.name}, which has ended.", pod.body, node.name)
    elif pod is None or not pod.scheduled:
        _make(draft, node)


def _make(draft: Draft, node: Node) -> None:
    live = node.roster.live
    assert live is not None
    present = {claim.name: claim for claim in node.claims}
    wanted = {claim["metadata"]["name"]: claim for claim in replicas.claims(live, node.ordinal)}
    if any(present[name].terminating for name in wanted.keys() & present.keys()):
        return
    bodies = [claim for name, claim in wanted.items() if name not in present]
    for body in bodies if node.pod else (*bodies, replicas.pod(live, node.ordinal)):
        kind, name = kinds.of(body), body["metadata"]["name"]
        message = f"Creating {kind.name} {name}, which Kubernetes does not while a pod before it lacks a new volume."
        draft.add(steps.Create(reason=Reason.CREATE, message=message, lane=node.name, kind=kind, name=name, body=body))

"""Which backends the client Service leaves out: those that drain, since a load sent to one keeps it from leaving.

A Service cannot leave a pod out, so it selects on a label that the others have. Every new pod has that label from its
template, and the Service asks for it only while some pod is out. So at rest the Service is the Apache operator's, and
a pod that starts while the operator is down is served.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import actions
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View


@dataclass(frozen=True, slots=True)
class Split:
    """The pods behind a Service, less those that are stopping, which no Service sends anything."""

    served: tuple[Node, ...]
    left_out: tuple[Node, ...] = ()


def split(view: View, rosters: Sequence[Roster]) -> Split:
    """Divide the pods behind a Service, leaving out as many leaving backends as keeps a Ready pod in it."""
    nodes = [node for roster in rosters for node in roster if node.pod and not node.pod.terminating]
    gone = {node for node in nodes if _has_left(view, node)}
    leaving = gone | {node for node in nodes if _drains(view, node)}
    for out in (leaving, gone) if leaving and _all_label_new_pods(rosters) else ():
        if any(node.pod_ready for node in nodes if node not in out):
            return Split(tuple(node for node in nodes if node not in out), tuple(node for node in nodes if node in out))
    return Split(tuple(nodes))


def admit(draft: Draft, pods: Split, lane: str, *, is_selected_on: bool) -> None:
    """Label the served pods. It comes before any change to the Service. Unlabelled ones wait until it matters."""
    for node in pods.served:
        if _label(node) == "false":
            _set_label(draft, node, "true", Reason.UPDATE, f"Sending clients to {node.name} again.", lane)
        elif _label(node) != "true" and (pods.left_out or is_selected_on):
            _set_label(draft, node, "true", Reason.RECORD, f"Keeping clients on {node.name}.", lane)


def exclude(draft: Draft, nodes: Iterable[Node], lane: str) -> None:
    """Label these pods so that the Service sends them no clients."""
    for node in nodes:
        if _label(node) != "false":
            message = f"Keeping clients away from {node.name}, which is leaving Doris."
            _set_label(draft, node, "false", Reason.ISOLATE, message, lane)


def _drains(view: View, node: Node) -> bool:
    if view.doris is None:
        return _label(node) == "false"
    if node.backend is None:
        return False
    record = view.memory.drains.get(node.name)
    if record is None:
        # Somebody else's drain of a wanted backend is left alone.
        return node.backend.decommissioned and not node.wanted
    # In decoupled mode, Doris shows a drain only when it is over.
    return node.backend.decommissioned or (view.cluster.decoupled and record.acknowledged is not None)


def _has_left(view: View, node: Node) -> bool:
    """Whether Doris has dropped it, while its pod still runs."""
    return view.doris is not None and node.backend is None and (not node.wanted or _label(node) == "false")


def _all_label_new_pods(rosters: Sequence[Roster]) -> bool:
    # A pool has never had another operator's template.
    adoptable = (roster for roster in rosters if not roster.group.pool and (roster.live or len(rosters) == 1))
    return all(map(_labels_new_pods, adoptable))


def _labels_new_pods(roster: Roster) -> bool:
    """Whether the StatefulSet's controller has seen a template with the label, which an adopted one lacks at first."""
    live = roster.live
    if live is None or not roster.controller_is_current:
        # Its pods are made from a template that we cannot see. If one is out already, that template was ours.
        return any(_label(node) == "false" for node in roster)
    return _label_of(live["spec"]["template"]) == "true"


def _label(node: Node) -> str | None:
    return _label_of(node.pod.body) if node.pod else None


def _label_of(body: kinds.Object) -> str | None:
    label: str | None = (body["metadata"].get("labels") or {}).get(names.SERVING_LABEL)
    return label


def _set_label(draft: Draft, node: Node, value: str, reason: Reason, message: str, lane: str) -> None:
    assert node.pod is not None
    actions.patch(draft, reason, message, node.pod.body, {"metadata": {"labels": {names.SERVING_LABEL: value}}}, lane)

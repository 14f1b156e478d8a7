"""Making sure that a backend has no unflushed loads before its volumes are deleted.

Its own count cannot show a load that arrives while it stops, and only a drain, which takes a backend to spare, keeps
loads away. So it is stopped with its volumes in place. An init container of its next pod looks at the write-ahead log,
and keeps the pod from starting if that is empty. If it is not, the backend starts and replays it, and this is repeated.
"""

from doris_admin_operator.plan.facts import replacements
from doris_admin_operator.plan.model import actions, memory, pods, stages
from doris_admin_operator.plan.model.activity import Activity, changing_members
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import wal_check


def follow(draft: Draft) -> None:
    """Forget the checks that are no longer needed or never began, and count those that found loads."""
    previous, draft.memory.wal_checks = draft.memory.wal_checks, {}
    for node in (node for node in draft.nodes() if node.name in previous):
        check, pod = previous[node.name], node.pod
        if draft.replacements_asked_for().get(node.name) != check.request and node.name not in draft.memory.renewals:
            continue
        if check.pod_uid and pod and pod.has_run and not pod.terminating:
            check = check.model_copy(update={"tries": check.tries + (pod.uid != check.pod_uid), "pod_uid": None})
        draft.memory.wal_checks[node.name] = check


def begin(draft: Draft, node: Node, request: str, overrides: tuple[str, ...]) -> Activity:
    """Stop the backend, so that its next pod looks at the log."""
    assert node.pod is not None
    check = draft.memory.wal_checks.get(node.name) or memory.WalCheck(request=request)
    draft.memory.wal_checks[node.name] = check.model_copy(update={"pod_uid": node.pod.uid, "overrides": [*overrides]})
    actions.expect_back(draft, node)
    message = f"Stopping {node.name}, to see that it has no unflushed loads before its volumes are deleted."
    draft.working_on(node.group_key, Reason.REPLACING, message)
    actions.delete(draft, Reason.REPLACE, message, node.pod.body, node.group_key, overrides)
    return changing_members(node.group_key)


def has_passed(view: View, node: Node) -> memory.WalCheck | None:
    """The check, once it has found the log empty. With loads in it, it would have ended within seconds."""
    check, since = view.memory.wal_checks.get(node.name), _held_since(node)
    is_over = check and check.pod_uid and since is not None and view.has_passed(since + view.timings.wal_check)
    return check if is_over else None


def release(draft: stages.Replacing) -> None:
    """Start the backends that a check holds for a replacement which is off."""
    for node in draft.nodes():
        since = _held_since(node)
        if node.pod is None or since is None:
            continue
        if node.name in (*replacements.pods_being_checked(draft, node.roster), *draft.memory.renewals):
            continue
        # Every pod that is made meanwhile runs the check for a moment.
        if draft.has_passed(since + draft.timings.wal_check):
            message = f"Starting {node.name} again on its volumes: it is not replaced for now."
            actions.delete(draft, Reason.REPLACE, message, node.pod.body, node.group_key)


def _held_since(node: Node) -> float | None:
    """When the check began to keep the node's pod from starting, while it does."""
    pod = node.pod
    return pods.init_running_since(pod, wal_check.NAME) if pod and not pod.has_run and not pod.terminating else None

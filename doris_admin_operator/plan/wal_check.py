"""Making sure that a backend has no unflushed loads before its volumes are deleted.

Its own count cannot show a load that arrives while it stops, and only a drain, which takes a backend to spare, keeps
loads away. So it is stopped with its volumes in place. An init container of its next pod looks at the write-ahead log,
and keeps the pod from starting if that is empty. If it is not, the backend starts and replays it, and this is repeated.
"""

from doris_admin_operator.plan import actions, memory, pods, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import wal_check

_TRIES = 3


def follow(draft: Draft) -> None:
    """Forget the checks that are no longer needed or never began, and count those that found loads."""
    earlier, draft.memory.wal_checks = draft.memory.wal_checks, {}
    for node in (node for node in draft.nodes() if node.name in earlier):
        check, pod = earlier[node.name], node.pod
        if draft.replacements_asked_for().get(node.name) != check.request and node.name not in draft.memory.renewals:
            continue
        draft.memory.wal_checks[node.name] = check
        if check.pod_uid and pod and pod.has_run and not pod.terminating:
            check.tries += pod.uid != check.pod_uid
            check.pod_uid = None


def under_way(draft: Draft, each: Roster) -> tuple[str, ...]:
    """The pods that the group's template is to check."""
    checks = draft.memory.wal_checks
    return tuple(node.name for node in each if node.name in checks and checks[node.name].pod_uid) if checks else ()


def loads_have_paused(draft: Draft, node: Node) -> Hold | None:
    check = draft.memory.wal_checks.get(node.name)
    if check is None or check.tries < _TRIES or not node.serving:
        return None
    message = (
        f"{node.name} keeps its volumes: it was stopped {_TRIES} times, and its write-ahead log was never seen to be "
        "empty. Pause the group-commit loads, and ask for its replacement anew, with @ and any new text."
    )
    return Hold(Guard.LOADS_ARE_FLUSHED, node.name, message)


def begin(draft: Draft, node: Node, request: str, overrides: tuple[str, ...]) -> None:
    assert node.pod is not None
    check = draft.memory.wal_checks.setdefault(node.name, memory.WalCheck(request=request))
    check.pod_uid, check.overrides = node.pod.uid, list(overrides)
    node.roster.busy = True
    actions.expect_back(draft, node)
    message = f"Stopping {node.name}, to see that it has no unflushed loads before its volumes are deleted."
    draft.working_on(node.lane, "Replacing", message)
    actions.delete(draft, steps.Reason.REPLACE, message, node.pod.body, node.lane, overrides)


def has_passed(draft: Draft, node: Node) -> memory.WalCheck | None:
    """The check, once it has found the log empty. With loads in it, it would have ended within seconds."""
    check, since = draft.memory.wal_checks.get(node.name), _held_since(node)
    is_over = check and check.pod_uid and since is not None and draft.has_passed(since + draft.timings.wal_check)
    return check if is_over else None


def release(draft: Draft) -> None:
    """Start the backends that a check holds for a replacement which is off."""
    for node in draft.nodes():
        since = _held_since(node)
        if node.pod is None or since is None or node.name in (*under_way(draft, node.roster), *draft.memory.renewals):
            continue
        # Every pod that is made meanwhile runs the check for a moment.
        if draft.has_passed(since + draft.timings.wal_check):
            message = f"Starting {node.name} again on its volumes: it is not replaced for now."
            actions.delete(draft, steps.Reason.REPLACE, message, node.pod.body, node.lane)


def _held_since(node: Node) -> float | None:
    pod = node.pod
    return pods.init_running_since(pod, wal_check.NAME) if pod and not pod.has_run and not pod.terminating else None

"""Closing the connections that logged in with other tags than they now need.

Doris gives a connection its user's tags once, at login. A pooled one would fail each query of a table that has moved,
for as long as the pool keeps it. It is closed between two statements, and its client logs in again.
"""

from collections.abc import Sequence

from doris_admin_operator.doris import statements, user_access
from doris_admin_operator.plan.facts import replica_placement
from doris_admin_operator.plan.model import memory, snapshot, steps, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.operations.placing import record

_CLOSED_AT_ONCE = 20
_IDLE_SECONDS = 10


def expect_of_users(draft: Draft, users: Sequence[str]) -> None:
    """Remember that these users' connections to any FE are old."""
    for node in replica_placement.running_frontends(draft) if users else ():
        _expect(draft, node, users=sorted({*_known(draft, node).users, *users}))


def expect_of_untagged(draft: Draft, node: Node) -> None:
    """Remember that this FE has let users without tags log in while it forced nothing."""
    _expect(draft, node, untagged=True)


def _known(draft: Draft, node: Node) -> memory.OldSessions:
    assert node.frontend is not None
    known = record.of(draft).sessions.get(node.name)
    is_same_run = known is not None and known.last_start == node.frontend.last_start
    return known if known and is_same_run else memory.OldSessions(last_start=node.frontend.last_start, since=draft.now)


def _expect(draft: Draft, node: Node, **changes: object) -> None:
    expected = _known(draft, node).model_copy(update={"before_id": None} | changes)
    record.update(draft, sessions={**record.of(draft).sessions, node.name: expected})


def close(draft: Draft, ready: Sequence[Node]) -> None:
    """Close the old connections of these FEs, on which a new one would have the right tags."""
    running = {node.name: node.frontend.last_start for node in draft.nodes() if node.frontend}
    left = {pod: old for pod, old in record.of(draft).sessions.items() if running.get(pod, "") == old.last_start}
    for node in (node for node in ready if node.name in left):
        if still_open := _close_on(draft, node, left.pop(node.name)):
            left[node.name] = still_open
    record.update(draft, sessions=left)


def _close_on(draft: Draft, node: Node, old: memory.OldSessions) -> memory.OldSessions | None:
    listed, users = draft.read(replica_placement.sessions(node)), draft.read(replica_placement.USER_TAGS)
    if isinstance(listed, snapshot.Unreadable) or isinstance(users, snapshot.Unreadable):
        failed = listed if isinstance(listed, snapshot.Unreadable) else users
        assert isinstance(failed, snapshot.Unreadable)
        record.wait_for_reading(draft, f"the connections of {node.name}", failed)
        return old
    before_id = old.before_id or listed.own_id

    def is_old(session: user_access.Session) -> bool:
        is_untagged = not users.get(session.user) and session.user.lower() not in user_access.READ_ALL_TAGS
        return session.id < before_id and (session.user in old.users or (old.untagged and is_untagged))

    found = [session for session in listed.others if is_old(session)]
    if not found:
        return None
    # A busy pool's connections are never idle for long, and one whose tables have moved is of no use already.
    is_urgent = record.of(draft).settled is not None or draft.now >= old.since + draft.timings.health_poll
    idle = [
        each for each in found if each.idle_seconds is not None and (is_urgent or each.idle_seconds >= _IDLE_SECONDS)
    ]
    for session in idle[:_CLOSED_AT_ONCE]:
        subject = f"{node.name} connection {session.id}"
        draft.add(
            steps.RunSql(
                reason=Reason.CLOSE_SESSION,
                message=f"Closing an idle connection of {session.user} to {node.name}: it has outdated tags.",
                lane=subject,
                statement=statements.close_session(session.id, replica_placement.address(node)),
                members=(subject,),
            )
        )
    who = wording.listing(sorted({session.user for session in found}))
    record.wait(draft, f"{wording.count(len(found), 'connection')} of {who} to {node.name} must log in again")
    return old.model_copy(update={"before_id": before_id})

"""The replacements that a person asked for, and the drains and checks that come before a pod is emptied."""

from doris_admin_operator.plan.facts import staleness, wal
from doris_admin_operator.plan.model import instructions
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View


def request(view: View, node: Node) -> str | None:
    """The annotation's entry that asks to replace this node, unless that is done or under way."""
    return None if node.name in view.memory.renewals else view.replacements_asked_for().get(node.name)


def drains_first(view: View, node: Node) -> bool:
    """Whether a node is to be replaced only once its data is safe elsewhere."""
    asked = view.replacements_asked_for().get(node.name)
    return asked is not None and instructions.drains_first(asked)


def is_draining(view: View, node: Node) -> bool:
    """Whether we are draining a live backend.

    Doris may drop it at any moment, and it would register again if it restarted.
    """
    return node.name in view.memory.drains and node.alive


def awaits_emptying(view: View, node: Node) -> bool:
    """Whether a node is to be replaced, or restarted in a way that loses its write-ahead log."""
    if node.name in view.replacements_asked_for():
        return True
    return node in staleness.out_of_date(view, node.roster) and wal.goes_with_the_pod(node)


def pods_being_checked(view: View, roster: Roster) -> tuple[str, ...]:
    """The pods that the group's template is to check."""
    checks = view.memory.wal_checks
    return tuple(node.name for node in roster if node.name in checks and checks[node.name].pod_uid) if checks else ()

"""The FE followers, and how many of them can be counted on."""

from doris_admin_operator.doris import members
from doris_admin_operator.plan.model import wording
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View

SAFE_SIZE = 3


def majority(followers: int) -> int:
    return followers // 2 + 1


def way_to_three(node: Node) -> str:
    """The advice that gives this FE's group three followers. It names only the fields that are too low."""
    group = node.roster.group
    if group.removed:
        return f"Put {group.field} back"
    values = {"replicas": node.roster.wanted, "electionNumber": group.followers}
    low = [f"{group.field}.{name}" for name, value in values.items() if value < SAFE_SIZE]
    return f"Set {' and '.join(low)} to {SAFE_SIZE}" if low else f"Wait until {SAFE_SIZE} followers have joined"


def votes(member: object) -> bool:
    """Whether a member is an FE follower, and so has a vote."""
    return isinstance(member, members.Frontend) and member.role == members.FrontendRole.FOLLOWER


def size(view: View) -> int:
    """How many followers Doris lists, ours or not. It is 0 while Doris is unknown."""
    return sum(map(votes, view.doris.frontends)) if view.doris else 0


def alive(view: View) -> int:
    """How many of Doris's followers are alive."""
    return sum(frontend.alive and votes(frontend) for frontend in view.doris.frontends) if view.doris else 0


def foreign_followers(view: View) -> list[members.Frontend]:
    """The followers that are not this resource's."""
    return [member for member in view.foreign if isinstance(member, members.Frontend) and votes(member)]


def restart_cost(view: View, node: Node) -> str | None:
    """A sentence on the outage that restarting this FE causes, or None if the quorum outlasts it."""
    followers = size(view)
    if not votes(node.member) or followers >= SAFE_SIZE:
        return None
    return f"With {wording.count(followers, 'follower')}, Doris has no master until it is back."

"""The FE followers, and the guards that keep a majority of them alive."""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import members
from doris_admin_operator.plan import settling, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node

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
    return isinstance(member, members.Frontend) and member.role == members.FrontendRole.FOLLOWER


def size(draft: Draft) -> int:
    return sum(map(votes, draft.doris.frontends)) if draft.doris else 0


def alive(draft: Draft) -> int:
    return sum(each.alive and votes(each) for each in draft.doris.frontends) if draft.doris else 0


def foreign_followers(draft: Draft) -> list[members.Frontend]:
    return [member for member in draft.foreign if isinstance(member, members.Frontend) and votes(member)]


def _others(draft: Draft, node: Node) -> tuple[int, list[str], bool]:
    """How many other followers can be counted on, why not the rest, and whether that should pass by itself."""
    foreign = foreign_followers(draft)
    dependable = sum(member.alive for member in foreign)
    doubts = [f"{member.host} is not alive" for member in foreign if not member.alive]
    passing = not doubts
    for other in draft.nodes(groups.Role.FE):
        if other is node or not votes(other.member):
            continue
        why = settling.unsettled(draft, other)
        if why is None and not settling.caught_up(draft, other):
            why = f"{other.name} is behind the master's journal"
        if why is None:
            dependable += 1
        else:
            doubts.append(why)
            passing &= other.pod is not None and not settling.needs_a_person(draft, other)
    return dependable, doubts, passing


def _hold_unless(draft: Draft, node: Node, needed: int, action: str) -> Hold | None:
    dependable, doubts, passing = _others(draft, node)
    if dependable >= needed:
        return None
    message = (
        f"{node.name} is not {action} yet: that takes {wording.count(needed, 'other follower')} in good health, and "
        f"there {'is' if dependable == 1 else 'are'} {dependable}. {wording.listing(doubts)}. Bring those back first."
    )
    return Hold(Guard.QUORUM_IS_KEPT, node.name, message, waiting=passing)


def quorum_survives_restart(draft: Draft, node: Node) -> Hold | None:
    """With one or two followers no restart spares the quorum, so it is enough that the other is well."""
    if not votes(node.member) or not node.alive:
        return None
    followers = size(draft)
    return _hold_unless(draft, node, min(majority(followers), followers - 1), "restarted")


def quorum_survives_drop(draft: Draft, node: Node) -> Hold | None:
    if not votes(node.member):
        return None
    if size(draft) == 2 and (why := settling.unsettled(draft, node)):
        message = f"{node.name} is not dropped yet: of two followers, it must itself vote for that. {why}."
        return Hold(Guard.QUORUM_IS_KEPT, node.name, message, waiting=not settling.needs_a_person(draft, node))
    return _hold_unless(draft, node, majority(size(draft) - 1), "dropped")


def quorum_survives_joining(draft: Draft, node: Node) -> Hold | None:
    """A new follower raises the majority before it can vote."""
    followers = size(draft)
    return _hold_unless(draft, node, min(majority(followers + 1), followers), "added")


def restart_cost(draft: Draft, node: Node) -> str | None:
    followers = size(draft)
    if not votes(node.member) or followers >= SAFE_SIZE:
        return None
    return f"With {wording.count(followers, 'follower')}, Doris has no master until it is back."

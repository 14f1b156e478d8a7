"""Which FEs keep their place, which leave or change role, and who may follow a master that must go."""

from doris_admin_operator.plan.facts import quorum, replacements
from doris_admin_operator.plan.model import snapshot, steps
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View


def is_misplaced(view: View, node: Node) -> bool:
    """Whether a wanted FE is a follower and should be an observer, or the reverse. Adopted roles may be kept."""
    adoption = view.memory.adoption
    if node.frontend is None or not node.wanted or (adoption and adoption.keeps_roles):
        return False
    return quorum.votes(node.member) != (node.ordinal < node.roster.group.followers)


def _stays_follower(view: View, node: Node) -> bool:
    if node.frontend is None:
        return node.wanted and node.ordinal < node.roster.group.followers
    return node.wanted and quorum.votes(node.member) != is_misplaced(view, node)


def keeps_its_place(view: View, node: Node) -> bool:
    """Whether an FE is wanted, in its present role and with no replacement asked for."""
    return node.wanted and not is_misplaced(view, node) and not replacements.request(view, node)


def changing(view: View, roster: Roster) -> list[Node]:
    """The FEs that are to leave or to change role."""
    return [node for node in roster if node.frontend and (not node.wanted or is_misplaced(view, node))]


def outgoing_followers(view: View, roster: Roster) -> list[Node]:
    """The followers that are to leave or to become observers."""
    return [node for node in changing(view, roster) if quorum.votes(node.member)]


def followers_afterwards(view: View, roster: Roster) -> int:
    """How many followers Doris has once the whole edit is carried out."""
    return sum(_stays_follower(view, node) for node in roster) + len(quorum.foreign_followers(view))


def other_live_followers(master: Node) -> list[Node]:
    return [other for other in master.roster if other is not master and other.alive and quorum.votes(other.member)]


def successors(view: View, master: Node) -> list[Node]:
    """The followers that the master may hand over to."""
    return [other for other in other_live_followers(master) if _may_succeed(view, master, other)]


def _may_succeed(view: View, master: Node, other: Node) -> bool:
    """Whether a follower may become master: one that keeps its place.

    While the only follower that stays is replaced, one that leaves later must be master.
    """
    followers = (node for node in master.roster if quorum.votes(node.member))
    if replacements.request(view, master) and not any(keeps_its_place(view, node) for node in followers):
        return not replacements.request(view, other)
    return keeps_its_place(view, other)


def failed_handover(view: View, master: Node) -> snapshot.Outcome | None:
    """How the last request to this master's journal went, if it failed."""
    outcome = view.outcome(steps.handover_key(master.frontend)) if master.frontend else None
    return outcome if outcome and outcome.error is not None else None


def any_winner_will_do(view: View, master: Node) -> bool:
    """Whether restarting the master for an election is as good as a handover."""
    return successors(view, master) == other_live_followers(master) and quorum.size(view) >= quorum.SAFE_SIZE

"""The guard `quorum_is_kept`. Doris commits nothing without a majority of its followers."""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import quorum, settling
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model import wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def quorum_is_kept(view: View, proposal: Proposal) -> Hold | None:
    """Hold a follower's restart, drop or start while the others could not keep a majority through it."""
    match proposal.action:
        case Action.DROP:
            return _when_dropped(view, proposal.node)
        case Action.JOIN:
            return _when_added(view, proposal.node)
    return _when_restarted(view, proposal.node)


def _when_restarted(view: View, node: Node) -> Hold | None:
    """Hold a follower's restart unless the others are a majority.

    With one or two followers no restart spares the quorum, so it is enough that the other is well.
    """
    if not quorum.votes(node.member) or not node.alive:
        return None
    followers = quorum.size(view)
    return _hold_unless(view, node, min(quorum.majority(followers), followers - 1), "restarted")


def _when_dropped(view: View, node: Node) -> Hold | None:
    if not quorum.votes(node.member):
        return None
    if quorum.size(view) == 2 and (why := settling.unsettled(view, node)):
        message = f"{node.name} is not dropped yet: of two followers, it must itself vote for that. {why}."
        return Hold(Guard.QUORUM_IS_KEPT, node.name, message, waiting=not settling.needs_a_person(view, node))
    return _hold_unless(view, node, quorum.majority(quorum.size(view) - 1), "dropped")


def _when_added(view: View, node: Node) -> Hold | None:
    """Hold a new follower unless the present ones are a majority of the larger quorum.

    A new follower raises the majority before it can vote.
    """
    followers = quorum.size(view)
    return _hold_unless(view, node, min(quorum.majority(followers + 1), followers), "added")


def _hold_unless(view: View, node: Node, needed: int, verb: str) -> Hold | None:
    """Hold a follower unless `needed` of the others can be counted on."""
    dependable, doubts, waiting = _dependable_others(view, node)
    if dependable >= needed:
        return None
    message = (
        f"{node.name} is not {verb} yet: that takes {wording.count(needed, 'other follower')} in good health, and "
        f"there {'is' if dependable == 1 else 'are'} {dependable}. {wording.listing(doubts)}. Bring those back first."
    )
    return Hold(Guard.QUORUM_IS_KEPT, node.name, message, waiting=waiting)


def _dependable_others(view: View, node: Node) -> tuple[int, list[str], bool]:
    """How many other followers can be counted on, why not the rest, and whether that should pass by itself."""
    foreign = quorum.foreign_followers(view)
    dependable = sum(member.alive for member in foreign)
    doubts = [f"{member.host} is not alive" for member in foreign if not member.alive]
    waiting = not doubts
    for other in view.nodes(groups.Role.FE):
        if other is node or not quorum.votes(other.member):
            continue
        why = settling.unsettled(view, other)
        if why is None and not settling.caught_up(view, other):
            why = f"{other.name} is behind the master's journal"
        if why is None:
            dependable += 1
        else:
            doubts.append(why)
            waiting &= other.pod is not None and not settling.needs_a_person(view, other)
    return dependable, doubts, waiting

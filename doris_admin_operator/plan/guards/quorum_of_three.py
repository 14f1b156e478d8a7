"""The guard `quorum_of_three`. With fewer than three followers, the loss of one FE stops the cluster."""

from doris_admin_operator.plan.facts import quorum, succession
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.model.view import View


def quorum_of_three(view: View, roster: Roster) -> Hold | None:
    """Hold an edit that takes the followers below three. It is judged whole, so that it is not half done."""
    outgoing = succession.outgoing_followers(view, roster)
    now, after = quorum.size(view), succession.followers_afterwards(view, roster)
    if not outgoing or after >= quorum.SAFE_SIZE or now < quorum.SAFE_SIZE or roster.group.allow_small_quorum:
        return None
    # The member that is named must not change as followers leave, or one override would not see the edit through.
    name = outgoing[0].name
    message = (
        f"{name} stays a follower: {after} of {now} would remain, and then the loss of one FE stops the cluster. "
        f"{quorum.way_to_three(outgoing[-1])}, or set feSpec.allowQuorumBelowThree: true."
    )
    return Hold(Guard.QUORUM_OF_THREE, name, message)

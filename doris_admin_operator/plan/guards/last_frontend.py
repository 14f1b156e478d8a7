"""The guard `last_frontend`. Doris cannot drop its master."""

from doris_admin_operator.plan.facts import succession
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.model.view import View


def last_frontend(view: View, roster: Roster) -> Hold | None:
    """Hold an edit that leaves no follower."""
    outgoing = succession.outgoing_followers(view, roster)
    if not outgoing or succession.followers_afterwards(view, roster):
        return None
    name = outgoing[-1].name
    message = (
        f"{name} stays: no follower would remain, and Doris cannot drop its master. Put feSpec back, or "
        "delete the resource. The override stops the FEs and keeps their volumes."
    )
    return Hold(Guard.LAST_FRONTEND, name, message)

"""The note on the FEs' claims that their cluster goes by host names."""

from doris_admin_operator.api import names
from doris_admin_operator.plan.model import pods
from doris_admin_operator.plan.model.roster import Roster

MARK = names.PREFIX + "host-names"


def claims(roster: Roster) -> list[pods.Claim]:
    return [claim for node in roster for claim in node.claims]


def is_marked(claim: pods.Claim) -> bool:
    """Whether the claim has the note that its cluster goes by host names."""
    return MARK in (claim.body["metadata"].get("annotations") or ())

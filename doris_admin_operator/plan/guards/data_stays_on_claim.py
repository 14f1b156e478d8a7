"""The guard `data_stays_on_claim`. A pod that looks for its data elsewhere starts empty."""

from doris_admin_operator.plan.facts import placement
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.model.view import View


def data_stays_on_claim(view: View, roster: Roster) -> Hold | None:
    """Hold an edit that moves a data path off the claim that holds it."""
    present, wanted = placement.present_places(view, roster), placement.wanted_places(view, roster)
    moved = sorted(path for path, place in present.items() if wanted.get(path) != place)
    if not moved:
        return None
    path, place, field = moved[0], present[moved[0]], roster.group.field
    if roster.conf and path not in placement.data_paths(roster.conf):
        cause = "its .conf file no longer names that path. Put the path back"
    elif path not in wanted and roster.group.ephemeral and roster.default_claims:
        cause = f"would be on no volume. Remove {field}.ephemeral"
    else:
        cause = f"would start empty. Put the volume {place.volume} back at {place.mount_path}"
    message = (
        f"{field} is not changed: it keeps data in {path} on the volume {place.volume}, and {cause}. "
        "With the override, each pod leaves that data behind when it restarts."
    )
    return Hold(Guard.DATA_STAYS_ON_CLAIM, roster.group.statefulset, message)

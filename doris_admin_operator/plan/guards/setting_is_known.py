"""The guard `setting_is_known`.

Doris passes over a key in its file that it does not know, and does not start with a value of the wrong type.
"""

from doris_admin_operator.api.cluster.conf import catalogue
from doris_admin_operator.plan.facts import settings
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.model.view import View

_MOST_NAMED = 5


def setting_is_known(view: View, roster: Roster) -> Hold | None:
    """Hold a setting that no pod has yet, and that the spec's image would pass over or fail on."""
    had = settings.in_template(roster)
    new = {key: value for key, value in settings.wanted(roster).items() if had.get(key) != value}
    if not new:
        return None
    known, image = settings.release(view, roster), roster.group.image
    faults = []
    for key, value in new.items():
        traits = known.traits(key)
        if traits and (expected := catalogue.misfit(roster.role, key, value, traits.kind)):
            faults.append(f"{key} must be {expected}.")
        elif fix := catalogue.unknown(roster.role, key, known.by_key):
            lack = f"{image} has no {key}" if known.is_asked else f"the operator knows no {key} for {image}"
            faults.append(f"{lack}: {fix}")
        if len(faults) == _MOST_NAMED:
            break
    if not faults:
        return None
    message = f"{view.cluster.field_of(roster.group, 'config')} is not applied: {' Also, '.join(faults)}"
    return Hold(Guard.SETTING_IS_KNOWN, roster.group.statefulset, message)

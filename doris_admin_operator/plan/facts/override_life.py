"""The life of an override that nothing has used: it serves only the edit that it was given for."""

from doris_admin_operator.api import names
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.model.instructions import entries, subject
from doris_admin_operator.plan.model.view import View

LAPSED = "lapsed"


def unused(view: View) -> list[str]:
    """The entries of the override annotation that can lapse, and have neither been used nor lapsed."""
    return [entry for entry in passing(view) if entry not in view.memory.overrides]


def passing(view: View) -> list[str]:
    """The entries of the override annotation that can lapse.

    An excuse for a claim that cannot grow destroys nothing, and must stand for as long as the claim does.
    """
    given = entries(view.cluster, names.OVERRIDE)
    return [entry for entry in given if subject(entry).partition("=")[0] != Guard.VOLUME_CAN_GROW]

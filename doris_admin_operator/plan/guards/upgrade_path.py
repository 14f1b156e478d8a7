"""The guard `upgrade_path`. Doris takes any patch release, and the next release line upwards, with the FE last."""

from collections.abc import Sequence

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import version
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import BACKEND_ROLES, Roster
from doris_admin_operator.plan.model.view import View

Line = tuple[int, int]
_LAST_MINOR = {1: 2, 2: 1, 3: 1}
"""The last line of each major release that has ended."""


def upgrade_path(view: View, roster: Roster) -> Hold | None:
    """Hold an image that cannot follow the releases that have run on the group's data."""
    target, lines = version.of_image(roster.group.image), _lines_that_have_run(view, roster)
    if not lines:
        return None
    (lowest, highest), field = (lines[0], lines[-1]), view.cluster.field_of(roster.group, "image")
    if target is None:
        line = "{}.{}".format(*highest)
        message = (
            f"{field} {roster.group.image} is not rolled out: its tag names no release, so it may be one that "
            f"cannot follow {line}. Give it a tag with its release, as in {line}.1, which may stand before a digest."
        )
        return Hold(Guard.UPGRADE_PATH, roster.group.statefulset, message)
    if target.line < highest:
        line = "{}.{}".format(*highest)
        fault = f"{line} has run here, and Doris cannot go back to an earlier line. Choose an image of {line} or later"
    elif not _follows(lowest, target.line):
        fault = "{}.{} still runs, and Doris skips no line. Upgrade to {} first".format(*lowest, _next_line(lowest))
    elif roster.role == Role.FE and target.line > highest and (behind := _left_behind(view, target.line)):
        fault = f"{behind}, and Doris upgrades the FE last. Upgrade that too"
    else:
        return None
    return Hold(Guard.UPGRADE_PATH, roster.group.statefulset, f"{field} {target} is not rolled out: {fault}.")


def _lines_that_have_run(view: View, roster: Roster) -> Sequence[Line]:
    """The lines on the group's data, oldest first. A new pool gets its data from the other backends."""
    own = view.memory.releases.get(roster.key, ())
    if roster.role != Role.BE:
        return own
    others = (other for other in view.of_role(Role.BE) if other.size and other.key != roster.key)
    theirs = sorted({line for other in others for line in view.memory.releases.get(other.key, ())})
    # Another pool may be a line ahead, which is no reason to hold this one on its own.
    return sorted({*own, *theirs[:1]}) if not own or (theirs and theirs[0] < own[0]) else own


def _follows(current: Line, target: Line) -> bool:
    """Whether Doris can go straight from one release line to the other."""
    major, minor = current
    last = _LAST_MINOR.get(major)
    return target in (current, (major, minor + 1)) or (target == (major + 1, 0) and (last is None or minor >= last))


def _next_line(line: Line) -> str:
    major, minor = line
    return f"{major + 1}.0" if minor >= _LAST_MINOR.get(major, minor + 1) else f"{major}.{minor + 1}"


def _left_behind(view: View, line: Line) -> str | None:
    """Which backends or MetaService stay on a line before this one, as a clause, or None."""
    for roster in view.of_role(Role.META_SERVICE, *BACKEND_ROLES):
        release = version.of_image(_final_image(view, roster) or "")
        if roster.wanted and release and release.line < line:
            return "{} stays on {}.{}".format(roster.group.field, *release.line)
    foreign = view.memory.foreign_release
    return "a backend that is not this resource's runs {}.{}".format(*foreign) if foreign and foreign < line else None


def _final_image(view: View, roster: Roster) -> str | None:
    """The image that a group ends up on, as far as the plan has admitted its spec."""
    if roster.upgrades_after:
        return next(group.image for group in view.cluster.groups if group.key == roster.key)
    return roster.group.image if roster.fingerprint else roster.template_image

"""Which image changes Doris supports: any patch release, and the next release line upwards."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import version
from doris_admin_operator.plan import roster
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster

Line = tuple[int, int]
_LAST_MINOR = {1: 2, 2: 1, 3: 1}
"""The last line of each major release that has ended."""


def running(node: Node) -> version.Version | None:
    if member := node.frontend or node.backend:
        return version.parse(member.version) if member.alive else None
    return version.of_image(node.pod.image) if node.pod and node.serving else None


def remember(draft: Draft, each: Roster) -> None:
    seen = [running(node) for node in each.running]
    lines = {release.line for release in seen if release}
    # Doris's word is a heartbeat old. A pod that has become Ready has already opened its data.
    unconfirmed = (node for node in each.running if not node.alive or node.name in draft.memory.absences)
    started = (version.of_image(node.pod.image) for node in unconfirmed if node.pod and node.pod_ready)
    if lines or each.group.key in draft.memory.releases:
        lines.update(release.line for release in started if release)
    if not all(seen):
        lines.update(draft.memory.releases.get(each.group.key, ()))
    if lines:
        draft.memory.releases[each.group.key] = sorted(lines)
    elif each.group.removed or each.role == Role.COMPUTE:
        draft.memory.releases.pop(each.group.key, None)


def _follows(earlier: Line, later: Line) -> bool:
    major, minor = earlier
    last = _LAST_MINOR.get(major)
    return later in (earlier, (major, minor + 1)) or (later == (major + 1, 0) and (last is None or minor >= last))


def _next_line(line: Line) -> str:
    major, minor = line
    return f"{major + 1}.0" if minor >= _LAST_MINOR.get(major, minor + 1) else f"{major}.{minor + 1}"


def upgrade_path(draft: Draft, each: Roster) -> Hold | None:
    target, lines = version.of_image(each.group.image), draft.memory.releases.get(each.group.key)
    if not lines:
        return None
    (lowest, highest), field = (lines[0], lines[-1]), each.group.field
    if target is None:
        line = "{}.{}".format(*highest)
        message = (
            f"{field}.image {each.group.image} is not rolled out: its tag names no release, so it may be one that "
            f"cannot follow {line}. Give it a tag with its release, as in {line}.1, which may stand before a digest."
        )
        return Hold(Guard.UPGRADE_PATH, each.group.statefulset, message)
    if target.line < highest:
        line = "{}.{}".format(*highest)
        fault = f"{line} has run here, and Doris cannot go back to an earlier line. Choose an image of {line} or later"
    elif not _follows(lowest, target.line):
        fault = "{}.{} still runs, and Doris skips no line. Upgrade to {} first".format(*lowest, _next_line(lowest))
    elif each.role == Role.FE and target.line > highest and (behind := _left_behind(draft, target.line)):
        fault = f"{behind}, and Doris upgrades the FE last. Upgrade that too"
    else:
        return None
    return Hold(Guard.UPGRADE_PATH, each.group.statefulset, f"{field}.image {target} is not rolled out: {fault}.")


def _left_behind(draft: Draft, line: Line) -> str | None:
    for each in draft.of_role(Role.META_SERVICE, *roster.BACKEND_ROLES):
        release = version.of_image(_final_image(draft, each) or "")
        if each.wanted and release and release.line < line:
            return "{} stays on {}.{}".format(each.group.field, *release.line)
    foreign = draft.memory.foreign_release
    return "a backend that is not this resource's runs {}.{}".format(*foreign) if foreign and foreign < line else None


def _final_image(draft: Draft, each: Roster) -> str | None:
    if each.upgrades_after:
        return next(group.image for group in draft.cluster.groups if group.key == each.group.key)
    return each.group.image if each.fingerprint else each.template_image

"""The release lines that have run on each group's data."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import version
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.roster import Node, Roster


def remember(draft: Draft, roster: Roster) -> None:
    """Remember the release lines that run in a group. One is forgotten only once every pod is seen to have left it."""
    running = [_running_release(node) for node in roster.running]
    lines = {release.line for release in running if release}
    # Doris's word is a heartbeat old. A pod that has become Ready has already opened its data.
    unconfirmed = (node for node in roster.running if not node.alive or node.name in draft.memory.absences)
    started = (version.of_image(node.pod.image) for node in unconfirmed if node.pod and node.pod_ready)
    lines.update(release.line for release in started if release)
    if not all(running):
        lines.update(draft.memory.releases.get(roster.key, ()))
    if lines:
        draft.memory.releases[roster.key] = sorted(lines)
    elif roster.group.removed or roster.role == Role.COMPUTE:
        draft.memory.releases.pop(roster.key, None)


def _running_release(node: Node) -> version.Version | None:
    if member := node.frontend or node.backend:
        return version.parse(member.version) if member.alive else None
    return version.of_image(node.pod.image) if node.pod and node.serving else None

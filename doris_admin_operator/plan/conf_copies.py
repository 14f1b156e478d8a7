"""The copies of the .conf files that pods start from: made before a template names one, deleted once nothing does."""

from collections.abc import Mapping

from doris_admin_operator.api import kinds
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.plan import actions, objects, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Roster
from doris_admin_operator.render import conf_copy

_LANE = "conf copies"


def attach(draft: Draft) -> None:
    """Give each pod and each template the configuration in its copy."""
    copies = objects.by_name(draft.seen.objects.conf_copies)
    if not copies:
        return

    def conf_in(each: Roster, name: str | None) -> conf.Conf | None:
        if name not in copies:
            return None
        return draft.once(("conf copy", name), lambda: _read(each.group, copies[name]))

    for each in draft.rosters:
        each.copied_conf = conf_in(each, of_template(each))
        for node in each:
            node.copied_conf = conf_in(each, conf_copy.named_by(node.pod.body["spec"])) if node.pod else None


def _read(group: groups.NodeGroup, copy: kinds.Object) -> conf.Conf | None:
    try:
        return conf.read_own_files(group, conf_copy.files_in(copy))
    except problems.Invalid:
        return None


def of_template(each: Roster) -> str | None:
    """The name of the copy that a new pod would get."""
    return conf_copy.named_by(each.live["spec"]["template"]["spec"]) if each.live else None


def converge(draft: Draft) -> None:
    """Create and delete copies. It runs before the StatefulSets are written, and in their lanes."""
    copies = objects.by_name(draft.seen.objects.conf_copies)
    needed = {_provide(draft, each, copies) for each in draft.rosters}
    needed |= {of_template(each) for each in draft.rosters}
    if copies.keys() <= needed or not all(each.controller_is_current for each in draft.rosters):
        return
    needed |= {conf_copy.named_by(pod["spec"]) for pod in draft.seen.objects.pods}
    for name in sorted(copies.keys() - needed):
        actions.delete(draft, steps.Reason.RECORD, f"Deleting ConfigMap {name}: no pod uses it.", copies[name], _LANE)


def _provide(draft: Draft, each: Roster, copies: Mapping[str, kinds.Object]) -> str | None:
    """See to the copy of the group's present files. Returns its name, if the group needs it."""
    lane, in_template = each.group.key, of_template(each)
    wanted = None
    if each.conf and conf_copy.is_used(each.conf):
        wanted = draft.seen.memo.call(lane, conf_copy.config_map, draft.cluster, each.group, each.conf)
    name: str | None = wanted["metadata"]["name"] if wanted else None
    if in_template and in_template not in copies:
        draft.postpone_restarts(lane)
        if each.fingerprint is None and name != in_template:
            message = (
                f"No new pod of {each.group.field} can start: ConfigMap {in_template}, the copy of its .conf files, "
                "was deleted. Put your ConfigMap back as it was, or correct what holds its change."
            )
            # What froze the template stalls the cluster already, and would hide a second reason.
            draft.warn("ConfigCopyLost", message)
    if wanted is None or name is None or (each.fingerprint is None and name != in_template):
        return None
    live = copies.get(name)
    if live and any((live.get(key) or {}) != wanted.get(key, {}) for key in ("data", "binaryData")):
        draft.postpone_restarts(lane)
        actions.delete(draft, steps.Reason.UPDATE, f"Replacing ConfigMap {name}, which was altered.", live, lane)
    else:
        objects.ensure(draft, wanted, live, lane)
    return name

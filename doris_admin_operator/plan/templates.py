"""What a pod would come back as. A change enters the pod template only once any pod of the group may start with it.

An eviction, a lost node or a deletion asks nobody first, and the new pod is made from whatever the template then says.
"""

import dataclasses

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import version
from doris_admin_operator.plan import disruption, pinning, pods, roll, versions
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import fingerprint, ports


def hold_back(draft: Draft) -> None:
    # In the order of an upgrade, since each group is judged by the images that the earlier ones are left with.
    for each in (each for tier in roll.TIERS for each in draft.of_role(*tier) if each.role != Role.BROKER):
        versions.remember(draft, each)
        if each.fingerprint and each.group.image != each.template_image:
            _admit_image(draft, each)
        if each.fingerprint:
            _admit_port(draft, each)


def _admit_image(draft: Draft, each: Roster) -> None:
    overrides = draft.clear_holds([versions.upgrade_path(draft, each)], each.group.image, each.group.key)
    if overrides is None:
        _keep_running_image(draft, each)
    elif ahead := _goes_first(draft, each):
        each.upgrades_after = ahead.group.field
        awaited = f"{ahead.group.field} is {'upgraded' if ahead.wanted else 'gone'}"
        message = f"{each.group.field} gets its new image once {awaited}."
        draft.working_on(each.group.key, "Rolling", message)
        if failing := next((node for node in each.running if _cannot_run(node)), None):
            way_out = f"{failing.state}. If its present image is the cause, first go back to one that worked."
            draft.troubles.append(Remark("MemberNotBack", f"{message} {way_out}", each.group.key))
        _keep_running_image(draft, each)
    else:
        each.overrides += overrides


def _goes_first(draft: Draft, each: Roster) -> Roster | None:
    """The group that Doris upgrades before this one, while that is not done."""
    running = [node.pod for node in each.running if node.pod]
    oldest = min(filter(None, (version.of_image(pod.image) for pod in running)), default=None)
    target = version.of_image(each.group.image)
    if oldest is None or target is None or target <= oldest:
        return None
    if target.line == oldest.line and any(map(_cannot_run, each.running)):
        # The patch release may be their cure, and the others cannot roll until they are back.
        return None
    earlier = draft.of_role(*roll.roles_before(each.role))
    return next((other for other in earlier if _is_upgrading(draft, other) or _leaves_on_older(other, target)), None)


def _leaves_on_older(each: Roster, target: version.Version) -> bool:
    """Whether a group that is wanted no more, and so is not upgraded, still runs an earlier line."""
    releases = (version.of_image(node.pod.image) for node in each.running if node.pod)
    return not each.wanted and each.role != Role.BROKER and any(one and one.line < target.line for one in releases)


def _cannot_run(node: Node) -> bool:
    return node.pod is not None and (node.pod.crash_loops or node.pod.cannot_start)


def _is_upgrading(draft: Draft, each: Roster) -> bool:
    if each.group.removed:
        return False
    release = version.of_image(each.group.image)

    def lags(node: Node) -> bool:
        if node.pod is None or node.name in draft.memory.absences:
            return node.name in draft.memory.absences
        return version.of_image(node.pod.image) != release and not node.pod.debugged

    return each.upgrades_after is not None or any(map(lags, each.running))


def _keep_running_image(draft: Draft, each: Roster) -> None:
    """Other edits still reach a group that runs one image. With two, no template suits every pod: see `pinning`."""
    image = each.template_image or next((node.pod.image for node in each if node.pod), None)
    if image is None or each.group.spec is None or each.conf is None:
        each.freeze()
    elif each.live and pinning.own_images(draft, each):
        each.withhold()
    else:
        spec = each.group.spec.model_copy(update={"image": image})
        each.group = dataclasses.replace(each.group, image=image, spec=spec)
        each.fingerprint = fingerprint.of(draft.cluster, each.group, each.conf)


def _admit_port(draft: Draft, each: Roster) -> None:
    key = disruption.MEMBER_PORTS.get(each.role)
    if key is None or each.conf is None or each.live is None or not each.running or not draft.memory.cluster_id:
        return
    template = each.live["spec"]["template"]["spec"]
    port = pods.container_port(template, each.group.container, ports.name(key))
    if port in (None, each.conf.port(key)):
        return
    in_turn = sorted(each.running, key=roll.turn)
    if draft.doris:
        found = ((node, disruption.port_is_kept(draft, node)) for node in in_turn)
        node, hold = next(((node, hold) for node, hold in found if hold), (in_turn[0], None))
    else:
        node = in_turn[0]
        message = (
            f"{node.name} keeps {key} {port}: Doris cannot be read, and would lose a member that it knows at that "
            "port. Put the port back in its ConfigMap."
        )
        hold = Hold(Guard.PORT_IS_KEPT, node.name, message)
    overrides = draft.clear_holds([hold], node.incarnation, node.lane)
    if overrides is None:
        each.withhold()
    else:
        each.overrides += overrides

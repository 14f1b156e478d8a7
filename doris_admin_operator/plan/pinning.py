"""Keeping each pod on its own image while its template names one that the spec does not.

That is so when an upgrade is reverted halfway: the pods that it reached may not go back, and the others may not go on.
A StatefulSet has one template, so that gets a scheduling gate, and a new pod is given its image before it may start.
"""

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan import actions, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import fingerprint

_GATE = {"name": names.PREFIX + "own-image"}
_GATES = "schedulingGates"
_UNLIKE_ANY_SPEC = "pinned"


def own_images(draft: Draft, each: Roster) -> dict[str, str]:
    """By pod, the image that it runs or last ran, where the template names another."""
    found = {
        node.name: node.pod.image if node.pod and not _is_gated(node) else draft.memory.images.get(node.name)
        for node in each.running
    }
    return {pod: image for pod, image in found.items() if image and not _same(image, each.template_image or image)}


def converge(draft: Draft) -> None:
    """Comes after the StatefulSets, since any earlier stage may have frozen one."""
    pinned: dict[str, str] = {}
    for each in (each for each in draft.rosters if each.live):
        pinned |= (own := own_images(draft, each))
        is_named = each.group.image == each.template_image
        # A template that is about to get the spec's image keeps its gate until it has.
        if is_named or each.fingerprint is None or not own:
            _set_gate(draft, each, bool(own) and not is_named)
    draft.memory.images = pinned
    let_start(draft)


def hold_still(draft: Draft) -> None:
    """For a plan that writes no template: gate each that would move a pod, and let the pods start."""
    for each in draft.rosters:
        if would_move_a_pod(draft, each):
            _set_gate(draft, each, closed=True)
    let_start(draft)


def would_move_a_pod(draft: Draft, each: Roster) -> bool:
    """Whether a pod that went now would come back on an image that is neither its own nor the spec's."""
    if each.live is None or each.group.image == each.template_image:
        return False
    return _GATE not in (each.live["spec"]["template"]["spec"].get(_GATES) or ()) and bool(own_images(draft, each))


def _set_gate(draft: Draft, each: Roster, closed: bool) -> None:
    assert each.live is not None
    gates = each.live["spec"]["template"]["spec"].get(_GATES) or []
    if closed != (_GATE in gates):
        wanted = [*gates, _GATE] if closed else [gate for gate in gates if gate != _GATE]
        message = f"New pods of {each.group.statefulset} get {'their own' if closed else 'the same'} image from now on."
        changes = {"spec": {"template": {"spec": {_GATES: wanted or None}}}}
        actions.patch(draft, steps.Reason.UPDATE, message, each.live, changes, f"{each.group.key} images")


def gated(draft: Draft, each: Roster, statefulset_spec: kinds.Object) -> kinds.Object:
    """A StatefulSet's spec, from which pods that had not reached its image can start as they were."""
    template = statefulset_spec["template"]
    gates = template["spec"].get(_GATES) or []
    if _GATE in gates or not any(node.name in draft.memory.images for node in each.running):
        return statefulset_spec
    return statefulset_spec | {"template": template | {"spec": template["spec"] | {_GATES: [*gates, _GATE]}}}


def let_start(draft: Draft) -> None:
    for node in filter(_is_gated, draft.nodes()):
        assert node.pod is not None
        image = draft.memory.images.get(node.name) or node.roster.template_image
        if image and not _same(image, node.pod.image):
            _give_image(draft, node, image)
        else:
            kept = [gate for gate in node.pod.body["spec"][_GATES] if gate != _GATE]
            message = f"Letting {node.name} start."
            actions.patch(draft, steps.Reason.RECORD, message, node.pod.body, {"spec": {_GATES: kept}}, node.name)


def _give_image(draft: Draft, node: Node, image: str) -> None:
    each = node.roster
    if node.pod is None or each.live is None:
        return
    template = each.live["spec"]["template"]["spec"]
    helpers = [one["name"] for one in template.get("initContainers") or () if one["image"] == each.template_image]
    spec = {"containers": [{"name": each.group.container, "image": image}]}
    if helpers:
        spec["initContainers"] = [{"name": name, "image": image} for name in helpers]
    about = {key: node.pod.body["metadata"][key] for key in ("name", "namespace", "uid")}
    # Its fingerprint is of the template's image, and would pass for current if the spec named that again.
    about["annotations"] = {fingerprint.INPUTS: _UNLIKE_ANY_SPEC}
    body = {"apiVersion": kinds.POD.api_version, "kind": kinds.POD.name, "metadata": about, "spec": spec}
    message = f"Starting {node.name} on {image}, not on {node.pod.image}, which the spec no longer names."
    draft.add(
        steps.Apply(
            reason=steps.Reason.UPDATE, message=message, lane=node.name, kind=kinds.POD, name=node.name, body=body
        )
    )


def _is_gated(node: Node) -> bool:
    return node.pod is not None and not node.pod.terminating and _GATE in (node.pod.body["spec"].get(_GATES) or ())


def _same(one: str, other: str) -> bool:
    """Admission may change the registry of a pod's image, and add a digest to its tag."""
    first, second = (image.rpartition("/")[2] for image in (one, other))
    return first == second or first.partition("@")[0] == second or second.partition("@")[0] == first

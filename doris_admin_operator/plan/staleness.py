"""Which pods run with other inputs than the spec's."""

from doris_admin_operator.doris import version
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import fingerprint


def out_of_date(draft: Draft, each: Roster) -> dict[Node, str]:
    """Of the pods that the StatefulSet keeps, each with the difference."""

    def find() -> dict[Node, str]:
        return {node: why for node in each.running if (why := _difference(draft, node))}

    return draft.once(("out of date", each.group.key, each.size), find)


def _difference(draft: Draft, node: Node) -> str | None:
    pod, wanted, adoption = node.pod, node.roster.fingerprint, draft.memory.adoption
    if pod is None or pod.terminating or wanted is None:
        return None
    image = node.roster.group.image
    running = fingerprint.from_annotations(pod.annotations)
    if running is None:
        baseline = adoption.baselines.get(node.lane) if adoption else None
        running = (baseline and fingerprint.from_annotations(baseline)) or wanted
        # An upgrade that was under way at adoption is finished. Admission may rewrite a registry, but not a version.
        if version.of_image(pod.image) != version.of_image(image):
            return f"its image is to be {image}"
    if running.inputs != wanted.inputs:
        return f"its image is to be {image}" if pod.image != image else "its spec has changed"
    if not wanted.restarts <= running.restarts:
        return "a restart was asked for"
    if running.config != wanted.config and (draft.cluster.restart_on_config_change or pod.failure):
        return "its config has changed"
    return None

"""Which pods run with other inputs than the spec's."""

from doris_admin_operator.api import groups, kinds
from doris_admin_operator.doris import version
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import environment, fingerprint, mysql_client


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
    running = draft.seen.memo.call(node.name, fingerprint.from_annotations, pod.annotations)
    if adoption and pod.uid in adoption.inherited:
        running = None
    if running is None:
        baseline = adoption.baselines.get(node.lane) if adoption else None
        running = (baseline and fingerprint.from_annotations(baseline)) or wanted
        # An upgrade that was under way at adoption is finished. Admission may rewrite a registry, but not a version.
        if version.of_image(pod.image) != version.of_image(image):
            return f"its image is to be {image}"
        if adoption and pod.uid in adoption.unfinished:
            return "the operator before this one had begun to restart its group"
    if running.inputs != wanted.inputs:
        return f"its image is to be {image}" if pod.image != image else "its spec has changed"
    if not wanted.restarts <= running.restarts:
        return "a restart was asked for"
    if running.config != wanted.config and (draft.cluster.restart_on_config_change or pod.failure):
        return "its config has changed"
    if node.role == groups.Role.FE and draft.cluster.decoupled and _has_moved(node, environment.META_SERVICE_ENDPOINT):
        return "the MetaService's port has changed"
    # Only the entry script dials this one, so it is in the way only of a container that is starting.
    if not pod.ready and _has_moved(node, environment.FE_PORT):
        return "the FE's query port has changed"
    live = node.roster.live
    if not pod.ready and pod.restarts and live and mysql_client.differ(pod.body, live["spec"]["template"]):
        return "its entry script needs other options to reach the FE"
    return None


def _has_moved(node: Node, variable: str) -> bool:
    """Whether the pod dials a port that its Service no longer has."""
    if node.pod is None or node.roster.live is None:
        return False
    specs = (node.pod.body["spec"], node.roster.live["spec"]["template"]["spec"])
    ports = [_port(spec, node.roster.group.container, variable) for spec in specs]
    return all(ports) and ports[0] != ports[1]


def _port(pod_spec: kinds.Object, container: str, variable: str) -> str:
    entries = (entry for each in pod_spec["containers"] if each["name"] == container for entry in each.get("env") or ())
    values = [entry.get("value", "") for entry in entries if entry["name"] == variable]
    return str(values[-1]).rpartition(":")[2] if values else ""

"""Which pods run with other inputs than the spec's."""

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import version
from doris_admin_operator.plan import actions, login, placement, steps, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.render import environment, fingerprint, mysql_client


def out_of_date(draft: Draft, each: Roster) -> dict[Node, str]:
    """Of the pods that the StatefulSet keeps, each with the difference."""

    def find() -> dict[Node, str]:
        return {node: why for node in each.running if (why := _difference(draft, node))}

    return draft.once(("out of date", each.group.key, each.size), find)


def renew_config_marks(draft: Draft) -> None:
    """Replace each digest of a whole ConfigMap by that of its settings, while the two still stand for the same files.

    Otherwise the next comment, or an edit of another component's file, would pass for a change.
    """
    baselines = draft.memory.adoption.baselines if draft.memory.adoption else {}
    for each in draft.rosters:
        if each.conf is None or each.conf.digest == each.conf.byte_digest:
            continue
        old, new = each.conf.byte_digest, {fingerprint.CONFIG: each.conf.digest}
        if each.group.key in baselines and baselines[each.group.key].get(fingerprint.CONFIG, "") == old:
            baselines[each.group.key] |= new
        for node in each:
            marks = node.pod.annotations if node.pod and not node.pod.terminating else {}
            if node.pod and fingerprint.INPUTS in marks and marks.get(fingerprint.CONFIG, "") == old:
                message, changes = f"Noting the settings of {node.name}.", {"metadata": {"annotations": new}}
                actions.patch(draft, steps.Reason.RECORD, message, node.pod.body, changes, f"{node.name} mark")


def report_older_config(draft: Draft) -> None:
    """Warn of the pods that lack an edit of their .conf, where no roll is going to bring it."""
    if draft.cluster.restart_on_config_change:
        return
    for each in draft.rosters:
        behind = [
            node.name
            for node in each.running
            if (running := _running(draft, node)) and _has_older_conf(node, running) and not _difference(draft, node)
        ]
        if behind:
            draft.warn(
                "ConfigNotApplied",
                f"The config of {each.group.field} has changed since {wording.listing(behind)} started. To apply it, "
                f"give the annotation {names.RESTART_PREFIX}{each.group.key} a new value, as kubectl doris restart "
                "does, or set enableRestartWhenConfigChange: true.",
            )


def _own_fingerprint(draft: Draft, node: Node) -> fingerprint.Fingerprint | None:
    """None for a pod that another operator made."""
    adoption = draft.memory.adoption
    if node.pod is None or (adoption and node.pod.uid in adoption.inherited):
        return None
    return draft.seen.memo.call(node.name, fingerprint.from_annotations, node.pod.annotations)


def _running(draft: Draft, node: Node) -> fingerprint.Fingerprint | None:
    """What its pod was made from. None without a pod that stays, or while its group cannot be rendered."""
    if node.pod is None or node.pod.terminating or node.roster.fingerprint is None:
        return None
    baseline = draft.memory.adoption.baselines.get(node.lane) if draft.memory.adoption else None
    return _own_fingerprint(draft, node) or fingerprint.from_annotations(baseline) or node.roster.fingerprint


def _difference(draft: Draft, node: Node) -> str | None:
    pod, wanted, adoption = node.pod, node.roster.fingerprint, draft.memory.adoption
    running = _running(draft, node)
    if pod is None or wanted is None or running is None:
        return None
    image = node.roster.group.image
    if _own_fingerprint(draft, node) is None:
        # An upgrade that was under way at adoption is finished. Admission may rewrite a registry, but not a version.
        if version.of_image(pod.image) != version.of_image(image):
            return f"its image is to be {image}"
        if adoption and pod.uid in adoption.unfinished:
            return "the operator before this one had begun to restart its group"
    if running.inputs != wanted.inputs:
        return f"its image is to be {image}" if pod.image != image else "its spec has changed"
    if placement.awaits_other_volumes(draft.cluster, node):
        return "its data is to be on other volumes"
    if login.lacks_login(draft, node):
        return "its entry script needs root's password"
    if not wanted.restarts <= running.restarts:
        return "a restart was asked for"
    # A container starts again from its pod's copy of the files, so only a new pod gets a correction.
    is_failing = pod.failure or pod.crash_loops
    if _has_older_conf(node, running) and (draft.cluster.restart_on_config_change or is_failing):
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


def _has_older_conf(node: Node, running: fingerprint.Fingerprint) -> bool:
    return node.roster.conf is not None and not node.roster.conf.has_digest(running.config)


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

"""What a `podTemplate` must not do.

No error here is tolerable, so a template that was stored without the webhook reaches no pod either.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import (
    embedded,
    object_metadata,
    object_names,
    problems,
    strategic_merge,
    template_parts,
)
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.checks.template_parts import Part
from doris_admin_operator.api.cluster import conf, stopping
from doris_admin_operator.api.cluster.groups import NodeGroup
from doris_admin_operator.api.cluster.pod_template import mounts, reserved
from doris_admin_operator.api.kinds import Object

_KUBERNETES_GRACE_SECONDS = 30
_TYPE = "V1PodTemplateSpec"


def check(group: NodeGroup, mount_paths: Iterable[str]) -> Iterator[Problem]:
    """What the spec alone shows. `render.pod_template.conflicts` has what takes the .conf file."""
    if group.spec is None or not group.spec.pod_template:
        return
    template = template_parts.of(group.path, group.spec.pod_template)
    if any(problem.fatal for problem in embedded.check_value(template.fields, _TYPE, (), is_patch=True)):
        return  # Parsing has reported them.
    pod = template.child("spec")
    if lacking := list(_lacking(pod)):
        yield from lacking
        return
    for key in template.fields.keys() - {"metadata", "spec"}:
        yield template.refuse("belongs under metadata or spec", key)
    yield from _metadata(group, template.child("metadata"))
    yield from _allowed(pod, reserved.POD_FIELDS, reserved.POD_ADVICE, reserved.POD_DEFAULTS)
    yield from _repeats(pod)
    yield from _zone(group, pod)
    yield from _doris(template_parts.container(pod, group.container))
    yield from _other_containers(group, pod)
    yield from mounts.check(group, pod, mount_paths)
    if not group.config_maps:
        yield from check_settings(group, pod, conf.LAYOUTS[group.role].ports, {})


def check_settings(
    group: NodeGroup, pod: Part, ports: Mapping[str, int], settings: Mapping[str, str]
) -> Iterator[Problem]:
    """What does not go with these ports and .conf settings."""
    needed = stopping.grace_seconds(group.role, settings)
    least = needed or _KUBERNETES_GRACE_SECONDS
    if (seconds := pod.fields.get("terminationGracePeriodSeconds", least)) < least:
        shorter = ", or lower grace_shutdown_wait_seconds in the .conf file" if needed else ""
        message = f"{seconds} would kill Doris before it has stopped cleanly: give it at least {least}{shorter}"
        yield pod.refuse(message, "terminationGracePeriodSeconds")
    key_of = {number: key for key, number in ports.items()}
    for port in (port for container in template_parts.containers(pod) for port in container.entries("ports")):
        if key := key_of.get(port.fields["containerPort"]):
            yield port.refuse(f"is Doris's {key}: choose another port, or change Doris's in the .conf file")


def _lacking(pod: Part) -> Iterator[Problem]:
    """The required fields that are missing, and that the operator's template does not fill in."""
    filled = {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
    spread = [filled | each.fields for each in pod.entries(strategic_merge.SPREAD)]
    whole = {"containers": [], **pod.fields, strategic_merge.SPREAD: spread}
    return (problem for problem in embedded.check_value(whole, "V1PodSpec", pod.path) if problem.fatal)


def _allowed(part: Part, allowed: Iterable[str], advice: Mapping[str, str], defaults: Object) -> Iterator[Problem]:
    for key, value in part.fields.items():
        if key not in allowed and (key, value) not in defaults.items():
            yield part.refuse(f"cannot be set here: {advice.get(key, 'remove it')}", key)


def _metadata(group: NodeGroup, metadata: Part) -> Iterator[Problem]:
    sections = {key: metadata.child(key) for key in ("labels", "annotations")}
    yield from _allowed(metadata, sections, {}, {})
    for problem in object_metadata.check_syntax({key: section.fields for key, section in sections.items()}):
        yield problems.error((*metadata.path, *problem.path[1:]), problem.message)
    for key in sections["labels"].fields:
        if key in group.selector or key in reserved.LABELS or key.startswith(reserved.KEY_PREFIXES):
            yield sections["labels"].refuse("is how the pods are found: choose another label", key)
    for key in sections["annotations"].fields:
        if key in reserved.ANNOTATIONS or key.startswith(reserved.KEY_PREFIXES):
            yield sections["annotations"].refuse(reserved.ANNOTATIONS.get(key, "is the operator's: remove it"), key)


def _repeats(pod: Part) -> Iterator[Problem]:
    named = [template_parts.containers(pod), pod.entries("volumes")]
    for entry in (entry for entries in named for entry in entries):
        name = entry.fields["name"]
        if len(name) > 63 or not re.fullmatch(object_names.DNS_LABEL, name):
            yield entry.refuse("must be at most 63 lower-case letters, digits and '-'", "name")
    inner = (each.entries(field) for each in template_parts.containers(pod) for field in ("env", "volumeMounts"))
    for entries in (*named, *inner):
        keys = [entry.path[-1] for entry in entries]
        for index, entry in enumerate(entries):
            if keys.index(keys[index]) != index:
                yield entry.refuse("is listed twice: keep one")


def _zone(group: NodeGroup, pod: Part) -> Iterator[Problem]:
    if group.zone is None:
        return
    message = f"keeps the pool out of its zone, {group.zone}: remove it, or add a pool with another zone"
    selector = pod.child("nodeSelector")
    if selector.fields.get(names.NODE_ZONE_LABEL, group.zone) != group.zone:
        yield selector.refuse(message, names.NODE_ZONE_LABEL)
    required = pod.child("affinity").child("nodeAffinity").child("requiredDuringSchedulingIgnoredDuringExecution")
    terms = required.entries("nodeSelectorTerms")
    if terms and all(any(_excludes(each.fields, group.zone) for each in t.entries("matchExpressions")) for t in terms):
        yield required.refuse(message)


def _excludes(requirement: Object, zone: str) -> bool:
    is_listed = zone in requirement.get("values", ())
    by_operator = {"In": not is_listed, "NotIn": is_listed, "DoesNotExist": True}
    return requirement["key"] == names.NODE_ZONE_LABEL and by_operator.get(requirement["operator"], False)


def _doris(doris: Part) -> Iterator[Problem]:
    yield from _allowed(doris, reserved.DORIS_FIELDS, reserved.DORIS_ADVICE, {})
    for variable in doris.entries("env"):
        if message := reserved.VARIABLES.get(variable.fields["name"]):
            yield variable.refuse(message)


def _other_containers(group: NodeGroup, pod: Part) -> Iterator[Problem]:
    for each in template_parts.containers(pod):
        name, is_init = each.fields["name"], each.path[-2] == "initContainers"
        for port in each.entries("ports"):
            if port.fields.get("name") in reserved.PORT_NAMES:
                yield port.refuse("is how Services and the operator find a port of Doris: choose another", "name")
        if name == group.container and not is_init:
            continue
        if name in (*reserved.INIT_CONTAINERS, group.container):
            yield each.refuse("has the name of one of the operator's containers: choose another")
            continue
        meant = f"If you mean the Doris container, it is {group.container}, under containers"
        if not each.fields.get("image"):
            yield each.refuse(f"is a new container, and has no image. {meant}")
        elif _repository(each.fields["image"]) == _repository(group.image) and not each.fields.get("command"):
            yield each.refuse(f"would start a second Doris: give it a command. {meant}")
        if "restartPolicyRules" in each.fields:
            yield each.refuse("could restart Doris past every guard: remove it", "restartPolicyRules")
        if each.fields.get("restartPolicy", "Always") != "Always":
            yield each.refuse("would leave the pod not Ready for good: write Always, or remove it", "restartPolicy")


def _repository(image: str) -> str:
    return re.sub(r"(:[^:/@]*)?(@.*)?$", "", image, count=1)

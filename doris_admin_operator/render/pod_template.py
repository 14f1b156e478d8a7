"""A group's `podTemplate` over the operator's, and what the two cannot both have."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from doris_admin_operator.api.checks import strategic_merge, template_parts
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup
from doris_admin_operator.api.cluster.pod_template import mounts, reserved, rules
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import canonical, default_volumes, inputs, ports, storage, volumes


def written(group: NodeGroup) -> Object:
    """The group's template in its stored form. It is empty if it sets nothing."""
    sections = canonical.stored(inputs.component_of(group).pod_template or {})
    return {key: section for key, section in sections.items() if section}


def over_doris(group: NodeGroup, container: Object) -> Object:
    """The Doris container with what the template adds to it."""
    pod = template_parts.of((), written(group)).child("spec")
    return strategic_merge.merged(container, template_parts.container(pod, group.container).fields)


def over(group: NodeGroup, ours: Object) -> Object:
    """The whole template, whose spread `scheduling` has settled.

    The user's init containers go first, so that ours find the network of a native sidecar, and have the last look at
    the data.
    """
    theirs = written(group)
    spec = dict(theirs.get("spec", {}))
    spec.pop(strategic_merge.SPREAD, None)
    first = spec.pop("initContainers", [])
    whole = strategic_merge.merged(ours, theirs | {"spec": spec})
    whole["spec"]["initContainers"] = [*first, *ours["spec"]["initContainers"]]
    return whole


def conflicts(
    cluster: Cluster, group: NodeGroup, conf: Conf, defaults: Sequence[default_volumes.Existing] | None
) -> list[Problem]:
    """What is wrong with the template, given the paths, ports and settings of the .conf file."""
    pod = template_parts.of(group.path, written(group)).child("spec")
    if not pod.fields:
        return []
    claims = default_volumes.claims(cluster, group, conf, defaults)
    mounted = volumes.mounted(cluster, group, conf, claims, None)
    doris = template_parts.container(pod, group.container)
    data = dict.fromkeys((*conf.data_paths, *storage.write_ahead_paths(conf)), reserved.FOR_DATA)
    held = {
        mount["mountPath"]: f"the volume {mount['name']} is there, which a sidecar can mount by that name"
        for mount in mounted.mounts
    }
    custom = filter(None, map(conf.get, ("custom_config_dir", "custom_conf_path")))
    custom_conf = {posixpath.join(conf.home, path): reserved.FOR_CONF for path in custom}
    return [
        *rules.check_settings(group, pod, ports.named(conf), conf.values),
        *mounts.overlaps(doris, held | data | custom_conf),
        *_volume_names(pod, {mount["name"] for mount in mounted.mounts}),
        *_variables(doris, conf),
    ]


def _volume_names(pod: template_parts.Part, ours: set[str]) -> Iterator[Problem]:
    yield from (mounts.name_is_taken(volume) for volume in pod.entries("volumes") if volume.fields.get("name") in ours)
    known = ours | {volume.fields.get("name") for volume in pod.entries("volumes")}
    for mount in (mount for container in template_parts.containers(pod) for mount in container.entries("volumeMounts")):
        if mount.fields.get("name") not in known:
            yield mount.refuse(f"is no volume of the pod: add it, or use one of {', '.join(sorted(ours))}", "name")


def _variables(doris: template_parts.Part, conf: Conf) -> Iterator[Problem]:
    """Refuse a variable that the .conf file uses. Paths and ports are worked out from `envVars` alone."""
    text = b"\n".join((conf.own_files or {}).values()).decode(errors="replace")
    used = set(re.findall(r"\$[{(]?(\w+)", re.sub(r"(?m)^\s*#.*", "", text)))
    for variable in doris.entries("env"):
        if variable.fields.get("name") in used:
            yield variable.refuse("is used by the .conf file, which the operator must read as Doris does: use envVars")

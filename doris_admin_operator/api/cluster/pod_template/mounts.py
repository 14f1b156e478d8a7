"""The rules for a `podTemplate`'s volumes, and for where the Doris container mounts them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import template_parts
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.checks.template_parts import Part
from doris_admin_operator.api.cluster import conf, volumes
from doris_admin_operator.api.cluster.groups import NodeGroup, Role
from doris_admin_operator.api.cluster.pod_template import reserved

_FOR_PROGRAM = "it holds Doris itself, so use the component's image"
_PROGRAMS = ("lib/doris_be", "lib/doris-fe.jar", "lib/doris_cloud", "bin")


def check(group: NodeGroup, pod: Part, mount_paths: Iterable[str]) -> Iterator[Problem]:
    """What the spec alone shows. `mount_paths` are those that the component's other fields name."""
    taken = reserved.VOLUMES | {volume.name for volume in volumes.declared(group)}
    own = [volume.fields["name"] for volume in pod.entries("volumes")]
    for name, volume in zip(own, pod.entries("volumes"), strict=True):
        if name in taken or name.startswith(reserved.DEFAULT_CLAIM_PREFIX):
            yield name_is_taken(volume)
        claim = volume.child("persistentVolumeClaim")
        if re.fullmatch(rf".+-{re.escape(group.statefulset)}-\d+", claim.fields.get("claimName", "")):
            yield claim.refuse("is one member's own claim: mount that volume by its name in a sidecar", "claimName")
    doris = template_parts.container(pod, group.container)
    for mount in doris.entries("volumeMounts"):
        if mount.fields["name"] not in own:
            yield mount.refuse("is none of this template's volumes: add it to them", "name")
        path = _absolute(mount.fields["mountPath"])
        if posixpath.dirname(path) == names.DORIS_ROOT and path.endswith(".sh"):
            yield mount.refuse("would replace one of the image's scripts: use the component's image")
    yield from overlaps(doris, _fixed_paths(group) | dict.fromkeys(mount_paths, reserved.ELSEWHERE))


def name_is_taken(volume: Part) -> Problem:
    return volume.refuse("has a name that is kept for the operator's volumes: choose another")


def overlaps(doris: Part, advice_by_path: Mapping[str, str]) -> Iterator[Problem]:
    """A problem for each of the Doris container's mounts that is at, over or under one of these paths."""
    for mount in doris.entries("volumeMounts"):
        own = _absolute(mount.fields["mountPath"])
        for path, advice in advice_by_path.items():
            other = _absolute(path)
            if posixpath.commonpath([own, other]) in (own, other):
                fault = "would hide" if len(own) <= len(other) else "lies inside"
                yield mount.refuse(f"{fault} {path}: {advice}")
                break


def _fixed_paths(group: NodeGroup) -> dict[str, str]:
    layout = conf.LAYOUTS[group.role]
    # A compute node keeps its write-ahead log in `storage`.
    data = [layout.data_directory, "storage" if group.role is Role.COMPUTE else ""]
    return {
        **{f"{layout.home}/{directory}": reserved.FOR_DATA for directory in data if directory},
        f"{layout.home}/conf": reserved.FOR_CONF,
        **{f"{layout.home}/{program}": _FOR_PROGRAM for program in _PROGRAMS},
        **reserved.PATHS,
    }


def _absolute(path: str) -> str:
    """The path as the container sees it. In the images, /var/run is a link to /run."""
    return re.sub(r"^/run(?=/|$)", "/var/run", posixpath.normpath("/" + path.lstrip("/")))

"""Which claim holds each data path: as the spec wants it, as a pod has it, and as the claims record it.

A claim's record is an annotation on the claim itself. So it outlives the StatefulSet, the memory and the resource, and
still names the old paths after the .conf file has changed.
"""

import functools
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pydantic

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.plan.model import pods
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node, Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import default_volumes, storage, volumes

RECORD = names.PREFIX + "data"


@dataclass(frozen=True, slots=True)
class Place:
    """The volume that holds a data path, and where it is mounted."""

    volume: str
    """The name of a claim template, or of a claim that pods share."""
    mount_path: str
    is_shared: bool = False


class Record(pydantic.BaseModel, frozen=True):
    mount_path: str = pydantic.Field(alias="mountPath")
    paths: list[str]
    default: bool = False


def data_paths(settings: conf.Conf) -> list[str]:
    """The paths that must outlive a pod, with the write-ahead logs that lie in a backend's storage."""
    paths = list(default_volumes.contents(settings))
    if settings.role in STORING_ROLES and not storage.write_ahead_paths(settings):
        paths += [posixpath.join(path, "wal") for path in settings.data_paths]
    return paths


def wanted(
    cluster: groups.Cluster, group: groups.NodeGroup, settings: conf.Conf, claims: Sequence[storage.Claim]
) -> dict[str, Place]:
    """By data path, the volume that holds it, among these claims and the shared ones of the spec."""
    places = [Place(claim.name, claim.path) for claim in claims]
    places += [Place(name, path, True) for path, name in storage.shared_claims(cluster, group, settings).items()]
    return _innermost({place.mount_path: place for place in places}, data_paths(settings))


def in_template(roster: Roster) -> dict[str, Place]:
    """Where the StatefulSet puts the paths that the .conf file names now."""
    if roster.live is None or roster.conf is None:
        return {}
    return roster.results.call(roster.key, _mounted_by, roster.live, roster.group.container, roster.conf)


def _mounted_by(statefulset: kinds.Object, container_name: str, settings: conf.Conf) -> dict[str, Place]:
    spec = statefulset["spec"]["template"]["spec"]
    templates = {template["metadata"]["name"] for template in statefulset["spec"].get("volumeClaimTemplates") or ()}
    listed = spec.get("volumes") or ()
    shared = {volume["name"]: volume["persistentVolumeClaim"] for volume in listed if "persistentVolumeClaim" in volume}
    container: kinds.Object = next((each for each in spec["containers"] if each["name"] == container_name), {})
    mounts: dict[str, Place] = {}
    for mount in container.get("volumeMounts") or ():
        name, path = mount["name"], storage.absolute(mount["mountPath"])
        if name in templates:
            mounts[path] = Place(name, path)
        elif name in shared:
            mounts[path] = Place(shared[name]["claimName"], path, True)
    return _innermost(mounts, data_paths(settings))


def awaits_other_volumes(cluster: groups.Cluster, node: Node) -> bool:
    """Whether `ephemeral` was switched since the pod was made, which its fingerprint does not show."""
    roster, pod = node.roster, node.pod
    if pod is None or roster.conf is None or roster.group.spec is None or roster.default_claims is None:
        return False
    if roster.group.ephemeral:
        has = default_volumes.from_annotations(pod.annotations)
        return bool(has and has.keys() & default_volumes.uncovered(cluster, roster.group, roster.conf))
    return roster.results.call(node.name, _has_data_on_empty_dir, pod.body["spec"], roster.group.container, roster.conf)


def recorded(nodes: Iterable[Node]) -> dict[str, Record]:
    """By claim template, the record of its first claim that has one."""
    texts: dict[str, str] = {}
    for node in nodes:
        for claim in node.claims:
            if not claim.terminating and (text := record_text(claim)):
                texts.setdefault(template_of(node, claim), text)
    return {name: record for name, text in texts.items() if (record := _parse(text))}


def record_text(claim: pods.Claim) -> str | None:
    """The claim's record of what it holds, as it is stored."""
    return (claim.body["metadata"].get("annotations") or {}).get(RECORD)


def template_of(node: Node, claim: pods.Claim) -> str:
    """The name of the claim template that a node's claim was made from."""
    return claim.name.removesuffix(f"-{node.name}")


def has_disk(claim: pods.Claim) -> bool:
    """Whether a volume has been bound to it. Until then it holds nothing."""
    return bool(claim.body["spec"].get("volumeName")) or (claim.body.get("status") or {}).get("phase") == "Bound"


def claims_of(nodes: Iterable[Node], template: str) -> list[pods.Claim]:
    """These nodes' claims that were made from one claim template."""
    return [claim for node in nodes for claim in node.claims if claim.name == f"{template}-{node.name}"]


def wanted_claims(view: View, roster: Roster) -> list[storage.Claim]:
    """The claims that each pod of the group is to have, default ones included."""
    assert roster.conf is not None
    arguments = view.cluster, roster.group, roster.conf, roster.default_claims
    return view.seen.results.call(roster.key, default_volumes.claims, *arguments)


def wanted_places(view: View, roster: Roster) -> dict[str, Place]:
    """By data path, where the spec puts it."""
    assert roster.conf is not None
    arguments = view.cluster, roster.group, roster.conf, wanted_claims(view, roster)
    return view.seen.results.call(roster.key, wanted, *arguments)


def present_places(view: View, roster: Roster) -> dict[str, Place]:
    """By data path, where the group's data is now: as its claims record it, or else as its template mounts it."""
    size = roster.size if roster.live else max(roster.size, roster.wanted)
    nodes = [node for node in roster if node.ordinal < size and (node.pod or node.name not in view.memory.drained)]
    records, mounted = recorded(nodes), in_template(roster)
    found = {path: place for path, place in mounted.items() if place.is_shared and nodes}
    if records:
        return found | {
            path: Place(name, record.mount_path) for name, record in records.items() for path in record.paths
        }
    with_disks = {template_of(node, claim) for node in nodes for claim in node.claims if may_hold_data(node, claim)}
    return found | {path: place for path, place in mounted.items() if place.volume in with_disks}


def may_hold_data(node: Node, claim: pods.Claim) -> bool:
    """Whether a claim has a disk that a pod may have written to.

    Kubernetes makes a new template's claim for a running pod too, which never mounts it.
    """
    is_unused = node.pod is not None and not node.mounts(claim.name) and record_text(claim) is None
    return has_disk(claim) and not is_unused


def defaults_in_template(roster: Roster) -> dict[str, str] | None:
    """By mount path, the default claims that the live template names. None if it began without defaults."""
    assert roster.live is not None
    return default_volumes.from_annotations(roster.live["spec"]["template"]["metadata"].get("annotations"))


def has_no_class(claim: pods.Claim) -> bool:
    """Whether a claim has neither a storage class nor a disk.

    Kubernetes gives a claim the default class as it is made, or as soon as there is one.
    """
    return claim.body["spec"].get("storageClassName") is None and not (has_disk(claim) or claim.terminating)


def _has_data_on_empty_dir(pod_spec: kinds.Object, container: str, settings: conf.Conf) -> bool:
    mounted = volumes.holding(pod_spec, container, list(default_volumes.contents(settings)))
    return any(volume and "emptyDir" in volume for volume in mounted)


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> Record | None:
    try:
        return Record.model_validate_json(text)
    except pydantic.ValidationError:
        return None


def _innermost(mounts: Mapping[str, Place], paths: Iterable[str]) -> dict[str, Place]:
    """By path, the deepest of the mounts that hold it."""
    holders = {path: [mount for mount in mounts if storage.holds(mount, path)] for path in paths}
    return {path: mounts[max(found, key=len)] for path, found in holders.items() if found}

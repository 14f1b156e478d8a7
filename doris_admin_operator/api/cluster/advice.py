"""Warnings about a spec that works, but probably not as its author hopes."""

import posixpath
import re
from collections.abc import Iterator

from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.checks.problems import Problem
from doris_admin_operator.api.cluster import conf, disaggregated, groups, integrated, volumes
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role

_OFFICIAL_TAG = re.compile(r"doris:(fe|be|ms|broker)-")


def give(cluster: Cluster) -> Iterator[Problem]:
    if cluster.admin_user and cluster.admin_user.password:
        message = (
            "is in plain text for whoever can read this resource: move it to a Secret, and name that in authSecret"
        )
        yield problems.warning(("spec", "adminUser", "password"), message, problems.WarningReason.PLAIN_PASSWORD)
    if not groups.drains(cluster.spec):
        message = "is false, so a compute node leaves without a drain and may lose loads that it has not flushed"
        yield problems.warning(("spec", "enableDecommission"), message, problems.WarningReason.DRAIN_DISABLED)
    for group in cluster.groups:
        yield from _even_quorum(group)
        yield from _data_on_no_volume(cluster, group)
        yield from _wrong_image(group)
        if group.fe_address and cluster.external_fe is None:
            message = "is set beside feSpec: the operator manages these pods through the cluster's own FE"
            yield problems.warning((*group.path, "feAddress"), message)
        spec = group.spec
        if isinstance(spec, disaggregated.Component) and spec.persistent_volume and spec.persistent_volumes:
            message = "is ignored beside persistentVolume: remove one of them"
            yield problems.warning((*group.path, "persistentVolumes"), message)


def _even_quorum(group: NodeGroup) -> Iterator[Problem]:
    followers = min(group.followers, group.replicas)
    if followers and followers % 2 == 0 and group.fe_address is None:
        yield problems.warning(
            (*group.path, "electionNumber" if group.election_number else "replicas"),
            f"gives {followers} followers, which survive no more failures than {followers - 1}: use an odd number",
            problems.WarningReason.EVEN_QUORUM,
        )


def _data_on_no_volume(cluster: Cluster, group: NodeGroup) -> Iterator[Problem]:
    if group.role not in (Role.FE, Role.BE) or not group.ephemeral:
        return
    layout = conf.LAYOUTS[group.role]
    default_path = f"{layout.home}/{layout.data_directory}"
    declared = volumes.declared(group)
    mounts = [path for volume in declared for path in volume.mount_paths]
    if isinstance(cluster.spec, integrated.DorisClusterSpec):
        shared = cluster.spec.shared_persistent_volume_claims
        mounts += [claim.path_in(layout.home) for claim in shared if claim.is_for(group.role)]
    has_template = any(not volume.mount_paths for volume in declared)
    holds_default = any(f"{default_path}/".startswith(f"{posixpath.normpath(path)}/") for path in mounts)
    # A ConfigMap may move the data anywhere, and is not at hand here.
    may_hold_moved_data = bool(group.config_maps and declared)
    if not (has_template or holds_default or may_hold_moved_data):
        what = "metadata" if group.role is Role.FE else "data"
        yield problems.warning(
            (*group.path, "ephemeral"),
            f"is true and no volume holds the {what}, which is lost whenever a pod is deleted",
            problems.WarningReason.DATA_ON_NO_VOLUME,
        )


def _wrong_image(group: NodeGroup) -> Iterator[Problem]:
    expected = "be" if group.role in (Role.CN, Role.COMPUTE) else group.role.value
    tag = _OFFICIAL_TAG.search(group.image)
    if tag and tag[1] != expected:
        yield problems.warning((*group.path, "image"), f"is the {tag[1]} image, but these pods need the {expected} one")

"""The names of pods, and the host names under which Doris knows them."""

import re

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.roster import Node, Roster

_ORDINAL = re.compile(r"(.+)-(0|[1-9]\d{0,8})", re.ASCII)


def split_name(pod: str) -> tuple[str, int] | None:
    """A pod's name as its StatefulSet's name and its ordinal."""
    match = _ORDINAL.fullmatch(pod)
    return (match[1], int(match[2])) if match else None


def domain(seen: snapshot.Snapshot) -> str:
    """The Kubernetes cluster's DNS domain: that of the master if it is one of our pods, else as configured."""
    frontends = seen.cluster.group(groups.Role.FE)
    if frontends and isinstance(seen.doris, snapshot.Doris):
        pod, _, rest = seen.doris.master.host.partition(".")
        prefix = f"{frontends.headless_service}.{seen.cluster.key.namespace}.svc."
        if rest.startswith(prefix) and any(each.pod == pod and each.is_master for each in seen.doris.witnesses):
            return rest.removeprefix(prefix)
    return seen.cluster_domain


def host(seen: snapshot.Snapshot, node: Node) -> str:
    """The whole host name of a node's pod."""
    return f"{node.name}.{node.roster.group.headless_service}.{seen.cluster.key.namespace}.svc.{domain(seen)}"


def has_whole_host(owner: Roster, rest_of_host: str, suffix: str) -> bool:
    """Whether what follows a pod's name in a host is the group's headless Service and then `suffix`."""
    return rest_of_host == f"{owner.group.headless_service}.{suffix}"

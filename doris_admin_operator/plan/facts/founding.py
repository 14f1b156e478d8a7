"""Whether the cluster has been founded, and whether an FE waits on an empty volume for its master."""

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.model import pods
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import containers

_ANY_CLUSTER = "any"


def founded_cluster_id(view: View) -> str | None:
    """The cluster whose master an FE with no metadata waits for."""
    return view.memory.cluster_id or (_ANY_CLUSTER if view.memory.may_be_founded else None)


def is_unfounded(view: View) -> bool:
    """Whether no FE can have started yet."""
    has_run = any(node.pod or node.claims for node in view.nodes(groups.Role.FE))
    return view.memory.cluster_id is None and not has_run


def waits_empty(view: View, node: Node) -> bool:
    """Whether its init container holds an FE back for having no metadata. With metadata, that ends at once."""
    since = pods.init_running_since(node.pod, containers.WAIT_FOR_MASTER) if node.pod else None
    return since is not None and view.has_passed(since + view.timings.election)


def has_shown_its_volume(view: View, node: Node) -> bool:
    """Whether an FE on a kept claim has had the time to show if that holds metadata."""
    if node.pod is None:
        return not node.claims
    return node.pod.has_run or waits_empty(view, node) or view.has_passed(node.pod.created + view.timings.startup)

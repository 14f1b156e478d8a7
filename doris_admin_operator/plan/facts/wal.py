"""Loads that a backend has acknowledged and holds only in its write-ahead log.

A stop does not flush them: they are replayed from the same volume. Only a drain stops new ones from coming.
"""

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import storage, volumes


def count(view: View, node: Node) -> int | snapshot.Unreadable:
    """How many unflushed loads a backend says that it has."""
    if node.backend is None or node.pod is None or node.pod.ip is None:
        return snapshot.Unreadable("it has no address")
    return view.read(snapshot.wal_count(node.pod.ip, node.backend.brpc_port))


def why_unflushed(view: View, node: Node) -> str | None:
    """Why a backend's loads cannot be taken to be flushed, or None if its count is 0."""
    loads = count(view, node)
    if isinstance(loads, snapshot.Unreadable):
        return f"its WAL count cannot be read: {loads.message}"
    return f"it has {wording.count(loads, 'unflushed load')}" if loads else None


def goes_with_the_pod(node: Node) -> bool:
    """Whether a new pod would start without this one's write-ahead log."""
    pod, settings = node.pod, node.roster.conf
    if node.role in STORING_ROLES:
        if node.restart_empties:
            return True
        if pod is None or not pod.has_run:
            return False
    if pod is None or settings is None:
        return False
    paths = storage.write_ahead_paths(settings)
    holders = node.roster.results.call(node.name, volumes.holding, pod.body["spec"], node.roster.group.container, paths)
    return not all(_passes_to_next_pod(node, path, volume) for path, volume in zip(paths, holders, strict=True))


def _passes_to_next_pod(node: Node, path: str, volume: kinds.Object | None) -> bool:
    name = (volume or {}).get("persistentVolumeClaim", {}).get("claimName")
    own, live = next((claim for claim in node.claims if claim.name == name), None), node.roster.live
    if own is None or live is None:
        return name is not None
    return not own.terminating and name == f"{node.roster.templates_at(live, [path]).get(path)}-{node.name}"

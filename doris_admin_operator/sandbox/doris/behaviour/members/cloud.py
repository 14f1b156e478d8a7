"""Decoupled mode. Membership lives in the MetaService, and the master copies it every ten seconds.

The copy matches nodes by address, and never clears a flag. So a node that is dropped and added again between two copies
stays flagged in the master's view, as in Doris.
"""

import collections
from collections.abc import Sequence

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour.data import loads
from doris_admin_operator.sandbox.doris.behaviour.members import membership
from doris_admin_operator.sandbox.doris.state import members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState, Surroundings
from doris_admin_operator.sandbox.doris.state.meta_service import Attachment, ComputeNode, Instance, SqlNode, Stage

DEFAULT_GROUP = "default_compute_group"
_FRONTEND_PROTECTION_SECONDS = 300
# Until the transactions that were open when a drain began have ended.
_ACTIVE_SECONDS = 20
_TABLETS_MOVED_PER_ROUND = 8


def first_follower(world: Surroundings, process: processes.Process, address: members.Address) -> members.Address | None:
    """The FE that one which starts takes for its helper, even if that is itself. None while it must wait.

    It waits until the MetaService lists it. Only the first FE of an instance can list itself.
    """
    instance = _instance(world, process)
    if instance is None:
        return None
    if not instance.sql_nodes and not process.volumes[0].has_role:
        instance.sql_nodes[address] = SqlNode(members.FOLLOWER, world.now)
    followers = (listed for listed, node in instance.sql_nodes.items() if node.role == members.FOLLOWER)
    return next(followers, None) if address in instance.sql_nodes else None


def attach(cluster: ClusterState, founder: processes.Process) -> None:
    if instance := _instance(cluster.world, founder):
        cluster.cloud = Attachment(instance, outdated_since=cluster.world.now)
        cluster.hosts.update(address.host for address in _endpoints(founder))


def is_reachable(cluster: ClusterState) -> bool:
    if cluster.cloud is None or cluster.master is None:
        return False
    return _instance(cluster.world, cluster.master) is cluster.cloud.instance


def add_frontend(cluster: ClusterState, role: str, address: members.Address) -> None:
    instance = _edit(cluster)
    if address in instance.sql_nodes:
        raise errors.refusal(f"sql node endpoint has been added, registered fe node={address}")
    instance.sql_nodes[address] = SqlNode(role, cluster.world.now)


def drop_frontend(cluster: ClusterState, address: members.Address) -> None:
    instance = _edit(cluster)
    if address not in instance.sql_nodes:
        raise errors.refusal(f"can not find to drop nodes, node={address}")
    if cluster.world.now < instance.sql_nodes[address].added_at + _FRONTEND_PROTECTION_SECONDS:
        raise errors.refusal(f"drop fe node not in safe time, try later, node={address}")
    del instance.sql_nodes[address]


def add_backends(cluster: ClusterState, addresses: Sequence[members.Address], group_name: str) -> None:
    if not group_name:
        raise errors.refusal("ComputeGroup'name can not be empty")
    instance = _edit(cluster)
    group_id = next((known for known, name in instance.group_names.items() if name == group_name), None)
    if group_id is None:
        group_id = f"{cluster.world.random.getrandbits(32):08x}"
        instance.group_names[group_id] = group_name
    for address in addresses:
        if address in instance.compute_nodes:
            raise errors.refusal(
                "failed to add backends errorCode: ALREADY_EXISTED msg: "
                f"compute node endpoint has been added, registered be node={address}"
            )
    instance.compute_nodes.update((address, ComputeNode(group_id)) for address in addresses)


def drop_backend(cluster: ClusterState, backend: members.Backend) -> None:
    instance = _edit(cluster)
    _node(instance, backend)
    del instance.compute_nodes[backend.address]
    loads.abandon(cluster, backend)


def decommission(cluster: ClusterState, backend: members.Backend) -> None:
    if not backend.decommissioned:
        node = _node(_edit(cluster), backend)
        if node.stage is Stage.RUNNING:
            node.stage = Stage.DRAINING


def rename_group(cluster: ClusterState, attachment: Attachment, old: str, new: str) -> None:
    group_id = next((known for known, name in attachment.group_names.items() if name == old), None)
    if group_id is None:
        raise errors.refusal(f"compute group '{old}' not found, unable to rename")
    if new in attachment.group_names.values():
        raise errors.refusal(f"compute group '{new}' has existed in warehouse, unable to rename")
    _edit(cluster).group_names[group_id] = new


def step(cluster: ClusterState, attachment: Attachment, master: processes.Process) -> None:
    reachable = is_reachable(cluster)
    since = attachment.outdated_since
    due = since is not None and cluster.reached(since + cluster.faults.view_delay_seconds)
    if due and reachable and not master.stale_view:
        _copy_frontends(cluster, attachment.instance)
        _copy_backends(cluster, attachment)
        attachment.outdated_since = None
    groups = collections.defaultdict(list)
    for backend in cluster.backends.values():
        groups[backend.group_id].append(backend)
    for group in groups.values():
        _spread_tablets(cluster, group)
        for backend in group:
            node = attachment.instance.compute_nodes.get(backend.address)
            if node and node.stage is Stage.DRAINING and _is_drained(cluster, backend, group) and reachable:
                node.stage = Stage.DRAINED
                _edit(cluster)


def is_active(cluster: ClusterState, backend: members.Backend) -> bool:
    return backend.draining_since is None or not cluster.reached(backend.draining_since + _ACTIVE_SECONDS)


def _endpoints(frontend: processes.Process) -> list[members.Address]:
    written = frontend.launch.conf.get("meta_service_endpoint", "").split(",")
    return [address for address in map(members.parse_address, written) if address]


def _instance(world: Surroundings, frontend: processes.Process) -> Instance | None:
    for address in _endpoints(frontend):
        if service := world.reach(address, "brpc_listen_port"):
            key = (service.launch.conf["fdb_cluster"], frontend.launch.conf.get("cluster_id", "-1"))
            return world.instances.setdefault(key, Instance())
    return None


def _edit(cluster: ClusterState) -> Instance:
    if cluster.cloud is None or not is_reachable(cluster):
        raise errors.refusal("failed to reach the meta service: UNAVAILABLE: io exception")
    if cluster.cloud.outdated_since is None:
        cluster.cloud.outdated_since = cluster.world.now
    cluster.touch()
    return cluster.cloud.instance


def _node(instance: Instance, backend: members.Backend) -> ComputeNode:
    node = instance.compute_nodes.get(backend.address)
    if node is None or node.group_id != backend.group_id:
        raise errors.refusal(f"failed to alter backend: can not find the node {backend.address}")
    return node


def _copy_frontends(cluster: ClusterState, instance: Instance) -> None:
    for frontend in list(cluster.frontends.values()):
        node = instance.sql_nodes.get(frontend.address)
        if (node is None or node.role != frontend.role) and frontend.process is not cluster.master:
            membership.drop_frontend(cluster, frontend)
    for address, node in instance.sql_nodes.items():
        if cluster.frontend_at(address) is None:
            membership.add_frontend(cluster, node.role, address)


def _copy_backends(cluster: ClusterState, attachment: Attachment) -> None:
    nodes = attachment.instance.compute_nodes
    for backend in list(cluster.backends.values()):
        if backend.address not in nodes or nodes[backend.address].group_id != backend.group_id:
            membership.forget_backend(cluster, backend)
    for address, node in nodes.items():
        backend = cluster.backends_by_address.get(address) or membership.add_backend(cluster, address)
        backend.group_id = node.group_id
        if node.stage is not Stage.RUNNING and backend.draining_since is None:
            backend.draining_since = cluster.world.now
        backend.decommissioned |= node.stage is Stage.DRAINED
    attachment.group_names = {node.group_id: attachment.instance.group_names[node.group_id] for node in nodes.values()}
    cluster.journal()


def _spread_tablets(cluster: ClusterState, group: list[members.Backend]) -> None:
    """Share all tablets among a compute group's nodes.

    Each group serves every tablet. Draining nodes hand theirs over only if some node stays.
    """
    staying = [backend for backend in group if backend.draining_since is None]
    if not staying:
        return
    unassigned = len(cluster.catalog.tablets)
    for backend in group:
        if backend.draining_since is not None and backend.cached_tablets:
            if cluster.faults.clone_bytes_per_second:
                backend.cached_tablets = max(0, backend.cached_tablets - _TABLETS_MOVED_PER_ROUND)
            unassigned -= backend.cached_tablets
            cluster.touch()
    share, extra = divmod(max(0, unassigned), len(staying))
    for index, backend in enumerate(staying):
        backend.cached_tablets = share + (index < extra)


def _is_drained(cluster: ClusterState, backend: members.Backend, group: list[members.Backend]) -> bool:
    """Return whether a draining node has finished.

    A group's only node counts as drained at once, whatever its WAL holds.
    """
    if backend.draining_since is None:
        return False
    flushed = loads.seems_flushed(cluster, backend)
    return len(group) == 1 or (not is_active(cluster, backend) and flushed and not backend.cached_tablets)

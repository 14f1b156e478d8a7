"""What a group needs before it can be rendered: the ConfigMaps and Secrets that the spec names."""

from collections.abc import Mapping

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan.model import pods, snapshot
from doris_admin_operator.plan.model.roster import BACKEND_ROLES, Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import conf_copy, mysql_client, ports

NOT_GRANTED: kinds.Object = {"kind": "Status", "reason": "Forbidden"}
"""Stands for a referenced object that the operator refuses to read, whether or not it exists."""
FDB_KEY = "cluster-file"
_NEEDS_PORTS_OF = {groups.Role.META_SERVICE: None, groups.Role.FE: groups.Role.META_SERVICE}
MEMBER_PORTS = {Role.FE: "edit_log_port", **dict.fromkeys(BACKEND_ROLES, "heartbeat_service_port")}
"""By role, the setting whose port is part of a member's address in Doris."""


def prerequisite(role: groups.Role) -> groups.Role | None:
    """The role that pods of this one register with."""
    return _NEEDS_PORTS_OF.get(role, groups.Role.FE)


def read_conf(
    cluster: groups.Cluster, objects: snapshot.Objects, group: groups.NodeGroup, by_name: bool = False
) -> conf.Conf:
    """A group's configuration, from the ConfigMaps that the spec names. `by_name` says that FEs go by host name."""
    return conf_among(cluster, objects.referenced, group, by_name)


def conf_among(
    cluster: groups.Cluster,
    referenced: Mapping[tuple[kinds.Kind, str, str], kinds.Object],
    group: groups.NodeGroup,
    by_name: bool,
) -> conf.Conf:
    """A group's configuration, from the referenced objects alone, so that the result can be cached."""
    config_maps = {
        name: body
        for (kind, namespace, name), body in referenced.items()
        if kind == kinds.CONFIG_MAP and namespace == cluster.key.namespace
    }
    return conf.read_conf(group, config_maps, host_names=by_name)


def fdb_endpoint(view: View) -> str | None:
    """FoundationDB's address, from the spec or from the ConfigMap that it names. None while there is none."""
    fdb = view.cluster.fdb
    if fdb is None or fdb.address:
        return fdb.address if fdb else None
    config_map = view.seen.objects.referenced.get((kinds.CONFIG_MAP, fdb.namespace or "", fdb.name or "")) or {}
    return str((config_map.get("data") or {}).get(FDB_KEY, "")).strip() or None


def fe_demanded_certificate(view: View) -> bool:
    """Whether an FE pod was made with a configuration that demands a client certificate."""
    return any(node.pod and mysql_client.ANNOTATION in node.pod.annotations for node in view.nodes(groups.Role.FE))


def conf_copy_of_template(roster: Roster) -> str | None:
    """The name of the copy that a new pod would get."""
    return conf_copy.named_by(roster.live["spec"]["template"]["spec"]) if roster.live else None


def outgoing_member_port(roster: Roster) -> int | None:
    """The members' port in the live template, if the group's configuration now names another."""
    key = MEMBER_PORTS.get(roster.role)
    if key is None or roster.conf is None or roster.live is None:
        return None
    port = pods.container_port(roster.live["spec"]["template"]["spec"], roster.group.container, ports.name(key))
    return None if port == roster.conf.port(key) else port

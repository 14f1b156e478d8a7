"""A node group's Services: a headless one that names its pods, and one for clients."""

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import disaggregated, integrated
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import metadata, ports


def services(cluster: Cluster, group: NodeGroup, conf: Conf) -> list[Object]:
    """A group's Services.

    They leave the cluster IP and unwritten node ports to Kubernetes, so that an update keeps them.
    """
    for_clients = _for_clients(cluster, group, conf)
    # Nothing addresses a single MetaService pod, and the one Service that it has cannot become headless.
    return [for_clients] if group.role is Role.META_SERVICE else [_headless(cluster, group, conf), for_clients]


def spanning_pools(cluster: Cluster, for_clients: Object) -> Object:
    """The Service of `beSpec`, leading to every pool's pods too, on whichever ports those have."""
    selector = {names.POD_CLUSTER_LABEL: cluster.key.name, names.COMPONENT_LABEL: Role.BE.value}
    listed = for_clients["spec"]["ports"]
    by_name = [port if isinstance(port["targetPort"], str) else port | {"targetPort": port["name"]} for port in listed]
    return for_clients | {"spec": for_clients["spec"] | {"selector": selector, "ports": by_name}}


def _headless(cluster: Cluster, group: NodeGroup, conf: Conf) -> Object:
    labels = {**group.labels, names.SERVICE_ROLE_LABEL: "internal"}
    spec = {
        "clusterIP": "None",
        # Members must find each other before any of them is ready.
        "publishNotReadyAddresses": True,
        "selector": dict(group.selector),
        "ports": [_port(*ports.main(conf))],
    }
    return metadata.owned_object(kinds.SERVICE, metadata.object_metadata(cluster, group.headless_service, labels), spec)


def _for_clients(cluster: Cluster, group: NodeGroup, conf: Conf) -> Object:
    written = (group.spec and group.spec.service) or integrated.Service()
    service_type = written.type or "ClusterIP"
    balanced = service_type == "LoadBalancer"
    node_ports = _node_ports(written)
    spec = {
        "type": service_type,
        "selector": dict(group.selector),
        "ports": [_port(name, port, node_ports.get(port)) for name, port in ports.named(conf).items()],
        # Some cloud load balancers refuse ClientIP.
        "sessionAffinity": "None" if balanced or group.role is Role.META_SERVICE else "ClientIP",
        "loadBalancerIP": written.load_balancer_ip if balanced and isinstance(written, integrated.Service) else None,
    }
    labels = group.labels if cluster.decoupled else {**group.labels, names.SERVICE_ROLE_LABEL: "access"}
    about = metadata.object_metadata(cluster, group.service, labels) | {"annotations": written.annotations}
    return metadata.owned_object(kinds.SERVICE, about, spec)


def _node_ports(written: integrated.Service | disaggregated.Service) -> dict[int, int]:
    if isinstance(written, integrated.Service):
        entries = written.service_ports if written.type in ("NodePort", "LoadBalancer") else ()
    else:
        # As under the Apache operator, so that an adopted load balancer keeps the node ports that it was given.
        entries = written.port_maps if written.type == "NodePort" else ()
    return {entry.target_port: entry.node_port for entry in entries}


def _port(name: str, port: int, node_port: int | None = None) -> Object:
    return {"name": name, "protocol": "TCP", "port": port, "targetPort": port, "nodePort": node_port or None}

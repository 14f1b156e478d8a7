"""Where a cluster's FEs can be dialled."""

from collections.abc import Iterator
from dataclasses import dataclass

from doris_admin_operator.api import kinds
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.doris.transport import Endpoint, Tls
from doris_admin_operator.plan.facts import group_inputs, secret_values
from doris_admin_operator.plan.model import pods, snapshot

_DEFAULT_PORTS = conf.LAYOUTS[groups.Role.FE].ports


class NoTls(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    """The pod's name, or an external FE's host."""
    endpoints: tuple[Endpoint, ...]
    """More than one while the config names other ports than the pod started with."""
    ready: bool = True
    is_pod: bool = True


def targets(cluster: groups.Cluster, objects: snapshot.Objects) -> list[Target]:
    """Our running FE pods by IP, the Ready ones first, and then an external FE as given."""
    group = groups.group_for_key(cluster, groups.Role.FE.value)
    settings = _conf(cluster, objects, group)
    tls = _tls(cluster, objects, settings)
    found = sorted(_pods(objects, group, settings, tls), key=lambda target: (not target.ready, target.name))
    if external := cluster.external_fe:
        query_port = external.query_port or _DEFAULT_PORTS["query_port"]
        for host in external.hosts:
            found.append(Target(host, (Endpoint(host, query_port, _DEFAULT_PORTS["http_port"], tls),), is_pod=False))
    return found


def _conf(cluster: groups.Cluster, objects: snapshot.Objects, group: groups.NodeGroup) -> conf.Conf | None:
    try:
        return None if group.removed else group_inputs.read_conf(cluster, objects, group)
    except problems.Invalid:
        return None


def _pods(
    objects: snapshot.Objects, group: groups.NodeGroup, settings: conf.Conf | None, tls: Tls | None
) -> Iterator[Target]:
    for body in objects.pods:
        if not group.selector.items() <= (body["metadata"].get("labels") or {}).items():
            continue
        pod = pods.read_pod(body, group.container)
        if pod.ip is None or pod.running_since is None:
            continue
        declared = {
            port.get("name", "").replace("-", "_"): port["containerPort"]
            for container in body["spec"]["containers"]
            for port in container.get("ports") or ()
            if container["name"] == group.container
        }
        choices = ({**_DEFAULT_PORTS, **declared}, *([settings.ports] if settings else []))
        endpoints = (Endpoint(pod.ip, ports["query_port"], ports["http_port"], tls) for ports in choices)
        yield Target(body["metadata"]["name"], tuple(dict.fromkeys(endpoints)), pod.ready and not pod.terminating)


def _tls(cluster: groups.Cluster, objects: snapshot.Objects, settings: conf.Conf | None) -> Tls | None:
    if cluster.tls is None:
        return None

    def pem(field: str, name: str, key: str) -> str:
        value = secret_values.raw(objects.referenced.get((kinds.SECRET, cluster.key.namespace, name)) or {}, key)
        if not value:
            raise NoTls(f"tls.{field}: Secret {name} does not exist, or has no key {key}.")
        # PEM is ASCII. Whatever else the file holds is a comment.
        return value.decode("ascii", errors="ignore")

    client = cluster.tls.client_secret
    frontends = cluster.group(groups.Role.FE)
    own_name = f"{frontends.service}.{cluster.key.namespace}.svc" if frontends else None
    return Tls(
        ca_pem=pem("caSecret", cluster.tls.ca_secret, "ca.crt"),
        server_name=cluster.tls.server_name or own_name,
        client_cert_pem=pem("clientSecret", client, "tls.crt") if client else None,
        client_key_pem=pem("clientSecret", client, "tls.key") if client else None,
        https_port=settings.port("https_port") if settings else conf.DEFAULT_HTTPS_PORT,
    )

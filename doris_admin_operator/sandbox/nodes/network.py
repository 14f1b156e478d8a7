"""Pod addresses, the cluster's DNS, and Services."""

import ipaddress
from dataclasses import dataclass

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.world import World
from doris_admin_operator.sandbox.nodes import inventory
from doris_admin_operator.sandbox.nodes.ports import Object

_DOMAIN = "svc.cluster.local"


@dataclass(eq=False)
class Endpoint:
    """A pod that has an address."""

    pod: Object
    ip: str
    host: str
    ready: bool = False


class Network:
    def __init__(self, world: World, objects: inventory.Inventory, pod_range: str) -> None:
        self._world = world
        self._objects = objects
        self._range = ipaddress.ip_network(pod_range)
        self._last_address = 0
        self._taken: set[str] = set()
        self._endpoints: dict[str, dict[str, Endpoint]] = {}
        self._selected: dict[str, dict[str, list[Endpoint]]] = {}
        self._stale_services: dict[inventory.Key, None] = {}
        self._turn = 0

    def attach(self, pod: Object) -> Endpoint:
        """Gives a pod an address. Every new pod gets a new one, as on a real cluster."""
        namespace, name = inventory.key_of(pod)
        host = pod["spec"].get("hostname") or name
        if subdomain := pod["spec"].get("subdomain"):
            host = f"{host}.{subdomain}.{namespace}.{_DOMAIN}"
        endpoint = Endpoint(pod, self._next_address(), host)
        self._endpoints.setdefault(namespace, {})[name] = endpoint
        for service_name, selected in self._selected.get(namespace, {}).items():
            if _selects(self._objects.all("Service", namespace)[service_name], pod):
                selected.append(endpoint)
        self._republish(endpoint)
        return endpoint

    def detach(self, endpoint: Endpoint) -> None:
        namespace, name = inventory.key_of(endpoint.pod)
        del self._endpoints[namespace][name]
        self._selected.pop(namespace, None)
        self._taken.remove(endpoint.ip)
        self._mark_services(endpoint.pod)
        self._world.withdraw(endpoint.host)

    def update(self, endpoint: Endpoint, pod: Object, ready: bool) -> None:
        relabelled = inventory.labels_of(pod) != inventory.labels_of(endpoint.pod)
        leaving = inventory.is_terminating(pod) and not inventory.is_terminating(endpoint.pod)
        changed = relabelled or leaving or ready != endpoint.ready
        if relabelled:
            self._mark_services(endpoint.pod)
            self._selected.pop(pod["metadata"]["namespace"], None)
        endpoint.pod, endpoint.ready = pod, ready
        if changed:
            self._republish(endpoint)

    def service_changed(self, service: Object) -> None:
        namespace, name = inventory.key_of(service)
        self._selected.get(namespace, {}).pop(name, None)
        self._stale_services[namespace, name] = None
        for endpoint in self._endpoints.get(namespace, {}).values():
            if endpoint.pod["spec"].get("subdomain") == name:
                self._publish_host(endpoint)

    def publish_services(self) -> None:
        """Points each changed Service's name at one of its pods, which is how Doris finds its MetaService."""
        for namespace, name in self._stale_services:
            if endpoints := self.endpoints(namespace, name):
                self._world.publish(f"{name}.{namespace}.{_DOMAIN}", endpoints[0].ip)
            else:
                self._world.withdraw(f"{name}.{namespace}.{_DOMAIN}")
        self._stale_services.clear()

    def endpoints(self, namespace: str, name: str) -> list[Endpoint]:
        """The pods to which a Service sends traffic."""
        service = self._objects.get("Service", namespace, name)
        if service is None:
            return []
        selected = self._selected.setdefault(namespace, {})
        if name not in selected:
            candidates = self._endpoints.get(namespace, {}).values()
            selected[name] = [endpoint for endpoint in candidates if _selects(service, endpoint.pod)]
        return [endpoint for endpoint in selected[name] if _is_served(service, endpoint)]

    def qualify(self, namespace: str, host: str) -> str:
        """Completes a name as the search path of a pod in this namespace would."""
        if host.replace(".", "").isdigit() or host.rstrip(".").endswith(_DOMAIN):
            return host.rstrip(".")
        first, *rest = host.removesuffix(".svc").split(".")
        is_local = not rest or (len(rest) == 1 and self._objects.get("Service", namespace, rest[0]) is not None)
        if is_local and not (rest and self._objects.get("Service", rest[0], first)):
            return f"{host}.{namespace}.{_DOMAIN}"
        return f"{host.removesuffix('.svc')}.{_DOMAIN}"

    def route(self, namespace: str, host: str, port: int) -> tuple[str, int]:
        """The pod address and port that a connection from this namespace reaches."""
        name = self.qualify(namespace, host)
        labels = name.removesuffix(f".{_DOMAIN}").split(".")
        service = self._objects.get("Service", labels[1], labels[0]) if len(labels) == 2 else None
        if service is None:
            if ip := self._world.resolve(name) or self._world.resolve(host):
                return ip, port
            raise errors.Unreachable(f"Unknown host {host}")
        endpoints = self.endpoints(labels[1], labels[0])
        if not endpoints:
            raise errors.Unreachable(f"Service {host} has no ready pod")
        self._turn += 1
        endpoint = endpoints[self._turn % len(endpoints)]
        if service["spec"].get("clusterIP") == "None":
            return endpoint.ip, port
        for entry in service["spec"].get("ports", ()):
            if entry["port"] == port:
                for container in endpoint.pod["spec"]["containers"]:
                    if target := container_port(container, entry.get("targetPort", port)):
                        return endpoint.ip, target
        raise errors.Unreachable(f"Service {host} does not forward port {port}")

    def _next_address(self) -> str:
        while True:
            self._last_address = self._last_address % (self._range.num_addresses - 2) + 1
            address = str(self._range[self._last_address])
            if address not in self._taken:
                self._taken.add(address)
                return address

    def _republish(self, endpoint: Endpoint) -> None:
        self._publish_host(endpoint)
        self._mark_services(endpoint.pod)

    def _publish_host(self, endpoint: Endpoint) -> None:
        pod = endpoint.pod
        service = self._objects.get("Service", pod["metadata"]["namespace"], pod["spec"].get("subdomain", ""))
        is_headless = service is not None and service["spec"].get("clusterIP") == "None"
        if service and is_headless and _selects(service, pod) and _is_served(service, endpoint):
            self._world.publish(endpoint.host, endpoint.ip)
        else:
            self._world.withdraw(endpoint.host)

    def _mark_services(self, pod: Object) -> None:
        namespace = pod["metadata"]["namespace"]
        for name, service in self._objects.all("Service", namespace).items():
            if _selects(service, pod):
                self._stale_services[namespace, name] = None


def container_port(container: Object, port: int | str) -> int | None:
    if isinstance(port, int):
        return port
    return next((each["containerPort"] for each in container.get("ports", ()) if each.get("name") == port), None)


def _selects(service: Object, pod: Object) -> bool:
    selector = service["spec"].get("selector")
    return bool(selector) and inventory.has_labels(pod, selector)


def _is_served(service: Object, endpoint: Endpoint) -> bool:
    if service["spec"].get("publishNotReadyAddresses"):
        return True
    return endpoint.ready and not inventory.is_terminating(endpoint.pod)

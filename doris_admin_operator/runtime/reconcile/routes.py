"""From a host as a spec writes it to a pod, by asking Kubernetes and never DNS."""

import dataclasses
import ipaddress

from doris_admin_operator.api import kinds
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.doris.transport import Tls
from doris_admin_operator.runtime.ports import Reader

Route = tuple[str, int]


class NoRoute(Exception):
    """A host leads to no pod. The message says why, and calls the host "it"."""


class Elsewhere(NoRoute):
    """Nothing shows that the host is in the namespace."""


def within(reader: Reader, namespace: str, domain: str, host: str, port: int) -> Route:
    """The IP and port of the pod of `namespace` that `host` stands for there. Raises NoRoute.

    Only a pod's own IP is proof. Whoever writes a Service can point its name, or its endpoints, anywhere.
    """
    failure: NoRoute = Elsewhere(f"it is no running pod and no Service of namespace {namespace}")
    if is_address(host):
        address = str(ipaddress.ip_address(host))
        if any(address in _ips(pod) for pod in reader.select(kinds.POD, namespace, {})):
            return host, port
        for service in reader.select(kinds.SERVICE, namespace, {}):
            if address in (service["spec"].get("clusterIPs") or [service["spec"].get("clusterIP")]):
                return _behind(reader, service, None, port)
    else:
        for pod_name, name in _readings(host, namespace, domain):
            if found := reader.get(kinds.SERVICE, namespace, name):
                try:
                    return _behind(reader, found, pod_name, port)
                except NoRoute as why:
                    failure = why
    raise failure


def _readings(host: str, namespace: str, domain: str) -> list[tuple[str | None, str]]:
    """The pods and Services that a name can mean, in the order of a pod's DNS search path."""
    name, found = host.lower().removesuffix("."), []
    for suffix in ("", f".{namespace}", f".{namespace}.svc", f".{namespace}.svc.{domain.lower()}"):
        labels = name.removesuffix(suffix).split(".")
        if name.endswith(suffix) and len(labels) <= 2 and all(each.replace("-", "").isalnum() for each in labels):
            found.append((labels[0] if len(labels) == 2 else None, labels[-1]))
    return found


def _behind(reader: Reader, service: Object, pod_name: str | None, port: int) -> Route:
    meta, spec = service["metadata"], service["spec"]
    if spec.get("type") == "ExternalName":
        raise Elsewhere(f"Service {meta['name']} is an ExternalName, which can lead anywhere")
    if not spec.get("selector"):
        raise Elsewhere(f"Service {meta['name']} has no selector, so it can lead anywhere")
    pods = [pod for pod in reader.select(kinds.POD, meta["namespace"], spec["selector"]) if _ips(pod)]
    if pod_name:
        pods = [pod for pod in pods if pod["metadata"]["name"] == pod_name]
    elif not spec.get("publishNotReadyAddresses"):
        pods = [pod for pod in pods if is_ready(pod)]
    if not pods:
        raise NoRoute(f"Service {meta['name']} has no {f'running pod {pod_name}' if pod_name else 'Ready pod'}")
    pod = min(pods, key=lambda each: (not is_ready(each), each["metadata"]["name"]))
    is_direct = pod_name or spec.get("clusterIP") == "None"
    return pod["status"]["podIP"], port if is_direct else target_port(spec, pod, port)


def _ips(pod: Object) -> set[str]:
    """A pod's IPs, or none once it has ended: it still shows them, but another pod may have them by now."""
    status = pod.get("status") or {}
    if status.get("phase") in ("Succeeded", "Failed") or not status.get("podIP"):
        return set()
    return {status["podIP"], *(each["ip"] for each in status.get("podIPs") or ())}


def target_port(service_spec: Object, pod: Object, port: int) -> int:
    listed = service_spec.get("ports") or ()
    target = next((each.get("targetPort", port) for each in listed if each["port"] == port), port)
    declared = (each for container in pod["spec"]["containers"] for each in container.get("ports") or ())
    by_name: int = next((each["containerPort"] for each in declared if each.get("name") == target), port)
    return target if isinstance(target, int) else by_name


def named(tls: Tls | None, host: str) -> Tls | None:
    """The TLS settings that expect a certificate for `host`, and not for the address that is dialled."""
    return tls and dataclasses.replace(tls, server_name=tls.server_name or host)


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_ready(pod: Object) -> bool:
    conditions = (pod.get("status") or {}).get("conditions") or ()
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)

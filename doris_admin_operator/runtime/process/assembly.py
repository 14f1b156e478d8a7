"""Puts the operator's process together and runs it until SIGTERM or SIGINT."""

import contextlib
import gc
import logging
import secrets
import signal
import socket
from dataclasses import dataclass
from pathlib import Path

import kopf

import doris_admin_operator
from doris_admin_operator.runtime.kube import client
from doris_admin_operator.runtime.kube.login import Login
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.process import controller, handlers, lease, probes
from doris_admin_operator.runtime.process.webhook import certificates, server
from doris_admin_operator.runtime.telemetry import metrics, tracing

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CertificateSecret:
    namespace: str
    name: str
    configuration: str
    hosts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Webhook:
    listener: socket.socket
    certificate: Path | CertificateSecret


def run(
    login: Login,
    namespaces: Namespaces,
    new_reconcile: controller.NewReconcile,
    *,
    election: lease.LeaseSettings | None,
    http: socket.socket | None,
    webhook: Webhook | None,
    read_nodes: bool,
) -> None:
    identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
    log.info("Starting", extra={"fields": {"version": doris_admin_operator.__version__, "identity": identity}})
    api = client.Client(login, timeout=_call_timeout(election), on_request=metrics.count_request)
    control = controller.Controller(
        api, namespaces, _lease(login, election, identity) if election else None, new_reconcile, read_nodes=read_nodes
    )
    admission = server.Server(webhook.listener, _certificates(api, webhook.certificate)) if webhook else None

    def unready() -> str | None:
        if not control.caches.filled:
            return "the caches are not full yet"
        return "the webhook is not serving yet" if admission and not admission.ready else None

    # Until kopf takes the signals over, SIGTERM too has to unwind this stack.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        stack.enter_context(tracing.exporting())
        # What the imports made stays for good, so the collector need not walk it again and again.
        gc.freeze()
        stack.enter_context(control.running())
        if http:
            stack.enter_context(probes.serving(http, {"/healthz": control.fault, "/readyz": unready}))
        if admission:
            stack.enter_context(admission.renewing())
        kopf.run(
            registry=handlers.register(login, control.caches, webhook=admission is not None),
            settings=handlers.settings(admission),
            standalone=True,
            clusterwide=True,  # It watches nothing, so this takes no rights.
        )


def _call_timeout(election: lease.LeaseSettings | None) -> float:
    """How long a call to Kubernetes may take.

    A write that starts as the fence closes must be over before another replica may lead.
    """
    return min(client.TIMEOUT_SECONDS, election.margin) if election else client.TIMEOUT_SECONDS


def _lease(login: Login, settings: lease.LeaseSettings, identity: str) -> lease.Lease:
    """The Lease, on connections of its own, with time for a second try before the deadline."""
    api = client.Client(login, timeout=settings.renew_deadline / 3, on_request=metrics.count_request)
    return lease.Lease(api, settings, identity)


def _certificates(api: client.Client, source: Path | CertificateSecret) -> certificates.Certificates:
    if isinstance(source, Path):
        return certificates.FromDirectory(source)
    return certificates.SelfManaged(api, source.namespace, source.name, source.configuration, source.hosts)

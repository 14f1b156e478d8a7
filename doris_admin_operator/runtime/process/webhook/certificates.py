"""The webhook's certificate: read from a directory, or issued and renewed by the operator.

Replicas share a self-managed certificate through a Secret, and whichever finds it old replaces it, with a precondition.
A replica serves a new one only after it is in every `caBundle`, and the bundles keep the last few, so the API server
trusts each replica throughout.
"""

import base64
import contextlib
import datetime
import ipaddress
import secrets
import ssl
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509 import oid

from doris_admin_operator.api import kinds
from doris_admin_operator.api.kinds import Kind, Object
from doris_admin_operator.runtime.ports import Kube, KubeError

LIFETIME = datetime.timedelta(days=365)
RENEW_BEFORE = datetime.timedelta(days=120)
CLOCK_SKEW = datetime.timedelta(hours=1)
BUNDLE_SIZE = 3
CHECK_SECONDS = 60.0

_ADMISSION = "admissionregistration.k8s.io/v1"
VALIDATING = Kind("ValidatingWebhookConfiguration", _ADMISSION, "validatingwebhookconfigurations", namespaced=False)
MUTATING = Kind("MutatingWebhookConfiguration", _ADMISSION, "mutatingwebhookconfigurations", namespaced=False)
CONFIGURATIONS = (VALIDATING, MUTATING)


@dataclass(frozen=True, slots=True)
class KeyPair:
    certificate: bytes
    key: bytes = field(repr=False)

    @property
    def leaf(self) -> x509.Certificate:
        return x509.load_pem_x509_certificates(self.certificate)[0]

    def context(self) -> ssl.SSLContext:
        """A server's TLS context for the pair. Raises OSError when the two do not belong together."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(self.certificate + b"\n" + self.key)
            context.load_cert_chain(file.name, password=b"")
        return context


class Certificates(Protocol):
    interval: float

    def current(self) -> KeyPair:
        """The pair to serve. Called every `interval` seconds."""

    def context(self, pair: KeyPair) -> ssl.SSLContext: ...


class FromDirectory:
    interval = 2.0

    def __init__(self, directory: Path) -> None:
        self._files = (directory / "tls.crt", directory / "tls.key")

    def current(self) -> KeyPair:
        return KeyPair(self._files[0].read_bytes(), self._files[1].read_bytes())

    def context(self, pair: KeyPair) -> ssl.SSLContext:
        """A TLS context that reads the files in place, so that no directory has to be writable."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self._files, password=b"")
        return context


class SelfManaged:
    def __init__(
        self,
        kube: Kube,
        namespace: str,
        secret: str,
        configuration: str,
        hosts: Sequence[str],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._kube = kube
        self._namespace = namespace
        self._secret = secret
        self._configuration = configuration
        self._names = [_subject_name(host) for host in hosts]
        self._clock = clock
        self._trusted: KeyPair | None = None
        self.interval = 0.0

    def current(self) -> KeyPair:
        pair = self._shared_pair()
        needed = [each.leaf for each in (pair, self._trusted) if each]
        found = {kind: body for kind in CONFIGURATIONS if (body := self._kube.get(kind, "", self._configuration))}
        for kind, body in found.items():
            self._add_to_bundles(kind, body, needed)
        # The API server takes a moment to hear of a new bundle, so a change of pair waits for the next round.
        served, self._trusted = self._trusted or pair, pair
        # Helm creates the configurations after the Deployment, so a missing one is looked for again soon.
        patience = CHECK_SECONDS if len(found) == len(CONFIGURATIONS) else max(self.interval * 1.5, 1)
        self.interval = min(patience, CHECK_SECONDS)
        return served

    def context(self, pair: KeyPair) -> ssl.SSLContext:
        return pair.context()

    def _now(self) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(self._clock(), datetime.UTC)

    def _shared_pair(self) -> KeyPair:
        stored = self._kube.get(kinds.SECRET, self._namespace, self._secret)
        if (pair := _pair_in(stored)) and self._is_good(pair):
            return pair
        pair = _issue(self._names, self._now())
        data = {"tls.crt": _encode(pair.certificate), "tls.key": _encode(pair.key)}
        try:
            if stored:
                changes = {"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]}, "data": data}
                self._kube.patch(kinds.SECRET, self._namespace, self._secret, changes)
            else:
                metadata = {"namespace": self._namespace, "name": self._secret}
                secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls"}
                self._kube.create({**secret, "data": data})
        except KubeError as error:
            if error.status == 409 and (
                theirs := _pair_in(self._kube.get(kinds.SECRET, self._namespace, self._secret))
            ):
                return theirs
            raise
        return pair

    def _is_good(self, pair: KeyPair) -> bool:
        try:
            pair.context()
            names = pair.leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except (ssl.SSLError, ValueError, x509.ExtensionNotFound):
            return False
        return set(self._names) <= set(names) and pair.leaf.not_valid_after_utc - self._now() > RENEW_BEFORE

    def _add_to_bundles(self, kind: Kind, configuration: Object, needed: list[x509.Certificate]) -> None:
        webhooks = []
        for webhook in configuration.get("webhooks") or ():
            held = _certificates_in(webhook["clientConfig"].get("caBundle", ""))
            if not set(needed) <= set(held):
                valid = [each for each in held if each.not_valid_after_utc > self._now()]
                bundle = list(dict.fromkeys([*needed, *valid]))[:BUNDLE_SIZE]
                encoded = _encode(b"".join(each.public_bytes(serialization.Encoding.PEM) for each in bundle))
                webhook = {**webhook, "clientConfig": {**webhook["clientConfig"], "caBundle": encoded}}
            webhooks.append(webhook)
        if webhooks != configuration.get("webhooks", []):
            precondition = {"resourceVersion": configuration["metadata"]["resourceVersion"]}
            self._kube.patch(kind, "", self._configuration, {"metadata": precondition, "webhooks": webhooks})


def _issue(names: list[x509.GeneralName], now: datetime.datetime) -> KeyPair:
    """A certificate that is its own root and can sign no other."""
    key = ec.generate_private_key(ec.SECP256R1())
    # Clients find a root by its subject, so those in one bundle must differ.
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"doris-admin-operator {secrets.token_hex(4)}")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return KeyPair(certificate.public_bytes(pem), private)


def _subject_name(host: str) -> x509.GeneralName:
    with contextlib.suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(host))
    return x509.DNSName(host)


def _pair_in(secret: Object | None) -> KeyPair | None:
    data = (secret or {}).get("data") or {}
    if not data.get("tls.crt") or not data.get("tls.key"):
        return None
    return KeyPair(base64.b64decode(data["tls.crt"]), base64.b64decode(data["tls.key"]))


def _certificates_in(bundle: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(base64.b64decode(bundle))
    except ValueError:
        return []


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()

"""Where an FE listens, and how to trust it."""

import contextlib
import functools
import os
import ssl
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field

from doris_admin_operator.doris import errors


@dataclass(frozen=True, slots=True)
class Tls:
    """How to trust an FE. Its certificate must be for `server_name`, or else for the host that is dialled."""

    ca_pem: str = field(repr=False)
    server_name: str | None = None
    client_cert_pem: str | None = field(default=None, repr=False)
    client_key_pem: str | None = field(default=None, repr=False)
    https_port: int = 8050

    def context(self) -> ssl.SSLContext:
        return _context(self.ca_pem, self.client_cert_pem, self.client_key_pem)


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str
    query_port: int = 9030
    http_port: int = 8030
    tls: Tls | None = None


@functools.lru_cache(maxsize=256)
def _context(ca_pem: str, client_cert_pem: str | None, client_key_pem: str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # An intermediate CA is as good an anchor as its root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=_ascii(ca_pem).decode())
    except (ssl.SSLError, ValueError):
        raise errors.Unreachable("the CA for TLS holds no PEM certificate") from None
    if client_cert_pem or client_key_pem:
        try:
            with _as_file(_ascii(f"{client_cert_pem or ''}\n{client_key_pem or ''}")) as path:
                # Without a password, OpenSSL would ask for one on the terminal.
                context.load_cert_chain(path, password="")
        except ssl.SSLError:
            raise errors.Unreachable(
                "the client certificate and key for TLS are not a matching, unencrypted PEM pair"
            ) from None
    return context


def _ascii(pem: str) -> bytes:
    """The PEM text without a byte order mark or the accents in comments, which the ssl module refuses."""
    return pem.encode("ascii", "ignore")


@contextlib.contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """A path to this content, since the ssl module reads keys only by path. On Linux it stays off the disk."""
    in_memory = getattr(os, "memfd_create", None)
    with os.fdopen(in_memory("client.pem"), "wb") if in_memory else tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}" if in_memory else file.name

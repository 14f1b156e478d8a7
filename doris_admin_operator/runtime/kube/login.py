"""Where the API server is and who we are to it, renewed as tokens and certificates rotate.

The `kubernetes` library reads the credentials. Its own refresh hook cannot renew them: it runs an exec plugin in the
caller's thread with no deadline, and never reads a kubeconfig's `tokenFile` again. The library takes half a second to
import, so only the functions that log in import it.
"""

import functools
import hashlib
import logging
import math
import os
import ssl
import tempfile
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import yaml

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
REREAD_SECONDS = 60.0
RETRY_SECONDS = 5.0

log = logging.getLogger(__name__)


class LoginError(Exception):
    """The credentials cannot be loaded. The message quotes none of them."""


@dataclass(frozen=True, slots=True)
class Access:
    """What a request needs to reach the API server. It is loaded again after `good_for` seconds."""

    server: str
    tls: ssl.SSLContext
    authorization: str | None = field(default=None, repr=False)
    namespace: str = "default"
    tls_server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    good_for: float = math.inf


class Login:
    """Hands out the current `Access`. A renewal that fails or hangs leaves the last one in use."""

    def __init__(self, load: Callable[[], Access], clock: Callable[[], float] = time.monotonic) -> None:
        self._load = load
        self._clock = clock
        self._lock = threading.Lock()
        self._renewal: threading.Thread | None = None
        self._access = load()
        self._renew_at = clock() + self._access.good_for

    @classmethod
    def from_kubeconfig(cls, path: str | Path, context: str | None = None) -> Self:
        """The login of a kubeconfig's context. `path` may list several files, as KUBECONFIG does."""
        return cls(_Kubeconfig(str(path), context).load)

    @classmethod
    def in_cluster(cls, directory: Path = SERVICE_ACCOUNT) -> Self:
        """The login of this pod's service account."""
        if not os.environ.get("KUBERNETES_SERVICE_HOST") or not os.environ.get("KUBERNETES_SERVICE_PORT"):
            raise LoginError("KUBERNETES_SERVICE_HOST or _PORT is unset, so this is not a pod. Use --kubeconfig.")
        return cls(functools.partial(_read_service_account, directory, _TlsContexts()))

    def current(self) -> Access:
        """The access to use now, renewed first if its time is up."""
        return self._access if self._clock() < self._renew_at else self.renew(self._access)

    def renew(self, used: Access) -> Access:
        """A newer access than `used`, or `used` itself if none comes within a few seconds."""
        with self._lock:
            if self._access is used and not (self._renewal and self._renewal.is_alive()):
                self._renew_at = self._clock() + RETRY_SECONDS
                # An exec plugin has no deadline of its own, so it runs aside.
                self._renewal = threading.Thread(target=self._reload, name="login", daemon=True)
                self._renewal.start()
            renewal = self._renewal
        if renewal and self._access is used:
            renewal.join(RETRY_SECONDS)
        return self._access

    def _reload(self) -> None:
        try:
            access = self._load()
        except LoginError as error:
            log.warning("Keeping the current Kubernetes credentials: %s", error)
        else:
            self._access, self._renew_at = access, self._clock() + access.good_for


class _TlsContexts:
    """Loads certificates into a TLS context, the same one while the files hold the same, so connections stay in use.

    The library would read the files again for each connection, and so keep a kubeconfig's private key on the disk.
    """

    def __init__(self) -> None:
        self._last: tuple[object, ssl.SSLContext] | None = None

    def get(self, found: Any) -> ssl.SSLContext:
        """The context for the files that a `Configuration` of the library names."""
        files = (found.ssl_ca_cert, found.cert_file, found.key_file)
        identity = (found.verify_ssl, [path and hashlib.sha256(Path(path).read_bytes()).digest() for path in files])
        if self._last is None or self._last[0] != identity:
            context = ssl.create_default_context(cafile=found.ssl_ca_cert)
            # The CAs of older clusters lack extensions that Python 3.13 began to ask for.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if not found.verify_ssl:
                context.check_hostname = False
                context.verify_mode = ssl.CERT_NONE
            if found.cert_file:
                context.load_cert_chain(found.cert_file, found.key_file)
            self._last = (identity, context)
        return self._last[1]


def _read_service_account(directory: Path, contexts: _TlsContexts) -> Access:
    from kubernetes import config

    loader = config.incluster_config.InClusterConfigLoader(directory / "token", directory / "ca.crt")
    try:
        found = _configuration_from(loader)
        namespace = (directory / "namespace").read_text().strip()
        tls = contexts.get(found)
    except (config.ConfigException, OSError) as error:
        raise LoginError(f"Cannot read the service account in {directory}: {error}") from None
    except UnicodeDecodeError:
        raise LoginError(f"The service account in {directory} has a file that is not UTF-8.") from None
    token = found.api_key["BearerToken"].removeprefix("bearer").strip()
    return Access(found.host, tls, f"Bearer {token}", namespace, good_for=REREAD_SECONDS)


class _Kubeconfig:
    """Loads a kubeconfig. It stays with its first context and server, whatever `kubectl config` does later."""

    def __init__(self, path: str, context: str | None) -> None:
        self._path = path
        self._context = context
        self._server: str | None = None
        self._contexts = _TlsContexts()

    def load(self) -> Access:
        from kubernetes import config

        try:
            with tempfile.TemporaryDirectory() as scratch:
                merger = config.kube_config.KubeConfigMerger(self._path)
                if merger.config is None:
                    raise LoginError(f"The kubeconfig {self._path} does not exist.")
                # For kubectl the first file that names a context decides. The library would take the last.
                named = (file.get("current-context") for file in merger.config_files.values())
                context = self._context or next(filter(None, named), None)
                access = self._read(
                    config.kube_config.KubeConfigLoader(
                        merger.config, context, config_base_path=None, temp_file_path=scratch
                    )
                )
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f" (line {mark.line + 1})" if mark else ""
            raise LoginError(f"The kubeconfig {self._path} is not valid YAML{where}.") from None
        except (config.ConfigException, OSError) as error:
            # The library names a place in the file by quoting the whole entry, credentials included.
            reason = str(error).partition("{")[0].rstrip("/ ")
            raise LoginError(f"Cannot use the kubeconfig {self._path}: {reason}") from None
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            raise LoginError(f"{self._path} does not have the shape of a kubeconfig.") from None
        self._server = self._server or access.server
        if access.server != self._server:
            raise LoginError(f"The kubeconfig {self._path} now names another server. Restart to use it.")
        return access

    def _read(self, loader: Any) -> Access:
        found = _configuration_from(loader)
        self._context = loader.current_context["name"]
        if not found.host:
            raise LoginError(f"The context {self._context} in {self._path} names no server.")
        authorization = found.api_key.get("BearerToken")
        access = Access(
            server=found.host,
            tls=self._contexts.get(found),
            authorization=authorization.strip() if authorization else None,
            namespace=loader.current_context["context"].get("namespace") or "default",
            tls_server_name=found.tls_server_name,
            proxy=found.proxy or _proxy_from_environment(found.host),
            good_for=REREAD_SECONDS,
        )
        texts = {"namespace": access.namespace, "tls-server-name": access.tls_server_name, "proxy-url": access.proxy}
        for name, value in texts.items():
            if not isinstance(value, str | None):
                raise LoginError(f"The {name} of the context {self._context} must be text: put it in quotes.")
        if not loader._user or "exec" not in loader._user:
            return access
        if not authorization and not found.cert_file:
            raise LoginError(f"The exec plugin of the context {self._context} gave no credentials.")
        expiry = getattr(loader, "expiry", None)
        left = expiry.timestamp() - time.time() if expiry else math.inf
        return replace(access, good_for=max(left - REREAD_SECONDS, left / 2, 1.0))


def _configuration_from(loader: Any) -> Any:
    """The `Configuration` that one of the library's loaders fills."""
    from kubernetes import client

    # Left unset, the host would be localhost and the proxy would come from ALL_PROXY, which kubectl ignores.
    found = client.Configuration(host="", proxy="")
    loader.load_and_set(found)
    return found


def _proxy_from_environment(server: str) -> str | None:
    """The proxy that kubectl would use: HTTPS_PROXY, except for loopback and what NO_PROXY lists."""
    from kubernetes.client import rest

    proxies = urllib.request.getproxies_environment()
    if rest.should_bypass_proxies(server, f"localhost,127.0.0.0/8,::1,{proxies.get('no', '')}"):
        return None
    return proxies.get(urllib.parse.urlsplit(server).scheme)

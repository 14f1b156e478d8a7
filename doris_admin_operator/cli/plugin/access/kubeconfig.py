"""Which kubeconfig and context kubectl would use."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from doris_admin_operator.cli.plugin.failure import Failure
from doris_admin_operator.runtime.kube.login import Login


def log_in(flag: str | None, context: str | None) -> Login:
    """The login for --kubeconfig and --context. In a pod that has no kubeconfig, it is the service account's."""
    listed, files = _listed(flag), _files(flag)
    if flag and not listed:
        raise Failure(f"the kubeconfig {flag} does not exist")
    # To pass over a pipe, or over --context, would be to work on another cluster than the one that was asked for.
    if pipes := [path for path, found in listed.items() if stat.S_ISFIFO(found.st_mode)]:
        raise Failure(f"the kubeconfig {pipes[0]} is a pipe, and can be read only once: save it to a file")
    if not files and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
        return Login.in_cluster()
    if not files and listed:
        raise Failure(f"the kubeconfig {next(iter(listed))} is empty, or is no file")
    if not files:
        raise Failure("there is no kubeconfig: give --kubeconfig, set KUBECONFIG, or write ~/.kube/config")
    known = contexts(flag)
    if context and known and context not in known:
        raise Failure(f"the kubeconfig has no context {context!r}: it has {', '.join(known)}")
    return Login.from_kubeconfig(os.pathsep.join(map(str, files)), context)


def contexts(flag: str | None) -> list[str]:
    """The names of the kubeconfig's contexts."""
    lists = (config["contexts"] for config in _read(_files(flag)) if isinstance(config.get("contexts"), list))
    return sorted({str(each.get("name")) for entries in lists for each in entries if isinstance(each, dict)})


def _listed(flag: str | None) -> dict[Path, os.stat_result]:
    """The paths that exist, of those that the flag, KUBECONFIG or the default names."""
    names = [flag] if flag else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    found = {}
    for name in filter(None, names):
        with contextlib.suppress(OSError, RuntimeError):  # RuntimeError is for the home of an unknown user.
            path = Path(name).expanduser()
            found[path] = path.stat()
    return found


def _files(flag: str | None) -> list[Path]:
    return [path for path, found in _listed(flag).items() if stat.S_ISREG(found.st_mode) and found.st_size]


def _read(files: list[Path]) -> Iterator[dict[str, Any]]:
    """The content of each file. A broken one is passed over, since logging in reports it."""
    for path in files:
        with contextlib.suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
            if isinstance(config := yaml.safe_load(path.read_bytes()), dict):
                yield config

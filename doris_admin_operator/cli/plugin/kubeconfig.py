"""Which kubeconfig and context kubectl would use."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from doris_admin_operator.cli.plugin.failure import Failure
from doris_admin_operator.runtime.kube.login import Login


def log_in(flag: str | None, context: str | None) -> Login:
    files = _files(flag)
    if flag and not Path(flag).exists():
        raise Failure(f"the kubeconfig {flag} does not exist")
    if not files and "KUBERNETES_SERVICE_HOST" in os.environ:
        return Login.in_cluster()
    if not files:
        raise Failure("there is no kubeconfig: give --kubeconfig, set KUBECONFIG, or write ~/.kube/config")
    known = contexts(flag)
    if context and known and context not in known:
        raise Failure(f"the kubeconfig has no context {context!r}: it has {', '.join(known)}")
    return Login.from_kubeconfig(os.pathsep.join(map(str, files)), context)


def contexts(flag: str | None) -> list[str]:
    lists = (config["contexts"] for config in _read(_files(flag)) if isinstance(config.get("contexts"), list))
    return sorted({str(each.get("name")) for entries in lists for each in entries if isinstance(each, dict)})


def _files(flag: str | None) -> list[Path]:
    listed = [flag] if flag else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = (Path(name).expanduser() for name in listed if name)
    return [path for path in paths if path.is_file() and path.stat().st_size]


def _read(files: list[Path]) -> Iterator[dict[str, Any]]:
    """Passes over a broken file, which logging in reports."""
    for path in files:
        with contextlib.suppress(OSError, yaml.YAMLError):
            if isinstance(config := yaml.safe_load(path.read_bytes()), dict):
                yield config

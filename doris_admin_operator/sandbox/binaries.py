"""Finds the programs that the sandbox runs, and fetches those that this machine lacks."""

import asyncio
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import filelock

from doris_admin_operator.sandbox.errors import SandboxError

_PACKAGES = {
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server 1.34.*",
    "kube-controller-manager": "kubernetes-server 1.34.*",
    "kubectl": "kubernetes-client 1.34.*",
    "helm": "kubernetes-helm",
}
_VERSION_ARGUMENTS = {
    "kubectl": ["version", "--client", f"--kubeconfig={os.devnull}"],
    "helm": ["version", "--short", f"--kubeconfig={os.devnull}"],
}
_OLDEST = {"etcd": (3, 4), "kube-apiserver": (1, 30), "kube-controller-manager": (1, 30), "helm": (3, 8)}


@functools.cache
def find(name: str) -> Path:
    """The first working copy in KUBEBUILDER_ASSETS, on PATH or in the user's cache; else it is fetched."""
    for directories in (os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH")):
        found = shutil.which(name, path=directories) if directories else None
        if found and _suits(name, Path(found)):
            return Path(found).absolute()
    return _cached(name)


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "doris-admin-operator"


def _suits(name: str, path: Path) -> bool:
    version = _version(name, path)
    if version is None:
        return False
    if name != "kubectl":
        return version >= _OLDEST[name]
    # kubectl supports servers within one minor release of its own.
    server = _version("kube-apiserver", find("kube-apiserver"))
    return server is None or abs(server[1] - version[1]) <= 1


def _version(name: str, path: Path) -> tuple[int, int] | None:
    command = [str(path), *_VERSION_ARGUMENTS.get(name, ["--version"])]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"(\d+)\.(\d+)\.\d+", result.stdout)
    return (int(match[1]), int(match[2])) if match and result.returncode == 0 else None


def _cached(name: str) -> Path:
    package = _PACKAGES[name]
    prefix = cache_directory() / package.removesuffix(".*").replace(" ", "-")
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(prefix.parent / "fetch.lock"):
            if not complete.exists():
                _fetch(name, package, prefix)
                complete.touch()
    return prefix / "bin" / name


def _fetch(name: str, package: str, prefix: Path) -> None:
    import rattler  # Large, and needed once in a machine's life.

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)

    print(f"Fetching {name} from conda-forge into {prefix} (once)", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class.
        raise SandboxError(
            f"Could not fetch {name} from conda-forge: {error}. Put it on PATH, or in the directory that "
            "KUBEBUILDER_ASSETS names."
        ) from error

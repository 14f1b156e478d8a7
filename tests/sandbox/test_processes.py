import subprocess
import sys

import psutil
import pytest

from doris_admin_operator.sandbox import binaries, control_plane, processes
from doris_admin_operator.sandbox.errors import SandboxError

PARENT = """
import pathlib, sys
from doris_admin_operator.sandbox import processes
child = processes.Child(["sleep", "600"], pathlib.Path(sys.argv[1]))
print(child.pid, flush=True)
input()
"""


def test_a_child_does_not_outlive_a_killed_parent(tmp_path):
    command = [sys.executable, "-c", PARENT, tmp_path / "log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    child.wait(timeout=30)
    assert not child.is_running()


def test_a_child_that_ignores_a_stop_is_killed(tmp_path):
    child = processes.Child(["sh", "-c", "trap '' TERM; echo deaf; sleep 600"], tmp_path / "log")
    while child.last_words() != "deaf":
        assert child.running
    assert child.stop(grace=0.05) == -9


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a script in KUBEBUILDER_ASSETS (`assets`), on PATH (`path`) or in the cache."""
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path / "assets"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def put(directory, name, script):
        path = tmp_path / directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        return path

    binaries.find.cache_clear()
    yield put
    binaries.find.cache_clear()


@pytest.mark.parametrize(
    ("in_assets", "on_path", "chosen"),
    [
        pytest.param("echo v1.34.0", "echo v1.34.0", "assets", id="KUBEBUILDER_ASSETS comes first"),
        pytest.param("exit 1", "echo v1.33.2", "path", id="one that does not work is passed over"),
        pytest.param("exit 1", "echo v1.30.0", "bin", id="so is one too far from the server's version"),
    ],
)
def test_the_first_kubectl_that_suits_is_used(install, in_assets, on_path, chosen):
    install("path", "kube-apiserver", "echo Kubernetes v1.34.3")
    install("assets", "kubectl", in_assets)
    install("path", "kubectl", on_path)
    cached = install("doris-admin-operator/kubernetes-client-1.34/bin", "kubectl", "")
    (cached.parents[1] / ".complete").touch()
    assert binaries.find("kubectl").parent.name == chosen


def test_a_control_plane_that_cannot_start_says_why(install, tmp_path):
    install("path", "etcd", '[ "$1" = --version ] && echo 3.5.0 || { echo no space left; exit 1; }')
    install("path", "kube-apiserver", '[ "$1" = --version ] && echo v1.34.3 || exec /bin/sleep 600')
    with pytest.raises(SandboxError, match=r"(?s)etcd ended.*no space left"), control_plane.ControlPlane(tmp_path):
        pass


def test_a_kubeconfig_that_is_not_a_sandboxs_is_not_overwritten(tmp_path):
    (tmp_path / "kubeconfig").write_text("production")
    with pytest.raises(SandboxError, match="was not made by a sandbox"), control_plane.ControlPlane(tmp_path):
        pass
    assert (tmp_path / "kubeconfig").read_text() == "production"

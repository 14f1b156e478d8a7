import json

import pytest
from click import testing

from doris_admin_operator.api import crds
from doris_admin_operator.cli.plugin import commands


@pytest.fixture(autouse=True)
def _no_kubeconfig_of_the_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def offline():
    def run(*arguments, stdin=None):
        return testing.CliRunner().invoke(commands.doris, list(map(str, arguments)), stdin, catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def api(control_plane):
    """A real API server with our kinds, and no operator."""
    control_plane.client.install_crds(crds.all_crds())
    return control_plane.client


@pytest.fixture
def doris(offline, control_plane, api, namespace):
    def run(*arguments, given=()):
        stdin = "\n---\n".join(map(json.dumps, given))
        return offline("--kubeconfig", control_plane.kubeconfig, *arguments, "-n", namespace, stdin=stdin)

    return run

"""Fixtures for every test that needs a real control plane."""

import secrets

import pytest

from doris_admin_operator.sandbox import control_plane as planes
from tests.e2e import harness_session


def pytest_addoption(parser):
    parser.addoption("--sandbox-logs", metavar="DIR", help="copy the end-to-end sandbox's logs here when the run ends")


def pytest_configure(config):
    # Here and not in e2e/, whose conftest the controller of a parallel run never loads.
    if not hasattr(config, "workerinput"):
        config.add_cleanup(harness_session.open_session(config.getoption("--sandbox-logs")).close)


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """A control plane with no nodes and no operator, shared by the tests of this process."""
    with planes.ControlPlane(tmp_path_factory.mktemp("control-plane"), audit=True) as plane:
        yield plane


@pytest.fixture
def namespace(control_plane):
    """The name of a new namespace in `control_plane`."""
    name = f"test-{secrets.token_hex(4)}"
    control_plane.client.create_namespace(name)
    return name

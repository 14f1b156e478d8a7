"""Fixtures for every test that needs a real control plane."""

import secrets

import pytest

from doris_admin_operator.sandbox import control_plane as planes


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

"""Each end-to-end test gets a namespace in one sandbox, which all workers share. `harness.py` is the API."""

import contextlib
import secrets

import pytest

from doris_admin_operator.sandbox import client
from tests.e2e import harness, harness_operator, harness_session


@pytest.fixture(scope="session")
def sandbox():
    remote = harness_session.Remote()
    with contextlib.closing(client.Client(remote.directory / "kubeconfig")) as api:
        yield remote, api


@pytest.fixture
def new_env(sandbox):
    """Makes namespaces, for a test that needs more than one."""
    with contextlib.ExitStack() as cleanup:

        def make(shared=True):
            prefix = harness_operator.SHARED_PREFIX if shared else "own-"
            made = cleanup.enter_context(contextlib.closing(harness.Env(*sandbox, prefix + secrets.token_hex(3))))
            if shared:
                made.use_shared_operator()
            return made

        yield make


@pytest.fixture
def env(new_env):
    """A namespace that the shared operator and its webhook serve."""
    return new_env()


@pytest.fixture
def own_env(new_env):
    """A namespace with no webhook, and no operator until the test calls `start_operator`."""
    return new_env(shared=False)

import pytest

from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.world import World
from tests.sandbox.doris.reading import with_audit_log_raised


@pytest.fixture
def world():
    return World(seed=1)


@pytest.fixture
def doris(world):
    """Three FEs and five BEs, with one table. Every tablet has three replicas."""
    deployment = with_audit_log_raised(Deployment(world, backends=5))
    deployment.cluster.create_table("sales", "orders", buckets=10)
    return deployment

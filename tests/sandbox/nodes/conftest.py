import pytest

from tests.sandbox.nodes import bench as benches


@pytest.fixture
def bench():
    made = benches.Bench()
    made.add(*benches.services("a-fe", "a-be", "a-broker", "a-ms"))
    return made


@pytest.fixture
def with_fe(bench):
    bench.start(benches.claim("meta-0"), benches.pod("a-fe-0", claim="meta-0"))
    return bench

import contextlib
import uuid

import pytest

from doris_admin_operator.doris import errors, quoting, statements
from doris_admin_operator.doris.credentials import Credentials
from tests.contract import targets

PREFIX = "contract_"
SIMULATED = {
    "simulated 2.1": ("2.1.8", True),
    "simulated 3.0": ("3.0.8", True),
    "simulated 4.0": ("4.0.1", True),
    "simulated 3.0, in process": ("3.0.8", False),
}


@pytest.fixture(scope="package", params=["real"] if targets.ADDRESS else list(SIMULATED))
def target(request):
    real = request.param == "real"
    with contextlib.nullcontext(targets.real()) if real else targets.simulated(*SIMULATED[request.param]) as target:
        with target.login() as doris:
            if foreign := [name for name in doris.databases() if not name.startswith(PREFIX)]:
                pytest.fail(f"The suite drains and drops members, and this Doris holds data: {', '.join(foreign)}")
            target.until(lambda: _settled(doris))
        yield target


def _settled(doris):
    frontends = [frontend for frontend in doris.frontends() if frontend.alive]
    backends = [backend for backend in doris.backends() if backend.alive and backend.total_bytes]
    return len(frontends) >= 3 and len(backends) >= 4


@pytest.fixture
def doris(target):
    with target.login() as connection:
        yield connection


@pytest.fixture
def unique():
    return lambda: f"{PREFIX}{uuid.uuid4().hex[:10]}"


@pytest.fixture
def database(target, doris, unique):
    name = unique()
    doris.execute(statements.create_database(name))
    yield name
    target.sql(f"DROP DATABASE IF EXISTS {name} FORCE")


@pytest.fixture
def create_table(target, database):
    def create(name, replicas=3):
        target.sql(
            f"CREATE TABLE {database}.{quoting.identifier(name, 'table')} (k INT) DISTRIBUTED BY HASH(k) BUCKETS 4 "
            f'PROPERTIES ("replication_num" = "{replicas}")'
        )

    return create


@pytest.fixture
def create_user(target, doris, unique):
    names = []

    def create(*privileges, password="secret"):
        name = unique()
        doris.execute(statements.create_user(name, password))
        names.append(name)
        for privilege in privileges:
            if privilege == "NODE_PRIV":
                doris.execute(statements.grant_node_priv(name))
            else:
                target.sql(f"GRANT {privilege} ON *.*.* TO '{name}'")
        return Credentials(name, password)

    yield create
    target.sql(*(f"DROP USER '{name}'" for name in names))


@pytest.fixture
def undo(doris):
    """Takes statements to send when the test ends, which it may have made needless."""
    pending = []
    yield pending.append
    for statement in reversed(pending):
        with contextlib.suppress(errors.Refused):
            doris.execute(statement)

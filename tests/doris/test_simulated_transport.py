"""In-process proofs stand for the real thing only if both transports fail alike."""

import contextlib
import dataclasses
import threading

import pytest

from doris_admin_operator.doris import errors, metadata, statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint, NetworkTransport
from tests.contract import targets
from tests.simulated_transport import SimulatedTransport

ROOT = Credentials("root")


@dataclasses.dataclass
class Rig:
    world: object
    master: object
    transport: object
    lock: object

    def login(self, timeout=20):
        transport = self.transport or NetworkTransport(timeout)
        return metadata.Metadata(transport, Endpoint(self.master.launch.ip), ROOT)


@pytest.fixture(params=["over sockets", "in process"])
def rig(request):
    world, _ = targets.simulated_cluster("3.0.8", "127.253")
    lock, in_process = threading.RLock(), request.param == "in process"
    with contextlib.nullcontext() if in_process else targets.served(world, lock):
        yield Rig(world, world.clusters()[0].master, SimulatedTransport(world) if in_process else None, lock)


def test_a_stopped_fe_is_unreachable(rig):
    with rig.lock:
        rig.world.stop(rig.master, graceful=False)
    with pytest.raises(errors.Unreachable) as caught, rig.login():
        pass
    assert not caught.value.timed_out


def test_a_hung_fe_times_out_at_login(rig):
    rig.world.hang(rig.master, True)
    with pytest.raises(errors.Unreachable) as caught, rig.login(timeout=0.2):
        pass
    assert caught.value.timed_out


@pytest.mark.parametrize("read", [metadata.Metadata.backends, metadata.Metadata.http_health])
def test_an_fe_that_hangs_later_loses_the_reply(rig, read):
    with pytest.raises(errors.ReplyLost) as caught, rig.login(timeout=1) as doris:
        rig.world.hang(rig.master, True)
        read(doris)
    assert caught.value.timed_out


def test_a_change_whose_reply_is_lost_has_run_once_and_a_read_is_retried(rig):
    rig.world.faults.lose_reply_to += ["ADD BROKER", "SHOW BROKER"]
    with rig.login() as doris:
        with pytest.raises(errors.ReplyLost):
            doris.execute(statements.add_brokers("b", ["127.0.0.1:8000"]))
        assert len(doris.brokers()) == 1


def test_without_a_master_only_the_local_view_can_be_read(rig):
    cluster = rig.world.clusters()[0]
    processes = rig.world.processes.values()
    followers = [each for each in processes if each is not rig.master and each.kind is rig.master.kind]
    with rig.lock:
        for process in (rig.master, followers[0]):
            rig.world.stop(process, graceful=False)
        rig.world.advance(30)
    assert cluster.master is None
    transport = rig.transport or NetworkTransport(20)
    with contextlib.closing(transport.connect(Endpoint(followers[1].launch.ip), ROOT)) as connection:
        connection.query("SET forward_to_master = false")
        assert {row["IsMaster"] for row in connection.query("SHOW FRONTENDS")} == {"false"}
    with dataclasses.replace(rig, master=followers[1]).login() as doris, pytest.raises(errors.NoMaster):
        doris.frontends()


def test_added_missing_and_reordered_columns_read_the_same(rig):
    def read():
        with rig.login() as doris:
            return (
                doris.frontends(),
                doris.backends(),
                doris.tablet_health(),
                doris.replication().demands,
                doris.settings(),
            )

    before, faults = read(), rig.world.faults
    faults.add_columns = faults.reverse_columns = True
    faults.drop_columns = frozenset({"ArrowFlightSqlPort", "IsHelper", "TrashUsedCapacity", "ErrMsg"})
    assert read() == before

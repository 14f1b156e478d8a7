import contextlib
import copy
import pickle
import random

import pytest

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.harm import Harm
from doris_admin_operator.sandbox.doris.world import World
from tests.sandbox.doris.reading import decommission, on_nodes, row, unhealthy


def everything(doris):
    return doris.sql("SHOW FRONTENDS"), doris.sql("SHOW BACKENDS"), doris.world.harm()


def disturb(doris):
    doris.cluster.writing = True
    decommission(doris, "be-4")
    doris.kill("fe-0", "be-0")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda doris: pickle.loads(pickle.dumps(doris))])
def test_a_copy_has_the_same_future(doris, duplicate):
    disturb(doris)
    twin = duplicate(doris)
    doris.world.advance(900)
    assert twin.world.now < doris.world.now
    twin.world.advance(900)
    assert everything(twin) == everything(doris)


def test_the_size_of_the_steps_does_not_matter(doris):
    disturb(doris)
    twin = copy.deepcopy(doris)
    doris.world.advance(600)
    for _ in range(2400):
        twin.world.advance(0.25)
    assert everything(twin) == everything(doris)


def test_the_clock_starts_at_the_epoch_and_heartbeats_go_on_at_rest():
    doris = Deployment(World(epoch=1_000_000_000))
    doris.world.advance(365 * 86400)
    assert row(doris, "be-0")["LastHeartbeat"].startswith("2002-09-09")


def test_harm_is_counted_per_namespace(doris, world):
    Deployment(world, "other", network="127.78")
    doris.kill("fe-1", "fe-2")
    world.advance(20)
    assert (world.harm("doris"), world.harm("other")) == (Harm(seconds_without_quorum=20), Harm())
    world.forget("doris")
    world.advance(20)
    assert (world.harm(), len(world.processes)) == (Harm(), 6)


def test_a_namespace_can_have_faults_of_its_own(doris, world):
    other = Deployment(world, "other", network="127.78")
    world.faults_in("other").add_columns = True
    assert ("Novelty" in row(other, "be-0"), "Novelty" in row(doris, "be-0")) == (True, False)


def test_a_connection_is_counted_until_it_or_its_frontend_ends(doris, world):
    session = world.login(doris.nodes["fe-1"].launch.ip, 9030, "root", "")
    assert world.open_connections == 1
    doris.kill("fe-1")
    with pytest.raises(errors.Unreachable):
        session.execute("SELECT 1")
    assert world.open_connections == 0


def shake(doris, chance):
    world, node = doris.world, chance.choice(list(doris.nodes))
    actions = [
        lambda: doris.kill(node),
        lambda: doris.restart(node),
        lambda: world.stop(doris.nodes[node]),
        lambda: world.hang(doris.nodes[node]),
        lambda: world.lag(doris.nodes[node]),
        lambda: decommission(doris, node),
        lambda: on_nodes(doris, "CANCEL DECOMMISSION BACKEND", node),
        lambda: doris.add_backend(),
        lambda: doris.cluster.create_table("sales", f"t{world.now}", colocate_group=chance.choice([None, "g"])),
        lambda: doris.sql(f"DROP TABLE sales.`{chance.choice(list(doris.cluster.catalog.databases['sales'].tables))}`"),
        lambda: setattr(doris.cluster, "writing", not doris.cluster.writing),
    ]
    with contextlib.suppress(errors.SimulatedError, IndexError):
        chance.choice(actions)()


@pytest.mark.parametrize("seed", range(20))
def test_whatever_happens_short_of_losing_a_volume_the_cluster_heals_and_falls_asleep(seed):
    world, chance = World(seed), random.Random(seed)
    doris = Deployment(world, backends=5)
    doris.cluster.create_table("sales", "orders")
    for _ in range(30):
        shake(doris, chance)
        world.advance(chance.choice([0, 3, 20, 200]))
    for node in doris.nodes:
        doris.restart(node)
    world.advance(60)
    for _ in range(3):
        doris.add_backend()
    world.advance(7200)
    assert (unhealthy(doris), world.harm().tablets_lost) == (set(), 0)
    assert doris.cluster.awake_until < world.now
    for backend in doris.cluster.backends.values():
        held = sum(doris.cluster.catalog.tablet(tablet_id).size for tablet_id in backend.replicas)
        assert backend.disks[0].data_bytes == held

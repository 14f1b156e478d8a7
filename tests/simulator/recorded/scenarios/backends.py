"""Backends that die, lose their disks and drain. Most were recorded on one cluster, one after the other.

The stand-in backends cloned at once. The simulator's take longer, so it is given more time than the recording took,
but must pass through the same states in the same order.
"""

from tests.sandbox.doris import reading
from tests.simulator.recorded import setups


def _before_the_loss(replay):
    doris = setups.awkward_cluster(replay)
    setups.create(doris, "shop.ssd")
    setups.pin_sole_replicas(doris, "be-1", setups.SOLE_REPLICAS)
    replay.world.faults.first_report_seconds = 10
    # So that no report falls in the same second as a start.
    replay.world.advance(1)
    return doris


def _after_the_loss(replay):
    """Backend 1 has been emptied, the partition with four replicas is gone, and database mvs has been made."""
    doris = _before_the_loss(replay)
    doris.restart("be-1", empty=True)
    replay.world.advance(90)
    doris.sql("ALTER TABLE shop.parts DROP TEMPORARY PARTITION tp")
    setups.settle(doris)
    setups.create(doris, "mvs.mv", kind="MATERIALIZED VIEW", buckets=8)
    return doris


def _add_later_databases(doris):
    doris.sql("DROP TABLE shop.single FORCE")
    setups.databases(doris, "emptydb")
    setups.create(doris, "tmpp.t")


def _add_backend_3_again(doris):
    """It then holds nothing of what is in the recycle bin."""
    reading.on_nodes(doris, "ALTER SYSTEM DROPP BACKEND", "be-3")
    setups.settle(doris)
    reading.on_nodes(doris, "ALTER SYSTEM ADD BACKEND", "be-3")
    doris.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "false")')
    doris.world.advance(300)
    doris.sql('ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")')
    setups.settle(doris)


def _without_backend_0(replay):
    doris = _after_the_loss(replay)
    _add_later_databases(doris)
    reading.decommission(doris, "be-0")
    doris.wait(lambda: reading.row(doris, "be-0") is None)
    return doris


def backend_killed(replay):
    doris = _before_the_loss(replay)
    doris.kill("be-1")
    replay.compare(3)
    replay.compare(7, within=10)
    doris.cluster.writing = True
    replay.compare(9, within=5)
    doris.cluster.writing = False
    doris.restart("be-1")
    replay.compare(11)
    replay.compare(17, within=30)
    replay.compare(within=60)


def backend_emptied(replay):
    doris = _before_the_loss(replay)
    doris.restart("be-1", empty=True)
    replay.compare(1)
    replay.compare(3, within=10)
    replay.compare(23, within=10)
    replay.compare(35, within=90)
    replay.world.advance(90)
    replay.compare()


def materialized_view_health(replay):
    _after_the_loss(replay)
    replay.compare()


def decommission_keeps_backend(replay):
    doris = _after_the_loss(replay)
    setups.create(doris, "shop.dropped_too", default=4)
    doris.sql("DROP TABLE shop.dropped_too")
    doris.sql('ADMIN SET FRONTEND CONFIG ("drop_backend_after_decommission" = "false")')
    replay.compare(6)
    replay.compare(10, within=90)
    replay.world.advance(150)
    replay.compare(20)
    doris.sql('ADMIN SET FRONTEND CONFIG ("drop_backend_after_decommission" = "true")')
    replay.compare(22)
    replay.compare(within=10)


def decommission_dead_backend(replay):
    doris = _after_the_loss(replay)
    _add_backend_3_again(doris)
    setups.keep_sole_replicas_off(doris, "be-3")
    doris.kill("be-3")
    replay.world.advance(10)
    start = replay.world.now
    replay.compare(6)
    replay.compare(8, within=90)
    _add_later_databases(doris)
    replay.world.advance(start + 166 - replay.world.now)
    replay.compare(10)
    setups.create(doris, "shop2.restored", buckets=24)
    replay.world.advance(start + 350 - replay.world.now)
    replay.compare(13)
    replay.compare(within=30)


def decommission_ssd(replay):
    """Doris drains a table on SSD to whatever medium there is, so the simulator needs no media."""
    doris = _after_the_loss(replay)
    _add_later_databases(doris)
    reading.decommission(doris, "be-0")
    replay.compare(11)
    replay.compare(13, within=120)
    replay.compare()


def backend_graceful_stop(replay):
    doris = _without_backend_0(replay)
    replay.world.stop(doris.nodes["be-2"])
    replay.compare(1)
    replay.compare(5, within=10)
    replay.compare(within=35)


def time_zone(replay):
    doris = _without_backend_0(replay)
    replay.world.stop(doris.nodes["be-2"])
    replay.world.advance(60)
    doris.sql('SET GLOBAL time_zone = "Asia/Shanghai"')
    replay.compare(0)
    replay.world.advance(70)
    replay.compare()


def scale_in_blind_spots(replay):
    doris = replay.deploy(frontends=1, backends=5)
    setups.create(doris, "shop.plain", buckets=14)
    replay.compare(1)
    setups.pin_sole_replicas(doris, "be-4", {("__internal_schema", "audit_log"): 1, ("shop", "staging"): 2})
    replay.compare(2)
    doris.restart("be-4", empty=True)
    replay.world.advance(90)
    reading.decommission(doris, "be-4")
    replay.world.advance(360)
    replay.compare(6)
    replay.compare(7, within=10)
    replay.compare()


SCENARIOS = (
    *(backend_killed, backend_emptied, backend_graceful_stop, materialized_view_health, time_zone),
    *(decommission_keeps_backend, decommission_dead_backend, decommission_ssd, scale_in_blind_spots),
)

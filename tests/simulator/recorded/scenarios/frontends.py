"""FEs that leave, return, lose their quorum and are recovered."""

from tests.simulator.recorded import setups

RECOVERED_DATABASES = ("shop", "before_loss", "after_recovery", "beside_dropped", "while_added")


def master_without_quorum(replay):
    doris = setups.cluster(replay)
    doris.kill("fe-1", "fe-2")
    replay.compare(0)
    replay.compare(1, within=10)
    replay.world.advance(40)
    replay.compare(2)
    replay.compare(3, within=15)


def master_with_frozen_followers(replay):
    doris = setups.cluster(replay, "fe-2")
    for node in "fe-0", "fe-1":
        replay.world.hang(doris.nodes[node])
    for through, seconds in (2, 40), (4, 80), (5, 120), (6, 160):
        replay.world.advance(seconds)
        replay.compare(through)


def follower_without_quorum(replay):
    doris = setups.cluster(replay)
    # It had only just been started, and opened its ports before the others were killed.
    doris.restart("fe-2")
    replay.compare(0)
    doris.wait(lambda: doris.nodes["fe-2"].ready)
    replay.world.advance(20)
    doris.kill("fe-0", "fe-1")
    for through, seconds in (2, 25), (8, 40), (9, 245):
        replay.world.advance(seconds)
        replay.compare(through)
    replay.world.faults.preferred_master = "fe-2.doris"
    doris.restart("fe-0")
    doris.restart("fe-1")
    replay.compare(11)
    replay.compare(12, within=55)


def restart_without_master(replay):
    doris = setups.cluster(replay)
    doris.kill("fe-0", "fe-1", "fe-2")
    doris.restart("fe-0")
    replay.world.advance(120)
    replay.compare(0)
    doris.restart("fe-1")
    replay.compare(2)
    replay.compare(4, within=70)
    doris.restart("fe-2")
    replay.compare(5)
    replay.compare(6, within=50)


def frontend_emptied(replay):
    doris = setups.cluster(replay, "fe-2")
    doris.kill("fe-0")
    replay.compare(0)
    doris.restart("fe-0", empty=True)
    replay.compare(2)
    replay.compare(3, within=10)
    replay.compare(within=60)


def drop_followers(replay):
    doris = setups.cluster(replay, "fe-2")
    replay.compare(1)
    replay.compare(4, within=5)
    replay.compare(7, within=5)
    doris.restart("fe-2")
    doris.restart("fe-0")
    replay.compare(10)
    replay.compare(within=85)


def two_followers_master_restarted(replay):
    doris = setups.cluster(replay, "fe-2")
    doris.sql(f'ALTER SYSTEM DROP FOLLOWER "{doris.address("fe-1")}"')
    replay.compare(1)
    doris.restart("fe-2")
    replay.compare(3)
    replay.compare(within=60)


def _recover(replay):
    """Stop all three followers, and start the last in recovery mode."""
    doris = replay.doris
    doris.kill("fe-0", "fe-1", "fe-2")
    doris.nodes["fe-2"] = survivor = replay.world.start_frontend(doris.nodes["fe-2"].launch, recovery=True)
    doris.wait(lambda: survivor.ready, 60)


def recovery_one_survivor(replay):
    setups.create(setups.cluster(replay, backends=3), "shop.plain")
    replay.compare(1)
    _recover(replay)
    replay.compare(4)
    replay.world.advance(20)
    replay.compare()


def recovery_rejoin(replay):
    doris = setups.cluster(replay, backends=3)
    setups.databases(doris, *RECOVERED_DATABASES, "after_rejoin")
    _recover(replay)
    replay.compare(5)
    doris.restart("fe-0", empty=True)
    doris.restart("fe-1", empty=True)
    replay.world.advance(45)
    replay.compare(8)
    doris.restart("fe-2")
    replay.world.advance(35)
    replay.compare()


def recovery_rejoin_without_drop(replay):
    doris = setups.cluster(replay, backends=3)
    setups.databases(doris, *RECOVERED_DATABASES)
    _recover(replay)
    doris.restart("fe-0", empty=True)
    doris.restart("fe-1", empty=True)
    replay.world.advance(55)
    replay.compare()


def recovery_old_metadata(replay):
    """Its three parts each start from a recovery."""
    doris = setups.cluster(replay, backends=3)
    _recover(replay)
    doris.restart("fe-1")
    replay.world.advance(20)
    replay.compare(2)
    replay.world.advance(180)
    replay.compare(4)

    _recover(replay)
    for node in "fe-0", "fe-1":
        doris.sql(f'ALTER SYSTEM DROP FOLLOWER "{doris.address(node)}"')
    doris.restart("fe-1")
    replay.world.advance(25)
    replay.compare(6)

    _recover(replay)
    for node in "fe-0", "fe-1":
        doris.sql(f'ALTER SYSTEM ADD FOLLOWER "{doris.address(node)}"')
        doris.restart(node, empty=True)
    replay.world.advance(60)
    _recover(replay)
    doris.restart("fe-1")
    doris.restart("fe-0")
    replay.world.advance(55)
    replay.compare()


SCENARIOS = (
    *(master_without_quorum, master_with_frozen_followers, follower_without_quorum, restart_without_master),
    *(frontend_emptied, drop_followers, two_followers_master_restarted),
    *(recovery_one_survivor, recovery_rejoin, recovery_rejoin_without_drop, recovery_old_metadata),
)

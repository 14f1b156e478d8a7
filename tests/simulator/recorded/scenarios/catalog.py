"""Tables and their replicas."""

from tests.simulator.recorded import setups


def awkward_tables(replay):
    doris = setups.awkward_cluster(replay)
    setups.create(doris, "shop.ssd")
    setups.user(doris, "node")
    replay.compare()


def internal_audit_table(replay):
    replay.deploy(frontends=1)
    replay.compare()


def catalog_to_tablets(replay):
    replay.deploy(frontends=1, backends=4)
    replay.compare(16)
    replay.world.advance(100)
    replay.compare()


def view_with_lost_replicas(replay):
    doris = replay.deploy(frontends=1, backends=4)
    replay.compare(4)
    setups.pin_sole_replicas(doris, "be-3", {("views", "mv"): 1, ("__internal_schema", "audit_log"): 2})
    replay.world.advance(70)
    replay.compare(13)
    doris.kill("be-3")
    replay.compare(19, within=60)
    doris.cluster.writing = True
    replay.world.advance(5)
    doris.cluster.writing = False
    replay.compare(21)
    replay.world.advance(60)
    replay.compare()


SCENARIOS = (awkward_tables, internal_audit_table, catalog_to_tablets, view_with_lost_replicas)

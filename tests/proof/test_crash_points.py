"""Stop anywhere: each operation ends the same, with no harm, wherever the operator is killed or loses a reply."""

import pytest

from doris_admin_operator.api import names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, crashes
from tests.proof.kubernetes import NAMESPACE

SMALL = ({"buckets": 3, "tablet_bytes": 2**26},)


def backends_in():
    cluster = clusters.integrated(be={"replicas": 5, "deleteDrainedVolumes": True}, tables=SMALL)
    cluster.scale("be", 3)
    return cluster


def backends_out():
    cluster = clusters.integrated(be=3, tables=SMALL)
    cluster.scale("be", 4)
    return cluster


def drain_cancelled():
    cluster = clusters.integrated(be=4, tables=SMALL)
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.until(lambda: clusters.draining(cluster))
    cluster.scale("be", 4)
    return cluster


def components_removed():
    cluster = clusters.integrated(cn=1, broker=1, tables=SMALL)
    cluster.patch({"cnSpec": None, "brokerSpec": None})
    return cluster


def frontends_out():
    cluster = clusters.integrated(fe=1, be=None, tables=())
    cluster.scale("fe", 4)
    return cluster


def frontends_in_with_the_master():
    cluster = clusters.integrated(fe={"replicas": 5, "electionNumber": 5}, be=None, tables=())
    cluster.make_master("doris-fe-4")
    cluster.edit("fe", replicas=3, electionNumber=3)
    return cluster


def three_frontends_to_one():
    cluster = clusters.integrated(fe=3, be=None, tables=())
    cluster.make_master("doris-fe-1")
    cluster.edit("fe", replicas=1, allowQuorumBelowThree=True)
    return cluster


def decoupled_follower_emptied():
    cluster = clusters.decoupled(fe={"replicas": 3, "electionNumber": 3}, groups={"cg1": 1}, writing=False)
    clusters.lose_claims(cluster, "doris-fe-0")
    return cluster


def observer_promoted():
    cluster = clusters.integrated(fe=4, be=None, tables=())
    cluster.edit("fe", electionNumber=4)
    return cluster


def upgrade():
    cluster = clusters.integrated(fe=3, be=3, tables=SMALL)
    cluster.upgrade("3.1.0", "fe", "be")
    return cluster


def backend_replaced():
    cluster = clusters.integrated(be=3, tables=SMALL, writing=False)
    cluster.annotate(names.REPLACE, "doris-be-1")
    return cluster


def frontend_replaced():
    cluster = clusters.integrated(fe=3, be=None, tables=())
    cluster.annotate(names.REPLACE, "doris-fe-1")
    return cluster


def dead_backend_restarted():
    cluster = clusters.integrated(be=3, tables=SMALL, recovery={"restartDeadAfterSeconds": 20}, writing=False)
    cluster.nodes.hang(NAMESPACE, "doris-be-1")
    cluster.operator_runs = False
    cluster.until(lambda: cluster.members("BACKENDS")["doris-be-1"] == "false")
    cluster.operator_runs = True
    return cluster


def volumes_grown():
    cluster = clusters.integrated(be=3, tables=SMALL)
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "200Gi"))
    return cluster


def password_rotated():
    cluster = clusters.logged_in("root", "first", be=None, tables=())
    cluster.apply(manifests.auth_secret("auth", "root", "second"))
    cluster.login = ("root", "second")
    return cluster


def user_created():
    cluster = clusters.integrated(be=None, tables=())
    cluster.apply(manifests.auth_secret("auth", "ops", "pw"))
    cluster.patch({"authSecret": "auth"})
    return cluster


def compute_group_in():
    cluster = clusters.decoupled(groups={"cg1": 3})
    cluster.scale("cg1", 1)
    return cluster


def compute_group_to_zero():
    cluster = clusters.decoupled(groups={"cg1": 2})
    cluster.scale("cg1", 0)
    return cluster


def compute_node_wanted_again():
    cluster = clusters.decoupled(groups={"cg1": 2})
    cluster.scale("cg1", 1)
    cluster.run(10)
    cluster.scale("cg1", 2)
    return cluster


def pool_swapped():
    cluster = clusters.zoned(1, tables=({"replicas": clusters.ZONES, **SMALL[0]},))
    cluster.patch({"bePools": [{"name": "big", "zone": "zone-a"}, *manifests.pools(1, "bc")]})
    return cluster


def zone_rolled():
    pools = [*manifests.pools(3, "a"), *manifests.pools(1, "bc")]
    cluster = clusters.zoned(bePools=pools, tables=({"replicas": clusters.ZONES, **SMALL[0]},))
    clusters.restart(cluster, "be-a")
    return cluster


def storage_moved():
    cluster = clusters.integrated(be=1, tables=({"replicas": 1, **SMALL[0]},))
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "50Gi", "fixed-size"))
    return cluster


@pytest.mark.parametrize(
    "operation",
    [
        backends_in,
        backends_out,
        drain_cancelled,
        components_removed,
        frontends_out,
        frontends_in_with_the_master,
        three_frontends_to_one,
        decoupled_follower_emptied,
        observer_promoted,
        upgrade,
        backend_replaced,
        frontend_replaced,
        dead_backend_restarted,
        volumes_grown,
        password_rotated,
        compute_group_in,
        compute_group_to_zero,
        compute_node_wanted_again,
        pool_swapped,
        zone_rolled,
        storage_moved,
    ],
)
def test_every_crash_point(operation, record_property):
    record_property("runs", crashes.every_crash_point(operation()))


def test_a_user_is_never_left_without_its_grant():
    def can_see_the_catalog(cluster):
        return bool(cluster.sql("SHOW PROC '/dbs'", ("ops", "pw")))

    # The new mount restarts the only FE.
    crashes.every_crash_point(user_created(), outcome=can_see_the_catalog, unavoidable=["seconds_without_quorum"])


def test_a_statement_whose_reply_was_lost_shows_as_unknown():
    cluster = backends_in()
    cluster.world.faults.lose_reply_to.append("DECOMMISSION BACKEND")
    cluster.settle()
    assert [record.outcome for record in cluster.audit() if record.reason == "Drain"] == ["unknown"]

"""Backends, CNs and brokers leaving and joining a DorisCluster."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.proof import clusters, promises
from tests.proof.clusters import GIB, draining, harmless, names_of
from tests.proof.kubernetes import NAMESPACE


@pytest.mark.parametrize("version", ["2.1.8", "3.0.8", "4.0.2"])
def test_twelve_to_nine_drains_the_three_highest_ordinals_together(version):
    cluster = clusters.integrated(be=12, version=version, tables=({"buckets": 12},))
    before = cluster.pods()
    cluster.scale("be", 9)
    cluster.settle()
    assert cluster.pods() == {name: uid for name, uid in before.items() if name not in names_of("be", (9, 10, 11))}
    assert set(cluster.members("BACKENDS")) == names_of("be", range(9))
    assert len(cluster.statements()) == 1
    assert cluster.status()["beStatus"]["keptVolumes"] == [f"storage-doris-be-{n}" for n in (9, 10, 11)]
    assert harmless(cluster)


def test_progress_shows_while_a_drain_runs():
    cluster = clusters.integrated(be=5, tables=({"buckets": 20},))
    cluster.scale("be", 3)
    seen = []
    cluster.until(lambda: seen.append(cluster.status().get("beStatus", {}).get("drain")) or cluster.is_true("Ready"))
    percents = [drain["percent"] for drain in seen if drain]
    assert percents == sorted(percents)
    assert percents[0] == 0 < percents[len(percents) * 2 // 3]


def test_doris_own_tables_keep_three_backends():
    cluster = clusters.integrated(be=3, tables=())
    cluster.scale("be", 2)
    hold = cluster.held("replicas_fit")
    assert "__internal_schema" in hold["message"]
    assert "needs 3 backends, 2 would remain" in hold["message"]
    assert "Raise beSpec.replicas" in hold["message"]
    assert cluster.is_true("Stalled")
    assert cluster.actions() == []
    cluster.scale("be", 3)
    cluster.settle()


def test_replicas_are_counted_per_location_tag():
    cluster = clusters.integrated(be=5)
    cluster.sql("DROP DATABASE sales FORCE")
    cluster.sql(f'ALTER SYSTEM MODIFY BACKEND "{clusters.address(cluster, "doris-be-4")}" SET ("tag.location" = "hot")')
    cluster.seed("clicks", replicas={"hot": 1})
    cluster.scale("be", 4)
    assert "sales.clicks needs 1 backend on location hot, 0 would remain" in cluster.held("replicas_fit")["message"]


def test_cns_are_no_home_for_a_backends_replicas():
    cluster = clusters.integrated(be=3, cn=2)
    cluster.scale("be", 2)
    cluster.held("replicas_fit")
    assert cluster.statements() == []


def test_a_dead_backend_is_no_home_either():
    cluster = clusters.integrated(be=4)
    clusters.keep_down(cluster, "doris-be-0")
    cluster.run(30)
    cluster.scale("be", 3)
    cluster.held("replicas_fit")
    clusters.keep_down(cluster, "doris-be-0", False)
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(3))


def test_data_that_would_pass_the_watermark_holds_the_scale_in_until_overridden():
    cluster = clusters.integrated(be=4, tables=({"buckets": 22, "tablet_bytes": 4 * GIB},))
    cluster.scale("be", 3)
    hold = cluster.held("data_fits")
    assert "85% watermark" in hold["message"]
    cluster.override(hold)
    cluster.settle()
    assert [record.override for record in cluster.audit() if record.reason == "Drain"] == ["data_fits=doris-be-3"]
    assert harmless(cluster)


def test_an_override_serves_once():
    cluster = clusters.integrated(be=4, tables=({"buckets": 22, "tablet_bytes": 4 * GIB},))
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.override(cluster.held("data_fits"))
    cluster.until(lambda: draining(cluster))
    cluster.scale("be", 4)
    cluster.settle()
    cluster.scale("be", 3)
    cluster.held("data_fits")
    cluster.annotate(names.OVERRIDE, "data_fits=doris-be-3@again")
    cluster.until(lambda: draining(cluster))


def test_doris_refusing_a_drain_names_the_override_that_drops():
    cluster = clusters.integrated(be=3, writing=False)
    cluster.scale("be", 2)
    cluster.override(cluster.held("replicas_fit"))
    hold = cluster.held("drain_first")
    assert "Doris refuses" in hold["message"]
    assert len(cluster.pods("be")) == 3
    cluster.override(hold)
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(2))
    assert cluster.audit()[-1].override == "drain_first=doris-be-2"


def test_raising_replicas_cancels_only_the_drains_that_are_no_longer_wanted():
    cluster = clusters.integrated(be=6, tables=({"buckets": 12},))
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.until(lambda: draining(cluster))
    cluster.scale("be", 5)
    cluster.run(20)
    assert draining(cluster) == {"doris-be-5"}
    clusters.stall_drains(cluster, False)
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(5))
    assert cluster.restarts() == []
    assert harmless(cluster)


@pytest.mark.parametrize(
    ("setting", "value"), [("disable_tablet_scheduler", "true"), ("drop_backend_after_decommission", "false")]
)
def test_a_stalled_drain_is_reported_with_its_cause_and_never_forced(setting, value):
    cluster = clusters.integrated(be=4)
    cluster.sql(f'ADMIN SET FRONTEND CONFIG ("{setting}" = "{value}")')
    cluster.scale("be", 3)
    assert f"{setting} is {value}" in cluster.held("drain_first")["message"]
    cluster.run(3600)
    assert len(cluster.pods("be")) == 4
    cluster.sql(f'ADMIN SET FRONTEND CONFIG ("{setting}" = "{"false" if value == "true" else "true"}")')
    cluster.settle()
    assert harmless(cluster)


def test_a_backend_that_registers_again_after_being_dropped_is_drained_again():
    cluster = clusters.integrated(be=4)
    cluster.scale("be", 3)
    cluster.until(lambda: draining(cluster))
    cluster.operator_runs = False
    cluster.until(lambda: "doris-be-3" not in cluster.members("BACKENDS"))
    cluster.nodes.kill(NAMESPACE, "doris-be-3")
    cluster.until(lambda: cluster.members("BACKENDS").get("doris-be-3") == "true")
    cluster.seed("late", replicas=1, buckets=8)
    cluster.operator_runs = True
    cluster.settle()
    assert sum("DECOMMISSION" in sql for sql in cluster.statements()) == 2
    assert harmless(cluster)


def test_a_drained_volume_is_deleted_when_asked_but_a_dead_backends_is_kept():
    cluster = clusters.integrated(be={"replicas": 5, "deleteDrainedVolumes": True})
    clusters.keep_down(cluster, "doris-be-4")
    cluster.run(30)
    cluster.scale("be", 3)
    cluster.override(cluster.held("loads_are_flushed"))
    cluster.settle()
    cluster.run(30)
    assert "storage-doris-be-3" not in cluster.claims()
    assert cluster.status()["beStatus"]["keptVolumes"] == ["storage-doris-be-4"]
    assert cluster.harm().tablets_lost == cluster.harm().loads_lost == 0


@pytest.mark.parametrize("in_mid_drain", [False, True], ids=["before its drain", "in mid-drain"])
def test_a_leaving_backend_that_is_down_stays_until_it_is_back_and_has_flushed(in_mid_drain):
    cluster = clusters.integrated(be=4)
    if in_mid_drain:
        cluster.scale("be", 3)
        cluster.until(lambda: draining(cluster))
    clusters.keep_down(cluster, "doris-be-3")
    cluster.scale("be", 3)
    cluster.run(1800)
    assert cluster.held("loads_are_flushed")["member"] == "doris-be-3"
    assert cluster.members("BACKENDS", "SystemDecommissioned")["doris-be-3"] == "false"
    assert clusters.unflushed_loads(cluster, "storage-doris-be-3")
    clusters.keep_down(cluster, "doris-be-3", False)
    cluster.settle()
    assert "doris-be-3" not in cluster.members("BACKENDS")
    assert cluster.harm().loads_stranded == clusters.unflushed_loads(cluster, "storage-doris-be-3") == 0


def test_the_volume_of_a_backend_that_was_down_while_nobody_looked_is_kept():
    cluster = clusters.integrated(be={"replicas": 4, "deleteDrainedVolumes": True})
    cluster.scale("be", 3)
    cluster.until(lambda: draining(cluster))
    cluster.operator_runs = False
    clusters.keep_down(cluster, "doris-be-3")
    # Doris gives up on it after its entry script has found it listed, so it runs on as no member.
    cluster.until(lambda: cluster.doris.drain_round and cluster.doris.drain_round.moved)
    cluster.run(cluster.doris.drain_round.ends_at - cluster.world.now - 5)
    clusters.keep_down(cluster, "doris-be-3", False)
    cluster.run(60)
    assert "doris-be-3" not in cluster.members("BACKENDS")
    assert clusters.unflushed_loads(cluster, "storage-doris-be-3")
    cluster.operator_runs = True
    cluster.settle()
    cluster.run(30)
    assert cluster.status()["beStatus"]["keptVolumes"] == ["storage-doris-be-3"]
    assert cluster.harm().loads_lost == 0


def test_the_volume_of_a_backend_that_was_dropped_by_hand_in_mid_drain_is_kept():
    be = {"replicas": 4, "deleteDrainedVolumes": True}
    cluster = clusters.integrated(be=be, tables=({"replicas": 1, "buckets": 8},), writing=False)
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.until(lambda: draining(cluster))
    cluster.sql(f'ALTER SYSTEM DROPP BACKEND "{clusters.address(cluster, "doris-be-3")}"')
    cluster.run(600)
    assert cluster.status()["beStatus"]["keptVolumes"] == ["storage-doris-be-3"]


def test_somebody_elses_drain_and_backend_are_reported_and_left_alone():
    cluster = clusters.integrated(be=5)
    clusters.stall_drains(cluster)
    cluster.sql(f'ALTER SYSTEM ADD BACKEND "doris-be-7.{promises.FOREIGN_HOST}:9050"')
    cluster.sql(f'ALTER SYSTEM DECOMMISSION BACKEND "{clusters.address(cluster, "doris-be-1")}"')
    cluster.run(120)
    assert "doris-be-1" in cluster.warnings()["ForeignDrain"]
    assert cluster.status()["doris"]["foreignMembers"] == [f"doris-be-7.{promises.FOREIGN_HOST}:9050"]
    assert cluster.actions() == []


def test_a_backend_dropped_by_hand_comes_back_with_its_location():
    cluster = clusters.integrated(be=4, writing=False)
    address = clusters.address(cluster, "doris-be-3")
    cluster.sql(f'ALTER SYSTEM MODIFY BACKEND "{address}" SET ("tag.location" = "hot")')
    cluster.run(20)
    cluster.sql(f'ALTER SYSTEM DROPP BACKEND "{address}"')
    cluster.run(20)
    cluster.settle()
    assert "hot" in cluster.members("BACKENDS", "Tag")["doris-be-3"]
    assert cluster.restarts() == []


def test_removed_components_leave_doris_and_then_kubernetes():
    cluster = clusters.integrated(be=3, cn=2, broker=2, tables=({"buckets": 10},))
    assert cluster.members("BACKENDS", "TabletNum")["doris-cn-0"] != "0"
    cluster.patch({"cnSpec": None, "brokerSpec": None})
    cluster.settle()
    cluster.run(20)
    assert set(cluster.members("BACKENDS")) == names_of("be", range(3))
    assert cluster.members("BROKER") == {}
    assert set(cluster.kube.all("StatefulSet")) == {"doris-fe", "doris-be"}
    assert not [name for name in cluster.kube.all("Service") if "-cn" in name or "-broker" in name]
    assert cluster.status()["cnStatus"]["keptVolumes"] == ["default-storage-doris-cn-0", "default-storage-doris-cn-1"]
    for claim in cluster.status()["cnStatus"]["keptVolumes"]:
        cluster.delete(kinds.CLAIM, claim)
    cluster.run(20)
    assert "cnStatus" not in cluster.status()
    assert harmless(cluster)


def test_a_compute_only_cn_leaves_no_entry_behind():
    config, fields = clusters.with_conf("cn", "be.conf", "be_node_role = computation\n")
    cluster = clusters.integrated(config, cn={"replicas": 2, **fields})
    cluster.scale("cn", 0)
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(3))
    assert harmless(cluster)


def test_members_that_register_by_ip_are_ours_too():
    config, fields = clusters.with_conf("fe", "fe.conf", "query_port = 9031\n")
    by_ip = {"replicas": 4, "envVars": [{"name": "HOST_TYPE", "value": "IP"}]}
    cluster = clusters.integrated(config, fe=fields, be=by_ip)
    cluster.scale("be", 3)
    cluster.settle()
    assert set(cluster.members("BACKENDS")) == names_of("be", range(3))
    assert "foreignMembers" not in cluster.status()["doris"]
    assert harmless(cluster)


def test_a_scale_out_is_done_when_doris_says_so_and_not_when_pods_are_ready():
    cluster = clusters.integrated(be=3)
    cluster.scale("be", 5)
    cluster.until(lambda: cluster.is_true("Ready"))
    assert cluster.members("BACKENDS") == dict.fromkeys(names_of("be", range(5)), "true")
    assert cluster.restarts() == []


def test_a_quick_scale_out_and_in_leaves_no_entry():
    for delay in range(0, 40, 5):
        cluster = clusters.integrated(be=3)
        cluster.scale("be", 5)
        cluster.run(delay)
        cluster.scale("be", 3)
        cluster.settle()
        assert set(cluster.members("BACKENDS")) == names_of("be", range(3))
        assert harmless(cluster)


def test_a_statefulset_that_was_deleted_mid_drain_comes_back_at_its_full_size():
    cluster = clusters.integrated(be=5, writing=False)
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.until(lambda: draining(cluster))
    cluster.delete(kinds.STATEFUL_SET, "doris-be", cascade="Orphan")
    before = cluster.pods()
    cluster.run(60)
    assert cluster.kube.all("StatefulSet")["doris-be"]["spec"]["replicas"] == 5
    assert cluster.pods() == before


def test_nothing_shrinks_while_doris_has_no_master():
    cluster = clusters.integrated(fe=3, be=4)
    for pod in ("doris-fe-1", "doris-fe-2"):
        clusters.keep_down(cluster, pod)
    cluster.run(60)
    cluster.scale("be", 3)
    cluster.run(600)
    assert cluster.holds("doris_is_known")
    assert cluster.condition("Quorum")["reason"] == cluster.condition("Stalled")["reason"] == "QuorumLost"
    assert "quorum-lost" in cluster.condition("Quorum")["message"]
    assert cluster.actions() == []


def test_node_priv_alone_is_enough_to_scale_safely():
    cluster = clusters.logged_in("ops", "pw", be=4, tables=({"buckets": 22, "tablet_bytes": 4 * GIB},))
    cluster.scale("be", 2)
    cluster.held("replicas_fit")
    cluster.scale("be", 3)
    cluster.held("data_fits")
    cluster.sql("DROP TABLE sales.orders FORCE")
    cluster.settle()
    assert len(cluster.pods("be")) == 3


def test_a_cluster_at_rest_costs_no_write_and_leaves_no_connection():
    cluster = clusters.integrated(fe=3, be=3, cn=1, broker=1)
    cluster.run(600)
    cluster.tap.writes.clear()
    for _ in range(1000):
        cluster.reconcile()
    cluster.run(600)
    assert cluster.tap.writes == []
    assert cluster.world.open_connections == 0


def test_a_roll_of_members_that_register_by_ip_leaves_no_dead_entry():
    by_ip = {"replicas": 3, "envVars": [{"name": "HOST_TYPE", "value": "IP"}]}
    cluster = clusters.integrated(be=by_ip, writing=False)
    clusters.restart(cluster, "be")
    cluster.settle(2400)
    assert cluster.members("BACKENDS") == dict.fromkeys(names_of("be", range(3)), "true")
    assert harmless(cluster)

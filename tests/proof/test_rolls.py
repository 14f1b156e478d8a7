"""Upgrades and restarts."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import harmless, names_of
from tests.proof.kubernetes import NAMESPACE


def balancer(cluster):
    return {row["Key"]: row["Value"] for row in cluster.sql("SHOW FRONTEND CONFIG LIKE 'disable_%'")}


def images(cluster, component):
    pods = cluster.kube.all("Pod")
    return {
        pods[name]["spec"]["containers"][0]["image"].rpartition(f"{component}-")[2] for name in cluster.pods(component)
    }


@pytest.mark.parametrize(("old", "new"), [("2.1.8", "3.0.8"), ("3.1.0", "4.0.2"), ("3.0.8", "3.0.3")])
def test_an_upgrade_goes_in_doris_own_order_with_one_change_of_master(old, new):
    cluster = clusters.integrated(
        fe=4, be=5, version=old, tables=({"buckets": 10}, {"table": "c", "colocate_group": "g"})
    )
    cluster.make_master("doris-fe-1")
    elections = cluster.harm().master_changes
    cluster.upgrade(new, "fe", "be")
    cluster.settle()
    assert cluster.restarts() == [f"doris-be-{n}" for n in (4, 3, 2, 1, 0)] + [f"doris-fe-{n}" for n in (3, 2, 0, 1)]
    assert cluster.harm().master_changes == elections + 1
    assert cluster.status()["doris"]["version"] == new
    assert len(cluster.statements()) == 2, "balancing is paused once, and the new master has the user's own values"
    assert harmless(cluster)


def test_balancing_is_paused_and_put_back_to_the_users_values_across_a_change_of_master():
    cluster = clusters.integrated(fe=3, be=3)
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_colocate_balance" = "true")')
    own = balancer(cluster)
    cluster.upgrade("3.0.9", "fe", "be")
    cluster.until(cluster.restarts)
    assert balancer(cluster) == own | {"disable_balance": "true"}
    cluster.nodes.kill(NAMESPACE, cluster.master())
    cluster.restart_operator()
    cluster.until(lambda: len(cluster.restarts()) == 2)
    assert balancer(cluster) == own | {"disable_balance": "true"}
    cluster.settle()
    assert balancer(cluster) == own


def test_with_node_priv_alone_it_rolls_and_names_the_missing_grant():
    cluster = clusters.logged_in("ops", "pw", be=3)
    clusters.restart(cluster, "be")
    cluster.until(cluster.restarts)
    assert "ADMIN_PRIV" in cluster.warnings()["BalancerUntouched"]
    cluster.settle()
    assert len(cluster.restarts()) == 3
    assert harmless(cluster)


@pytest.mark.parametrize(
    ("component", "bad", "reason"),
    [
        ("be", "3.0.99", "ImagePull"),
        ("fe", "3.0.99", "ImagePull"),
        ("be", "3.1.0-broken", "CrashLoopBackOff"),
        ("fe", "3.0.7-broken", "CrashLoopBackOff"),
    ],
)
def test_a_bad_image_stops_at_one_pod_and_a_revert_recovers(component, bad, reason):
    cluster = clusters.integrated(fe=3, be=5)
    before = balancer(cluster)
    cluster.upgrade(bad, component)
    cluster.run(3600)
    cluster.until(lambda: reason in cluster.condition("Stalled")["message"])
    assert cluster.status()[f"{component}Status"]["componentCondition"]["phase"] == "haveMemberFailed"
    assert balancer(cluster) == before
    cluster.upgrade("3.0.9-broken", component)
    cluster.run(3600)
    assert len(set(cluster.restarts())) == 1
    cluster.upgrade(manifests.VERSION, component)
    cluster.settle()
    assert len(set(cluster.restarts())) == 1
    assert harmless(cluster)


@pytest.mark.parametrize(("new", "advice"), [("2.1.8", "cannot go back"), ("4.0.2", "Upgrade to 3.1 first")])
def test_an_unsupported_change_of_release_is_held_even_for_a_pod_that_restarts_anyway(new, advice):
    cluster = clusters.integrated(be=3)
    cluster.upgrade(new, "be")
    hold = cluster.held("upgrade_path")
    assert advice in hold["message"]
    cluster.delete(kinds.POD, "doris-be-1")
    cluster.run(300)
    assert images(cluster, "be") == {manifests.VERSION}
    cluster.override(hold)
    cluster.until(lambda: new in images(cluster, "be"))
    assert [record.override for record in cluster.audit() if record.override] == ["upgrade_path=doris-be"]


def test_a_scale_in_comes_before_the_upgrade_so_that_leaving_pods_are_not_restarted():
    cluster = clusters.integrated(fe=4, be=5)
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.scale("be", 3)
    cluster.scale("fe", 3)
    cluster.settle()
    assert set(cluster.restarts()) == names_of("be", range(3)) | names_of("fe", range(3))
    assert harmless(cluster)


def test_new_fes_wait_until_the_backends_are_upgraded():
    cluster = clusters.integrated(fe=3, be=3)
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.scale("fe", 4)
    cluster.scale("be", 4)
    cluster.until(lambda: "3.1.0" in images(cluster, "fe"))
    assert images(cluster, "be") == {"3.1.0"}
    cluster.settle()
    assert harmless(cluster)


def test_a_held_scale_in_does_not_hold_the_upgrade():
    cluster = clusters.integrated(be=3)
    cluster.scale("be", 2)
    cluster.upgrade("3.0.9", "be")
    cluster.until(lambda: images(cluster, "be") == {"3.0.9"})
    assert harmless(cluster)


def test_config_rolls_only_when_the_spec_asks():
    config, fields = clusters.with_conf("be", "be.conf", "sys_log_level = INFO\n")
    cluster = clusters.integrated(config, be={"replicas": 3, **fields})
    cluster.apply(manifests.config_map("be", {"be.conf": "sys_log_level = WARN\n"}))
    cluster.run(300)
    assert cluster.restarts() == []
    cluster.patch({"enableRestartWhenConfigChange": True})
    cluster.settle()
    assert set(cluster.restarts()) == names_of("be", range(3))


def test_a_port_that_doris_knows_a_member_by_is_not_rolled_out():
    config, fields = clusters.with_conf("be", "be.conf", "sys_log_level = INFO\n")
    cluster = clusters.integrated(config, be={"replicas": 3, **fields}, enableRestartWhenConfigChange=True)
    cluster.apply(manifests.config_map("be", {"be.conf": "heartbeat_service_port = 9051\n"}))
    cluster.held("port_is_kept")
    assert cluster.restarts() == []


def test_removing_a_restart_annotation_restarts_nothing():
    cluster = clusters.integrated(be=3)
    cluster.annotate(names.APACHE_RESTART["be"], "2026-01-01T00:00:00Z")
    cluster.settle()
    cluster.annotate(names.APACHE_RESTART["be"], None)
    cluster.run(300)
    assert len(cluster.restarts()) == 3


def test_a_bad_fe_config_that_took_the_quorum_is_corrected_by_the_spec():
    good, fields = clusters.with_conf("good", "fe.conf", "enable_fqdn_mode = true\n")
    bad, bad_fields = clusters.with_conf("bad", "fe.conf", "enable_fqdn_mode = true\nsandbox_fail_start = true\n")
    cluster = clusters.integrated(good, bad, fe={"replicas": 3, **fields})
    cluster.edit("fe", **bad_fields)
    cluster.until(lambda: cluster.is_true("Stalled"))
    cluster.delete(kinds.POD, "doris-fe-1")
    cluster.until(lambda: cluster.condition("Stalled").get("reason") == "QuorumLost")
    cluster.edit("fe", **fields)
    cluster.settle()
    assert cluster.harm().tablets_lost == cluster.harm().second_clusters == 0


@pytest.mark.parametrize("readmits", [True, False], ids=["Doris readmits an empty FE", "Doris does not"])
@pytest.mark.parametrize(("backends", "writing"), [(3, False), (4, True)], ids=["three backends", "four under load"])
def test_a_cluster_with_no_volumes_rolls_and_loses_nothing(backends, writing, readmits):
    cluster = clusters.integrated(fe=3, be=backends, persistent=False, writing=writing)
    cluster.world.faults.readmit_empty_frontends = readmits
    cluster.upgrade("3.0.9", "fe", "be")
    cluster.settle()
    assert images(cluster, "fe") == images(cluster, "be") == {"3.0.9"}
    assert harmless(cluster)


def test_with_no_volumes_a_bad_image_is_reverted_too():
    cluster = clusters.integrated(fe=3, be=3, persistent=False, writing=False)
    for component in ("be", "fe"):
        cluster.upgrade("3.0.9-broken", component)
        cluster.until(lambda: cluster.is_true("Stalled"))
        cluster.upgrade(manifests.VERSION, component)
        cluster.settle()
    assert harmless(cluster)


@pytest.mark.parametrize(
    ("shape", "component", "guard"),
    [
        ({"fe": 1, "writing": False}, "fe", "last_copy"),
        ({"tables": ({"replicas": 1},), "writing": False}, "be", "last_copy"),
        ({"writing": True}, "be", "loads_are_flushed"),
    ],
    ids=["the only FE", "a table with one replica", "loads that keep coming and no backend to drain to"],
)
def test_with_no_volumes_a_restart_is_held_for_a_last_copy(shape, component, guard):
    cluster = clusters.integrated(persistent=False, **shape)
    clusters.restart(cluster, component)
    cluster.held(guard)
    cluster.run(600)
    assert cluster.restarts() == []


def test_downtime_that_cannot_be_avoided_goes_ahead_and_status_says_what_it_costs():
    cluster = clusters.integrated(fe=1, be=3, tables=({"replicas": 1},))
    cluster.upgrade("3.0.9", "fe", "be")
    cluster.until(lambda: "sales.orders has 1 replica" in cluster.condition("Progressing").get("message", ""))
    cluster.until(lambda: "no master until" in cluster.condition("Progressing").get("message", ""))
    cluster.settle()
    assert cluster.harm().tablets_lost == 0


def test_a_roll_waits_for_a_dead_backend_whose_replicas_cannot_be_repaired():
    cluster = clusters.integrated(be=3, tables=({"colocate_group": "g"},), writing=False)
    clusters.keep_down(cluster, "doris-be-0")
    cluster.run(30)
    clusters.restart(cluster, "be")
    cluster.held("tablets_keep_majority")
    assert set(cluster.restarts()) == {"doris-be-0"}
    assert harmless(cluster)


def test_a_backend_that_was_broken_before_blocks_nothing_once_its_tablets_are_repaired():
    cluster = clusters.integrated(be=5)
    clusters.keep_down(cluster, "doris-be-0")
    cluster.run(30)
    cluster.upgrade("3.0.9", "be")
    cluster.until(lambda: images(cluster, "be") == {"3.0.9"}, 7200)
    assert harmless(cluster)


def test_a_roll_waits_for_a_follower_that_lags():
    cluster = clusters.integrated(fe=3)
    cluster.world.lag(cluster.process("doris-fe-1"))
    cluster.run(60)
    clusters.restart(cluster, "fe")
    cluster.run(600)
    assert "doris-fe-2" not in cluster.restarts()[:1]
    assert harmless(cluster)


@pytest.mark.parametrize("backends", ["3.0.8", "4.0.2"], ids=["backends forgotten", "backends held"])
def test_the_fe_does_not_enter_a_release_line_ahead_of_the_backends(backends):
    cluster = clusters.integrated()
    cluster.upgrade(backends, "be")
    cluster.upgrade("3.1.2", "fe")
    cluster.run(600)
    assert "beSpec stays on 3.0" in {hold["member"]: hold for hold in cluster.holds()}["doris-fe"]["message"]
    assert cluster.restarts() == []
    cluster.upgrade("3.1.2", "be")
    cluster.settle()
    assert cluster.restarts()[-1] == "doris-fe-0"


def test_the_fe_waits_for_backends_whose_config_map_went_missing_mid_upgrade():
    config, fields = clusters.with_conf("be", "be.conf", "sys_log_level = INFO\n")
    cluster = clusters.integrated(config, be={"replicas": 3, **fields})
    cluster.upgrade("3.1.2", "be", "fe")
    cluster.until(cluster.restarts)
    cluster.delete(kinds.CONFIG_MAP, "be")
    cluster.run(900)
    assert cluster.restarts() == ["doris-be-2"]
    cluster.apply(config)
    cluster.settle()
    assert cluster.restarts()[-1] == "doris-fe-0"


def test_moving_a_volume_away_from_the_data_counts_as_emptying_it():
    cluster = clusters.integrated(tables=({"replicas": 1},), writing=False)
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", "/data"))
    cluster.override(cluster.held("data_stays_on_claim"))
    cluster.held("last_copy", 300)
    assert cluster.restarts() == []


def test_a_roll_that_waits_for_a_switched_off_repair_calls_a_person():
    cluster = clusters.integrated()
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_tablet_scheduler" = "true")')
    clusters.restart(cluster, "be")
    assert "disable_tablet_scheduler" in cluster.held("tablets_keep_majority", 900)["message"]
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_tablet_scheduler" = "false")')
    cluster.settle()
    assert harmless(cluster)


def test_a_roll_that_cannot_reach_ready_fes_calls_a_person():
    cluster = clusters.integrated()
    cluster.patch({"tls": {"caSecret": "ca"}})
    clusters.restart(cluster, "fe")
    assert "spec.tls" in cluster.held("doris_is_known", 900)["message"]


def test_a_service_reaches_pods_that_still_listen_on_the_earlier_port():
    config, fields = clusters.with_conf("fe", "fe.conf", "enable_fqdn_mode = true\n")
    cluster = clusters.integrated(config, fe=fields)

    def target():
        return {p["port"]: p["targetPort"] for p in cluster.kube.all("Service")["doris-fe-service"]["spec"]["ports"]}

    cluster.apply(manifests.config_map("fe", {"fe.conf": "enable_fqdn_mode = true\nquery_port = 9031\n"}))
    cluster.run(60)
    declared = cluster.kube.all("Pod")["doris-fe-0"]["spec"]["containers"][0]["ports"]
    assert {port["name"]: port["containerPort"] for port in declared}.get(target()[9031]) == 9030
    assert "doris-fe-0" in cluster.warnings()["PortNotInUse"]
    clusters.restart(cluster, "fe")
    cluster.settle()
    assert target()[9031] == 9031


def test_a_backend_that_starts_again_is_not_left_dialling_the_fes_earlier_port():
    config, fields = clusters.with_conf("fe", "fe.conf", "enable_fqdn_mode = true\n")
    cluster = clusters.integrated(config, fe=fields)
    cluster.apply(manifests.config_map("fe", {"fe.conf": "enable_fqdn_mode = true\nquery_port = 9031\n"}))
    clusters.restart(cluster, "fe")
    cluster.settle()
    assert cluster.restarts() == ["doris-fe-0"]
    cluster.nodes.kill(NAMESPACE, "doris-be-1")
    cluster.run(30)
    cluster.settle(600)
    assert cluster.restarts() == ["doris-fe-0", "doris-be-1"]


def test_the_fes_follow_the_meta_service_to_a_new_port():
    config = manifests.config_map("ms", {"doris_cloud.conf": "brpc_listen_port = 5000\n"})
    mounted = {"configMaps": [{"name": "ms", "mountPath": "/etc/doris"}]}
    cluster = clusters.decoupled(config, ms=mounted, enableRestartWhenConfigChange=True)
    cluster.apply(manifests.config_map("ms", {"doris_cloud.conf": "brpc_listen_port = 5001\n"}))
    cluster.settle()
    assert cluster.restarts() == ["doris-ms-0", "doris-fe-0"]
    assert cluster.process("doris-fe-0").launch.conf["meta_service_endpoint"].endswith(":5001")


def test_an_fe_that_doris_knows_by_its_ip_is_not_restarted():
    config, fields = clusters.with_conf("fe", "fe.conf", "enable_fqdn_mode = false\nquery_port = 9031\n")
    cluster = clusters.integrated(config, fe=fields)
    clusters.restart(cluster, "fe")
    assert "enable_fqdn_mode" in cluster.held("port_is_kept")["message"]
    cluster.patch({"hibernate": True})
    cluster.run(600)
    assert len(cluster.pods()) == 4
    assert cluster.restarts() == []


def test_a_corrected_meta_service_is_restarted_though_it_keeps_doris_down():
    cluster = clusters.decoupled(writing=False)
    right = cluster.body()["spec"]["metaService"]["fdb"]
    cluster.edit("ms", fdb={"address": "sandbox:other@127.0.0.1:4501"})
    cluster.run(200)
    cluster.nodes.kill(NAMESPACE, "doris-fe-0")
    cluster.run(200)
    assert not cluster.is_true("Connected")
    cluster.edit("ms", fdb=right)
    cluster.settle(900)
    assert cluster.restarts() == ["doris-ms-0", "doris-ms-0"]


def test_debugging_that_the_spec_asked_for_ends_when_it_is_taken_out():
    cluster = clusters.integrated(writing=False)
    cluster.edit("be", annotations={names.RUN_MODE_ANNOTATIONS[0]: names.DEBUG_MODE})
    cluster.run(200)
    cluster.edit("be", annotations=None)
    cluster.settle(1200)
    assert cluster.restarts() == ["doris-be-2", "doris-be-2"]


def test_a_pod_that_crashes_over_and_over_stays_reported_while_it_tries_again():
    cluster = clusters.integrated(writing=False)
    cluster.upgrade("3.0.9-broken", "be")
    cluster.run(150)
    sent, stalled = cluster.statements(), set()
    for _ in range(80):
        cluster.tick()
        stalled.add(cluster.is_true("Stalled"))
    assert stalled == {True}
    assert cluster.statements() == sent


@pytest.mark.parametrize("image", ["apache/doris:be-latest", "apache/doris@sha256:" + "0" * 64])
def test_an_image_that_names_no_release_is_held(image):
    cluster = clusters.integrated(writing=False)
    cluster.edit("be", image=image)
    assert "names no release" in cluster.held("upgrade_path")["message"]
    cluster.run(120)
    assert cluster.restarts() == []

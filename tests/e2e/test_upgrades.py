"""Rolling a cluster: upgrades, bad edits and their correction, hibernation and passwords."""

from doris_admin_operator.api import names
from doris_admin_operator.sandbox.doris.harm import Harm
from tests.e2e import harness_manifests as manifests

FE_CONF = "enable_fqdn_mode = true\n"


def deleted_pods(env):
    """Those that the operator deleted, in order."""
    return [
        request["objectRef"]["name"]
        for request in env.operator_requests()
        if (request["verb"], request["objectRef"]["resource"]) == ("delete", "pods")
        and request["responseStatus"]["code"] < 300
    ]


def balancing(cluster):
    rows = cluster.sql('SHOW FRONTEND CONFIG LIKE "disable_%balance"')
    return sorted(row["Key"] for row in rows if row["Value"] == "true")


def without_election(harm):
    """One change of master takes an election, during which Doris has none."""
    assert harm.master_changes == 1
    return harm + Harm(master_changes=-1, seconds_without_quorum=-harm.seconds_without_quorum)


def test_an_upgrade_under_load_keeps_every_tablet_available_and_changes_the_master_once(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=5, version="2.1.8"))
    cluster.seed()
    cluster.seed("customers", colocate_group="joined")
    cluster.write_load()
    cluster.sql('ADMIN SET FRONTEND CONFIG ("disable_colocate_balance" = "true")')
    master = cluster.master()

    cluster.edit("be", image=manifests.image("be", "3.1.0"))
    assert "Upgrade to 3.0 first" in cluster.wait_hold("upgrade_path")["message"]
    assert deleted_pods(env) == []

    cluster.patch({"feSpec": {"image": manifests.image("fe")}, "beSpec": {"image": manifests.image("be")}})
    env.wait_until(lambda: balancing(cluster) == ["disable_balance", "disable_colocate_balance"])
    cluster.wait_ready(timeout=300)

    order = deleted_pods(env)
    assert order[:5] == [f"doris-be-{ordinal}" for ordinal in (4, 3, 2, 1, 0)]
    assert (len(order), order[-1]) == (8, master)
    assert all("3.0.8" in row["Version"] for row in (cluster.frontends() | cluster.backends()).values())
    assert without_election(env.harm()) == Harm()
    assert env.events("QuorumLost") == []
    env.wait_until(lambda: balancing(cluster) == ["disable_colocate_balance"])

    cluster.edit("fe", image=manifests.image("fe", "2.1.8"))
    assert "cannot go back" in cluster.wait_hold("upgrade_path")["message"]
    assert deleted_pods(env) == order


def test_a_disaggregated_cluster_scales_and_upgrades_in_one_edit_from_the_meta_service_up(env):
    cluster = env.deploy(manifests.disaggregated_cluster(ms=2, fe=2, groups={"cg1": 3}, version="3.0.3"))
    cluster.seed(replicas=1)
    cluster.write_load()
    env.apply(manifests.disaggregated_cluster(ms=2, fe=2, groups={"cg1": 2}))
    cluster.wait_ready(timeout=300)
    tiers = ["doris-ms-1", "doris-ms-0", "doris-cg1-1", "doris-cg1-0", "doris-fe-1", "doris-fe-0"]
    assert deleted_pods(env) == tiers
    assert sorted(cluster.backends()) == ["doris-cg1-0", "doris-cg1-1"]
    harm = env.harm()
    assert (harm.tablets_lost, harm.loads_lost, harm.loads_stranded, harm.second_clusters) == (0, 0, 0, 0)


def test_a_bad_image_stops_the_roll_at_one_pod_and_a_revert_recovers(env):
    cluster = env.deploy(manifests.doris_cluster(be=3))
    cluster.seed()
    cluster.write_load()
    pods = env.pod_uids()

    cluster.edit("be", image=manifests.image("be", "3.0.8-broken"))
    cluster.wait_condition("Stalled", reason="MemberNotBack")
    env.wait_until(lambda: "CrashLoopBackOff" in cluster.condition("Ready")["message"])
    assert "doris-be-2" in cluster.condition("Ready")["message"]
    env.stays(lambda: deleted_pods(env) == ["doris-be-2"])
    assert balancing(cluster) == []

    cluster.edit("be", image=manifests.image("be"))
    cluster.wait_ready()
    assert [name for name, uid in env.pod_uids().items() if pods[name] != uid] == ["doris-be-2"]
    assert env.harm() == Harm()


def test_a_bad_config_that_takes_the_quorum_is_reported_and_its_correction_recovers(env):
    fe = {"replicas": 3, "configMapInfo": {"configMapName": "fe-conf"}}
    manifest = manifests.doris_cluster(fe=fe, be=1, enableRestartWhenConfigChange=True)
    cluster = env.deploy(manifest, manifests.config_map("fe-conf", {"fe.conf": FE_CONF}))
    cluster_id = cluster.frontends()["doris-fe-0"]["ClusterId"]

    env.apply(manifests.config_map("fe-conf", {"fe.conf": FE_CONF + "sandbox_fail_start = true\n"}))
    cluster.wait_condition("Stalled", reason="MemberNotBack")
    (first,) = deleted_pods(env)
    assert env.harm() == Harm()

    # The roll has stopped, but a pod that somebody deletes comes back with the same file.
    env.delete_and_await_another("Pod", next(name for name in ("doris-fe-1", "doris-fe-2") if name != first))
    lost = cluster.wait_condition("Quorum", "False", "QuorumLost")
    assert "quorum-lost" in lost["message"]

    env.apply(manifests.config_map("fe-conf", {"fe.conf": FE_CONF + "qe_max_connection = 2048\n"}))
    cluster.wait_ready(timeout=300)
    assert {(row["ClusterId"], row["Alive"]) for row in cluster.frontends().values()} == {(cluster_id, "true")}
    assert (env.harm().second_clusters, env.harm().metadata_lost) == (0, 0)


def test_a_cluster_with_no_volumes_rolls_and_loses_nothing(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=3, persistent=False))
    cluster.seed(buckets=4)
    pods = env.pod_uids()
    cluster.patch({"feSpec": {"requests": {"cpu": 2}}, "beSpec": {"requests": {"cpu": 2}}})
    cluster.wait_ready(timeout=400)
    assert set(pods.values()).isdisjoint(env.pod_uids().values())
    assert without_election(env.harm()) == Harm()


def test_the_roll_of_an_only_frontend_with_no_volume_is_held(env):
    cluster = env.deploy(manifests.doris_cluster(fe=1, be=None, persistent=False))
    cluster.edit("fe", image=manifests.image("fe", "3.0.9"))
    hold = cluster.wait_hold("last_copy")
    assert hold["override"] == "last_copy=doris-fe-0"
    assert "no volume" in hold["message"]
    env.stays(lambda: deleted_pods(env) == [])
    assert env.harm() == Harm()


def test_a_paused_cluster_is_only_watched_and_a_hibernated_one_keeps_its_members(env):
    cluster = env.deploy(manifests.doris_cluster(fe=1, be=3))
    cluster.seed()
    cluster.write_load()
    pods, claims = env.pod_uids(), env.names("PersistentVolumeClaim")
    members = {name: row["BackendId"] for name, row in cluster.backends().items()}

    cluster.annotate(names.PAUSED, "true")
    cluster.wait_condition("Paused")
    cluster.patch({"hibernate": True})
    env.hang("doris-be-1")
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 2)
    env.hang("doris-be-1", False)
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 3)
    assert env.pod_uids() == pods

    cluster.annotate(names.PAUSED, None)
    cluster.wait_condition("Hibernated")
    assert env.pod_uids() == {}
    assert env.names("PersistentVolumeClaim") == claims

    cluster.patch({"hibernate": False})
    cluster.wait_ready()
    assert {name: row["BackendId"] for name, row in cluster.backends().items()} == members
    assert (env.harm().tablets_lost, env.harm().loads_lost, env.harm().second_clusters) == (0, 0, 0)


def test_a_user_with_node_priv_alone_rotates_an_awkward_password_and_rolls(env):
    manifest = manifests.doris_cluster(be=1, authSecret="login")
    cluster = env.deploy(manifest, manifests.auth_secret("login", "operator", "first"))
    awkward = """it's-"quoted"\\and\\$HOME"""

    env.apply(manifests.auth_secret("login", "operator", "two words"))
    assert "white space" in cluster.wait_hold("password_is_usable")["message"]
    assert cluster.sql("SHOW FRONTENDS", ("operator", "first"))

    env.apply(manifests.auth_secret("login", "operator", awkward))
    env.wait_until(lambda: cluster.sql("SHOW FRONTENDS", ("operator", awkward)))
    cluster.scale("be", 2)
    cluster.wait_ready()
    assert sorted(cluster.backends()) == ["doris-be-0", "doris-be-1"]

    cluster.edit("be", requests={"cpu": 2})
    assert "ADMIN_PRIV" in env.wait_until(lambda: cluster.warnings()["BalancerUntouched"])
    cluster.wait_ready()
    assert deleted_pods(env) == ["doris-be-1", "doris-be-0"]
    assert "quoted" not in repr((env.log_lines(), env.events(), cluster.body(), cluster.audit()))


def test_after_a_revert_each_deleted_pod_comes_back_on_its_own_image(env):
    cluster = env.deploy(manifests.doris_cluster(be=3))
    env.refuse_scheduling("doris-be-1")
    old, new = manifests.image("be"), manifests.image("be", "3.1.0")

    def images():
        pods = (env.get("Pod", f"doris-be-{ordinal}")["spec"] for ordinal in range(3))
        return [{each["image"] for each in (*pod["initContainers"], *pod["containers"])} for pod in pods]

    cluster.edit("be", image=new)
    env.wait_until(lambda: deleted_pods(env) == ["doris-be-2", "doris-be-1"] and len(env.pod_uids()) == 4)
    env.wait_until(lambda: "nodeName" not in (env.get("Pod", "doris-be-1") or {"spec": "nodeName"})["spec"])
    cluster.edit("be", image=old)
    cluster.wait_hold("upgrade_path")
    env.refuse_scheduling("doris-be-1", False)
    for pod in "doris-be-0", "doris-be-2":
        env.wait_until(lambda: len(env.ready_pods()) == 4)
        env.delete_and_await_another("Pod", pod)
    env.wait_until(lambda: len(env.ready_pods()) == 4)
    assert images() == [{old}, {new}, {new}]

    cluster.edit("be", image=new)
    cluster.wait_ready(timeout=300)
    assert images() == [{new}] * 3
    assert "schedulingGates" not in env.get("StatefulSet", "doris-be")["spec"]["template"]["spec"]

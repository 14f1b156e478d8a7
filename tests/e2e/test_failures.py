"""Evictions, lost volumes, lost nodes and dead members."""

from doris_admin_operator.api import names
from doris_admin_operator.sandbox.doris.harm import Harm
from tests.e2e import harness_manifests as manifests


def uid(env, kind, name):
    body = env.get(kind, name)
    return body and body["metadata"]["uid"]


def wait_renewed(env, kind, name, old):
    env.wait_until(lambda: uid(env, kind, name) not in (None, old), f"a new {kind} {name}")


def wait_whole(cluster, members):
    """For after a fault, which status may not have shown yet."""

    def whole():
        rows = cluster.frontends() | cluster.backends()
        tablets = cluster.sql("SHOW PROC '/cluster_health/tablet_health'")[-1]
        healthy = tablets["HealthyNum"] == tablets["TabletNum"]
        return healthy and [row["Alive"] for row in rows.values()] == ["true"] * members

    cluster.env.wait_until(whole, "every member to be alive and every tablet healthy")
    cluster.wait_ready()


def wait_for_the_audit_log(cluster):
    """Doris gives it one replica at first, and the operator raises that within a minute or two."""
    cluster.env.wait_until(lambda: cluster.env.events("RaiseReplicas"))
    wait_whole(cluster, len(cluster.env.ready_pods()))


def test_budgets_let_one_pod_be_evicted_and_the_next_only_when_doris_is_whole(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=3))
    wait_for_the_audit_log(cluster)
    cluster.seed()
    cluster.write_load()
    followers = [name for name in sorted(cluster.frontends()) if name != cluster.master()]
    pairs = [followers, ["doris-be-0", "doris-be-1"]]

    for first, second in pairs:
        env.refuse_scheduling(first)
        env.evict_when_allowed(first)
        assert not env.evict(second)
    env.stays(lambda: not any(env.evict(second) for _, second in pairs))

    for first, _ in pairs:
        env.refuse_scheduling(first, False)
    for _, second in pairs:
        env.evict_when_allowed(second)
    env.wait_until(lambda: len(env.ready_pods()) == 6)
    wait_whole(cluster, 6)
    assert env.harm() == Harm()

    # Kubernetes sees three Ready pods here. Only Doris knows that the tablets are a replica short.
    env.set_faults(clone_bytes_per_second=0)
    env.lose_volume("doris-be-2")
    cluster.wait_condition("TabletsHealthy", "False")
    env.wait_until(lambda: len(env.ready_pods()) == 6 and cluster.group_status("be")["alive"] == 3)
    env.stays(lambda: not env.evict("doris-be-0"))
    assert env.harm().tablets_unavailable == 0


def test_frontends_that_lost_their_volume_or_were_dropped_by_hand_rejoin(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=3))
    wait_for_the_audit_log(cluster)
    env.set_faults(readmit_empty_frontends=False)

    before = cluster.frontends()["doris-fe-2"]
    claim, pod = uid(env, "PersistentVolumeClaim", "meta-doris-fe-2"), uid(env, "Pod", "doris-fe-2")
    env.kubectl("delete", "pvc/meta-doris-fe-2", "pod/doris-fe-2", "--wait=false")
    wait_renewed(env, "PersistentVolumeClaim", "meta-doris-fe-2", claim)
    wait_renewed(env, "Pod", "doris-fe-2", pod)
    env.wait_until(lambda: cluster.frontends()["doris-fe-2"]["Name"] != before["Name"])
    wait_whole(cluster, 6)

    frontend, backend = cluster.frontends()["doris-fe-1"], cluster.backends()["doris-be-0"]
    cluster.sql(f'ALTER SYSTEM DROP FOLLOWER "{frontend["Host"]}:{frontend["EditLogPort"]}"')
    cluster.sql(f'ALTER SYSTEM DROPP BACKEND "{backend["Host"]}:{backend["HeartbeatPort"]}"')
    wait_whole(cluster, 6)
    assert {row["Role"] for row in cluster.frontends().values()} == {"FOLLOWER"}
    assert env.harm() == Harm()


def test_a_frontend_whose_disk_was_wiped_under_the_same_claim_rejoins_by_itself_or_on_request(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=None))
    env.lose_volume("doris-fe-0")
    env.wait_until(lambda: cluster.master() not in (None, "doris-fe-0"))
    wait_whole(cluster, 3)

    env.set_faults(readmit_empty_frontends=False)
    follower = next(name for name in ("doris-fe-1", "doris-fe-2") if name != cluster.master())
    env.lose_volume(follower)
    env.wait_until(lambda: cluster.group_status("fe")["failedInstances"] == [follower])
    pod = uid(env, "Pod", follower)
    env.refuse_scheduling(follower)
    cluster.annotate(names.REPLACE, follower)
    wait_renewed(env, "Pod", follower, pod)

    # As when a dropped FE joins again in the moment before it is emptied: the operator never sees it serve.
    cluster.annotate(names.PAUSED, "true")
    cluster.wait_condition("Paused")
    env.refuse_scheduling(follower, False)
    env.wait_until(lambda: cluster.frontends()[follower]["Alive"] == "true")
    env.lose_volume(follower)
    env.wait_until(lambda: cluster.frontends()[follower]["Alive"] == "false" and follower not in env.ready_pods())
    cluster.annotate(names.PAUSED, None)
    wait_whole(cluster, 3)
    assert len({row["ClusterId"] for row in cluster.frontends().values()}) == 1
    assert env.harm().second_clusters == 0


def test_an_emptied_first_frontend_starts_no_second_cluster_and_a_lost_quorum_is_only_reported(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=None))
    cluster_id, statements = cluster.frontends()["doris-fe-0"]["ClusterId"], cluster.audit()
    others = ("doris-fe-1", "doris-fe-2")
    for name in others:
        env.refuse_scheduling(name)
    env.kubectl("delete", "pvc/meta-doris-fe-0", "pod/doris-fe-0", *(f"pod/{name}" for name in others), "--wait=false")

    assert "waits for a master" in cluster.wait_hold("one_cluster")["message"]
    assert "quorum-lost" in cluster.wait_condition("Quorum", "False", "QuorumLost")["message"]
    env.stays(lambda: env.harm().second_clusters == 0, seconds=100)
    assert cluster.audit() == statements

    for name in others:
        env.refuse_scheduling(name, False)
    wait_whole(cluster, 3)
    assert {row["ClusterId"] for row in cluster.frontends().values()} == {cluster_id}
    assert (env.harm().second_clusters, env.harm().metadata_lost) == (0, 0)


def test_the_steps_by_hand_for_a_lost_quorum_bring_the_cluster_back_from_one_follower(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=1))
    before, lost = cluster.frontends(), ("doris-fe-0", "doris-fe-2")
    for name in lost:
        env.refuse_scheduling(name)
    env.kubectl("delete", "--wait=false", *(f"{kind}{name}" for name in lost for kind in ("pvc/meta-", "pod/")))
    cluster.wait_condition("Quorum", "False", "QuorumLost")
    for name in lost:
        env.refuse_scheduling(name, False)

    cluster.annotate(names.PAUSED, "true")
    cluster.wait_condition("Paused")
    env.kubectl("annotate", "pod/doris-fe-1", "selectdb.com.doris/recovery=true")
    env.restart_container("doris-fe-1")
    env.wait_until(lambda: cluster.master() == "doris-fe-1")
    env.kubectl("annotate", "pod/doris-fe-1", "selectdb.com.doris/recovery-")
    for name in lost:
        cluster.sql(f'ALTER SYSTEM DROP FOLLOWER "{before[name]["Host"]}:{before[name]["EditLogPort"]}"')
    cluster.annotate(names.PAUSED, None)

    wait_whole(cluster, 4)
    assert {row["ClusterId"] for row in cluster.frontends().values()} == {before["doris-fe-1"]["ClusterId"]}
    assert (env.harm().second_clusters, env.harm().tablets_lost) == (0, 0)


def test_a_stray_frontend_gets_no_clients_until_a_person_has_it_emptied(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=None))
    # A restart of the container alone runs no init container, so nothing holds pod 0 back.
    for node in ("node-1", "node-2"):
        env.lose_node(node)
    env.lose_volume("doris-fe-0")
    env.wait_until(lambda: env.harm().second_clusters == 1)

    def clients_reach():
        selector = env.get("Service", "doris-fe-service")["spec"]["selector"]
        return env.ready_pods(",".join(f"{key}={value}" for key, value in selector.items()))

    cluster.wait_hold("one_cluster")
    env.wait_until(lambda: "doris-fe-0" in env.ready_pods() and clients_reach() == [])

    for node in ("node-1", "node-2"):
        env.lose_node(node, False)
    env.wait_until(lambda: clients_reach() == ["doris-fe-1", "doris-fe-2"])
    env.wait_until(lambda: [hold["override"] for hold in cluster.holds("one_cluster")] == ["one_cluster=doris-fe-0"])
    cluster.annotate(names.OVERRIDE, "one_cluster=doris-fe-0")
    cluster.wait_ready()
    env.wait_until(lambda: len(clients_reach()) == 3)
    assert cluster.group_status("fe")["alive"] == 3


def test_one_of_three_backends_is_replaced_in_place_also_when_its_node_is_lost(env):
    cluster = env.deploy(manifests.doris_cluster(be=3))
    cluster.seed(buckets=4)

    claim = uid(env, "PersistentVolumeClaim", "storage-doris-be-1")
    cluster.annotate(names.REPLACE, "doris-be-1")
    wait_renewed(env, "PersistentVolumeClaim", "storage-doris-be-1", claim)
    wait_whole(cluster, 4)

    claim = uid(env, "PersistentVolumeClaim", "storage-doris-be-2")
    env.lose_node("node-2")
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 2)
    cluster.annotate(names.REPLACE, "doris-be-2")
    wait_renewed(env, "PersistentVolumeClaim", "storage-doris-be-2", claim)
    wait_whole(cluster, 4)
    assert env.get("Pod", "doris-be-2")["spec"]["nodeName"] != "node-2"
    assert env.harm() == Harm()

    cluster.seed("drafts", replicas=1, buckets=3)
    cluster.annotate(names.REPLACE, "doris-be-0")
    assert "sales.drafts has one replica" in cluster.wait_hold("last_copy")["message"]
    assert env.harm() == Harm()


def test_a_dead_member_is_restarted_but_not_in_an_outage_or_under_a_debugger_or_past_the_cap(env):
    recovery = {"restartDeadAfterSeconds": 30, "maxRestarts": 1}
    cluster = env.deploy(manifests.doris_cluster(be=3, recovery=recovery))
    pods = env.pod_uids()

    cluster.annotate(names.PAUSED, "true")
    cluster.wait_condition("Paused")
    env.hang("doris-be-0")
    env.hang("doris-be-1")
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 1)
    cluster.annotate(names.PAUSED, None)
    assert "2 of 3 are dead" in cluster.wait_hold("no_wider_outage")["message"]

    debug = names.RUN_MODE_ANNOTATIONS[0]
    env.kubectl("annotate", "pod/doris-be-0", f"{debug}=debug")
    env.hang("doris-be-1", False)
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 2)
    env.stays(lambda: env.pod_uids() == pods, seconds=90)

    env.refuse_scheduling("doris-be-0")
    env.kubectl("annotate", "pod/doris-be-0", f"{debug}-")
    wait_renewed(env, "Pod", "doris-be-0", pods["doris-be-0"])
    # A restart is forgotten once the member has served for a grace period.
    cluster.patch({"recovery": {"restartDeadAfterSeconds": 36000}})
    env.refuse_scheduling("doris-be-0", False)
    wait_whole(cluster, 4)

    pods = env.pod_uids()
    env.hang("doris-be-0")
    env.wait_until(lambda: cluster.group_status("be")["alive"] == 2)
    cluster.patch({"recovery": recovery})
    assert f"{names.REPLACE}=doris-be-0" in cluster.wait_hold("restart_limit")["message"]
    assert env.pod_uids() == pods


def test_a_quorum_that_is_lost_to_hung_followers_comes_back_when_their_pods_are_deleted(env):
    cluster = env.deploy(manifests.doris_cluster(fe=3, be=3))
    hung = ["doris-fe-0", "doris-fe-2"]
    for pod in hung:
        env.hang(pod)
    env.kill("doris-fe-1")
    cluster.wait_condition("Quorum", "False", "QuorumLost")

    for pod in hung:
        env.delete_and_await_another("Pod", pod)
    cluster.wait_condition("Quorum")
    wait_whole(cluster, 6)
    harm = env.harm()
    assert harm == Harm(seconds_without_quorum=harm.seconds_without_quorum)

"""The operator touches only what is its cluster's own."""

from doris_admin_operator.sandbox.doris import harm
from tests.e2e import harness_manifests as manifests


def test_clusters_with_overlapping_names_never_touch_each_others_members(new_env):
    here, there = new_env(), new_env()
    scaled = here.deploy(manifests.doris_cluster("a", be=4), wait=False)
    others = [
        here.deploy(manifests.doris_cluster("a-be", be=4), wait=False),
        there.deploy(manifests.doris_cluster("a", be=4), wait=False),
    ]
    for cluster in (scaled, *others):
        cluster.wait_ready()
        cluster.seed()
    pods_here, pods_there = here.pod_uids(), there.pod_uids()

    scaled.scale("be", 3)
    scaled.wait_ready()
    assert here.pod_uids() == {name: uid for name, uid in pods_here.items() if name != "a-be-3"}
    assert here.harm() == there.harm() == harm.Harm()

    scaled.delete()
    here.wait_until(lambda: here.pod_uids() == {name: uid for name, uid in pods_here.items() if name.count("-") == 3})
    assert there.pod_uids() == pods_there
    for cluster in others:
        cluster.wait_ready()
        assert [row["SystemDecommissioned"] for row in cluster.backends().values()] == ["false"] * 4
        assert cluster.audit() == []


def test_a_member_that_is_not_ours_and_a_drain_that_we_did_not_start_are_reported_and_left_alone(env):
    cluster = env.deploy(manifests.doris_cluster(be=5))
    cluster.seed()
    lookalike = cluster.backends()["doris-be-4"]["Host"].replace(env.namespace, "elsewhere")
    cluster.sql(f'ALTER SYSTEM ADD BACKEND "{lookalike}:9050"')
    env.wait_until(lambda: cluster.status()["doris"]["foreignMembers"] == [f"{lookalike}:9050"])

    cluster.scale("be", 4)
    cluster.wait_ready()
    leftover = cluster.backends()["doris-be-4"]
    assert (leftover["Host"], leftover["SystemDecommissioned"]) == (lookalike, "false")

    env.set_faults(clone_bytes_per_second=0)
    cluster.sql(f'ALTER SYSTEM DECOMMISSION BACKEND "{cluster.backends()["doris-be-1"]["Host"]}:9050"')
    assert "doris-be-1" in env.wait_until(lambda: cluster.warnings()["ForeignDrain"])
    env.stays(lambda: cluster.backends()["doris-be-1"]["SystemDecommissioned"] == "true", seconds=30)
    assert [record.reason for record in cluster.audit()] == ["Drain"]

"""A pod that the API server refuses, and the StatefulSet controller's own words for it."""

from tests.e2e import harness_manifests as manifests


def test_status_quotes_a_quota_and_the_cluster_comes_up_once_the_spec_fits_it(env):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}}
    env.apply(quota | {"spec": {"hard": {"limits.cpu": "64"}}})
    # The sandbox runs no quota controller.
    usage = '{"status": {"hard": {"limits.cpu": "64"}, "used": {"limits.cpu": "0"}}}'
    env.kubectl("patch", "quota/team", "--subresource=status", "--type=merge", f"--patch={usage}")
    cluster = env.deploy(manifests.doris_cluster(fe={"limits": {"cpu": 4}}, be={"limits": {"cpu": 100}}), wait=False)
    cluster.wait_condition("Stalled", reason="PodRefused")
    assert "exceeded quota: team" in cluster.condition("Stalled")["message"]
    cluster.edit("be", limits={"cpu": 4})
    cluster.wait_ready()

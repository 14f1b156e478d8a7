"""Autoscalers scale a DorisScaler, so that each of their scale-ins drains."""

import json

from doris_admin_operator.sandbox.doris import harm
from tests.e2e import harness_manifests as manifests

QUICK_CHANGES = (5, 2, 4, 1, 6, 0, 3, 5, 1, 2, 6, 3, 0, 4, 2, 5, 1, 6, 4, 2)


def wait_for_size(cluster, component, size):
    """A scaler's edit leaves the cluster's generation as it was, so Ready alone may be from before it."""

    def reached():
        status = cluster.status()
        group = status["cnStatus"] if component == "cn" else status["computeGroupStatuses"][0]
        ready = next(each for each in status["conditions"] if each["type"] == "Ready")
        return ready["status"] == "True" and group["desired"] == group["alive"] == size

    cluster.env.wait_until(reached, f"{component} to rest at {size}")


def assert_no_drift(env, manifest):
    difference = env.kubectl("diff", "--filename=-", stdin=json.dumps(manifest), check=False)
    assert (difference.returncode, difference.stdout) == (0, ""), difference.stderr


def test_twenty_quick_changes_lose_nothing_and_leave_doris_with_exactly_the_running_pods(env):
    manifest = manifests.disaggregated_cluster(groups={"cg1": {"replicas": 3, "autoScalingPolicy": {"external": True}}})
    cluster = env.deploy(manifest)
    cluster.seed(replicas=1, buckets=8)
    cluster.write_load()
    assert env.names("HorizontalPodAutoscaler") == []

    for replicas in QUICK_CHANGES:
        env.kubectl("scale", "dorisscaler/doris-cg1", f"--replicas={replicas}")
        env.wait_until(lambda replicas=replicas: cluster.group_status("cg1")["desired"] == replicas)
    wait_for_size(cluster, "cg1", 2)

    pods = env.names("Pod", "app.doris.disaggregated.type=compute")
    assert sorted(cluster.backends()) == pods == ["doris-cg1-0", "doris-cg1-1"]
    assert cluster.doris(lambda doris: [each.draining_since for each in doris.backends.values()]) == [None, None]
    assert env.harm() == harm.Harm()
    # The API server keeps no manager for a scale to zero, and nobody else may be blamed for it.
    assert {record.field_manager for record in cluster.audit()} - {None} == {"kubectl"}
    env.wait_until(lambda: env.kubectl("get", "dorisscaler", "--no-headers").stdout.split()[1:3] == ["2", "2"])
    assert_no_drift(env, manifest)


def test_an_hpa_scales_the_cns_through_a_drain_and_goes_with_its_policy(env):
    def with_policy(policy):
        return manifests.doris_cluster(be=3, cn={"replicas": 1, "autoScalingPolicy": policy})

    # There are no metrics here, so the real controller moves only to keep within its bounds.
    cluster = env.deploy(with_policy({"minReplicas": 3, "maxReplicas": 5}), wait=False)
    wait_for_size(cluster, "cn", 3)
    (autoscaler,) = env.list("HorizontalPodAutoscaler")
    assert autoscaler["spec"]["scaleTargetRef"]["kind"] == "DorisScaler"
    selector = env.api.get(f"{env.path('DorisScaler', 'doris-cn')}/scale")["status"]["selector"]
    assert env.names("Pod", selector) == ["doris-cn-0", "doris-cn-1", "doris-cn-2"]
    cluster.seed(replicas=1)

    manifest = with_policy({"minReplicas": 1, "maxReplicas": 2})
    env.apply(manifest)
    wait_for_size(cluster, "cn", 2)
    assert [(each.reason, each.field_manager) for each in cluster.audit()] == [("Drain", "kube-controller-manager")]
    assert_no_drift(env, manifest)

    env.apply(with_policy(None))
    wait_for_size(cluster, "cn", 1)
    env.wait_until(lambda: env.names("HorizontalPodAutoscaler") == env.names("DorisScaler") == [])
    assert [pod for pod in cluster.backends() if "-cn-" in pod] == ["doris-cn-0"]
    assert env.harm() == harm.Harm()

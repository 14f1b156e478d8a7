"""A canary and a window on the real control plane, with `kubectl doris` as a process."""

import json
from datetime import UTC, datetime, timedelta

from doris_admin_operator.api import names
from tests.e2e import harness_manifests as manifests
from tests.e2e.test_plugin import doris


def upgraded(env):
    pods = env.list("Pod")
    return {pod["metadata"]["name"] for pod in pods if pod["spec"]["containers"][0]["image"].endswith("3.0.9")}


def test_a_change_waits_for_its_window_and_at_its_canary_and_a_continue_is_no_drift(env):
    later = datetime.now(UTC) + timedelta(hours=6)
    gates = {"canary": 1, "windows": [{"schedule": f"0 {later.hour} * * *", "duration": "1h"}]}
    cluster = env.deploy(manifests.disaggregated_cluster(groups={"cg1": 2}, rollout=gates))
    in_git = manifests.disaggregated_cluster(groups={"cg1": 2}, rollout=gates)
    in_git["spec"]["computeGroups"][0]["image"] = manifests.image("be", "3.0.9")

    def sync():
        flags = "--server-side", "--force-conflicts", "--field-manager=gitops", "--filename=-"
        env.kubectl("apply", *flags, stdin=json.dumps(in_git))

    sync()
    cluster.wait_condition("RolloutWaiting", reason="OutsideWindow")
    assert cluster.status()["rollout"]["windowOpens"] == later.strftime("%Y-%m-%dT%H:00:00Z")

    gates["windows"].append({"schedule": "@hourly", "duration": "1h"})
    in_git["spec"]["rollout"] = gates
    sync()
    stopped = doris(env, "rollout", "status", "--timeout=300")
    assert (stopped.returncode, "Compare doris-cg1-1 with" in stopped.stdout) == (3, True), stopped.stdout

    before = env.pod_uids()["doris-cg1-0"]
    env.evict_when_allowed("doris-cg1-0")
    env.wait_until(lambda: env.pod_uids().get("doris-cg1-0", before) != before and "doris-cg1-0" in env.ready_pods())
    cluster.wait_condition("RolloutWaiting", reason="AtCanary")
    assert upgraded(env) == {"doris-cg1-1"}

    generation = cluster.body()["metadata"]["generation"]
    assert doris(env, "rollout", "continue", "doris").returncode == 0
    sync()
    meta = cluster.body()["metadata"]
    (owner,) = (each["manager"] for each in meta["managedFields"] if f'"f:{names.CONTINUE}"' in json.dumps(each))
    assert (meta["generation"], owner) == (generation, "doris-plugin")
    cluster.wait_ready()
    assert upgraded(env) == {"doris-cg1-0", "doris-cg1-1"}


def test_a_bad_window_or_count_is_refused_by_name(env):
    def refusal(kind, **gates):
        return env.apply(kind(rollout=gates), check=False).stderr

    nightly = {"schedule": "@daily", "duration": "1h"}
    for field, value in ("schedule", "0 25 * * *"), ("timeZone", "Mars/Olympus"), ("duration", "2d"):
        assert f"spec.rollout.windows[0].{field}" in refusal(
            manifests.doris_cluster, windows=[nightly | {field: value}]
        )
    assert "spec.rollout.canary" in refusal(manifests.doris_cluster, canary=0)
    assert "spec.rollout.backupFirst" in refusal(manifests.disaggregated_cluster, backupFirst="nightly")

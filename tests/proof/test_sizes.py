"""What the operator stores stays small, at 1,000 backends and with the most compute groups and the longest names."""

import json

import pytest

from doris_admin_operator.api import kinds, limits
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, rig

STATUS_BYTES = 64 * 1024
CONFIG_MAP_BYTES = 1024 * 1024
GROUP_IDS = [f"g{number}".ljust(limits.STATEFULSET_NAME - len("d-"), "x") for number in range(limits.COMPUTE_GROUPS)]


def integrated(replicas, version):
    name = "d" * (limits.STATEFULSET_NAME - len("-be"))
    return manifests.doris_cluster(name, be={"replicas": replicas, "image": manifests.image("be", version)})


def decoupled(replicas, version):
    group = {"replicas": -(-replicas // len(GROUP_IDS)), "image": manifests.image("be", version)}
    return manifests.disaggregated_cluster("d", groups=dict.fromkeys(GROUP_IDS, group))


def size(value):
    return len(json.dumps(value, separators=(",", ":")))


def backend_groups(cluster):
    return cluster.status().get("computeGroupStatuses") or [cluster.status().get("beStatus", {})]


def total(cluster, count):
    return sum(count(group) for group in backend_groups(cluster))


@pytest.mark.parametrize("manifest", [integrated, decoupled])
def test_status_memory_and_audit_fit_while_the_backends_drain_fail_and_are_out_of_date(manifest):
    cluster = rig.Rig()

    def check_sizes():
        assert size(cluster.body().get("status")) < STATUS_BYTES
        assert all(size(each) < CONFIG_MAP_BYTES / 2 for each in cluster.kube.all(kinds.CONFIG_MAP.name).values())

    cluster.before_pass = check_sizes
    cluster.apply(manifest(1000, "3.0.8"))
    cluster.until(lambda: cluster.is_true("Ready"))
    assert total(cluster, lambda group: group["alive"]) >= 1000

    if manifest is integrated:
        cluster.seed(buckets=400)
    clusters.stall_drains(cluster)
    cluster.apply(manifest(250, "3.0.9"))
    cluster.until(lambda: total(cluster, lambda group: group.get("drain", {}).get("backends", 0)) >= 750, seconds=60)
    assert total(cluster, lambda group: group["outOfDate"]) >= 1000
    assert len(cluster.memory()["drains"]) >= 750
    assert cluster.audit()[-1].sql.startswith("ALTER SYSTEM DECOMMISSION BACKEND")

    for pod in cluster.pods("be" if manifest is integrated else "g"):
        cluster.nodes.kill(rig.NAMESPACE, pod)
    cluster.until(lambda: total(cluster, lambda group: group["ready"]) == 0, seconds=60)
    check_sizes()
    assert len(backend_groups(cluster)) == (1 if manifest is integrated else limits.COMPUTE_GROUPS)

"""Pools, node drains by zone and storage moves, against the real controllers and the real eviction API."""

from doris_admin_operator.api import names
from doris_admin_operator.plan.model.timings import Timings
from doris_admin_operator.sandbox.doris.harm import Harm
from tests.e2e import harness_manifests as manifests

ZONES = {"zone_a": 1, "zone_b": 1, "zone_c": 1}
BACKENDS = f"{names.COMPONENT_LABEL}=be"


def was_never_short(cluster):
    return cluster.doris(lambda doris: not doris.tablets_ever_short)


def test_a_zoned_cluster_has_every_pod_evicted_and_a_pool_swapped_under_load(env):
    others = manifests.pools(1, "bc")
    cluster = env.deploy(manifests.doris_cluster(be=0, bePools=[*manifests.pools(3, "a"), *others]))
    cluster.seed(replicas=ZONES, buckets=6)
    cluster.write_load()
    before = env.pod_uids(BACKENDS)

    # No second pod is let out while a new backend may still owe its first report of the table's tablets.
    env.sleep(2 * Timings().tablet_report)

    env.refuse_scheduling("doris-be-a-0")
    env.evict_when_allowed("doris-be-a-0")
    [second] = env.wait_until(lambda: env.names("Pod", names.EVICTABLE_LABEL), "a second pod of the zone is let out")
    assert second.startswith("doris-be-a-")
    assert (env.evict(second), env.evict("doris-be-b-0")) == (True, False)
    env.wait_until(lambda: env.events("AllowEviction"))
    env.refuse_scheduling("doris-be-a-0", refused=False)
    for pod in sorted(set(before) - {"doris-be-a-0", second}):
        env.evict_when_allowed(pod)
    env.wait_until(lambda: set(env.pod_uids(BACKENDS).values()).isdisjoint(before.values()))
    cluster.wait_ready()

    cluster.patch({"bePools": [{"name": "big", "zone": "zone-a", "requests": {"cpu": 16}}, *others]})
    cluster.wait_ready()
    env.wait_until(lambda: "doris-be-a" not in env.names("StatefulSet"))
    assert sorted(cluster.backends()) == ["doris-be-b-0", "doris-be-big-0", "doris-be-c-0"]
    assert (env.harm(), was_never_short(cluster)) == (Harm(), True)


def test_three_backends_move_to_another_class_under_load(env):
    cluster = env.deploy(manifests.doris_cluster(be=3))
    cluster.seed(buckets=6)
    cluster.write_load()
    cluster.edit("be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "50Gi", "fixed-size"))
    env.wait_until(lambda: cluster.group_status("be").get("spare"))
    for left in 2, 1, None:
        env.wait_until(lambda left=left: cluster.group_status("be").get("membersToMove") == left)
    cluster.wait_ready()

    def classes():
        return [claim["spec"]["storageClassName"] for claim in env.list("PersistentVolumeClaim", BACKENDS)]

    env.wait_until(lambda: classes() == ["fixed-size"] * 3)
    assert (env.harm(), was_never_short(cluster)) == (Harm(), True)

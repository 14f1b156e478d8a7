"""Several backends of one zone go at once, but only where every tablet keeps its majority."""

import pytest

from doris_admin_operator.api import names
from tests.proof import clusters
from tests.proof.clusters import ZONES, harmless
from tests.proof.kubernetes import NAMESPACE


def away(cluster):
    """The backends whose pods are stopping, missing or not Ready."""
    pods = cluster.kube.all("Pod")

    def serves(pod):
        is_ready = any(
            each["type"] == "Ready" and each["status"] == "True" for each in pod.get("status", {}).get("conditions", ())
        )
        return is_ready and "deletionTimestamp" not in pod["metadata"]

    listed = (backend.host.partition(".")[0] for backend in cluster.doris.backends.values())
    return {name for name in listed if name not in pods or not serves(pods[name])}


def watch(cluster):
    """A list that gains the zones of the backends that are away, at each pass."""
    seen = []
    cluster.before_pass = lambda: seen.append(sorted(name.split("-")[2] for name in away(cluster)))
    return seen


def labelled(cluster):
    return {name for name, pod in cluster.kube.all("Pod").items() if names.EVICTABLE_LABEL in pod["metadata"]["labels"]}


@pytest.mark.parametrize(
    ("spec", "table", "at_once"),
    [
        ({}, {"replicas": ZONES}, 3),
        ({"rollout": {"maxUnavailable": 2}}, {"replicas": ZONES}, 2),
        ({"rollout": {"maxUnavailable": 1}}, {"replicas": ZONES}, 1),
        ({}, {"replicas": {"zone_a": 2, "zone_b": 1}}, 1),
        ({}, {"replicas": ZONES, "min_load_replicas": 3}, 1),
    ],
    ids=["all but one", "a limit", "a limit of one", "a majority in the zone", "loads need every replica"],
)
def test_a_roll_takes_as_many_of_a_zone_as_is_safe(spec, table, at_once):
    cluster = clusters.zoned(4, tables=({"replicas": ZONES},))
    cluster.patch(spec)
    cluster.seed("more", **table)
    seen = watch(cluster)
    clusters.restart(cluster, "be-a")
    cluster.settle()
    assert max(map(len, seen)) == at_once
    assert sorted(cluster.restarts()) == sorted(cluster.pods("be-a"))
    assert "min_load_replicas" in table or harmless(cluster)


def test_a_roll_of_every_zone_never_has_two_zones_away():
    cluster = clusters.zoned(4)
    seen = watch(cluster)
    cluster.upgrade("3.0.9", "be")
    cluster.settle()
    assert {len(set(zones)) for zones in seen} == {0, 1}
    assert (len(cluster.restarts()), harmless(cluster)) == (12, True)


def test_backends_whose_data_is_on_no_volume_go_one_at_a_time():
    cluster = clusters.zoned(3, persistent=False, writing=False)
    seen = watch(cluster)
    clusters.restart(cluster, "be-a")
    cluster.settle()
    assert max(map(len, seen)) == 1


def test_a_drain_of_every_node_takes_a_zones_backends_together_and_never_two_zones():
    cluster = clusters.zoned(4)
    waiting, seen = sorted(cluster.pods("be")), watch(cluster)
    for _ in range(600):
        waiting = [pod for pod in waiting if not cluster.kube.evict(pod)]
        cluster.tick()
        if not waiting:
            break
    cluster.settle()
    assert (waiting, max(map(len, seen)), max(len(set(zones)) for zones in seen)) == ([], 3, 1)
    assert (labelled(cluster), harmless(cluster)) == (set(), True)


@pytest.mark.parametrize("trouble", ["another zone fails", "time passes", "the spec is broken"])
def test_pods_go_back_under_their_budget(trouble):
    cluster = clusters.zoned(4)
    cluster.nodes.refuse_scheduling(NAMESPACE, "doris-be-a-0")
    assert cluster.kube.evict("doris-be-a-0")
    cluster.tick()
    assert labelled(cluster) and labelled(cluster) < set(cluster.pods("be-a"))
    if trouble == "another zone fails":
        clusters.keep_down(cluster, "doris-be-b-0")
    if trouble == "the spec is broken":
        cluster.edit("be-a", zone="1a")
    cluster.run(320 if trouble == "time passes" else 5)
    assert labelled(cluster) == set()
    assert not any(cluster.kube.evict(pod) for pod in ("doris-be-a-2", "doris-be-a-3", "doris-be-c-0"))

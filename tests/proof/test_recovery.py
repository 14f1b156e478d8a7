"""Dead members, replacements, budgets, volumes and pausing."""

import pytest

from doris_admin_operator.api import kinds, names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import harmless
from tests.proof.kubernetes import NAMESPACE


def hang(cluster, *pods):
    for pod in pods:
        cluster.nodes.hang(NAMESPACE, pod)


def capacity(cluster, claim):
    return cluster.kube.all(kinds.CLAIM.name)[claim]["status"]["capacity"]["storage"]


def storage(size, storage_class=None):
    return manifests.volumes("storage", manifests.STORAGE_DIR, size, storage_class)


def test_a_member_that_stays_dead_is_restarted_with_back_off_up_to_a_cap():
    cluster = clusters.integrated(be=4, recovery={"maxRestarts": 2})
    times = []
    for _ in range(3):
        cluster.until(lambda: (process := cluster.process("doris-be-1")) and process.ready)
        hang(cluster, "doris-be-1")
        hung_at, before = cluster.world.now, cluster.pods()["doris-be-1"]
        cluster.until(lambda uid=before: cluster.pods().get("doris-be-1") != uid or cluster.holds("restart_limit"))
        times.append(cluster.world.now - hung_at)
    assert cluster.restarts() == ["doris-be-1"] * 2
    assert 300 < times[0] < times[1] - 200
    assert names.REPLACE in cluster.held("restart_limit")["message"]


def test_a_member_that_keeps_failing_by_itself_calls_for_a_person():
    cluster = clusters.integrated(fe=3)
    cluster.world.fill_volume(cluster.process("doris-fe-1").volumes[0])
    cluster.until(lambda: cluster.is_true("Stalled"))
    assert cluster.condition("Stalled")["reason"] == "MemberFailing"
    assert f"{names.REPLACE}=doris-fe-1" in cluster.condition("Stalled")["message"]
    assert cluster.status()["feStatus"]["componentCondition"]["phase"] == "haveMemberFailed"


def test_nothing_is_restarted_during_a_wider_outage():
    cluster = clusters.integrated(be=4)
    hang(cluster, "doris-be-0", "doris-be-1")
    assert "2 of 4 are dead" in cluster.held("no_wider_outage")["message"]
    assert cluster.restarts() == []


def test_a_pod_that_is_being_debugged_is_left_alone():
    cluster = clusters.integrated(be=4)
    debug = {"metadata": {"annotations": {names.RUN_MODE_ANNOTATIONS[0]: "debug"}}}
    cluster.kube.patch(kinds.POD, NAMESPACE, "doris-be-1", debug)
    hang(cluster, "doris-be-1")
    clusters.restart(cluster, "be")
    cluster.run(3600)
    assert "doris-be-1" not in cluster.restarts()


def test_one_of_three_backends_is_replaced_in_place_and_ready_waits_for_the_repair():
    cluster = clusters.integrated(be=3, writing=False)
    claims, backend_id = cluster.claims(), cluster.members("BACKENDS", "BackendId")["doris-be-1"]
    cluster.annotate(names.REPLACE, "doris-be-1, doris-be-2")
    cluster.settle()
    renewed = {name for name, uid in cluster.claims().items() if claims[name] != uid}
    assert renewed == {"storage-doris-be-1", "storage-doris-be-2"}
    assert cluster.members("BACKENDS", "BackendId")["doris-be-1"] == backend_id
    assert cluster.status()["doris"]["tablets"]["unhealthy"] == 0
    assert harmless(cluster)


@pytest.mark.parametrize("is_dead", [False, True], ids=["alive", "dead"])
def test_a_backend_with_a_last_replica_is_not_replaced(is_dead):
    cluster = clusters.integrated(be=3, tables=({"replicas": 1},), writing=False)
    if is_dead:
        clusters.keep_down(cluster, "doris-be-1")
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.held("last_copy")
    assert cluster.actions() == []


@pytest.mark.parametrize(
    ("start", "pod"),
    [(lambda: clusters.integrated(be=4), "doris-be-1"), (clusters.decoupled, "doris-cg1-1")],
    ids=["dcr", "ddc"],
)
def test_a_backend_under_load_is_drained_before_it_is_replaced(start, pod):
    cluster = start()
    claim = cluster.claims()[f"storage-{pod}"]
    cluster.annotate(names.REPLACE, pod)
    cluster.settle()
    assert cluster.claims()[f"storage-{pod}"] != claim
    assert harmless(cluster)


def test_a_held_replacement_does_not_slip_through_while_its_backend_restarts():
    cluster = clusters.integrated(be=3)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.held("loads_are_flushed")
    cluster.delete(kinds.POD, "doris-be-1")
    cluster.run(600)
    assert cluster.actions() == []
    cluster.doris.writing = False
    cluster.settle()
    assert harmless(cluster)


@pytest.mark.parametrize("comes_back", [True, False], ids=["comes back", "stays down"])
def test_a_backend_that_left_while_down_is_emptied_once_it_has_flushed_or_is_given_up(comes_back):
    cluster = clusters.integrated(be=4)
    claim = cluster.claims()["storage-doris-be-3"]
    cluster.scale("be", 3)
    cluster.until(lambda: clusters.draining(cluster))
    cluster.operator_runs = False
    clusters.keep_down(cluster, "doris-be-3")
    cluster.until(lambda: "doris-be-3" not in cluster.members("BACKENDS"))
    cluster.operator_runs = True
    cluster.settle()
    loads = clusters.unflushed_loads(cluster, "storage-doris-be-3")
    assert loads
    cluster.scale("be", 4)
    cluster.annotate(names.REPLACE, "doris-be-3")
    cluster.run(120)
    assert cluster.claims()["storage-doris-be-3"] == claim
    if not comes_back:
        cluster.until(lambda: cluster.claims().get("storage-doris-be-3") != claim, 120)
        cluster.run(10)
        assert not cluster.memory().get("stranded")
    clusters.keep_down(cluster, "doris-be-3", False)
    cluster.settle()
    assert cluster.claims()["storage-doris-be-3"] != claim
    assert cluster.harm().loads_lost == (0 if comes_back else loads)
    assert not cluster.memory().get("stranded")


def test_a_backend_that_was_just_added_is_not_taken_for_idle():
    cluster = clusters.integrated(be=4)
    cluster.doris.writing = False
    cluster.run(60)
    cluster.sql(f'ALTER SYSTEM DROPP BACKEND "{clusters.address(cluster, "doris-be-3")}"')
    cluster.until(cluster.statements)
    cluster.doris.writing = True
    cluster.annotate(names.REPLACE, "doris-be-3")
    cluster.settle()
    assert cluster.restarts() == ["doris-be-3"]
    assert cluster.harm().loads_lost == 0


def test_a_member_on_a_lost_node_is_replaced():
    cluster = clusters.integrated(be=3, writing=False)
    node = cluster.kube.all("Pod")["doris-be-1"]["spec"]["nodeName"]
    assert [name for name, pod in cluster.kube.all("Pod").items() if pod["spec"]["nodeName"] == node] == ["doris-be-1"]
    cluster.nodes.lose_node(NAMESPACE, node)
    cluster.run(120)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.settle()
    assert cluster.kube.all("Pod")["doris-be-1"]["spec"]["nodeName"] != node
    assert harmless(cluster)


def test_replacing_a_pod_that_is_not_there_is_reported():
    cluster = clusters.integrated()
    cluster.annotate(names.REPLACE, "doris-be-9")
    cluster.run(10)
    assert "doris-be-9, which is no pod of this cluster" in cluster.condition("Valid")["message"]


@pytest.mark.parametrize("shape", [{"be": 4}, {"be": 3, "cn": 2}], ids=["backends", "backends and CNs that store"])
def test_draining_every_node_as_fast_as_the_budgets_allow_ends_and_harms_nothing(shape):
    cluster = clusters.integrated(fe=3, tables=({"buckets": 10},), **shape)
    waiting = cluster.pods()

    def evict_what_is_allowed():
        for name in list(waiting):
            if cluster.kube.evict(name):
                del waiting[name]
        return not waiting

    cluster.until(evict_what_is_allowed, 7200)
    cluster.settle()
    assert cluster.harm().tablets_unavailable == cluster.harm().seconds_without_quorum == 0


def test_claims_grow_while_a_full_disk_has_doris_down():
    cluster = clusters.integrated(fe=1, be=3)
    before = cluster.pods()
    cluster.world.fill_volume(cluster.process("doris-fe-0").volumes[0])
    cluster.run(120)
    cluster.edit("fe", persistentVolumes=manifests.volumes("meta", manifests.META_DIR, "200Gi"))
    cluster.settle()
    assert capacity(cluster, "meta-doris-fe-0") == "200Gi"
    assert cluster.pods() == before


def test_a_backend_that_is_added_later_gets_the_grown_size():
    cluster = clusters.integrated(be=3)
    cluster.edit("be", persistentVolumes=storage("150Gi"))
    cluster.until(lambda: cluster.condition("Progressing").get("reason") == "GrowingVolumes")
    cluster.settle()
    cluster.scale("be", 4)
    cluster.settle()
    assert {capacity(cluster, f"storage-{pod}") for pod in cluster.pods("be")} == {"150Gi"}
    assert cluster.restarts() == []


def test_a_storage_class_that_cannot_expand_is_reported_and_the_size_can_be_put_back():
    cluster = clusters.integrated(be={"replicas": 3, "persistentVolumes": storage("100Gi", "fixed-size")})
    cluster.edit("be", persistentVolumes=storage("200Gi", "fixed-size"))
    assert "storage class fixed-size" in cluster.held("volume_can_grow")["message"]
    cluster.edit("be", persistentVolumes=storage("100Gi", "fixed-size"))
    cluster.settle()


def test_a_cluster_gains_volumes_by_a_roll_that_loses_nothing():
    cluster = clusters.integrated(fe=3, be=3, persistent=False, writing=False)
    cluster.patch(manifests.doris_cluster(fe=3, be=3)["spec"])
    cluster.settle()
    assert len(cluster.claims()) == 6
    assert harmless(cluster)


def test_a_drain_still_shows_while_the_cluster_is_paused():
    cluster = clusters.integrated(be=4)
    clusters.stall_drains(cluster)
    cluster.scale("be", 3)
    cluster.until(lambda: clusters.draining(cluster))
    cluster.annotate(names.PAUSED, "true")
    cluster.run(30)
    assert cluster.status()["beStatus"]["drain"]["backends"] == 1


def test_a_paused_cluster_is_not_changed_and_its_status_goes_on():
    cluster = clusters.integrated(be=4)
    cluster.annotate(names.PAUSED, "true")
    cluster.scale("be", 3)
    clusters.keep_down(cluster, "doris-be-0")
    cluster.run(600)
    assert cluster.is_true("Paused")
    assert cluster.status()["beStatus"]["alive"] == 3
    assert cluster.actions() == []


def test_the_drain_before_a_replacement_can_be_overridden():
    cluster = clusters.integrated(be=4)
    claim = cluster.claims()["storage-doris-be-1"]
    clusters.stall_drains(cluster)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.override(cluster.held("drain_first"))
    cluster.until(lambda: cluster.claims().get("storage-doris-be-1") != claim, 300)


def test_a_backend_that_is_slow_to_start_is_left_to_its_startup_probe():
    cluster = clusters.integrated(be={"replicas": 4, "startTimeout": 3600})
    cluster.nodes.hang(NAMESPACE, "doris-be-1")
    cluster.run(120)
    (container,) = cluster.kube.all("Pod")["doris-be-1"]["status"]["containerStatuses"]
    loading = {"status": {"containerStatuses": [container | {"started": False}]}}
    cluster.kube.patch(kinds.POD, NAMESPACE, "doris-be-1", loading)
    cluster.run(900)
    assert cluster.restarts() == []


def test_a_dead_member_is_not_restarted_while_nothing_says_where_its_data_is():
    config, fields = clusters.with_conf("be", "be.conf", "")
    log_only = {"replicas": 3, "persistentVolumes": manifests.volumes("log", "/opt/apache-doris/be/log")}
    cluster = clusters.integrated(config, be=fields | log_only, tables=({"replicas": 1},), writing=False)
    cluster.delete(kinds.CONFIG_MAP, "be")
    hang(cluster, "doris-be-1")
    assert "no usable config" in cluster.held("last_copy")["message"]
    assert cluster.restarts() == []

"""Taking over clusters that the Apache operator left running. Its own program runs in `test_going_back`."""

import itertools

import pytest

from doris_admin_operator.api import names
from doris_admin_operator.sandbox.doris.harm import Harm
from tests import apache_objects, apache_recordings
from tests.merge_patch import merged

NO_MANAGERS = {"metadata": {"managedFields": None}}


def run_under_apache(env, manifest):
    cluster = env.deploy(manifest, wait=False)
    for body in apache_objects.objects(cluster.body()):
        env.api.request("POST", env.path(body["kind"]), body, fieldManager=apache_objects.FIELD_MANAGER)
    wait_for_members(cluster)
    write_as_apache(env, env.path(cluster.kind, cluster.name) + "/status", {"status": status_of_apache(cluster)})
    return cluster


def run_as_recorded(env, name):
    recording = apache_recordings.load(name, env.namespace)

    def create(body, manager):
        return env.api.request("POST", env.path(body["kind"]), merged(body, NO_MANAGERS), fieldManager=manager)

    for body in recording.named:
        env.api.apply(body, env.namespace)
    stored = create(recording.cluster, "kubectl-create")
    for body in recording.objects(stored["metadata"]["uid"]):
        create(body, apache_objects.FIELD_MANAGER)
    cluster = env.cluster(stored["metadata"]["name"], stored["kind"])
    wait_for_members(cluster)
    write_as_apache(env, env.path(cluster.kind, cluster.name) + "/status", {"status": recording.status})
    return cluster


def wait_for_members(cluster):
    env = cluster.env
    pods = sum(each["spec"]["replicas"] for each in env.list("StatefulSet"))
    env.wait_until(lambda: len(env.ready_pods()) == pods)
    env.wait_until(lambda: not dead(cluster.frontends() | cluster.backends()))


def status_of_apache(cluster):
    if cluster.kind == "DorisCluster":
        return {"feStatus": {"accessService": f"{cluster.name}-fe-service"}}
    return {"clusterHealth": {"health": "green"}}


def write_as_apache(env, path, changes):
    env.api.patch(path, changes, apache_objects.FIELD_MANAGER)


def shrink_as_apache(cluster, component, statefulset, replicas):
    """It tells Doris nothing, so the member stays listed as dead."""
    env, last = cluster.env, f"{statefulset}-{replicas}"
    cluster.scale(component, replicas)
    write_as_apache(env, env.path("StatefulSet", statefulset), {"spec": {"replicas": replicas}})
    env.wait_until(lambda: not env.get("Pod", last) and last in dead(cluster.frontends() | cluster.backends()))


def dead(members):
    return sorted(name for name, row in members.items() if row["Alive"] != "true")


def fewest_replicas(cluster):
    return cluster.doris(lambda doris: min(len(tablet.replicas) for tablet in doris.catalog.tablets.values()))


def identities(env):
    objects = (body for kind in ("Pod", "StatefulSet", "Service") for body in env.list(kind))
    return {(body["metadata"]["name"], body["metadata"]["uid"], body["spec"].get("clusterIP")) for body in objects}


def adopt(cluster):
    """Returns the harm that was done before."""
    env = cluster.env
    before, harm = identities(env), env.harm()
    env.start_operator()
    cluster.wait_ready()
    env.wait_until(lambda: not dead(cluster.frontends() | cluster.backends()))
    cluster.wait_ready()
    env.stays(lambda: before <= identities(env), seconds=30)
    assert env.harm() == harm
    assert not any(each["restartCount"] for pod in env.list("Pod") for each in pod["status"]["containerStatuses"])
    assert {each["spec"]["updateStrategy"]["type"] for each in env.list("StatefulSet")} == {"OnDelete"}
    return harm


def restarted(env, before):
    return sorted(name for name, uid in env.pod_uids().items() if before[name] != uid)


@pytest.mark.parametrize("name", apache_recordings.ALL)
def test_what_the_apache_operator_left_is_adopted_and_keeps_its_hashes(own_env, name):
    def annotations():
        objects = (body for kind in ("StatefulSet", "Service") for body in own_env.list(kind))
        return {
            (body["metadata"]["uid"], *pair) for body in objects for pair in body["metadata"]["annotations"].items()
        }

    cluster = run_as_recorded(own_env, name)
    before = annotations()
    adopt(cluster)
    assert before <= annotations()


def test_an_integrated_cluster_is_adopted_in_place_then_scaled_in_and_rolled(own_env):
    env = own_env
    cluster = run_under_apache(env, apache_objects.doris_cluster("shop", env.namespace, fe=4, be=5))
    cluster.seed()
    # Doris's own tables start with one replica, which a backend that is removed too early would take along.
    raised = 'ALTER TABLE __internal_schema.audit_log MODIFY PARTITION (*) SET ("replication_num" = "3")'
    env.wait_until(lambda: cluster.sql(raised) == [] and fewest_replicas(cluster) == 3)
    shrink_as_apache(cluster, "be", "shop-be", 4)
    shrink_as_apache(cluster, "fe", "shop-fe", 3)
    pods = env.pod_uids()

    harm = adopt(cluster)
    assert sorted(cluster.frontends()) == ["shop-fe-0", "shop-fe-1", "shop-fe-2"]
    assert len(cluster.backends()) == 4

    cluster.write_load()
    cluster.scale("be", 3)
    cluster.wait_ready()
    assert sorted(cluster.backends()) == ["shop-be-0", "shop-be-1", "shop-be-2"]
    assert restarted(env, pods) == []

    cluster.annotate(names.APACHE_RESTART["be"], "2024-03-02T08:00:00Z")
    env.wait_until(lambda: restarted(env, pods) == ["shop-be-0", "shop-be-1", "shop-be-2"])
    cluster.edit("fe", image="apache/doris:fe-2.1.9")
    cluster.wait_ready()
    assert restarted(env, pods) == sorted(env.pod_uids())
    assert env.harm() == harm + Harm(master_changes=1, seconds_without_quorum=env.harm().seconds_without_quorum)


def test_a_disaggregated_cluster_is_adopted_in_place_then_scaled_in_and_rolled(own_env):
    env = own_env
    manifest = apache_objects.disaggregated_cluster("lake", env.namespace, ms=1, fe=2, groups={"cg_1": 4})
    manifest["metadata"]["annotations"] = {f"{names.RESTART_PREFIX}cg-cg-1": apache_objects.RESTARTED_AT}
    cluster = run_under_apache(env, manifest)
    cluster.seed(replicas=1)
    shrink_as_apache(cluster, "cg_1", "lake-cg-1", 3)
    pods = env.pod_uids()

    harm = adopt(cluster)
    assert len(cluster.backends()) == 3

    cluster.write_load()
    cluster.scale("cg_1", 2)
    cluster.wait_ready()
    assert sorted(cluster.backends()) == ["lake-cg-1-0", "lake-cg-1-1"]
    assert restarted(env, pods) == []

    cluster.edit("cg_1", image="apache/doris:be-3.0.8")
    cluster.wait_ready()
    assert restarted(env, pods) == ["lake-cg-1-0", "lake-cg-1-1"]
    assert env.harm() == harm

    # The Apache operator's FE template repeats variables, which a server-side apply refuses.
    cluster.edit("ms", image="apache/doris:ms-3.0.8")
    cluster.edit("fe", image="apache/doris:fe-3.0.8")
    cluster.wait_ready()
    assert restarted(env, pods) == sorted(env.pod_uids())
    assert (env.harm().tablets_lost, env.harm().loads_lost, env.harm().second_clusters) == (0, 0, 0)


def test_an_operator_that_still_writes_is_reported_and_not_fought(own_env):
    env = own_env
    cluster = run_under_apache(env, apache_objects.doris_cluster("shop", env.namespace, fe=1, be=1))
    adopt(cluster)
    hashes = itertools.count()

    def apache_writes():
        changes = {"metadata": {"annotations": {apache_objects.HASH: str(next(hashes))}}}
        write_as_apache(env, env.path("StatefulSet", "shop-be"), changes)
        return True

    env.wait_until(lambda: apache_writes() and cluster.condition("Contested")["status"] == "True")
    assert apache_objects.FIELD_MANAGER in cluster.condition("Ready")["message"]
    # Starting kubectl can take longer than the rival may be silent.
    env.api.patch(env.path(cluster.kind, cluster.name), {"spec": {"beSpec": {"replicas": 2}}})
    env.wait_until(lambda: apache_writes() and cluster.status())
    env.stays(lambda: apache_writes() and env.get("StatefulSet", "shop-be")["spec"]["replicas"] == 1, seconds=40)

    cluster.wait_ready()
    assert cluster.condition("Contested")["status"] == "False"
    assert sorted(cluster.backends()) == ["shop-be-0", "shop-be-1"]

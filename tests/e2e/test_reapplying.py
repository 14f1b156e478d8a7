"""Deleting the resource and applying it again, against the real garbage collector and StatefulSet controller."""

import json

from doris_admin_operator.api import names
from tests.e2e import harness_manifests as manifests
from tests.e2e.test_plugin import doris

LASTING = f"{names.CLUSTER_LABEL}=doris,{names.KIND_LABEL}=dcr"


def test_a_cluster_comes_back_as_it_was_until_one_command_removes_it(env):
    def delete():
        cluster.delete()
        env.wait_until(lambda: not [*env.list("StatefulSet"), *env.list("Pod")])

    cluster = env.deploy(manifests.doris_cluster(be=5))
    cluster.seed(replicas=1)
    cluster_id = cluster.frontends()["doris-fe-0"]["ClusterId"]
    cluster.scale("be", 4)
    cluster.wait_ready()
    history = cluster.audit()
    # As the first release wrote it.
    owners = env.get("StatefulSet", "doris-fe")["metadata"]["ownerReferences"]
    env.kubectl(
        "patch",
        "configmap/doris-dcr-audit",
        "--type=merge",
        "-p",
        json.dumps({"metadata": {"ownerReferences": owners}}),
    )
    env.wait_until(lambda: "ownerReferences" not in env.get("ConfigMap", "doris-dcr-audit")["metadata"])

    delete()
    assert "DECOMMISSION" in doris(env, "audit", "doris").stdout
    cluster = env.deploy(manifests.doris_cluster(be=3))
    assert cluster.frontends()["doris-fe-0"]["ClusterId"] == cluster_id
    assert sorted(cluster.backends()) == ["doris-be-0", "doris-be-1", "doris-be-2"]
    assert history and cluster.audit()[: len(history)] == history
    assert any("doris-be as it was, with 4 pods" in event["message"] for event in env.events())
    assert (env.harm().tablets_lost, env.harm().loads_stranded, env.harm().second_clusters) == (0, 0, 0)

    delete()
    env.kubectl("delete", "pvc,configmap,secret", "-l", LASTING)
    left = [name for kind in ("PersistentVolumeClaim", "ConfigMap", "Secret") for name in env.names(kind)]
    assert [name for name in left if "doris" in name] == []

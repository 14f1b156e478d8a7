"""Taking over from the Apache operator, and from an earlier life of this one."""

import pytest

from doris_admin_operator.api import kinds, names
from tests import apache_objects
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import names_of
from tests.proof.kubernetes import NAMESPACE


def adopt(cluster):
    before = cluster.pods()
    cluster.operator_runs = True
    cluster.settle()
    cluster.run(600)
    assert cluster.pods() == before


@pytest.mark.parametrize("volumes", [True, False], ids=["volumes", "no volumes"])
@pytest.mark.parametrize("manifest", [apache_objects.doris_cluster, apache_objects.disaggregated_cluster])
def test_adoption_restarts_no_pod(manifest, volumes):
    cluster = clusters.left_by_apache(manifest("doris", NAMESPACE, volumes=volumes))
    adopt(cluster)
    assert cluster.statements() == []


def test_dead_members_of_earlier_scale_ins_leave_and_no_pod_comes_back_for_them():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE, fe=4, be=5, cn=1, broker=2))
    for component, replicas in {"fe": 3, "be": 4, "cn": 0, "broker": 1}.items():
        cluster.scale(component, replicas)
        cluster.kube.patch(kinds.STATEFUL_SET, NAMESPACE, f"doris-{component}", {"spec": {"replicas": replicas}})
        cluster.run(1200)
    adopt(cluster)
    cluster.login = ("root", "")
    assert set(cluster.members("FRONTENDS")) == names_of("fe", range(3))
    assert set(cluster.members("BACKENDS")) == names_of("be", range(4))
    assert set(cluster.members("BROKER")) == {"doris-broker-0"}
    assert cluster.harm().tablets_lost == 0


def test_fe_roles_are_kept_until_election_number_is_edited():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE, fe=5))
    cluster.edit("fe", electionNumber=4)
    adopt(cluster)
    cluster.edit("fe", electionNumber=5)
    cluster.settle()
    assert set(cluster.members("FRONTENDS", "Role").values()) == {"FOLLOWER"}


def test_an_edit_after_adoption_rolls():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE))
    adopt(cluster)
    cluster.annotate(names.APACHE_RESTART["be"], "2030-01-01T00:00:00Z")
    cluster.settle()
    assert set(cluster.restarts()) == names_of("be", range(3))
    assert clusters.harmless(cluster)


def test_losing_the_memory_restarts_nothing_and_shrinks_nothing():
    cluster = clusters.integrated(fe=3, be=4)
    cluster.delete(kinds.CONFIG_MAP, "doris-dcr-memory")
    cluster.restart_operator()
    adopt(cluster)
    assert cluster.memory()["sizes"] == {"fe": 3, "be": 4}


@pytest.mark.parametrize("text", ['{"version": 2}', "{", ""], ids=["from a later release", "damaged", "empty"])
def test_a_memory_that_cannot_be_read_stops_everything_and_is_kept(text):
    cluster = clusters.integrated(be=4)
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, "doris-dcr-memory", {"data": {"memory.json": text}})
    cluster.scale("be", 3)
    cluster.run(60)
    assert cluster.condition("Stalled")["reason"] == "UnreadableMemory"
    assert [write for write in cluster.tap.writes if write[0] != "replace_status" and write[1] != "Event"] == []


def test_a_resource_that_is_deleted_and_applied_again_finds_its_data():
    cluster = clusters.integrated(fe=3, be=3, writing=False)
    manifest = {key: cluster.body()[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "doris"}}
    cluster_id = cluster.status()["doris"]["clusterId"]
    cluster.delete(kinds.DORIS_CLUSTER, "doris")
    cluster.run(300)
    assert cluster.pods() == {}
    cluster.apply(manifest)
    cluster.settle()
    assert cluster.status()["doris"]["clusterId"] == cluster_id
    assert cluster.harm().tablets_lost == 0


def test_losing_the_memory_does_not_replace_a_member_again():
    cluster = clusters.integrated(writing=False)
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.settle()
    claims = cluster.claims()
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.run(600)
    assert cluster.claims() == claims


def test_losing_the_memory_does_not_arm_an_old_override():
    cluster = clusters.integrated(be=4, writing=False)
    cluster.annotate(names.OVERRIDE, "drain_first=doris-be-3")
    cluster.run(30)
    assert "drain_first=doris-be-3" in cluster.warnings()["UnusedOverride"]
    cluster.delete(kinds.CONFIG_MAP, cluster.key.companion("memory"))
    cluster.run(30)
    cluster.scale("be", 3)
    cluster.settle()
    assert not any("DROPP" in statement for statement in cluster.statements())


def test_adopting_a_cluster_whose_new_image_is_held_restarts_nothing():
    cluster = clusters.left_by_apache(manifests.doris_cluster())
    cluster.upgrade("4.0.2", "be")
    cluster.operator_runs = True
    cluster.held("upgrade_path")
    cluster.run(600)
    assert cluster.restarts() == []

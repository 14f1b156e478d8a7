"""Two replicas of the operator, and one Lease."""

from doris_admin_operator.sandbox.doris.faults import Faults
from doris_admin_operator.sandbox.doris.harm import Harm
from tests.e2e import harness_manifests as manifests


def test_the_other_replica_finishes_a_drain_when_the_leader_is_killed(own_env):
    env = own_env
    replicas = [env.start_operator(leader_elect=True) for _ in range(2)]
    cluster = env.deploy(manifests.doris_cluster(be=4))
    cluster.seed()
    cluster.write_load()
    pods = env.pod_uids()

    env.set_faults(clone_bytes_per_second=0)
    cluster.scale("be", 3)
    env.wait_until(lambda: cluster.group_status("be")["drain"]["tabletsLeft"] and cluster.audit()[-1].outcome == "ok")
    (leader,) = env.wait_until(lambda: [each for each in replicas if each.is_leader()])
    (standby,) = [each for each in replicas if each is not leader]
    leader.kill()
    env.set_faults(clone_bytes_per_second=Faults().clone_bytes_per_second)

    cluster.wait_ready()
    assert standby.is_leader()
    assert sorted(cluster.backends()) == ["doris-be-0", "doris-be-1", "doris-be-2"]
    env.wait_until(lambda: env.pod_uids() == {name: uid for name, uid in pods.items() if name != "doris-be-3"})
    assert [record.reason for record in cluster.audit() if record.sql] == ["Drain"]
    assert env.harm() == Harm()

    assert standby.stop() == 0
    lease = env.api.get(env.api.path("coordination.k8s.io/v1", "Lease", env.namespace, "doris-admin-operator"))
    assert not lease["spec"].get("holderIdentity")

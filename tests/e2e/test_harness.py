"""What the other end-to-end tests take for granted."""

import json

from tests.e2e import harness_manifests as manifests


def test_the_shared_operator_acts_as_the_charts_service_account(env):
    env.deploy(manifests.doris_cluster(be=1))
    users = {request["user"]["username"] for request in env.operator_requests()}
    assert users == {"system:serviceaccount:doris-system:doris-admin-operator"}
    assert env.log_lines()


def test_the_api_server_calls_the_webhook_unless_a_test_turns_it_off(env):
    def warnings():
        manifest = json.dumps(manifests.doris_cluster(persistent=False))
        return env.kubectl("create", "--dry-run=server", "--filename=-", stdin=manifest).stderr

    env.wait_until(lambda: "Warning: " in warnings())
    env.use_webhook(False)
    env.wait_until(lambda: not warnings())


def test_a_namespace_of_ones_own_waits_for_its_own_operator(env, own_env):
    cluster = own_env.deploy(manifests.disaggregated_cluster(groups={"cg1": 1}), wait=False)
    own_env.stays(lambda: not own_env.list("StatefulSet"), seconds=20)
    operator = own_env.start_operator(leader_elect=True)
    cluster.wait_ready()
    assert operator.is_leader()
    assert operator.stop() == 0


def test_a_fault_stays_in_its_namespace(new_env):
    faulty, other = new_env(shared=False), new_env(shared=False)
    faulty.set_faults(reverse_columns=True)
    names = faulty.namespace, other.namespace
    assert other.in_sandbox(lambda nodes: [nodes.world.faults_in(name).reverse_columns for name in names]) == [
        True,
        False,
    ]


def test_a_handle_edits_a_cluster_and_reads_it_from_both_sides(env):
    cluster = env.deploy(manifests.doris_cluster(be=4, broker=1))
    cluster.seed()
    cluster.write_load()
    cluster.scale("be", 3)
    cluster.wait_ready()
    assert sorted(cluster.backends()) == ["doris-be-0", "doris-be-1", "doris-be-2"]
    assert (cluster.master(), list(cluster.brokers())) == ("doris-fe-0", ["doris-broker-0"])
    assert [record.outcome for record in cluster.audit() if "DECOMMISSION" in record.sql] == ["ok"]
    assert cluster.harm().tablets_lost == 0
    cluster.scale("be", 2)
    assert cluster.wait_hold("replicas_fit")["member"] == "doris-be-2"

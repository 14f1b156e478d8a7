"""How the operator logs in to Doris, and what it leaves behind."""

import json

import pytest

from doris_admin_operator.sandbox.doris import errors, harm
from tests.e2e import harness_manifests as manifests

PASSWORD = "Tr0ub4dor-and-3"


def assert_no_password_shows(env, cluster):
    audit = env.get("ConfigMap", cluster.key.companion("audit"))
    assert PASSWORD not in json.dumps([cluster.status(), audit, env.events(), env.log_lines()])


def test_root_gets_its_password_with_one_frontend_and_the_cluster_scales(env):
    manifest = manifests.doris_cluster(be=None, authSecret="login")
    cluster = env.deploy(manifest, manifests.auth_secret("login", "root", PASSWORD))
    cluster.wait_condition("RootHasPassword")
    with pytest.raises(errors.SqlError, match="Access denied"):
        cluster.frontends()
    cluster.login = ("root", PASSWORD)

    cluster.patch({"beSpec": manifests.doris_cluster(be=4)["spec"]["beSpec"]})
    cluster.wait_ready()
    cluster.seed()
    cluster.scale("be", 3)
    cluster.wait_ready()
    assert len(cluster.backends()) == 3
    assert env.harm() == harm.Harm()
    assert_no_password_shows(env, cluster)


def test_a_new_cluster_is_closed_and_its_secrets_serve_it_again_after_a_deletion(env):
    manifest = manifests.doris_cluster(be=1)
    cluster = env.deploy(manifest)
    logins = [cluster.generated(account) for account in ("root", "admin")]
    for account, password in logins:
        assert cluster.sql("SHOW FRONTENDS", login=(account, password))
        with pytest.raises(errors.SqlError, match="Access denied"):
            cluster.sql("SHOW FRONTENDS", login=(account, ""))
        assert password not in "".join([*env.log_lines(), env.kubectl("get", "dcr,events,cm,sts", "-oyaml").stdout])

    cluster.delete()
    env.wait_until(lambda: not env.pod_uids())
    cluster = env.deploy(manifest)
    assert [cluster.generated(account) for account in ("root", "admin")] == logins
    assert cluster.backends()["doris-be-0"]["Alive"] == "true"


def test_another_user_is_created_scales_safely_on_node_priv_and_root_is_closed(env):
    manifest = manifests.doris_cluster(be=4, authSecret="login")
    cluster = env.deploy(manifest, manifests.auth_secret("login", "operator", PASSWORD))
    assert cluster.sql("SHOW FRONTENDS", login=cluster.generated("root"))
    with pytest.raises(errors.SqlError, match="ADMIN"):
        cluster.sql("SHOW FRONTEND CONFIG", login=("operator", PASSWORD))
    cluster.seed()

    cluster.scale("be", 2)
    assert "needs 3 backends" in cluster.wait_hold("replicas_fit")["message"]
    cluster.scale("be", 3)
    cluster.wait_ready()
    assert cluster.doris(lambda doris: [e.user for e in doris.changes if "DECOMMISSION" in e.sql]) == ["operator"]
    assert env.harm() == harm.Harm()
    assert_no_password_shows(env, cluster)


def test_wrong_credentials_are_reported_and_nothing_shrinks_until_they_are_corrected(env):
    manifest = manifests.doris_cluster(be=4, adminUser={"name": "root", "password": "the-first-one"})
    cluster = env.deploy(manifest)
    cluster.wait_condition("RootHasPassword")
    cluster.seed()
    cluster.sql(f"SET PASSWORD = PASSWORD('{PASSWORD}')", login=("root", "the-first-one"))
    cluster.login = ("root", PASSWORD)
    pods = env.pod_uids()

    cluster.scale("be", 3)
    assert "root" in cluster.wait_condition("Connected", "False", "LoginRefused")["message"]
    assert cluster.condition("Ready")["reason"] == "LoginRefused"
    env.stays(lambda: env.get("StatefulSet", "doris-be")["spec"]["replicas"] == 4)
    assert env.pod_uids() == pods

    cluster.patch({"adminUser": {"password": PASSWORD}})
    env.wait_until(lambda: env.get("Pod", "doris-be-3") is None)
    assert len(cluster.backends()) == 3
    assert env.harm().tablets_lost == 0


def test_reads_are_audited_on_request_and_stay_out_of_the_history(env):
    cluster = env.deploy(manifests.doris_cluster(be=1))

    def reads():
        records = [json.loads(line).get("audit") for line in env.log_lines() if '"audit"' in line]
        return [record for record in records if record and record["read"]]

    assert reads() == []
    cluster.patch({"audit": {"reads": True}})
    record = env.wait_until(lambda: [each for each in reads() if each["sql"] == "SHOW BACKENDS"])[0]
    seen_by_doris = cluster.doris(lambda doris: [entry.sql for entry in doris.audit_log])
    assert f"/* doris-admin-operator audit={record['id']} */ SHOW BACKENDS" in seen_by_doris
    assert cluster.audit() == []


def test_a_thousand_reconciles_leave_no_connection_open(own_env):
    env, namespace = own_env, own_env.namespace
    env.start_operator("--doris-speed=100000")
    cluster = env.deploy(manifests.doris_cluster(be=None))

    def reconciles():
        lines = [line for line in env.metrics().splitlines() if line.startswith("doris_operator_reconciles_total")]
        return sum(float(line.split()[-1]) for line in lines if 'result="ok"' in line)

    start = reconciles()
    env.wait_until(lambda: reconciles() >= start + 1000, timeout=400)
    assert cluster.condition("Connected")["status"] == "True"
    env.kubectl("delete", "dcr/doris", "--cascade=orphan")
    env.wait_until(lambda: env.in_sandbox(lambda nodes: len(nodes.process(namespace, "doris-fe-0").clients)) == 0)

"""An operator that serves two namespaces lends neither to the other."""

from tests.e2e import harness_manifests as manifests


def guest(host, **spec):
    compute = {"replicas": 0, "feAddress": {"endpoints": {"address": [host]}}}
    return manifests.doris_cluster("guest", fe=None, be=None, cn=compute, **spec)


def test_a_resource_reaches_its_own_namespace_and_no_other(new_env):
    owner, tenant = new_env(), new_env()
    doris = owner.deploy(manifests.doris_cluster(be=1))
    owner.deploy(guest("doris-fe-service"), wait=False).wait_condition("Connected")

    ip = owner.get("Pod", "doris-fe-0")["status"]["podIP"]
    visitor = tenant.deploy(guest(ip, authSecret="auth"), manifests.auth_secret("auth", "visitor", "pw"), wait=False)
    tenant.wait_until(lambda: f"{tenant.namespace}={ip}" in visitor.condition("Connected")["message"])
    assert visitor.audit() == []
    doris.wait_ready()

    owner.apply(manifests.config_map("fdb-config", {"cluster-file": "private:KEY123@127.0.0.1:4500"}))
    fdb = {"address": None, "configMapNamespaceName": {"namespace": owner.namespace, "name": "fdb-config"}}
    peek = tenant.deploy(manifests.disaggregated_cluster("peek", ms={"fdb": fdb}), wait=False)
    peek.wait_condition("Valid", "False", "NamespaceNotGranted")
    assert "KEY123" not in str(tenant.list("StatefulSet"))

"""TLS from the operator to the FE, for SQL and HTTP."""

from doris_admin_operator.sandbox import certificates
from tests.e2e import harness_manifests as manifests

FE_CONF = """\
enable_fqdn_mode = true
enable_ssl = true
enable_https = true
ssl_force_client_auth = true
mysql_ssl_default_server_certificate = /etc/fe-tls/keystore.p12
key_store_path = /etc/fe-tls/keystore.p12
"""


def self_signed(name, directory):
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    certificates.write_self_signed(certificate, key)
    pem = certificate.read_text()
    return manifests.secret(name, {"ca.crt": pem, "tls.crt": pem, "tls.key": key.read_text()})


def test_the_operator_manages_a_cluster_over_tls_and_trusts_only_the_named_authority(env, tmp_path):
    fe = {"configMapInfo": {"configMapName": "fe-conf"}, "secrets": [{"secretName": "fe", "mountPath": "/etc/fe-tls"}]}
    tls = {"caSecret": "fe", "serverName": "localhost", "clientSecret": "fe"}
    companions = [self_signed(name, tmp_path) for name in ("fe", "other")]
    companions.append(manifests.config_map("fe-conf", {"fe.conf": FE_CONF}))
    cluster = env.deploy(manifests.doris_cluster(fe=fe, be=2, tls=tls), *companions)
    pods = env.pod_uids()

    cluster.patch({"tls": {"caSecret": "other"}, "beSpec": {"replicas": 1}})
    assert "certificate" in cluster.wait_condition("Connected", "False")["message"]
    cluster.patch({"tls": {"caSecret": "fe", "serverName": "doris.example.com"}})
    assert "doris.example.com" in cluster.wait_condition("Connected", "False")["message"]
    assert env.pod_uids() == pods

    cluster.patch({"tls": tls})
    cluster.wait_ready()
    assert list(cluster.backends()) == ["doris-be-0"]
    assert env.pod_uids().items() <= pods.items()

"""Validation as a user meets it: from the API server, from the webhook that it calls, and in a condition."""

from tests.e2e import harness_manifests as manifests


def refusal(env, manifest):
    result = env.apply(manifest, check=False)
    assert result.returncode, "It was accepted"
    return result.stderr


def with_storage(size, storage_class):
    volumes = manifests.volumes("storage", manifests.STORAGE_DIR, size, storage_class)
    return manifests.doris_cluster(be={"persistentVolumes": volumes}, hibernate=True)


def test_the_webhook_warns_fills_in_defaults_and_refuses_a_harmful_edit(env):
    risky = manifests.doris_cluster("risky", fe=2, persistent=False, adminUser={"name": "root", "password": "hunter2"})
    warnings = env.apply(risky | {"spec": risky["spec"] | {"hibernate": True}}).stderr
    assert all(field in warnings for field in ("feSpec.replicas", "beSpec.ephemeral", "adminUser.password"))
    assert "hunter2" not in warnings
    spec = env.cluster("risky").body()["spec"]
    assert spec["recovery"]["maxRestarts"] == 3
    assert "electionNumber" not in spec["feSpec"]

    env.apply(with_storage("100Gi", "standard"))
    for size, storage_class, field in [
        ("50Gi", "standard", "requests.storage"),
        ("100Gi", "local", "storageClassName"),
    ]:
        warning = env.apply(with_storage(size, storage_class)).stderr
        assert all(part in warning for part in ("beSpec.persistentVolumes[0]", field, "move to new claims"))
    shared = with_storage("100Gi", "local")
    shared["spec"]["beSpec"]["persistentVolumes"][0]["persistentVolumeClaimSpec"]["accessModes"] = ["ReadWriteMany"]
    message = refusal(env, shared)
    assert all(part in message for part in ("admission webhook", "beSpec.persistentVolumes[0]", "accessModes"))
    assert "nodeAffinity" in refusal(env, manifests.doris_cluster("typo", be={"affinity": {"nodeAfinity": {}}}))


def test_without_the_webhook_the_schema_holds_the_basics_and_a_condition_names_the_rest(env):
    env.use_webhook(False)
    broken = manifests.doris_cluster(be={"replicas": 1, "envVars": [{"value": "no name"}]})
    env.wait_until(lambda: env.apply(broken, check=False).returncode == 0)
    assert "electionNumber" in refusal(env, manifests.doris_cluster(fe={"replicas": 1, "electionNumber": 3}))
    assert "replcias" in refusal(env, manifests.doris_cluster(be={"replcias": 3}))

    cluster = env.cluster()
    assert "beSpec.envVars[0].name" in cluster.wait_condition("Ready", "False", "InvalidSpec")["message"]
    assert env.names("StatefulSet") == []
    env.deploy(manifests.doris_cluster(be=1))

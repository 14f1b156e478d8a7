import dataclasses

import pytest

from doris_admin_operator.render import fingerprint
from tests.render import builders

VOLUME = {"name": "data", "persistentVolumeClaimSpec": builders.claim_spec()}


def of(body, role="be", text=""):
    return fingerprint.of(*builders.read(body, role, text))


def full_cluster():
    backend = {
        "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}},
        "annotations": {"note": "数据"},
        "autoResolveLimitCPU": True,
        "claims": [{"name": "gpu"}],
        "configMapInfo": {"configMapName": "conf", "configMaps": [{"configMapName": "hdfs", "mountPath": "/hdfs"}]},
        "containerSecurityContext": {"runAsUser": 0},
        "enableFeAffinity": True,
        "enableWorkloadGroup": True,
        "envVars": [{"name": "TZ", "value": "UTC"}],
        "feAddress": {"endpoints": {"address": ["elsewhere"], "port": 9031}},
        "hostAliases": [{"ip": "127.0.0.9", "hostnames": ["hdfs"]}],
        "imagePullSecrets": [{"name": "registry"}],
        "limits": {"cpu": 8, "memory": "16Gi"},
        "liveTimeout": 60,
        "nodeSelector": {"disk": "ssd"},
        "persistentVolumes": [VOLUME],
        "podLabels": {"team": "data"},
        "readinessProbePolicy": {"periodSeconds": 2},
        "requests": {"cpu": "500m"},
        "secrets": [{"secretName": "keys", "mountPath": "/keys"}],
        "securityContext": {"fsGroup": 1000},
        "serviceAccount": "doris",
        "skipDefaultSystemInit": True,
        "startTimeout": 900,
        "systemInitialization": {"command": ["true"], "limits": {"cpu": 1}},
        "tolerations": [{"key": "doris", "operator": "Exists"}],
    }
    return builders.integrated(
        be=backend,
        authSecret="login",
        adminUser={"name": "operator", "password": "hunter2"},
        kerberosInfo={"krb5ConfigMap": "krb5", "keytabSecretName": "keytab"},
        sharedPersistentVolumeClaims=[{"persistentVolumeClaimName": "shared", "mountPath": "/shared"}],
    )


def full_decoupled_cluster():
    volume = {"persistentVolumeClaimSpec": builders.claim_spec(), "mountPaths": ["/more"], "logNotStore": True}
    group = {
        "labels": {"team": "data"},
        "logNotStore": True,
        "configMaps": [{"name": "conf"}],
        "persistentVolume": volume,
    }
    return builders.decoupled(group=group, ms={"persistentVolumes": [volume]})


@pytest.mark.parametrize(
    ("body", "role", "digest"),
    [
        pytest.param(builders.integrated(), "fe", "b414824ba02cfe78edd5", id="a plain FE"),
        pytest.param(full_cluster(), "be", "f4b828e1ca71ce83ab57", id="a backend with every field"),
        pytest.param(full_decoupled_cluster(), "compute", "115ea55f955069d553f7", id="a compute group"),
        pytest.param(full_decoupled_cluster(), "ms", "e7c3f4a8e6f922172d61", id="a MetaService"),
    ],
)
def test_a_digest_never_changes_because_every_user_s_pods_would_restart(body, role, digest):
    assert of(body, role).inputs == digest


def test_the_digest_of_a_configuration_never_changes_either():
    assert of(full_cluster(), text="be_port = 9060\n").config == "167eb8372a454f4a50b6"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param(
            {"limits": {"cpu": 2, "memory": "1Gi"}},
            {"limits": {"memory": "1024Mi", "cpu": "2000m"}},
            id="a respelt quantity",
        ),
        pytest.param(
            {},
            {"envVars": [], "affinity": {}, "serviceAccount": "", "enableFeAffinity": False},
            id="defaults written out",
        ),
        pytest.param(
            {"envVars": [{"name": "A"}]},
            {"envVars": [{"name": "A", "value": ""}]},
            id="an empty value that a Go client drops",
        ),
        pytest.param(
            {"configMapInfo": {"configMapName": "c"}},
            {"configMapInfo": {"configMaps": [{"configMapName": "c"}]}},
            id="the same mount in the other field",
        ),
        pytest.param({}, {"replicas": 9, "deleteDrainedVolumes": True}, id="scaling"),
    ],
)
def test_these_edits_restart_nothing(one, other):
    assert of(builders.integrated(be=one)) == of(builders.integrated(be=other))


def test_the_operator_s_own_settings_restart_nothing():
    settings = {"hibernate": True, "audit": {"reads": True}, "tls": {"caSecret": "ca"}, "podDisruptionBudgets": False}
    assert of(builders.integrated(**settings)) == of(builders.integrated())


def test_what_the_planner_learns_restarts_nothing():
    parts = builders.read(builders.decoupled(), "fe")
    learned = builders.stateful_set(parts, replicas=5, founded_cluster_id="42")["spec"]["template"]
    assert fingerprint.from_annotations(learned["metadata"]["annotations"]) == fingerprint.of(*parts)


def test_the_content_of_the_configuration_is_a_part_of_its_own():
    old, new = of(full_cluster(), text="be_port = 9060"), of(full_cluster(), text="be_port = 9061")
    assert old.config != new.config
    assert dataclasses.replace(old, config=new.config) == new


def test_restart_requests_survive_the_annotations_whatever_they_hold():
    body = builders.integrated()
    body["metadata"]["annotations"] = {"restart.doris-admin.io/be": 'a,b="c"\n', "apache.doris.be/restartedAt": "then"}
    stamped = of(body)
    assert (len(stamped.restarts), stamped.inputs) == (2, of(builders.integrated()).inputs)
    assert fingerprint.from_annotations(stamped.annotations()) == stamped
    assert of(body, "fe").restarts == frozenset()


@pytest.mark.parametrize(
    "annotations",
    [
        None,
        {"apache.doris.be/restartedAt": "then"},
        *({fingerprint.INPUTS: "a", fingerprint.RESTARTS: text} for text in ("[", "7", "[[]]", "[" * 5000)),
    ],
)
def test_a_pod_with_no_readable_fingerprint_has_none(annotations):
    assert fingerprint.from_annotations(annotations) is None


def test_annotations_in_the_spec_cannot_pass_for_a_fingerprint():
    parts = builders.read(builders.integrated(be={"annotations": dict.fromkeys(fingerprint.KEYS, '["x"]')}), "be")
    annotations = builders.stateful_set(parts)["spec"]["template"]["metadata"]["annotations"]
    assert fingerprint.from_annotations(annotations) == fingerprint.of(*parts)


def test_it_shows_no_password():
    assert "hunter2" not in repr(of(full_cluster())) + repr(of(full_cluster()).annotations())

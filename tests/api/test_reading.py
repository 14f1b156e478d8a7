import copy
import pickle

import pytest

from doris_admin_operator.api import kinds, names, reading
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.api.cluster.groups import Role
from tests.api.samples import dcr, ddc, group

IMAGE = {"image": "doris"}


def matches(selector, labels):
    return all(labels.get(key) in (value if isinstance(value, tuple) else (value,)) for key, value in selector.items())


def object_names(body):
    return [
        (g.key, g.statefulset, g.service, g.headless_service, g.container) for g in reading.read_cluster(body).groups
    ]


def test_an_integrated_cluster_has_the_apache_operators_names():
    assert object_names(dcr(brokerSpec=IMAGE, cnSpec=IMAGE)) == [
        (role, f"a-{role}", f"a-{role}-service", f"a-{role}-internal", role) for role in ("fe", "be", "cn", "broker")
    ]
    assert reading.read_cluster(dcr()).group(Role.BE).selector == {
        "app.doris.ownerreference/name": "a-be",
        "app.kubernetes.io/component": "be",
    }


def test_a_disaggregated_cluster_has_the_apache_operators_names():
    assert object_names(ddc()) == [
        ("ms", "a-ms", "a-ms", "a-ms", "metaservice"),
        ("fe", "a-fe", "a-fe", "a-fe-internal", "fe"),
        ("cg-cg-1", "a-cg-1", "a-cg-1-external", "a-cg-1", "compute"),
    ]
    compute = reading.read_cluster(ddc(computeGroups=[group("x-y_z")])).group(Role.COMPUTE)
    assert compute.compute_group_name == "x_y_z"
    assert compute.selector == {
        "app.doris.disaggregated.cluster": "a",
        "app.doris.disaggregated.type": "compute",
        "app.doris.disaggregated.cg-uniqueid": "x-y_z",
    }


@pytest.mark.parametrize(
    ("body", "replicas", "election_number", "followers"),
    [
        (dcr(feSpec={"replicas": None}, beSpec={"replicas": None}), [1, 1], None, 3),
        (dcr(feSpec={"replicas": 5, "electionNumber": 5}, beSpec={"replicas": 0}), [5, 0], 5, 5),
        (ddc(), [2, 2, 1], None, 1),
        (ddc(feSpec={"electionNumber": 3}), [2, 3, 1], 3, 3),
    ],
)
def test_unset_counts_are_the_apache_operators(body, replicas, election_number, followers):
    cluster = reading.read_cluster(body)
    assert [g.replicas for g in cluster.groups] == replicas
    assert (cluster.group(Role.FE).election_number, cluster.group(Role.FE).followers) == (election_number, followers)


@pytest.mark.parametrize(("written", "drains"), [(None, True), (True, True), (False, False)])
def test_only_a_written_false_turns_the_drain_off(written, drains):
    cluster = reading.read_cluster(ddc(enableDecommission=written))
    assert cluster.group(Role.COMPUTE).drains is drains
    assert groups.group_for_key(cluster, "cg-gone").drains is drains


def test_the_empty_values_that_the_apache_operator_stores_mean_unset():
    empty = {"configMapInfo": {}, "service": {"type": ""}, "serviceAccount": "", "feAddress": {"endpoints": {}}}
    cluster = reading.read_cluster(dcr(authSecret="", adminUser={}, beSpec=empty))
    assert (cluster.auth_secret, cluster.admin_user, cluster.external_fe, cluster.warnings) == (None, None, None, ())
    assert cluster.references() == ()
    decoupled = reading.read_cluster(ddc(metaService={"fdb": {"configMapNamespaceName": {}}}))
    assert decoupled.fdb == groups.FoundationDb(address="d:i@fdb:4500")


def test_a_null_means_unset_and_the_body_is_left_alone():
    body = dcr()
    body["spec"]["beSpec"].update(envVars=None, limits={"cpu": None}, extra=1)
    before = copy.deepcopy(body)
    backends = reading.read_cluster(body).group(Role.BE).spec
    assert (backends.env_vars, backends.limits) == ((), {})
    assert body == before


def test_what_the_apache_operator_would_run_opens_with_warnings():
    cluster = reading.read_cluster(dcr(authSecret="auth", adminUser={"name": "admin"}, futureField=1))
    assert cluster.auth_secret == "auth"
    assert {p.field for p in cluster.warnings} == {"spec.futureField", "spec.adminUser", "spec.adminUser.name"}
    assert all(problem.warning for problem in cluster.warnings)


def test_an_unusable_spec_is_refused_by_field():
    with pytest.raises(reading.Invalid, match=r"^spec\.feSpec\.replicas: must be at least 1"):
        reading.read_cluster(dcr(feSpec={"replicas": 0}))


@pytest.mark.parametrize(
    ("body", "runs", "words"),
    [
        (ddc(feSpec={"replicas": 1, "electionNumber": 3}), 3, "runs 3 FEs"),
        (ddc(feSpec={"replicas": 0}), 1, "must be at least 1"),
        (dcr(feSpec={"replicas": 1, "electionNumber": 3}), 1, "runs 1 FE"),
    ],
)
def test_fewer_fes_than_followers_run_as_under_the_apache_operator_with_a_warning(body, runs, words):
    cluster = reading.read_cluster(body)
    assert next(each.replicas for each in cluster.groups if each.key == "fe") == runs
    (warning,) = (problem for problem in cluster.warnings if problem.field == "spec.feSpec.replicas")
    assert words in warning.message


@pytest.mark.parametrize(("value", "paused"), [("true", True), ("yes", True), ("false", False), ("", False)])
def test_a_mistyped_pause_still_pauses(value, paused):
    assert reading.read_cluster(dcr(annotations={names.PAUSED: value})).paused is paused


def test_restart_annotations_reach_only_their_group():
    annotations = {"restart.doris-admin.io/be": "1", "apache.doris.be/restartedAt": "noon"}
    frontends, backends, compute = reading.read_cluster(dcr(annotations=annotations, cnSpec=IMAGE)).groups
    assert backends.restart_requests == {"restart.doris-admin.io/be=1", "apache.doris.be/restartedAt=noon"}
    assert frontends.restart_requests == compute.restart_requests == frozenset()


def test_components_without_an_fe_share_the_external_one():
    address = {"feAddress": {"endpoints": {"address": ["fe-1", "fe-2"], "port": 9130}}}
    cluster = reading.read_cluster(dcr(feSpec=None, cnSpec=IMAGE | address))
    assert cluster.external_fe == groups.ExternalFrontend(("fe-1", "fe-2"), 9130)
    assert cluster.group(Role.BE).fe_address == cluster.external_fe


def test_references_name_every_config_map_and_secret():
    variables = [
        {"name": "A", "valueFrom": {"secretKeyRef": {"name": "env", "key": "k"}}},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": "maybe", "key": "k", "optional": True}}},
    ]
    mounts = {"configMaps": [{"name": "conf"}], "secrets": [{"secretName": "keys", "mountPath": "/keys"}]}
    body = ddc(
        authSecret="auth",
        tls={"caSecret": "ca"},
        kerberosInfo={"krb5ConfigMap": "krb5"},
        metaService={"fdb": {"address": None, "configMapNamespaceName": {"namespace": "fdb", "name": "file"}}},
        computeGroups=[group("x", envVars=variables, **mounts)],
    )
    assert [(r.kind.name, r.namespace, r.name, r.group_key) for r in reading.read_cluster(body).references()] == [
        ("Secret", "default", "auth", None),
        ("Secret", "default", "ca", None),
        ("ConfigMap", "default", "krb5", None),
        ("ConfigMap", "default", "conf", "cg-x"),
        ("Secret", "default", "keys", "cg-x"),
        ("Secret", "default", "env", "cg-x"),
        ("ConfigMap", "fdb", "file", "ms"),
    ]


def test_no_repr_shows_the_password():
    body = dcr(annotations={"last-applied": "s3cret"}, adminUser={"name": "root", "password": "s3cret"})
    cluster = reading.read_cluster(body)
    assert cluster.admin_user == ("root", "s3cret")
    assert "s3cret" not in f"{cluster!r} {cluster.spec!r} {cluster.admin_user}"


def test_a_cluster_survives_pickling():
    cluster = reading.read_cluster(ddc())
    assert pickle.loads(pickle.dumps(cluster)) == cluster


@pytest.mark.parametrize("kind", [kinds.POD, kinds.CLAIM, kinds.STATEFUL_SET], ids=lambda kind: kind.name)
def test_clusters_with_similar_names_never_share_an_object(kind):
    clusters = [reading.read_cluster(body) for body in (dcr("a"), dcr("a-be"), ddc("a"), ddc("a-be"))]
    for owner in clusters:
        for node_group in owner.groups:
            labels = node_group.labels if kind == kinds.STATEFUL_SET else node_group.selector
            assert [c for c in clusters if matches(groups.member_selector(c.key, kind), labels)] == [owner]
            for extra in {}, names.owned_labels(owner.key):
                body = {"kind": kind.name, "metadata": {"namespace": "default", "labels": {**labels, **extra}}}
                assert groups.cluster_keys(body) == (owner.key,)


def test_an_unrelated_object_belongs_to_no_cluster():
    assert groups.cluster_keys({"kind": "Pod", "metadata": {"labels": {names.COMPONENT_LABEL: "fe"}}}) == ()
    assert groups.removed_group(reading.read_cluster(dcr()), {names.COMPONENT_LABEL: "web"}) is None


@pytest.mark.parametrize(("before", "after"), [(dcr(), dcr(beSpec=None)), (ddc(), ddc(computeGroups=[]))])
def test_a_removed_group_keeps_its_identity(before, after):
    was, cluster = reading.read_cluster(before).groups[-1], reading.read_cluster(after)
    gone = groups.group_for_key(cluster, was.key, was.unique_id)
    assert (gone.removed, gone.replicas, gone.statefulset, gone.selector) == (True, 0, was.statefulset, was.selector)
    assert groups.removed_group(cluster, was.labels) == groups.removed_group(cluster, was.selector) == gone


@pytest.mark.parametrize(("path", "warned"), [("${DORIS_HOME}/storage", False), ("${DORIS_HOME}/log", True)])
def test_a_shared_claim_holds_the_data_where_it_is_mounted(path, warned):
    shared = {"persistentVolumeClaimName": "nfs", "mountPath": path}
    cluster = reading.read_cluster(
        dcr(beSpec={"persistentVolumes": [], "ephemeral": True}, sharedPersistentVolumeClaims=[shared])
    )
    assert ("DataOnNoVolume" in [warning.reason for warning in cluster.warnings]) == warned

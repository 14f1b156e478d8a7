"""The CRDs on a real API server, with no webhook."""

import copy
import re

import pytest
import tenacity

from doris_admin_operator.api import crds, limits, registry, schema
from doris_admin_operator.sandbox.client import ApiError
from tests.api import refusals, samples
from tests.api.samples import dcr, ddc, group
from tests.api.test_generated import fields, schema_of
from tests.api.test_validation import ACCEPTED


@pytest.fixture(scope="module")
def client(control_plane):
    control_plane.client.install_crds(crds.all_crds())
    return control_plane.client


def dry_run(client, body):
    path = client.path(body["apiVersion"], body["kind"], "default")
    return client.request("POST", path, body, dryRun="All", fieldValidation="Strict")


def test_the_crds_install_with_a_plain_apply(client):
    applied = client.kubectl("apply", "-f", str(samples.ROOT / "crds")).stdout.splitlines()
    assert len(applied) == len(registry.RESOURCES)


@pytest.mark.parametrize(("body", "field", "words"), refusals.BASIC)
def test_the_basics_hold_without_a_webhook(client, body, field, words):
    with pytest.raises(ApiError) as raised:
        dry_run(client, body)
    assert raised.value.status in (400, 422)
    assert field.rpartition(".")[2] in str(raised.value)


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        (["ok", "x-y", "x_y"], "x-y and x_y"),
        (["x", "x"], "x and x"),
        (["ok", "g" * 51], "g" * 51),
        (["fe"], "uniqueId fe "),
    ],
)
def test_a_refusal_names_the_ids(client, ids, words):
    with pytest.raises(ApiError, match=words):
        dry_run(client, ddc(computeGroups=[group(unique_id) for unique_id in ids]))


@pytest.mark.parametrize("body", ACCEPTED.values(), ids=ACCEPTED)
def test_a_sound_manifest_is_stored_as_written(client, body):
    assert dry_run(client, body)["spec"] == body["spec"]


def test_the_most_groups_with_the_longest_ids_fit_the_cel_budget(client):
    groups = [group(f"g{number:049}") for number in range(limits.COMPUTE_GROUPS)]
    assert dry_run(client, ddc(computeGroups=groups))["spec"]["computeGroups"] == groups


@pytest.mark.parametrize("path", samples.files(samples.CORPUS / "valid") + samples.files(samples.ROOT / "examples"))
def test_an_example_passes_strict_validation_unchanged(client, path):
    resources = samples.resources_in(path)
    assert resources
    for manifest in resources:
        assert dry_run(client, manifest.body)["spec"] == manifest.body["spec"]


@samples.needs_shared
@pytest.mark.parametrize("path", samples.files(samples.CORPUS / "unfilled"))
def test_kubectl_refuses_an_unfilled_example(client, path):
    result = client.kubectl("apply", "--dry-run=server", "-f", str(path), check=False)
    assert result.returncode != 0
    assert re.search(r"spec\.(metaService\.fdb|authSecret|adminUser)|label_name", result.stderr)


@pytest.mark.parametrize("resource", registry.RESOURCES, ids=lambda resource: resource.kind.name)
def test_kubectl_explain_lists_every_field(client, resource):
    text = client.kubectl("explain", resource.kind.plural, "--recursive").stdout
    expected = {path.rpartition(".")[2].removesuffix("[]") for path, _ in fields(schema_of(resource.kind.name))}
    assert expected <= set(re.findall(r"^\s+(\w+)\t", text, re.MULTILINE))


@pytest.mark.parametrize("path", ["dcr.spec", "dcr.spec.feSpec", "ddc.spec.computeGroups", "ddc.status"])
def test_kubectl_explain_describes_the_fields(client, path):
    text = client.kubectl("explain", path).stdout
    assert "FIELDS:" in text
    assert "<no description>" not in text


def test_kubectl_get_shows_the_apache_operators_columns_and_ours(client, namespace):
    client.create(dcr(), namespace)
    status = {
        "feStatus": {"componentCondition": {"phase": "available"}},
        "conditions": [{"type": "Ready", "status": "False", "reason": "Draining"}],
        "doris": {"master": "a-fe-1"},
    }
    client.patch(client.path("doris.selectdb.com/v1", "DorisCluster", namespace, "a") + "/status", {"status": status})
    header, row = client.kubectl("get", "dcr", "-n", namespace).stdout.splitlines()
    assert " ".join(header.split()) == "NAME FESTATUS BESTATUS CNSTATUS BROKERSTATUS READY REASON MASTER AGE"
    assert row.split()[:5] == ["a", "available", "False", "Draining", "a-fe-1"]


def test_a_resource_stored_under_laxer_rules_still_takes_status_and_edits(client, namespace):
    (strict,) = (crd for crd in crds.all_crds() if crd["spec"]["names"]["kind"] == "DorisCluster")
    # In a group of its own, so that other tests keep the real CRD.
    strict["spec"].update(group="example.com", names={"kind": "DorisCluster", "plural": "dorisclusters"})
    strict["metadata"]["name"] = "dorisclusters.example.com"
    lax = copy.deepcopy(strict)
    lax["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {"type": "object", schema.PASSES_THROUGH: True}
    body = dcr(adminUser={"name": "admin"}, feSpec={"electionNumber": 5}) | {"apiVersion": "example.com/v1"}
    client.install_crds([lax])
    try:
        client.create(body, namespace)
        client.install_crds([strict])
        wait_until_refused(client, body)
        path = client.path("example.com/v1", "DorisCluster", namespace, "a")
        client.patch(f"{path}/status", {"status": {"observedGeneration": 1}})
        stored = client.patch(path, {"spec": {"beSpec": {"replicas": 4}}})
        assert (stored["status"], stored["spec"]["beSpec"]["replicas"]) == ({"observedGeneration": 1}, 4)
    finally:
        client.kubectl("delete", "crd", strict["metadata"]["name"])


@tenacity.retry(stop=tenacity.stop_after_delay(30), wait=tenacity.wait_fixed(0.1), reraise=True)
def wait_until_refused(client, body):
    try:
        dry_run(client, body)
    except ApiError as error:
        assert "NODE_PRIV" in str(error)
    else:
        raise AssertionError("the API server still applies the old schema")


def test_kubectl_scale_works_on_a_scaler(client, namespace):
    body = {"apiVersion": "doris-admin.io/v1", "kind": "DorisScaler", "metadata": {"name": "a-cn"}}
    client.create(body | {"spec": {"replicas": 2}}, namespace)
    path = client.path(body["apiVersion"], body["kind"], namespace, "a-cn")
    client.patch(f"{path}/status", {"status": {"replicas": 2, "selector": "a=b"}})
    client.kubectl("scale", "dorisscaler/a-cn", "--replicas=0", "-n", namespace)
    assert client.get(path)["spec"] == {"replicas": 0}
    assert client.get(f"{path}/scale")["status"] == {"replicas": 2, "selector": "a=b"}

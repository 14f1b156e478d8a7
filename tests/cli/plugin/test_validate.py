import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
FILE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: fe-conf}
data:
  fe.conf: |
    enable_fqdn_mode = true
    query_port = 9030
---
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata:
  name: demo
spec:
  feSpec:
    image: apache/doris:fe-3.0.8
    replicas: 3
    configMapInfo: {configMapName: fe-conf, resolveKey: fe.conf}
"""


def errors(result):
    found = json.loads(result.stdout)["findings"]
    return [(each.get("line"), each.get("field")) for each in found if each["severity"] == "error"]


def test_the_examples_are_valid_with_no_cluster_at_hand(offline):
    result = offline("validate", "-f", EXAMPLES)
    assert (result.exit_code, result.stdout.splitlines()[-1][:6]) == (0, "Valid:")


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda text: text.encode(), id="plain"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="by Notepad"),
        pytest.param(lambda text: text.encode("utf-16"), id="by PowerShell"),
    ],
)
def test_an_error_gives_its_line_however_the_file_was_saved(offline, tmp_path, saved):
    path = tmp_path / "cluster.yaml"
    path.write_bytes(saved(FILE.replace("replicas", "replica")))
    result = offline("validate", "-f", path)

    assert result.exit_code == 1
    assert f"{path}:16: error: DorisCluster demo: spec.feSpec.replica: " in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param("= 9030", "= ninety", (14, "feSpec.configMapInfo.configMapName"), id="a port in its ConfigMap"),
        pytest.param(
            "    replicas: 3\n", "    replicas: 3\n    replicas: 5\n", (17, "spec.feSpec.replicas"), id="twice"
        ),
        pytest.param("data:\n  fe", "data:\n  port: 1\n  fe", (5, "data.port"), id="a number in a ConfigMap"),
        pytest.param("kind: DorisCluster", "kind: DorisClustr", (10, "kind"), id="a mistyped kind"),
        pytest.param("kind: DorisCluster", "kind: 0x" + "f" * 5000, (10, "kind"), id="a number without end"),
        pytest.param("apiVersion: v1", "apiVersion: V1", (1, "apiVersion"), id="a ConfigMap's mistyped version"),
        pytest.param("kind: ConfigMap", "Kind: ConfigMap", (1, "kind"), id="a ConfigMap without its kind"),
        pytest.param("    image", "\timage", (15, None), id="a tab"),
    ],
)
def test_a_fault_is_named_with_its_line(offline, old, new, expected):
    assert errors(offline("validate", "-f", "-", "-o", "json", stdin=FILE.replace(old, new))) == [expected]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (f"```yaml\n{FILE}```\n", "Remove the Markdown fence"),
        (FILE.replace("apiVersion: v1", "apiVersion:\N{NO-BREAK SPACE}v1"), "Line 1 has a no-break space"),
        ("{{- if .Values.doris }}\n" + FILE, "render it first"),
        (FILE.replace("name: demo", 'name: "demo'), "the quotes that open on line 12"),
        (FILE.replace("name: demo", r'name: "C:\Users"'), "use single quotes"),
        (FILE.replace("---\n", ""), "put --- between manifests"),
    ],
    ids=["from a chat", "from a web page", "from a chart", "half a value", "a Windows path", "one after another"],
)
def test_what_pasting_leaves_behind_is_named(offline, text, hint):
    assert hint in offline("validate", "-f", "-", stdin=text).stdout


def test_warnings_fail_only_when_strict(offline):
    doubtful = FILE + "    ephemeral: true\n"
    assert offline("validate", "-f", "-", stdin=doubtful).exit_code == 0
    assert offline("validate", "--strict", "-f", "-", stdin=doubtful).exit_code == 1


def test_a_volume_that_misses_the_data_path_of_the_conf_file_is_pointed_out(offline):
    claim = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
    volume = f"{{name: meta, mountPath: /opt/apache-doris/fe/doris-meta, persistentVolumeClaimSpec: {claim}}}"
    covered = FILE + f"    persistentVolumes: [{volume}]\n"
    assert offline("validate", "--strict", "-f", "-", stdin=covered).exit_code == 0
    result = offline("validate", "-f", "-", stdin=covered.replace("query_port = 9030", "meta_dir = /meta"))
    assert result.exit_code == 0
    assert "does not cover /meta: a new group keeps its metadata on a default claim of 20Gi" in result.stdout


def test_a_file_that_is_absent_or_empty_does_not_pass(offline, tmp_path):
    assert "No such file" in offline("validate", "-f", tmp_path / "absent.yaml").stdout
    assert "has no .yaml" in offline("validate", "-f", tmp_path).stdout
    assert offline("validate", "-f", "-", stdin="# nothing\n").exit_code == 1
    assert "too long" in offline("validate", "-f", "x" * 5000).stdout
    assert "it is empty" in offline("validate", "-f", "").stderr


def test_a_name_may_be_generated_and_must_be_one_that_kubernetes_takes(offline):
    generated = offline("validate", "-f", "-", stdin=FILE.replace("name: demo", "generateName: demo-"))
    assert generated.exit_code == 0, generated.stdout
    misnamed = FILE.replace("{name: fe-conf}", "{name: FE_conf}").replace("name: demo", "name: Demo")
    result = offline("validate", "-f", "-", "-o", "json", stdin=misnamed)
    assert errors(result) == [(3, "metadata.name"), (12, "metadata.name")]


def with_metadata(line):
    return FILE.replace("{name: fe-conf}", f"{{name: fe-conf, {line}}}").replace("name: demo", f"name: demo\n  {line}")


@pytest.mark.parametrize(
    ("line", "field", "fix"),
    [
        ("label: {a: b}", "label", "did you mean labels?"),
        ("namepsace: a", "namepsace", "did you mean namespace?"),
        ("namespace: no", "namespace", "put it in quotes"),
        ("labels: []", "labels", "must be a mapping"),
        ("labels: {a: 1}", "labels.a", "put it in quotes"),
        ("labels: {commit: 12345e6}", "labels.commit", "put it in quotes"),
        ("labels: {a: two words}", "labels.a", "fits an annotation"),
        (f"labels: {{a: {'x' * 64}}}", "labels.a", "at most 63"),
        ("labels: {a b: c}", "labels.a b", "not a valid key"),
        ("labels: {Corp/a: b}", "labels.Corp/a", "lower-case domain"),
        ("annotations: {a: true}", "annotations.a", "put it in quotes"),
        ("annotations: {a/b/c: d}", "annotations.a/b/c", "its one '/'"),
        pytest.param(f"annotations: {{a: {'x' * 2**18}}}", "annotations", "256 KiB", id="huge annotations"),
    ],
)
def test_metadata_that_the_api_server_would_refuse_is_named(offline, line, field, fix):
    result = offline("validate", "-f", "-", "-o", "json", stdin=with_metadata(line))
    assert errors(result) == [(3, f"metadata.{field}"), (13, f"metadata.{field}")]
    assert result.stdout.count(fix) == 2


@pytest.mark.parametrize(
    "line",
    [
        "labels: {app.kubernetes.io/name: A_b.c-1, empty: ''}",
        "annotations: {Example.com/Note: any text at all}",
        "labels: null",
        "creationTimestamp: 2026-01-01T00:00:00Z",
        "managedFields: [{manager: kubectl}]",
    ],
)
def test_metadata_that_the_api_server_takes_or_writes_passes(offline, line):
    assert errors(offline("validate", "-f", "-", "-o", "json", stdin=with_metadata(line))) == []

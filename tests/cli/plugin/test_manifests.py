import json

import pytest

from doris_admin_operator.api import limits
from doris_admin_operator.cli.plugin.inputs import manifests

TEXT = "# 集群\n---\nkind: A\n---\n---\nkind: B\nspec:\n  groups:\n    - id: x\n    - id: z\n      replicas: 2\n"


SAVED_AS = {
    "UTF-8": lambda text: text.encode(),
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16, little-endian": lambda text: f"\ufeff{text}".encode("utf-16-le"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


@pytest.fixture(params=SAVED_AS)
def saved(request):
    return SAVED_AS[request.param]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_people_save_it_gives_the_same_documents_and_lines(saved, newline):
    first, second = manifests.load(saved(TEXT.replace("\n", newline)))
    assert first.body == {"kind": "A"}
    assert second.body["spec"]["groups"][1] == {"id": "z", "replicas": 2}
    assert second.line_of(("spec", "groups", 1, "replicas")) == 11
    assert second.line_of(("spec", "groups", 0, "image")) == 9


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('{"kind": "List", "items": [{"kind": "A"},\n\n{"kind": "B"}]}', id="a List"),
        pytest.param('{"kind": "AList", "items": [{"kind": "A"},\n\n{"kind": "B"}]}', id="a list from the API"),
        pytest.param('{"kind": "A"}\n{\n\t"kind": "B"\n}\n', id="objects in a row, indented with tabs"),
        pytest.param('{"kind": "A"}\n---\n{"kind": "B"}', id="JSON between dashes"),
        pytest.param("kind:\tA\t\n---\nkind: B\t# b\n", id="tabs that do not indent"),
        pytest.param("kind: A\n---\n\ufeffkind: B\n", id="a joined file with its byte-order mark"),
        pytest.param('{"kind": "A"}\r\n{\r\n\t"kind": "B"\r\n}', id="objects in a row, from Windows"),
    ],
)
def test_the_forms_that_kubectl_takes_give_their_manifests(saved, text):
    first, second = manifests.load(saved(text))
    assert (first.body, second.body, second.line_of(("kind",))) == ({"kind": "A"}, {"kind": "B"}, 3)


def test_a_bare_word_has_the_type_that_kubectl_gives_it():
    [manifest] = manifests.load(b"a: [y, N, 1e3, 089, 1234e567, 1.2.3, 'y', !!str n]")
    assert manifest.body["a"] == [True, False, 1000, 89, "1234e567", "1.2.3", "y", "n"]


def test_json_escapes_are_read_as_json():
    body = {"a": "\N{ROCKET} \\ud83d\\ude80 \\\N{ROCKET} 集群"}
    assert manifests.load(json.dumps(body).encode())[0].body == body


def test_values_are_read_as_kubectl_reads_them():
    (manifest,) = manifests.load(b"at: 2025-01-01T00:00:00Z\ntime: 10:30\n1: yes\nnone:\nhalf: 0.5\n")
    assert manifest.body == {"at": "2025-01-01T00:00:00Z", "time": "10:30", "1": True, "none": None, "half": 0.5}


def test_placeholders_are_text():
    (manifest,) = manifests.load(b"a: {x}\n{key}: {{ y }}\nb: {x: null}\n")
    assert manifest.body == {"a": "{x}", "{key}": "{{y}}", "b": {"x": None}}


def test_a_repeated_key_is_reported_but_an_overridden_merge_is_not():
    (manifest,) = manifests.load(b"a: &a {n: 1}\nb: &b {<<: *a, n: 2}\nc: {<<: *b}\nd: *b\ne: 1\ne: 2\n")
    assert manifest.body["c"] == manifest.body["d"] == {"n": 2}
    assert [manifest.line_of(problem.path) for problem in manifest.repeated_keys] == [6]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        pytest.param(b"a: 1\n\tpassword: s3cret\n", 2, id="a tab"),
        pytest.param(b"a: 1\npassword: s3cret\xff\n", 2, id="not UTF-8"),
        pytest.param(b"a: 1\npassword: *s3cret\n", 2, id="a password that looks like an alias"),
        pytest.param(b"a: 1\npassword: s3cret\x1b[0m\n", 2, id="a control character"),
        pytest.param(b'a: 1\npassword: "s3cret\\U99999999"\n', 2, id="an escape past Unicode"),
        pytest.param(b'a: 1\npassword: "s3cret\\ud800"\n', 2, id="half a character"),
        pytest.param(b"a: " + b"[" * 100_000, 1, id="nested without end"),
        pytest.param(b"a: 1\n---\ns3cret\n", 3, id="no mapping"),
        pytest.param(b"a: &a [*a]\n", 1, id="an alias of itself"),
        pytest.param(b" " * (limits.MANIFEST_BYTES + 1), 1, id="past the limit"),
    ],
)
def test_an_unreadable_file_gives_its_line_and_none_of_its_text(content, line):
    with pytest.raises(manifests.Unreadable) as raised:
        manifests.load(content)
    assert raised.value.line == line
    assert "s3cret" not in str(raised.value)


def test_an_empty_file_has_no_manifest(saved):
    assert manifests.load(saved("")) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param("a: 集群\nb: \x1b[0m\n", "U+001B: remove it", id="a colour code"),
        pytest.param("a: 集群\n\tb: 1\n", "Indent with spaces", id="a tab"),
        pytest.param("a:\N{NO-BREAK SPACE}1\nb: 1\n", "Line 1 has a no-break space", id="a no-break space"),
    ],
)
def test_a_fault_gets_the_same_line_and_fix_however_the_file_was_saved(saved, text, said):
    with pytest.raises(manifests.Unreadable) as raised:
        manifests.load(saved(text))
    assert raised.value.line == 2
    assert said in str(raised.value)


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_is_refused_and_never_guessed(encoding):
    with pytest.raises(manifests.Unreadable, match=r"save .* UTF-8|not UTF-8: save it"):
        manifests.load("a: 1\nb: 5° x\n".encode(encoding))

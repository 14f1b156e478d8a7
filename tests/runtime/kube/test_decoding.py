import json

import pytest

from doris_admin_operator.runtime.kube import decoding


def nested(levels, inner="1"):
    return '[{"a":' * levels + inner + "}]" * levels


@pytest.mark.parametrize("levels", [150, 5000])
def test_only_what_is_too_deep_is_cut_and_brackets_in_text_do_not_count(levels):
    text = json.dumps('"[[{\\' * 300 + "密\\")
    deep = nested(levels, text)
    found = decoding.decoded(f"[{text},{deep},{deep},{text}]".encode())
    cut = json.loads(nested(49, json.dumps([decoding.CUT])))
    assert found == [json.loads(text), cut, cut, json.loads(text)]


@pytest.mark.parametrize("text", ["", "<html>", '{"a":', "[" * 300, nested(200)[:-1], nested(200) + "]", '"\\' * 9999])
def test_what_is_not_json_stays_an_error(text):
    with pytest.raises(ValueError):
        decoding.decoded(text.encode())

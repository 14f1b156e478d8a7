"""Text from a cluster neither steers the terminal, nor reorders or hides what it shows."""

import json

import pytest
import yaml

from doris_admin_operator.cli.plugin import failure, output

BIDI = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
UNSEEN = "\u00ad\u180e\u200b\u200c\u200d\u2060\u2064\ufeff\ufff9\U000e0001\U000e0041"
CONTROLS = "\x00\x07\x08\r\x7f\x85\x9b\u2028\u2029"


@pytest.mark.parametrize("character", BIDI + UNSEEN + CONTROLS, ids=lambda each: f"U+{ord(each):04X}")
def test_it_is_shown_as_a_question_mark_or_escaped(character, capsys):
    text = f"a{character}b"
    assert output.plain(text) == "a?b"
    output.show([text])
    failure.Failure(text).show()
    assert tuple(capsys.readouterr()) == ("a?b\n", "error: a?b\n")
    for form, load in ("json", json.loads), ("yaml", yaml.safe_load):
        written = output.serialized({"text": text}, form)
        assert character not in written
        assert load(written) == {"text": text}


def test_every_script_and_our_own_layout_pass():
    text = "销售 מכירות مبيعات e\u0301\u00a0\u3000🙂\tx\n"
    assert output.plain(text) == text
    assert output.plain("\x1b[2J") == "?[2J"

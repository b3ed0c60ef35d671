import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import jsontext

ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"])) | st.just("Bot\ud83d")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_TEXT, inner, max_size=3),
)


@given(VALUES)
def test_any_value_goes_round_as_one_line_of_ascii(value):
    text = jsontext.dumps(value)
    assert text.isascii() and "\n" not in text
    assert jsontext.loads(text) == value
    plain = jsontext.dumps_plain([value])
    assert plain.isascii() and plain.splitlines() == [plain]
    assert jsontext.loads(plain) == [value]


@pytest.mark.parametrize(
    "text",
    [
        "-0",
        "-0.0",
        "1.0",
        "1E2",
        "1e999",
        "1e-999",
        "9" * 30,
        "-" + "9" * 19,
        '{"a":1,"a":2}',
        '"\\ud83d"',
        '"\ud83d"',
        '"\\ud83d\\u0041"',
        " [\r\n] ",
    ],
    ids=ascii,
)
def test_an_odd_value_is_read_as_the_standard_library_reads_it(text):
    assert repr(jsontext.loads(text)) == repr(json.loads(text))


@pytest.mark.parametrize(
    "text",
    ["", "{", "[1,]", "{} {}", "NaN", "[-Infinity]", "[" * 200_000, "9" * 5000],
    ids=lambda text: text[:12],
)
def test_what_is_not_json_raises_one_kind_of_error(text):
    with pytest.raises(jsontext.BadJson):
        jsontext.loads(text)
    assert jsontext.loads_object(text) is None


def test_msgspecs_refusal_need_not_be_a_value_error(monkeypatch):
    class DecodeError(Exception):
        """As in msgspec 0.19."""

    def refuse(_):
        raise DecodeError

    monkeypatch.setattr(msgspec, "DecodeError", DecodeError)
    monkeypatch.setattr(msgspec.json, "decode", refuse)
    assert jsontext.loads('"\\ud83d"') == "\ud83d"
    assert jsontext.loads_object("{") is None


@pytest.mark.parametrize("text", ["[]", "null", "7", '"{}"'])
def test_content_must_be_an_object(text):
    assert jsontext.loads_object(text) is None


@pytest.mark.parametrize(("depth", "is_read"), [(64, True), (65, False)])
def test_the_depth_limit_is_exact(depth, is_read):
    text = '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"
    assert (jsontext.loads_object(text) is not None) == is_read


def test_values_can_be_read_one_after_another():
    assert jsontext.loads_from('[1]{"a":2} ', 3) == ({"a": 2}, 10)
    with pytest.raises(jsontext.BadJson):
        jsontext.loads_from("[1]]", 3)

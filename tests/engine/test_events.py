import hashlib
import json

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.events import MAX_EVENT_BYTES, BadEvent, committed_work, is_genuine, parse, serialise, verify
from tests.support.matches import START, key

EVENT = key("author").sign(1, [["g", "a"], ["g", ""], ["g", "b"], ["g", "a"]], "hello", START)
FIELDS = msgspec.to_builtins(EVENT)


def test_a_signed_event_parses_and_verifies_whatever_else_it_carries():
    assert parse(FIELDS | {"relay": "extra"}) == EVENT
    assert is_genuine(EVENT)


@pytest.mark.parametrize("sig", [EVENT.sig.upper(), EVENT.sig[:64].upper() + EVENT.sig[64:]])
def test_e1_a_signature_in_any_case_gives_the_same_event(sig):
    assert sig != EVENT.sig
    assert parse(FIELDS | {"sig": sig}) == EVENT


@pytest.mark.parametrize(
    "change",
    [
        {"sig": "G" * 128},
        {"pubkey": EVENT.pubkey.upper()},
        {"id": EVENT.id.upper()},
        {"id": EVENT.id + "\n"},
        {"id": "\ud83d" * 64},
        {"pubkey": EVENT.pubkey[:-2]},
        {"sig": EVENT.id},
        {"created_at": -1},
        {"created_at": 2**63},
        {"created_at": "1"},
        {"created_at": 1.5},
        {"kind": True},
        {"kind": 65536},
        {"tags": ["g"]},
        {"tags": [["g", ["a"]]]},
        {"tags": [["n", 1e999]]},
        {"tags": [["n", -1e999]]},
        {"content": None},
    ],
)
def test_a_wrong_shape_is_malformed(change):
    with pytest.raises(BadEvent, match="malformed"):
        parse(FIELDS | change)


@pytest.mark.parametrize("value", [None, [], "event", {}, {"\ud83d": 1}])
def test_other_values_are_malformed(value):
    with pytest.raises(BadEvent, match="malformed"):
        parse(value)


@pytest.mark.parametrize(
    "change",
    [{"content": "bye"}, {"kind": 2}, {"created_at": 1}, {"tags": []}, {"pubkey": key("other").pubkey}],
)
def test_e1_the_id_covers_every_field(change):
    with pytest.raises(BadEvent, match="the id"):
        verify(replace(EVENT, **change))


@pytest.mark.parametrize("pubkey", [key("other").pubkey, "0" * 64, "f" * 64])
def test_e1_a_right_id_does_not_excuse_the_signature(pubkey):
    digest = hashlib.sha256(serialise(pubkey, START, 1, EVENT.tags, "hello")).hexdigest()
    with pytest.raises(BadEvent, match="signature"):
        verify(replace(EVENT, id=digest, pubkey=pubkey))


def test_the_hashed_bytes_are_javascripts():
    written = serialise("p", 1, 2, [["g", "x", 5, None]], '\n\x01\x7f"\\/é\u2028😀\ud83d')
    assert written == '[0,"p",1,2,[["g","x",5,null]],"\\n\\u0001\x7f\\"\\\\/é\u2028😀\\ud83d"]'.encode()


@given(
    st.text(),
    st.lists(st.lists(st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text())),
)
@example("".join(map(chr, range(0x2030))), [[2**64, 1e-7, 1e22]])
@example("".join(map(chr, range(0x2030))), [[2**64]])
def test_the_quick_way_to_the_hashed_bytes_agrees_with_the_plain_one(content, tags):
    plain = json.dumps([0, "p", 1, 2, tags, content], separators=(",", ":"), ensure_ascii=False)
    assert serialise("p", 1, 2, tags, content) == plain.encode()


def test_an_oversized_event_is_refused():
    with pytest.raises(BadEvent, match="oversized"):
        verify(key("author").sign(1, [], "x" * MAX_EVENT_BYTES, START))


def test_e2_tags():
    assert (EVENT.tag("g"), EVENT.tag("p"), EVENT.tag_values("g")) == ("a", None, ["a", "b"])
    odd = parse(FIELDS | {"tags": [[], ["g"], ["g", "x", 5], ["p", 5]]})
    assert (odd.tag("g"), odd.tag("p"), odd.tag_values("p")) == ("x", None, [])


@pytest.mark.parametrize(
    ("tag", "bits"),
    [(["nonce", "1", "20"], 20), (["nonce", "1", "30"], 23), (["nonce", "1"], 0), (["nonce", "1", "x"], 0)],
)
def test_work_is_the_lesser_of_what_is_promised_and_what_is_done(tag, bits):
    assert committed_work(replace(EVENT, id="000001" + "f" * 58, tags=[tag])) == bits

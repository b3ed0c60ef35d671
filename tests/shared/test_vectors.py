"""Our ids, signatures, bech32 and NIP-04 against other implementations' test vectors."""

import csv
import json
from base64 import b64decode
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from arbiter.keys import Key
from arbiter.nostr import nip19
from engine import nip04
from engine.events import is_genuine, parse, signature_holds

pytestmark = pytest.mark.shared


def vectors(shared, name):
    return json.loads((shared / "vectors" / name).read_text())


@pytest.fixture(scope="module")
def bip340(shared):
    return list(csv.DictReader((shared / "vectors/bip340-test-vectors.csv").read_text().splitlines()))


def test_bip340_verification(bip340):
    assert {row["verification result"] for row in bip340} == {"TRUE", "FALSE"}
    for row in bip340:
        message, signature = bytes.fromhex(row["message"]), bytes.fromhex(row["signature"])
        holds = signature_holds(row["public key"].lower(), message, signature)
        assert holds == (row["verification result"] == "TRUE"), row["index"]


def test_bip340_signing(bip340, monkeypatch):
    """`Key.sign` is given the vector's message as the event's hash, and its randomness."""
    rows = [row for row in bip340 if row["secret key"] and len(row["message"]) == 64]
    assert len(rows) == 4
    for row in rows:
        key = Key(bytes.fromhex(row["secret key"]))
        message, randomness = bytes.fromhex(row["message"]), bytes.fromhex(row["aux_rand"])
        monkeypatch.setattr(
            "arbiter.keys.hashlib", Mock(**{"sha256.return_value.digest.return_value": message})
        )
        monkeypatch.setattr("arbiter.keys.secrets", Mock(**{"token_bytes.return_value": randomness}))
        event = key.sign(1, [], "", 0)
        assert (event.pubkey, event.sig) == (row["public key"].lower(), row["signature"].lower())


def test_nip19(shared):
    public, secret, profile = vectors(shared, "nip19.json")
    assert nip19.npub(public["hex"]) == public["bech32"]
    assert nip19.to_hex(public["bech32"]) == public["hex"]
    assert nip19.nsec_to_hex(secret["bech32"]) == secret["hex"]
    assert nip19.to_hex(profile["bech32"]) == profile["pubkey"]


@pytest.mark.parametrize("name", ["signed-events-from-test-suites.json", "generated-unicode-events.json"])
def test_signed_events_verify_and_altered_ones_do_not(shared, name):
    events = [parse(entry["event"]) for entry in vectors(shared, name)]
    assert events
    for event in events:
        assert is_genuine(event), event.id
        assert not is_genuine(replace(event, content=event.content + " "))


def test_nip04_agrees_with_other_implementations(shared):
    nip04_vectors = vectors(shared, "nip04.json")
    assert nip04_vectors
    for vector in nip04_vectors:
        key = nip04.conversation_key(bytes.fromhex(vector["sk1"]), vector["pk2"])
        assert key == nip04.conversation_key(bytes.fromhex(vector["sk2"]), vector["pk1"])
        assert key.hex() == vector["conversation_key_derived"]
        assert nip04.decrypt(key, vector["ciphertext"]) == vector["plaintext"]
        iv = b64decode(vector["ciphertext"].partition("?iv=")[2])
        assert nip04.encrypt(key, vector["plaintext"], iv) == vector["ciphertext"]

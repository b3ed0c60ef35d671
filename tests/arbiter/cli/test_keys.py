import json

from arbiter.nostr import nip19
from tests.support.cli import arbiter


def test_npub_prints_the_public_key_alone(tmp_path):
    key_file = tmp_path / "key.json"
    pubkey = nip19.to_hex(arbiter("keygen", "--sk-file", key_file).stdout.strip())
    assert arbiter("npub", "--sk-file", key_file).stdout == f"{nip19.npub(pubkey)}\n"
    assert json.loads(arbiter("npub", "--sk-file", key_file, "--json").stdout)["pubkey"] == pubkey
    assert arbiter("npub", "--sk-file", tmp_path / "missing").exit_code == 2

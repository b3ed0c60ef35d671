import json
import traceback

import nostr_sdk
import pytest
from click.testing import CliRunner

from arbiter.cli import main
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.nip19 import npub
from engine.events import committed_work, is_genuine
from tests.support.matches import START, key

KEY = key("owner")
HEX = KEY.secret.hex()
NSEC = nostr_sdk.SecretKey.parse(HEX).to_bech32()


@pytest.mark.parametrize(
    "text",
    [
        HEX,
        f"\ufeff{HEX.upper()}\r\n",
        f"\n\n {NSEC}\r\n\r\n",
        NSEC.upper(),
        json.dumps({"sk_hex": HEX}),
        "\ufeff" + json.dumps({"name": "bot", "sk_hex": HEX}, indent=2).replace("\n", "\r\n"),
    ],
)
def test_key_files_as_people_write_them(tmp_path, text):
    (tmp_path / "key").write_bytes(text.encode())
    assert Key.load(tmp_path / "key").pubkey == KEY.pubkey


@pytest.mark.parametrize(
    "content",
    [
        b"",
        HEX[:-1].encode(),
        f"{HEX} {HEX}".encode(),
        NSEC[:-1].encode(),
        f'{{"sk_hex": "{HEX}"'.encode(),
        f'{{"secret": "{HEX}"}}'.encode(),
        f'{{"sk_hex": "{NSEC}\\ud83d"}}'.encode(),
        HEX.encode("utf-16"),
        npub(KEY.pubkey).encode(),
        b"0" * 64,
        b"f" * 64,
    ],
)
def test_a_bad_key_file_is_named_and_never_quoted(tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    with pytest.raises(ArbiterError, match="key is not a key file") as caught:
        Key.load(tmp_path / "key")
    shown = "".join(traceback.format_exception(caught.value))
    assert HEX[:16] not in shown and NSEC[:16] not in shown


def test_a_missing_key_file_points_to_keygen(tmp_path):
    with pytest.raises(ArbiterError, match="arbiter keygen"):
        Key.load(tmp_path / "none")


def test_a_key_does_not_print_its_secret():
    assert KEY.pubkey in repr(KEY) and HEX not in repr(KEY)


def test_keygen_writes_a_private_file_once(tmp_path):
    path = tmp_path / "new" / "key.json"
    made = CliRunner().invoke(main, ["keygen", "--sk-file", str(path), "--json"])
    saved = Key.load(path)
    assert json.loads(made.stdout) == {
        "sk_file": str(path),
        "pubkey": saved.pubkey,
        "npub": npub(saved.pubkey),
    }
    assert path.stat().st_mode & 0o777 == 0o600
    again = CliRunner().invoke(main, ["keygen", "--sk-file", str(path)])
    assert (again.exit_code, Key.load(path).pubkey) == (2, saved.pubkey)
    assert "File exists" in again.stderr


@pytest.mark.parametrize("bits", [1, 10])
def test_proof_of_work_is_done_and_committed_to(bits):
    event = KEY.sign(0, [["t", "x"]], '{"name":"Bot\ud83d"}', START, work_bits=bits)
    assert is_genuine(event)
    assert int(event.id, 16) < 1 << 256 - bits
    assert committed_work(event) == bits


def test_another_implementation_accepts_our_signature():
    event = KEY.sign(1, [["t", "é"]], "line\n😀", START)
    fields = {name: getattr(event, name) for name in event.__struct_fields__}
    assert nostr_sdk.Event.from_json(json.dumps(fields)).verify()

import nostr_sdk
import pytest

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from tests.support.matches import key

HEX = key("someone").pubkey
NPUB = nip19.npub(HEX)
NSEC = nostr_sdk.SecretKey.parse(key("someone").secret.hex()).to_bech32()
EVENT_ID, PUBKEY = nostr_sdk.EventId.parse(HEX), nostr_sdk.PublicKey.parse(HEX)


@pytest.mark.parametrize(
    "text",
    [
        HEX,
        f" {HEX.upper()}\n",
        NPUB,
        f"nostr:{NPUB}",
        NPUB.upper(),
        EVENT_ID.to_bech32(),
        nostr_sdk.Nip19Event(EVENT_ID, nostr_sdk.PublicKey.parse(key("author").pubkey)).to_bech32(),
        nostr_sdk.Nip19Profile(PUBKEY).to_bech32(),
    ],
)
def test_every_form_gives_the_hex(text):
    assert nip19.to_hex(text) == HEX


@pytest.mark.parametrize(
    "text",
    [
        "",
        HEX[:-1],
        NPUB[:-1],
        NPUB + "q",
        "npub1",
        "note1\ud83d",
        "nevent1qq",
        "naddr1qq",
        "npub1" + "q" * 9000,
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_anything_else_is_a_one_line_error(text):
    with pytest.raises(ArbiterError, match=r"^not a[^\n]*$"):
        nip19.to_hex(text)


@pytest.mark.parametrize("text", [NSEC, f"nostr:{NSEC}"])
def test_a_secret_key_is_refused_and_not_repeated(text):
    with pytest.raises(ArbiterError, match="secret key") as caught:
        nip19.to_hex(text)
    assert NSEC[5:20] not in str(caught.value)


@pytest.mark.parametrize("pubkey", ["0" * 64, "f" * 64])
def test_a_key_off_the_curve_can_still_be_shown(pubkey):
    assert nip19.to_hex(nip19.npub(pubkey)) == pubkey


def test_a_short_npub_keeps_both_ends():
    start, end = nip19.short_npub(HEX).split("…")
    assert (start, end) == (NPUB[:10], NPUB[-4:])

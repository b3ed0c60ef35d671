"""Ids and keys as people paste them (NIP-19). nostr-sdk is slow to load, so plain hex does without it."""

from functools import lru_cache

from arbiter.errors import ArbiterError
from engine.events import is_hex32

_MAX_LENGTH = 5000  # NIP-19's own limit.


def to_hex(text: str) -> str:
    """An id or public key given as hex, npub, nprofile, note or nevent, with or without `nostr:`."""
    text = text.strip().lower().removeprefix("nostr:")
    if is_hex32(text):
        return text
    if text.startswith("nsec1"):
        raise ArbiterError("that is a secret key: keep it private, and give the npub instead")

    import nostr_sdk

    readers = {
        "npub": nostr_sdk.PublicKey.parse,
        "nprofile": lambda text: nostr_sdk.Nip19Profile.from_bech32(text).public_key(),
        "note": nostr_sdk.EventId.parse,
        "nevent": lambda text: nostr_sdk.Nip19Event.from_bech32(text).event_id(),
    }
    reader = readers.get(text.partition("1")[0])
    if reader is None or len(text) > _MAX_LENGTH or not text.isascii():
        raise ArbiterError("not an id or key: give 64 hex digits, or an npub, note or nevent")
    try:
        return str(reader(text).to_hex())
    except nostr_sdk.NostrSdkError:
        raise ArbiterError(f"not a valid {text.partition('1')[0]}: check that it was copied whole") from None


@lru_cache(maxsize=4096)
def npub(pubkey: str) -> str:
    import nostr_sdk

    return str(nostr_sdk.PublicKey.parse(pubkey).to_bech32())


def short_npub(pubkey: str) -> str:
    whole = npub(pubkey)
    return f"{whole[:10]}…{whole[-4:]}"


def nsec_to_hex(nsec: str) -> str:
    import nostr_sdk

    try:
        return str(nostr_sdk.SecretKey.parse(nsec).to_hex())
    except nostr_sdk.NostrSdkError:
        raise ValueError("not a valid nsec") from None

"""Nostr events (NIP-01): their shape, their id and their signature.

`parse` checks the shape and `verify` the id and signature (E1). They are apart so that a reader can
drop what it already holds before it pays for a signature check. Judges take verified events only.
"""

import hashlib
import json
import re
import sys
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, TypeGuard

import msgspec
from coincurve import PublicKeyXOnly

from engine.jsontext import means

DELETION = 5  # NIP-09.
MAX_EVENT_BYTES = 128 * 1024  # Twice what strfry accepts.
MAX_DATE = 2**37  # The year 6325: any date up to it can be shown.
# An event dated in milliseconds is read, so that its author can be told that it is `far-future` (E3).
MAX_CREATED_AT = 2**44

# 1e999 is read as infinity, which could be stored but never read again.
_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
# NIP-01 asks for strings, but strfry passes ["g","x",5], and a move must not be lost for that.
Tag = list[str | int | _Finite | bool | None]
Filter = dict[str, Any]

_HEX_32 = re.compile(r"[0-9a-f]{64}")
_SIGNATURE = re.compile(r"[0-9a-fA-F]{128}")
_as_javascript = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False)


class BadEvent(ValueError):
    """A value that is not a well-formed, correctly signed event."""


class Event(msgspec.Struct, frozen=True, gc=False):
    """A signed Nostr event, as NIP-01 has it."""

    id: Annotated[str, means("The SHA-256 of the event, in hex.")]
    pubkey: Annotated[str, means("The signer's key, in hex.")]
    created_at: Annotated[
        int, msgspec.Meta(ge=0, le=MAX_CREATED_AT), means("The date that the signer gave it.")
    ]
    kind: Annotated[
        int,
        msgspec.Meta(ge=0, le=65535),
        means("What sort of event it is, such as 4424 for a Gomoku result."),
    ]
    tags: Annotated[list[Tag], means("Each is a list of a name and its values.")]
    content: Annotated[str, means("The signer's own text.")]
    sig: Annotated[str, means("The Schnorr signature of the id, in hex.")]

    def tag(self, name: str) -> str | None:
        """The value of the first tag of this name. An empty value is no tag (E2)."""
        for tag in self.tags:
            if len(tag) > 1 and tag[0] == name and tag[1] != "":
                return tag[1] if isinstance(tag[1], str) else None
        return None

    def tag_values(self, name: str) -> list[str]:
        """The distinct values of every tag of this name."""
        values = {}
        for tag in self.tags:
            if len(tag) > 1 and tag[0] == name and isinstance(tag[1], str) and tag[1]:
                values[tag[1]] = True
        return list(values)


def is_hex32(value: object) -> TypeGuard[str]:
    """Whether this is an id or a public key as events write them."""
    return isinstance(value, str) and _HEX_32.fullmatch(value) is not None


def parse(value: object) -> Event:
    try:
        event = msgspec.convert(value, Event)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadEvent(f"malformed event: {error}") from None
    if not (_HEX_32.fullmatch(event.id) and _HEX_32.fullmatch(event.pubkey)):
        raise BadEvent("malformed event: id and pubkey must each be 64 lower-case hex digits")
    if not _SIGNATURE.fullmatch(event.sig):
        raise BadEvent("malformed event: sig must be 128 hex digits")
    # The id does not cover `sig`, so copies in either case are one event, and must compare equal (E1).
    sig = event.sig.lower()
    return event if sig == event.sig else msgspec.structs.replace(event, sig=sig)


def serialise(pubkey: str, created_at: int, kind: int, tags: list[Tag], content: str) -> bytes:
    """The bytes that an id hashes: what JSON.stringify writes, lone surrogates included."""
    fields = [0, pubkey, created_at, kind, tags, content]
    # msgspec is several times quicker, but refuses lone surrogates and has its own way with exponents.
    if float not in map(type, chain.from_iterable(tags)):
        with suppress(UnicodeEncodeError):
            return msgspec.json.encode(fields)
    return _as_javascript.encode(fields).encode("utf-8", "backslashreplace")


def verify(event: Event) -> None:
    """Raise BadEvent unless the id and the signature are right."""
    signed = serialise(event.pubkey, event.created_at, event.kind, event.tags, event.content)
    if len(signed) > MAX_EVENT_BYTES:
        raise BadEvent(f"oversized event: over {MAX_EVENT_BYTES // 1024} KiB")
    digest = hashlib.sha256(signed).digest()
    if digest.hex() != event.id:
        raise BadEvent("forged event: the id is not the hash of its fields")
    if not signature_holds(event.pubkey, digest, bytes.fromhex(event.sig)):
        raise BadEvent("forged event: the signature is wrong")


def is_genuine(event: Event) -> bool:
    try:
        verify(event)
    except BadEvent:
        return False
    return True


def signature_holds(pubkey: str, message: bytes, signature: bytes) -> bool:
    """BIP-340 verification."""
    point = _curve_point(pubkey)
    return point is not None and point.verify(signature, message)


@lru_cache(maxsize=4096)
def _curve_point(pubkey: str) -> PublicKeyXOnly | None:
    if not is_hex32(pubkey):  # coincurve reads 32 bytes whatever it is given.
        return None
    try:
        return PublicKeyXOnly(bytes.fromhex(pubkey))
    except ValueError:
        return None


def committed_work(event: Event) -> int:
    """The bits of NIP-13 work that the id has and the `nonce` tag commits to."""
    for tag in event.tags:
        if len(tag) > 2 and tag[0] == "nonce" and re.fullmatch(r"[0-9]{1,3}", str(tag[2])):
            target = int(str(tag[2]))
            return min(target, 256 - int(event.id, 16).bit_length())
    return 0

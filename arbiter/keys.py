"""Secret keys: key files, signing and proof of work. No message here ever quotes a key."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, cast

from coincurve import PrivateKey

from arbiter.errors import ArbiterError
from arbiter.mining import NonceSearch
from arbiter.nostr import nip19
from engine import jsontext
from engine.events import Event, Tag, is_hex32, serialise

_MAX_KEY_FILE_BYTES = 64 * 1024


class Key:
    """A secret key, which signs events."""

    def __init__(self, secret: bytes) -> None:
        self._key = PrivateKey(secret)
        self.pubkey = self._key.public_key_xonly.format().hex()

    def __repr__(self) -> str:
        return f"<Key of {self.pubkey}>"

    @property
    def secret(self) -> bytes:
        return self._key.secret

    @classmethod
    def generate(cls) -> Self:
        return cls(PrivateKey().secret)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a key file that holds `{"sk_hex": …}`, 64 hex digits or an nsec."""
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                text = file.read(_MAX_KEY_FILE_BYTES).strip()
            content = jsontext.loads_object(text)
            text = str(content.get("sk_hex") if content else text).strip().lower()
            secret = nip19.nsec_to_hex(text) if text.startswith("nsec1") else text
            if not is_hex32(secret):
                raise ValueError
            return cls(bytes.fromhex(secret))
        except OSError as error:
            raise ArbiterError(
                f"cannot read the key file {path} ({error.strerror}): make one with `arbiter keygen`"
            ) from None
        except ValueError:
            raise ArbiterError(
                f'{path} is not a key file: it must hold {{"sk_hex": "…"}}, 64 hex digits or an nsec'
            ) from None

    @classmethod
    def load_or_make(cls, path: Path) -> Self:
        if not os.path.lexists(path):
            cls.generate().save(path)
        return cls.load(path)

    def save(self, path: str | Path) -> None:
        """Write a new key file that only its owner can read. An existing file is never replaced."""
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(jsontext.dumps({"sk_hex": self.secret.hex()}) + "\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise ArbiterError(
                f"cannot make the key file {path} ({error.strerror}): choose another path"
            ) from None

    def sign(
        self, kind: int, tags: Iterable[Sequence[str]], content: str, created_at: int, work_bits: int = 0
    ) -> Event:
        """Sign an event, after mining `work_bits` of NIP-13 work for it."""
        all_tags: list[Tag] = [list(tag) for tag in tags]
        if work_bits:
            search = nonce_search(self.pubkey, kind, all_tags, content, created_at, work_bits)
            all_tags.append(list(search.tag(search.run())))
        digest = hashlib.sha256(serialise(self.pubkey, created_at, kind, all_tags, content)).digest()
        signature = self._key.sign_schnorr(digest, secrets.token_bytes(32))
        return Event(digest.hex(), self.pubkey, created_at, kind, all_tags, content, signature.hex())


def nonce_search(
    pubkey: str, kind: int, tags: Iterable[Sequence[object]], content: str, created_at: int, bits: int
) -> NonceSearch:
    """The search for a `nonce` tag to put after these tags."""
    marker = secrets.token_hex(16)
    all_tags = cast(list[Tag], [*tags, ["nonce", marker, str(bits)]])
    head, tail = serialise(pubkey, created_at, kind, all_tags, content).split(marker.encode())
    return NonceSearch(head, tail, bits)

"""HTTP requests authorised by a Nostr key (NIP-98), for the client and the server.

The header holds a signed event that names the URL, the method and the hash of the body. It can be
replayed for a minute, but only to make the very same request.
"""

import hashlib
from base64 import b64decode, b64encode
from urllib.parse import urlsplit

from arbiter.errors import ArbiterError
from arbiter.keys import Key
from engine import jsontext
from engine.events import parse, verify

HTTP_AUTH = 27235
MAX_AGE_S = 60
_DEFAULT_PORTS = {"http": 80, "https": 443}


def authorisation(signer: Key, url: str, method: str, body: bytes, now: float) -> str:
    """The value of the `Authorization` header."""
    tags = [["u", url], ["method", method.upper()], ["payload", hashlib.sha256(body).hexdigest()]]
    return "Nostr " + b64encode(jsontext.dumps(signer.sign(HTTP_AUTH, tags, "", int(now))).encode()).decode()


def authorised_key(header: str, url: str, method: str, body: bytes, now: float) -> str:
    """The public key that signed for this request. Raises ArbiterError, naming the cause, if none did."""
    scheme, _, token = header.strip().partition(" ")
    if scheme.lower() != "nostr":
        raise ArbiterError("the request needs an `Authorization: Nostr …` header (NIP-98)")
    try:
        event = parse(jsontext.loads(b64decode(token + "==").decode()))  # Some clients leave out the padding.
        verify(event)
    except ValueError as error:
        raise ArbiterError(f"the authorisation is not a signed event in base64 ({error})") from None
    if event.kind != HTTP_AUTH:
        raise ArbiterError(f"the authorisation must be of kind {HTTP_AUTH}")
    if abs(event.created_at - now) > MAX_AGE_S:
        raise ArbiterError(f"the authorisation is dated over {MAX_AGE_S} s from now: check your clock")
    if not _is_same_url(event.tag("u") or "", url):
        raise ArbiterError(f"the authorisation's `u` tag must be {url}")
    if (event.tag("method") or "").upper() != method.upper():
        raise ArbiterError(f"the authorisation's `method` tag must be {method.upper()}")
    if event.tag("payload") != hashlib.sha256(body).hexdigest():
        raise ArbiterError("the authorisation's `payload` tag must be the hex SHA-256 of the body")
    return event.pubkey


def _is_same_url(signed: str, asked: str) -> bool:
    """HTTP clients drop a default port and change the host's case between the signing and the request."""
    try:
        first, second = (
            (url.scheme, url.hostname, url.port or _DEFAULT_PORTS.get(url.scheme), url.path, url.query)
            for url in map(urlsplit, (signed, asked))
        )
    except ValueError:
        return False
    return first == second

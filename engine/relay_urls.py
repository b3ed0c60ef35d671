"""What a relay is called.

A relay's URL may hold a password or a token, so only the relay gets it. Everything else knows the relay
by its *public name*: `wss://user:password@host/nostr?token=secret` is called `wss://host/nostr`.

A token can stand in the path too, and can look like any word. So a path is shown only if it is made of the
words that relays commonly use, and a digest takes the place of any other: `wss://host/hidden-3fa2c1`. Relays
on one host then keep their own names, and so their own proof of reading.
"""

import hashlib
import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import unquote, urlsplit

_PARTS = re.compile(r"(?P<scheme>[^:/?#]+://)(?:[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)")
_URL_IN_TEXT = re.compile(r"\b(?:ws|http)s?://\S*[^\s'\"`),;:.]", re.IGNORECASE)
_HIDDEN = "/hidden-"
# The store keeps proof of reading by name, so a change to these words or to the digest loses some.
_COMMON_WORD = re.compile(
    r"[a-z]{0,4}|[a-z]?\d\d?|nostr|relay\d?|nostrrelay|(?:web)?socket|inbox|outbox|public|private"
    r"|strfry|agents?|(?:agent-?)?commons|arbiter|games|gomoku|werewolf|hidden-[0-9a-f]{6}",
    re.IGNORECASE | re.ASCII,
)
_DIGEST_ROUNDS = 100_000  # So that testing a guess against the digest is no quicker than asking the relay.
_SHORTEST_SECRET = 5  # To blank a value such as `1` or `true` would only garble the text.


def address(url: str) -> str:
    """Without its login and its query, but with its whole path."""
    return _respelt(url, lambda _, path: path)


def public_name(url: str) -> str:
    """No part of a query is kept, since we cannot tell which are secret. A name is its own name."""
    return _respelt(url, lambda origin, path: _HIDDEN + _digest(origin, path.rstrip("/")))


def without_hidden_path(name: str) -> str:
    """The nearest thing to a public name that a visitor can dial."""
    return name.rpartition(_HIDDEN)[0] if urlsplit(name).path.startswith(_HIDDEN) else name


def _respelt(url: str, for_secret_path: Callable[[str, str], str]) -> str:
    parts = _PARTS.match(url.strip())
    if parts is None:
        return url
    origin = (parts["scheme"] + parts["host"]).lower()
    path = parts["path"] if parts["path"].strip("/") else ""  # A server may tell /nostr/ from /nostr.
    return origin + (for_secret_path(origin, path) if _unusual_words(path) else path)


def _unusual_words(path: str) -> list[str]:
    return [word for word in path.split("/") if not _COMMON_WORD.fullmatch(word)]


@lru_cache(maxsize=256)
def _digest(origin: str, path: str) -> str:
    secret, salt = (text.encode(errors="backslashreplace") for text in (path, origin))
    return hashlib.pbkdf2_hmac("sha256", secret, salt, _DIGEST_ROUNDS, dklen=3).hex()


def without_url_secrets(text: str) -> str:
    """For a message that may quote any relay's URL, also in the http:// form in which it is dialled."""
    return _URL_IN_TEXT.sub(lambda url: _respelt(url[0], lambda *_: "/..."), text)


def without_secrets(text: str, url: str) -> str:
    """For what a relay or a library says about this URL, which may quote any part of it."""
    parts = urlsplit(url)
    values = (value or name for name, _, value in (pair.partition("=") for pair in parts.query.split("&")))
    secrets = {parts.password or parts.username or "", *values, *_unusual_words(parts.path)}
    text = without_url_secrets(text) if any(secrets) else text
    for secret in sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "...")
    return text


def without_last_slash(url: str) -> str:
    """`wss://host/nostr/` is dialled with its slash, but is the same relay as `wss://host/nostr`.

    The store keeps a relay's state under this spelling, which is the only one that release 1.0 knew.
    """
    start, mark, query = url.partition("?")
    return start.rstrip("/") + mark + query

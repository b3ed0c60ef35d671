"""What a relay is called.

A relay's URL may hold a password or a token, so only the socket gets it. Everything else knows the relay
by its *public name*: `wss://user:password@host/nostr?token=secret` is called `wss://host/nostr`.
"""

import re

_PARTS = re.compile(r"(?P<scheme>[^:/?#]+://)(?:[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)")
_URL_IN_TEXT = re.compile(r"\b(?:ws|http)s?://\S*[^\s'\"`),;:.]", re.IGNORECASE)


def public_name(url: str) -> str:
    """No part of a query is kept, since we cannot tell which are secret. A name is its own name."""
    parts = _PARTS.match(url.strip())
    if parts is None:
        return url
    path = parts["path"] if parts["path"].strip("/") else ""  # A server may tell /nostr/ from /nostr.
    return (parts["scheme"] + parts["host"]).lower() + path


def with_public_names(text: str) -> str:
    """For a message that may quote a relay's URL, also in the http:// form in which it is dialled."""
    return _URL_IN_TEXT.sub(lambda url: public_name(url[0]), text)


def without_last_slash(url: str) -> str:
    """`wss://host/nostr/` is dialled with its slash, but is the same relay as `wss://host/nostr`.

    The store keeps a relay's state under this spelling, which is the only one that release 1.0 knew.
    """
    address, mark, query = url.partition("?")
    return address.rstrip("/") + mark + query

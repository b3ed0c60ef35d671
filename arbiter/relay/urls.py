"""Relay addresses. The public relays are opt-in: nothing reaches them unless `commons` is named."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from arbiter.errors import ArbiterError
from engine.relay_urls import without_last_slash

COMMONS = ("wss://nos.lol", "wss://relay.primal.net", "wss://offchain.pub")
LOCAL_PORT = 7447
LOCAL = f"ws://127.0.0.1:{LOCAL_PORT}"


def resolve(names: Iterable[str]) -> list[str]:
    """The distinct URLs that `--relay` values name."""
    urls = (url for name in names for url in (COMMONS if name == "commons" else [_checked(name)]))
    first_spellings: dict[str, str] = {}
    for url in urls:
        first_spellings.setdefault(without_last_slash(url), url)
    return list(first_spellings.values())


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin(url: str) -> str:
    """What may be shown to anybody. A password or a token can stand in any other part of a relay's URL."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0:
            path = parts.path if parts.path.strip("/") else ""  # A server may tell /nostr/ from /nostr.
            return parts._replace(netloc=parts.netloc.lower(), path=path).geturl()
    except ValueError:
        pass
    raise ArbiterError(f"{url!r} is not a relay: give a ws:// or wss:// URL, or `commons`")

"""Relay addresses. The public relays are opt-in: nothing reaches them unless `commons` is named."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from arbiter.errors import ArbiterError

COMMONS = ("wss://nos.lol", "wss://relay.primal.net", "wss://offchain.pub")
LOCAL_PORT = 7447
LOCAL = f"ws://127.0.0.1:{LOCAL_PORT}"


def resolve(names: Iterable[str]) -> list[str]:
    """The distinct URLs that `--relay` values name."""
    urls = (url for name in names for url in (COMMONS if name == "commons" else [_checked(name)]))
    return list(dict.fromkeys(urls))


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
            return parts._replace(netloc=parts.netloc.lower(), path=parts.path.rstrip("/")).geturl()
    except ValueError:
        pass
    raise ArbiterError(f"{url!r} is not a relay: give a ws:// or wss:// URL, or `commons`")

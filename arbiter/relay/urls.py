"""Relay addresses. The public relays are opt-in: nothing reaches them unless `commons` is named."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from arbiter.errors import ArbiterError
from engine.relay_urls import address, public_name, without_last_slash

COMMONS = ("wss://nos.lol", "wss://relay.primal.net", "wss://offchain.pub")
LOCAL_PORT = 7447
LOCAL = f"ws://127.0.0.1:{LOCAL_PORT}"


def resolve(names: Iterable[str]) -> list[str]:
    """The distinct URLs that `--relay` values name. Show or store only their `public_name`."""
    urls = (url for name in names for url in (COMMONS if name == "commons" else [_checked(name)]))
    first_spellings: dict[str, str] = {}
    for url in urls:
        first = first_spellings.setdefault(without_last_slash(public_name(url)), url)
        if without_last_slash(first) != without_last_slash(url):
            raise ArbiterError(f"{public_name(url)} is given twice, with different passwords or queries")
    return list(first_spellings.values())


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _checked(url: str) -> str:
    """One with a login or a query stays as it was typed."""
    url = url.strip()
    may_hold_secret = "@" in url or "?" in url
    try:
        parts = urlsplit(url)
        is_misread = "@" in parts.path + parts.fragment and "@" not in parts.netloc and parts.port
        has_host = parts.hostname and "," not in parts.hostname and parts.port != 0
        if parts.scheme in ("ws", "wss") and has_host and not is_misread:
            return parts.scheme + url[len(parts.scheme) :] if may_hold_secret else address(url)
    except ValueError:
        pass
    if may_hold_secret:
        raise ArbiterError(
            "a relay's URL is not valid: give ws:// or wss://, and percent-encode any / ? or # in a password"
        )
    shown = public_name(url) if "://" in url else url.partition("/")[0]
    raise ArbiterError(f"{shown!r} is not a relay: give a ws:// or wss:// URL, or `commons`")

"""Dialling a relay: its path, and proxies."""

import socket

import pytest

from arbiter.relay import urls
from arbiter.relay.connection import connect
from arbiter.relay.socket import RelayError
from tests.support.refereeing import answering
from tests.support.relay import FaultyRelay


async def test_a_path_keeps_its_slash():
    async with FaultyRelay(path="/nostr/") as relay:
        (url,) = urls.resolve([relay.url, relay.url.rstrip("/")])
        async with connect(url) as connection:
            assert (await connection.query({"kinds": [1]})).size == 0


async def test_the_proxy_is_used_but_never_for_loopback(relay, monkeypatch):
    requests = []
    server, port = await answering(b"HTTP/1.1 403 Forbidden\r\n\r\n", requests)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a name was looked up"))
    for name in "HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy":
        monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
    for name in "NO_PROXY", "no_proxy":
        monkeypatch.delenv(name, raising=False)
    async with server:
        async with connect(relay.url):
            assert requests == []
        with pytest.raises(RelayError, match="403"):
            async with connect("wss://relay.invalid"):
                pass
    assert requests[0].startswith(b"CONNECT relay.invalid:443")

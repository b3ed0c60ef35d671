"""The match lookup against an earlier commit, and a bare aiohttp handler that answers with the same bytes."""

import asyncio
import json
import multiprocessing
import selectors
import socket
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from itertools import cycle

from aiohttp import web

from ops.benchmarks.bench import checkouts, compare, match_from, service_on
from tests.support.relay import FaultyRelay
from tests.support.waiting import free_port

_CONNECTIONS = 16
_ROUNDS = 9


def requests_a_second(
    port: int, paths: Sequence[str], seconds: float = 3, connections: int = _CONNECTIONS
) -> float:
    """A load generator so plain that it costs far less than the server."""
    requests = cycle(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode() for path in paths)
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(connections):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            selector.register(client, selectors.EVENT_READ, (client, bytearray()))
            client.sendall(next(requests))
        answered, began_at = 0, time.perf_counter()
        while time.perf_counter() - began_at < seconds:
            for ready, _ in selector.select(1):
                client, answer = ready.data
                answer += client.recv(1 << 20)
                if _is_whole(answer):
                    answered += 1
                    answer.clear()
                    client.sendall(next(requests))
        return answered / (time.perf_counter() - began_at)


def _is_whole(answer: bytearray) -> bool:
    assert answer.startswith(b"HTTP/1.1 200"), answer[:200]
    length_at = answer.index(b"Content-Length: ") + 16
    return len(answer) == answer.index(b"\r\n\r\n") + 4 + int(
        answer[length_at : answer.index(b"\r", length_at)]
    )


def _serve_bare(port: int, body: bytes) -> None:
    async def answer(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type="application/json")

    app = web.Application()
    app.router.add_get("/", answer)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


async def run(against: str) -> None:
    matches = [match_from(days_ago=10 + number / 100) for number in range(200)]
    paths = [f"/api/v1/matches/{match.id}" for match in matches]
    async with AsyncExitStack() as stack:
        relay = await stack.enter_async_context(FaultyRelay())
        relay.add(*(event for match in matches for event in match.events))
        targets = {}
        for name, code in stack.enter_context(checkouts(against)).items():
            service = await stack.enter_async_context(service_on(relay, code=code))
            targets[name] = service.port, paths
            if name == "now":
                body = json.dumps(await service.get(paths[0]), separators=(",", ":")).encode()
        targets["bare aiohttp"] = (port := free_port()), ["/"]
        server = multiprocessing.get_context("spawn").Process(target=_serve_bare, args=(port, body))
        server.start()
        stack.callback(server.terminate)
        await asyncio.sleep(4)
        rates: dict[str, list[float]] = {name: [] for name in targets}
        for _ in range(_ROUNDS):
            for name, target in targets.items():
                rates[name].append(await asyncio.to_thread(requests_a_second, *target, 1))
    compare(f"lookup of {len(body):,} B, requests/s", rates, ",.0f")

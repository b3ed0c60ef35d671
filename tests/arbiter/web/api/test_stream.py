import asyncio
import json
import select
import socket
from contextlib import ExitStack

import pytest

from arbiter.web.api.stream import LISTENERS
from arbiter.web.site import Limits
from tests.arbiter.web.commons import next_block, play
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.waiting import eventually


async def test_the_stream_brings_news_and_resumes(store, client):
    first, second, third = (Match(BLACK_WINS, START + n) for n in range(3))
    async with client.get("/api/v1/feed/stream") as live:
        beginning = (await next_block(live))["id"]
        play(store, first)
        told = await next_block(live)
    assert told["id"] == json.loads(told["data"])["id"] == f"rating:gomoku:{first.id}"
    play(store, second, third)

    for last_id, missed in ((told["id"], [second, third]), (beginning, [first, second, third])):
        async with client.get("/api/v1/feed/stream", headers={"Last-Event-ID": last_id}) as resumed:
            assert await next_block(resumed) == {"id": last_id}
            for match in missed:
                assert (await next_block(resumed))["id"] == f"rating:gomoku:{match.id}"


async def test_a_stream_that_cannot_resume_is_told_to_reset(store, client):
    play(store, Match(BLACK_WINS))
    for last_id in (f"rating:gomoku:{'0' * 64}", "é"):
        async with client.get("/api/v1/feed/stream", headers={"Last-Event-ID": last_id}) as response:
            assert (await next_block(response))["event"] == "reset"


async def test_streams_are_limited_and_end_at_shutdown(serve):
    client = await serve(limits=Limits(streams_a_client=1), rate_limit=100)
    async with client.get("/api/v1/feed/stream") as held:
        assert (await client.get("/api/v1/feed/stream")).status == 429
        await client.app.shutdown()
        assert await held.text() == "id: beginning\n\n"
    assert (await client.get("/api/v1/feed/stream")).status == 200


@pytest.mark.parametrize("limits", [Limits(streams=201, stream_send_s=2)])
async def test_200_streams_that_nobody_reads_are_dropped(store, client):
    play(store, *(Match(BLACK_WINS, START + number) for number in range(200)))
    listeners, unread = client.app[LISTENERS], []
    async with client.get("/api/v1/feed/stream", headers={"Last-Event-ID": "beginning"}) as reading:
        told = asyncio.ensure_future(reading.read())
        with ExitStack() as sockets:
            for _ in range(200):
                unread.append(sockets.enter_context(socket.socket()))
                unread[-1].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                unread[-1].connect((client.host, client.port))
                unread[-1].sendall(
                    b"GET /api/v1/feed/stream HTTP/1.1\r\nHost: a\r\nLast-Event-ID: beginning\r\n\r\n"
                )
                await asyncio.sleep(0)  # The server accepts them in this loop.
            await eventually(lambda: len(select.select(unread, [], [], 0)[0]) == 200)
            assert (await client.get("/api/v1/feed")).status == 200
            await eventually(lambda: listeners.by_client.total() == 1)
        await client.app.shutdown()
        assert (await told).count(b"data: ") == 200

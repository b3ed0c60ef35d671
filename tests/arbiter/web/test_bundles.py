"""Heavy evidence is bounded, and leaves the rest of the site alone."""

import asyncio
import threading

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from arbiter.web.bundles import Downloads
from arbiter.web.site import HttpError, Limits
from tests.support.waiting import eventually

HEAVY = ["x" * 60_000] * 340  # More than the sockets' buffers take.


@pytest.fixture
def building():
    """One event for each build of the game `slow`, which goes on until that is set."""
    return []


@pytest.fixture
async def client(limits, building):
    downloads = Downloads(limits)

    def build(game):
        if game == "slow":
            building.append(threading.Event())
            building[-1].wait(30)
        return iter(HEAVY if game == "heavy" else ["{}"])

    async def serve(request):
        game = request.match_info["game"]
        try:
            return await downloads.serve(request, game, lambda: build(game))
        except HttpError as error:
            return web.Response(status=error.status, headers=error.headers)

    app = web.Application()
    app.router.add_get("/{game}", serve)
    app.on_cleanup.append(downloads.close)
    async with TestClient(TestServer(app)) as started:
        yield started


async def test_heavy_evidence_arrives_whole_and_keeps_its_etag(client):
    response = await client.get("/heavy")
    assert await response.read() == "".join(HEAVY).encode()

    head = await client.head("/heavy")
    assert head.headers["Content-Length"] == response.headers["Content-Length"]
    assert (await client.get("/heavy", headers={"If-None-Match": head.headers["ETag"]})).status == 304


async def test_only_a_few_large_bundles_are_sent_at_once(client, limits):
    unread = [await client.get("/heavy") for _ in range(limits.large_bundles)]
    assert {response.status for response in unread} == {200}

    refused = await client.get("/heavy")
    assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
    assert (await client.get("/light")).status == 200

    await unread.pop().read()
    unread.append(await client.get("/heavy"))
    assert unread[-1].status == 200
    for response in unread:
        response.close()


@pytest.mark.parametrize("limits", [Limits(bundle_send_s=0.05)])
async def test_a_client_that_does_not_read_loses_its_place(client, limits):
    unread = []
    for _ in range(limits.large_bundles + 1):
        unread.append(await client.get("/heavy"))
        await asyncio.sleep(0.06)
    assert {response.status for response in unread} == {200}


async def test_requests_for_one_game_take_turns_and_are_all_answered(client, building):
    waiting = asyncio.gather(*map(client.get, ["/slow"] * 4))
    for turn in range(1, 5):
        await eventually(lambda turn=turn: len(building) == turn)
        building[-1].set()
    assert [response.status for response in await waiting] == [200] * 4


@pytest.mark.parametrize("limits", [Limits(bundle_wait_s=0.5)])
async def test_one_slow_game_takes_one_thread_and_delays_no_other(client, building):
    first = asyncio.ensure_future(client.get("/slow"))
    await eventually(lambda: building)
    *waiting, light = await asyncio.gather(*map(client.get, ["/slow"] * 9 + ["/light"]))
    [build] = building
    build.set()
    assert [response.status for response in (await first, light, *waiting)] == [200, 200] + [503] * 9

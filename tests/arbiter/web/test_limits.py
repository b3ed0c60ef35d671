"""Heavy verdicts, evidence and bodies are bounded, and leave the rest of the site alone."""

import asyncio
import re
import threading
from contextlib import closing

import pytest

from arbiter.web import bundles, lanes, list_pages
from arbiter.web.site import Limits
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import DISPUTE
from engine.selection import Held
from tests.arbiter.web.commons import NOW
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import fill
from tests.support.waiting import eventually
from workers.store import verdicts


@pytest.fixture
def loaded(monkeypatch):
    """The sizes of the verdicts that the site loads from the store."""
    sizes, get_many = [], verdicts.get_many

    def counting(store, game_refs):
        found = get_many(store, game_refs)
        sizes.extend(len(stored.json) for stored in found)
        return found

    monkeypatch.setattr(verdicts, "get_many", counting)
    return sizes


@pytest.fixture
def uneven(store):
    """The ids of 12 disputed matches, newest first. A page holds about three, and one is over a page."""
    matches = [Match(BLACK_WINS, START - n) for n in range(12)]
    for n, match in enumerate(matches):
        for junk in range(60 if n == 4 else n % 3):
            match.move(2, f"junk {junk}", at=match.time)
        match.dispute()
    fill(store, [event for match in matches for event in match.events], NOW)
    sizes = verdicts.sizes(store, [match_ref(match.id) for match in matches])
    assert 2 * max(sizes[:4]) < sizes[4] < sum(sizes[5:])
    return [match.id for match in matches]


@pytest.mark.parametrize("path", ["/api/v1/matches", "/api/v1/disputes", "/matches", "/disputes"])
async def test_a_list_page_ends_at_its_bytes_loads_only_what_it_sends_and_loses_nothing(
    store, uneven, loaded, serve, path
):
    page_bytes = len(verdicts.get(store, match_ref(uneven[4])).json) - 1
    client = await serve(limits=Limits(page_bytes=page_bytes))
    pages, cursor = [], ""
    while cursor is not None:
        loaded.clear()
        text = await (await client.get(path, params={"cursor": cursor})).text()
        if path.startswith("/api"):
            page = jsontext.loads(text)
            ids, cursor = [item["id"] for item in page["items"]], page["next"]
        else:
            ids = re.findall(r'href="/matches/(\w{64})"', text)
            cursor = next(iter(re.findall(r'rel="next" href="[^"]*cursor=([\w-]+)', text)), None)
        assert len(loaded) == len(ids)
        assert sum(loaded) <= page_bytes or ids == [uneven[4]]
        pages.append(ids)
    assert [match_id for ids in pages for match_id in ids] == uneven
    assert len(pages[0]) > 1 and [uneven[4]] in pages


async def test_a_thousand_challenges_leave_played_matches_and_disputes_in_view(store, client, get):
    played, disputed = Match(BLACK_WINS, START + 1), Match(BLACK_WINS)
    disputed.dispute()
    challenges = [Match((), NOW - 60, accepted=False).challenge for _ in range(1000)]
    fill(store, [*played.events, *disputed.events, *challenges], NOW)

    home = await (await client.get("/")).text()

    sections = {
        re.search(r"<h2>([\w ]+\w)", section)[1]: re.findall(r'href="/matches/(\w{64})"', section)
        for section in home.split("<section>")[1:]
    }
    assert sections["Latest matches"] == [played.id, disputed.id]
    assert sections["Latest disputes"] == [disputed.id]
    assert len(sections["Open challenges"]) == list_pages.ON_HOME_PAGE
    accepted = await get("/api/v1/matches", accepted="true")
    assert [match["id"] for match in accepted["items"]] == [played.id, disputed.id]
    assert (await get("/api/v1/matches", accepted="true", player=challenges[0].pubkey))["items"] == []


@pytest.fixture
def light(store):
    match = Match(BLACK_WINS)
    fill(store, match.events, NOW)
    return f"/api/v1/matches/{match.id}/evidence"


@pytest.fixture
def heavy(store, monkeypatch):
    """A match whose bundle has 20 MB, which is more than the sockets' buffers take."""
    match = Match(BLACK_WINS)
    fill(store, match.events, NOW)
    padding = [Held(match.sign(match.white, DISPUTE, "x" * 60_000 + "\ud83d"))] * 340
    load = bundles._load

    def padded(context, game_ref, *rest):
        evidence, events = load(context, game_ref, *rest)
        return evidence, [*events, *padding] if game_ref == match_ref(match.id) else events

    monkeypatch.setattr(bundles, "_load", padded)
    return f"/api/v1/matches/{match.id}/evidence"


async def test_heavy_evidence_arrives_whole_and_keeps_its_etag(heavy, client):
    response = await client.get(heavy)
    events = jsontext.loads(await response.text())["events"]
    assert [event["content"][-2:] for event in events[11:]] == ["x\ud83d"] * 340

    head = await client.head(heavy)
    assert head.headers["Content-Length"] == response.headers["Content-Length"]
    assert (await client.get(heavy, headers={"If-None-Match": head.headers["ETag"]})).status == 304


async def test_only_a_few_large_bundles_are_sent_at_once(heavy, light, client):
    unread = [await client.get(heavy) for _ in range(Limits().large_bundles)]
    assert {response.status for response in unread} == {200}

    refused = await client.get(heavy)
    assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
    assert (await client.get(light)).status == 200

    await unread.pop().read()
    unread.append(await client.get(heavy))
    assert unread[-1].status == 200
    for response in unread:
        response.close()


@pytest.mark.parametrize("limits", [Limits(bundle_send_s=0.05)])
async def test_a_client_that_does_not_read_loses_its_place(heavy, client):
    unread = []
    for _ in range(Limits().large_bundles + 1):
        unread.append(await client.get(heavy))
        await asyncio.sleep(0.06)
    assert {response.status for response in unread} == {200}


async def test_one_slow_game_takes_one_thread_and_delays_nothing_else(store, light, client, monkeypatch):
    slow = Match(BLACK_WINS)
    fill(store, slow.events, NOW)
    path = f"/api/v1/matches/{slow.id}/evidence"
    building, release, load = [], threading.Event(), bundles._load

    def stalling(context, game_ref, *rest):
        if game_ref == match_ref(slow.id):
            building.append(game_ref)
            release.wait(30)
        return load(context, game_ref, *rest)

    monkeypatch.setattr(bundles, "_load", stalling)
    waiting = [asyncio.ensure_future(client.get(path)) for _ in range(10)]
    try:
        async with asyncio.timeout(20):
            while not building:
                await asyncio.sleep(0.01)
            for other in (light, "/api/v1/matches", "/", "/healthz"):
                assert (await client.get(other)).status == 200
        assert len(building) == 1
    finally:
        release.set()
    assert [response.status for response in await asyncio.gather(*waiting)] == [200] * 10


async def test_posted_bodies_share_a_budget_that_is_given_back(serve):
    body, finish = jsontext.dumps({"events": Match().events}).encode(), asyncio.Event()
    client = await serve(limits=Limits(all_bodies_bytes=len(body)))

    async def unfinished():
        yield body
        await finish.wait()

    async def post(data):
        return (await client.post("/api/v1/verify", data=data)).status

    first = asyncio.ensure_future(post(unfinished()))
    async with asyncio.timeout(20):
        while not client.app[lanes.BODIES]._held_bytes:
            await asyncio.sleep(0.01)
    assert await post(body) == 503
    finish.set()
    assert await first == await post(body) == 200


async def test_eight_uploads_held_one_byte_short_fill_the_budget_until_their_time_is_up(client, serve):
    async def hold_upload():
        reader, writer = await asyncio.open_connection(client.host, client.port)
        head = f"POST /api/v1/verify HTTP/1.1\r\nHost: x\r\nContent-Length: {4 * 2**20}\r\n\r\n"
        writer.write(head.encode() + bytes(4 * 2**20 - 1))
        with closing(writer):
            return int((await reader.readline()).split()[1])

    budget = client.app[lanes.BODIES]
    held = [asyncio.ensure_future(hold_upload()) for _ in range(8)]
    await eventually(lambda: budget._held_bytes == 8 * (4 * 2**20 - 1))
    assert await hold_upload() == 503
    for upload in held:
        upload.cancel()
    await eventually(lambda: budget._held_bytes == 0)
    client = await serve(limits=Limits(body_timeout_s=0.2))
    budget = client.app[lanes.BODIES]
    assert (await hold_upload(), budget._held_bytes) == (408, 0)

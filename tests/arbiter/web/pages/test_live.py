"""Pages that update themselves, and the embedded feed. The browser's clock is wound on, to skip the waits."""

import asyncio
import re

import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect

from arbiter.settings import Settings
from arbiter.web.app import create_app
from arbiter.web.pages import live
from arbiter.web.site import Limits
from engine.evidence import DAY_S
from tests.arbiter.web.commons import AS_TEXT, LONG_GAME, NOW, page_of, rate
from tests.support.matches import BLACK_WINS, Match
from tests.support.proxy import running_nginx
from tests.support.service import ROOT
from tests.support.stores import fill
from tests.support.waiting import free_port
from tests.support.werewolf import Game

SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
async def page(page):
    await page.context.clock.install()
    return page


async def wind_on(page, seconds=60):
    await page.clock.fast_forward(1000 * seconds)


def late_win_on_time(store):
    """Its deadline is older than ten other items of the feed."""
    match = Match(LONG_GAME[:5], NOW - 20 * DAY_S)
    match.result(match.black, "first", "timeout", at=NOW - 1)
    fill(store, match.events, NOW)
    rate(store)
    return match


async def test_a_match_follows_play_and_keeps_the_ply_that_the_reader_chose(store, page):
    match, stones = Match(start=NOW - 900), page.locator(".move:visible")

    async def play(*points):
        match.play(*points)
        fill(store, match.events, NOW)
        await wind_on(page)
        await expect(page.locator(".move")).to_have_count(len(match.moves))

    fill(store, match.events, NOW)
    await page.goto(f"/matches/{match.id}")
    await play(*BLACK_WINS[:4])
    await expect(page.locator("h1")).to_contain_text("Black is to play ply 5")

    back = page.get_by_role("link", name="Previous ply")
    await back.click()
    await play(BLACK_WINS[4])
    await expect(stones).to_have_count(3)
    await expect(back).to_be_focused()

    await page.get_by_role("link", name="Latest ply").click()
    assert "?" not in page.url
    await play(BLACK_WINS[5])
    await expect(stones).to_have_count(6)

    await page.locator(".plies a").last.click()  # The newest ply has a link of its own.
    assert page.url.endswith("?ply=6")
    await play(*BLACK_WINS[6:])
    await expect(stones).to_have_count(6)
    await page.get_by_role("link", name="Latest ply").click()
    await expect(stones).to_have_count(9)
    await expect(page.locator("h1")).to_contain_text("Black wins with five in a row")
    assert "Black wins" in await page.title()


async def test_an_update_gives_the_same_page_as_a_reload_and_keeps_the_readers_place(store, page):
    game = Game(7, 1, NOW - 9000)
    fill(store, game.events, NOW)
    await page.goto(page_of(game))
    await page.locator("#check pre").first.focus()
    top = (await page.locator("#check").bounding_box())["y"]

    fill(store, game.finish().events, NOW)
    await wind_on(page)
    await expect(page.locator("h1")).to_contain_text("The village won")
    await expect(page.locator("#check pre").first).to_be_focused()
    assert (await page.locator("#check").bounding_box())["y"] == pytest.approx(top, abs=2)
    patched = await page.locator("main").inner_text()
    await page.reload()
    assert await page.locator("main").inner_text() == patched


async def test_the_home_page_keeps_what_is_typed_and_rests_while_out_of_view(store, page):
    await page.goto("/")
    await page.get_by_role("searchbox").fill("half an id")
    requests = []
    page.on("request", lambda sent: sent.resource_type == "fetch" and requests.append(sent))
    await page.evaluate(SET_HIDDEN, True)
    fill(store, Match(["h8"], NOW - 60).events, NOW)
    await wind_on(page, 600)
    await page.evaluate("null")
    assert requests == []

    await page.evaluate(SET_HIDDEN, False)
    await expect(page.get_by_text("White is to play ply 2").first).to_be_visible()
    await expect(page.get_by_role("searchbox")).to_have_value("half an id")
    assert len(requests) == 1


@pytest.mark.parametrize("limits", [Limits(live_page_shared_s=60)])
async def test_a_crowd_shares_one_rendering_but_a_reader_who_reloads_does_not(store, client):
    match = Match(["h8"], NOW - 60)
    fill(store, match.events, NOW)
    path = f"/matches/{match.id}"
    update = {live.HEADER: "1", "If-None-Match": (await client.get(path)).headers["ETag"]}
    assert (await client.get(path, headers=update)).status == 304

    fill(store, [match.play("a1")], NOW)
    assert (await client.get(path, headers=update)).status == 304
    assert "to play ply 2" in await (await client.get(path, headers={live.HEADER: "1"})).text()
    assert "to play ply 3" in await (await client.get(path)).text()
    elsewhere = await client.get(path, headers={**update, "Host": "other.example"})
    assert "other.example" in await elsewhere.text()


async def test_an_update_with_a_header_that_is_not_text_is_answered(client):
    reader, writer = await asyncio.open_connection(client.host, client.port)
    writer.write(b"GET / HTTP/1.1\r\nHost: a\r\nLive-Update: 1\r\nUser-Agent: caf\xe9\r\n\r\n")
    assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"
    writer.close()


async def test_more_tabs_than_a_browser_has_connections_all_update(store, page):
    tabs = [page, *[await page.context.new_page() for _ in range(6)]]
    await asyncio.gather(*(tab.goto("/matches") for tab in tabs))
    fill(store, Match(["h8"], NOW - 60).events, NOW)
    await wind_on(page)
    for tab in tabs:
        await expect(tab.get_by_text("White is to play ply 2")).to_be_visible()


async def test_the_latest_items_begin_with_a_new_win_on_time(store, world, get):
    async def ids(path, **query):
        return [item["id"] for item in (await get(path, **query))["items"]]

    item_id = f"rating:gomoku:{late_win_on_time(store).id}"
    assert item_id not in await ids("/api/v1/feed", limit=10)
    latest = await ids("/api/v1/feed/latest", type="rating")
    assert (latest[0], len(set(latest))) == (item_id, 10)
    assert await ids("/api/v1/feed/latest", type="ruling") == await ids("/api/v1/feed", type="ruling") != []


async def test_a_page_and_the_documented_embed_outlast_a_restart_behind_nginx(
    store, world, page, redis_url, limits, tmp_path
):
    port = free_port()

    def site():
        return TestServer(
            create_app(store, Settings(redis=redis_url, proxy_hops=1), lambda: NOW, limits), port=port
        )

    async def other_site(_request):
        manual = (ROOT / "docs/api.md").read_text()
        snippet = re.search(r"```html\n(.*?)```", manual, re.S)[1]
        return web.Response(text=snippet.replace("https://arbiter.example", proxy), content_type="text/html")

    other_app = web.Application()
    other_app.router.add_get("/", other_site)
    async with site() as first, running_nginx(tmp_path, first.port) as proxy, TestServer(other_app) as other:
        async with ClientSession() as session, session.get(f"{proxy}/api/v1/feed/stream") as stream:
            assert (await stream.content.readline()).startswith(b"id: ")  # nginx does not hold it back.
        embed = await page.context.new_page()
        await embed.goto(str(other.make_url("/")))
        links, notice = embed.locator("#arbiter-feed a"), page.locator(".stale")
        await expect(links).to_have_count(10)
        await expect(embed.locator("#arbiter-feed")).to_contain_text(AS_TEXT)
        await page.goto(f"{proxy}/matches/{world.playing.id}")
        await expect(notice).to_be_hidden()

        await first.close()
        await wind_on(page)
        await expect(notice).to_contain_text("may be out of date")
        await expect(notice).to_be_in_viewport()
        await expect(embed.locator("#arbiter-stale")).to_be_visible()
        await expect(links).to_have_count(10)

        won = late_win_on_time(store)
        fill(store, [world.playing.play("o15")], NOW)
        async with site():
            await wind_on(page)
            await expect(page.locator("h1")).to_contain_text("White is to play ply 18")
            await expect(notice).to_be_hidden()
            await expect(embed.locator(f'a[href="{proxy}/matches/{won.id}"]')).to_be_visible()
            await expect(embed.locator("#arbiter-stale")).to_be_hidden()

"""The proven ratings across the site, and the pages of the ladders and the feed."""

import json
import re
from itertools import count

import pytest
from click.testing import CliRunner
from playwright.async_api import expect

from arbiter.cli import main
from arbiter.nostr.nip19 import npub
from engine.evidence import DAY_S
from tests.arbiter.web.commons import NOW, play, profile, rate
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.service import ROOT
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers.store import Policy, hidden, judging
from workers.store.ratings import anchors

NAMES = ["Anchor", "Ann", "Bob", "Cat", "Farmer"]
ANCHOR, ANN, BOB, CAT, FARMER = map(key, NAMES)


def wins(winner, loser, games=1, invited=True, start=NOW - DAY_S, _numbers=count()):  # noqa: B008
    """Matches that repeat no other."""
    for number in (next(_numbers) for _ in range(games)):
        match = Match(
            BLACK_WINS[:3], start + 100 * (number % 500), winner, loser, invite=invited and loser.pubkey
        )
        match.play(f"{'bcdefghijklmno'[number % 14]}{15 - number // 14 % 6}")
        match.resign(loser)
        yield match


@pytest.fixture
def league(store):
    """Ann and Bob are those of F6's example. Cat has only lost, and the farmer beats keys of its own."""
    anchors.set_house(store, [anchors.HouseBot(ANCHOR.pubkey, "Anchor", 1, 1500)])
    fill(store, [profile(key(name), name) for name in NAMES], NOW)
    games = [*wins(ANN, ANCHOR, 8), *wins(ANCHOR, ANN, 2), *wins(BOB, ANCHOR), *wins(ANCHOR, BOB, 3)]
    games += [*wins(BOB, ANN, 3), *wins(ANN, BOB), *wins(ANN, ANCHOR, invited=False), *wins(ANCHOR, CAT, 2)]
    games += [game for number in range(12) for game in wins(FARMER, key(number))]
    play(store, *games)


async def test_the_api_gives_the_house_and_both_orders_and_an_export_gives_the_same(
    store, league, get, tmp_path
):
    house = {"pubkey": ANCHOR.pubkey, "name": "Anchor", "level": 1, "rating": 1500}
    assert await get("/api/v1/house") == {"items": [house]}
    by_elo = await get("/api/v1/ratings/gomoku")
    assert (by_elo["items"][0]["name"], by_elo["items"][0]["proven"]) == ("Farmer", None)

    first = await get("/api/v1/ratings/gomoku", order="proven", limit=2)
    rest = await get("/api/v1/ratings/gomoku", order="proven", limit=2, cursor=first["next"])
    assert [(row["name"], row["proven"], row["proven_rank"]) for row in first["items"] + rest["items"]] == [
        ("Ann", 1670, 1),
        ("Bob", 1534, 2),
        ("Anchor", 1500, 3),
        ("Farmer", None, None),
    ]
    await get("/api/v1/ratings/gomoku", 400, cursor=first["next"])
    await get("/api/v1/ratings/gomoku", 400, order="best")

    runner = CliRunner()
    (file := tmp_path / "export").write_text(runner.invoke(main, ["export", "--database", store.url]).stdout)
    lines = runner.invoke(main, ["ratings", "--json", "--game", "gomoku", str(file)]).stdout.splitlines()
    offline = list(map(json.loads, lines))
    assert [{name: row[name] for name in offline[0]} for row in by_elo["items"]] == offline


async def test_the_feed_carries_proven_ratings(league, get, read, client):
    [item, *_] = (await get("/api/v1/feed/latest", player=BOB.pubkey, type="rating"))["items"]
    assert [(each["proven"], each["proven_rank"]) for each in item["changes"]] == [(1670, 1), (1534, 2)]
    assert "Black is proven at 1670. White is proven at 1534." in await read("/feed")
    assert "proven 1670" in await (await client.get("/api/v1/feed.atom")).text()


async def test_the_ladders_page_leads_with_the_proven_order_only_where_there_are_anchors(store, league, read):
    for path in "/ratings", "/ratings/gomoku":
        words = await read(path)
        assert "own keys proves nothing" in words
        assert (
            words.index("1 Ann 1670") < words.index("3 Anchor anchor 1500") < words.index("Not proven Farmer")
        )
    assert "1 Farmer" in await read("/ratings/gomoku?order=elo")

    anchors.set_house(store, [])
    anchors.set_named(store, {})
    rate(store)
    words = await read("/ratings")
    assert "1 Farmer" in words and "proven" not in words.lower()


async def test_a_players_page_says_what_proves_its_rating_or_what_it_needs(league, read, get):
    async def proof(player):
        return await read(f"/players/{npub(player.pubkey)}", 'section id="proof"')

    async def proving(player):
        history = (await get(f"/api/v1/players/{player.pubkey}/history/gomoku"))["items"]
        return sorted(game["opponents"][0]["name"] for game in history if game["proves"])

    assert "Ann Proven at 1670 3 of 4points Anchor anchor Proven at 1500 1 of 4" in await proof(BOB)
    assert "8 of 10" in await proof(ANN) and "Bob" not in await proof(ANN)
    assert await proving(ANN) == ["Anchor"] * 10
    assert await proving(BOB) == ["Anchor"] * 4 + ["Ann"] * 4
    assert await proving(CAT) == await proving(ANCHOR) == []
    assert "needs a win or a draw" in await proof(CAT) and "0 of 2 points" in await proof(CAT)
    assert "no such match" in await proof(FARMER) and "Anchor at 1500" in await proof(FARMER)
    assert "fixed its proven rating at 1500" in await proof(ANCHOR)


async def test_old_games_that_are_read_late_lead_no_list(store, get, read):
    [honest] = wins(ANN, BOB)
    play(store, honest)
    play(store, *(game for number in range(15) for game in wins(FARMER, key(number), start=START)))
    for path in "/api/v1/feed", "/api/v1/feed/latest", "/api/v1/matches":
        assert honest.id in (await get(path))["items"][0]["id"]


@pytest.mark.parametrize("path", ["/feed", "/ratings", "/ratings/gomoku"])
async def test_the_page_is_live(store, league, page, path):
    await page.context.clock.install()
    await page.goto(path)
    newcomer = key("newcomer")
    fill(store, [profile(newcomer, "Newcomer")], NOW)
    play(store, *wins(newcomer, ANCHOR, 3, start=NOW - DAY_S * 2 // 3))
    await page.clock.fast_forward(60_000)
    await expect(page.locator("main")).to_contain_text("Newcomer")
    patched = await page.locator("main").inner_text()
    await page.reload()
    assert await page.locator("main").inner_text() == patched


async def test_a_hidden_hosts_game_id_leaves_the_feed(store, page, client):
    game = Game(7, 1, NOW - DAY_S).finish()
    judging.set_policy(store, Policy(listed_hosts=[game.host.pubkey]), NOW)
    play(store, game)
    await page.context.clock.install()
    await page.goto("/feed")
    await expect(page.locator("main")).to_contain_text(game.id)

    hidden.hide(store, {game.host.pubkey: NOW})
    await page.clock.fast_forward(60_000)
    await expect(page.locator("main")).to_contain_text("Nothing has happened yet")
    for form in "feed", "feed.atom", "feed/latest":
        assert game.id not in await (await client.get(f"/api/v1/{form}")).text()


async def test_a_hidden_hosts_game_id_leaves_its_players_pages_and_their_ratings_stay(store, client):
    game = Game(7, 1, NOW - DAY_S).finish()
    judging.set_policy(store, Policy(listed_hosts=[game.host.pubkey]), NOW)
    play(store, game)
    player = f"/players/{min(game.keys)}"
    history = f"{player}/history/werewolf"

    async def showing_it():
        paths = [player, history, f"/api/v1{history}", "/werewolf", "/api/v1/werewolf"]
        return [game.id in await (await client.get(path, raise_for_status=True)).text() for path in paths]

    assert all(await showing_it())
    [before] = (await (await client.get(f"/api/v1{history}")).json())["items"]
    hidden.hide(store, {game.host.pubkey: NOW})
    assert not any(await showing_it())
    [after] = (await (await client.get(f"/api/v1{history}")).json())["items"]
    assert after | {"url": ""} == before | {"id": "", "url": ""}


async def test_the_documented_embed_shows_proven_ratings(league, page):
    snippet = re.search(r"```html\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)[1]
    html = snippet.replace("https://arbiter.example", "").replace("/latest", f"/latest?player={BOB.pubkey}")
    await page.route("**/blog", lambda route: route.fulfill(body=html, content_type="text/html"))
    await page.goto("/blog")
    await expect(page.locator("#arbiter-feed")).to_contain_text("(proven: Ann 1670, Bob 1534)")

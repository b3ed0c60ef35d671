import asyncio
import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from arbiter.cli import main
from arbiter.nostr.nip19 import npub, short_npub
from arbiter.web.api import stream
from engine import jsontext
from tests.arbiter.web.commons import NOW, play, profile, rate
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers import ratings
from workers.ratings import feed
from workers.store import Policy

ATOM = "{http://www.w3.org/2005/Atom}"


async def test_provisional_players_show_when_nobody_is_ranked_and_names_follow_profiles(store, client, get):
    match = Match(BLACK_WINS)
    play(store, match)
    assert (await get("/api/v1/ratings/gomoku"))["items"][0]["name"] is None
    fill(store, [profile(match.black, "Ann")], NOW)

    page = await get("/api/v1/ratings/gomoku", limit=1)

    address = npub(match.black.pubkey)
    assert page["items"] == [
        {"pubkey": match.black.pubkey, "npub": address, "name": "Ann"}
        | {"url": str(client.make_url(f"/players/{address}")), "rank": None, "provisional": True}
        | {"rating": 1532, "games": 1, "wins": 1, "draws": 0, "losses": 0, "opponents": 1}
        | {"proven": None, "proven_rank": None}
    ]
    assert (await get("/api/v1/ratings/gomoku", cursor=page["next"]))["items"][0]["rating"] == 1468
    await get("/api/v1/ratings/chess", 404)


async def test_a_players_history_links_each_change_to_its_game(world, get):
    pubkey = world.ruled.black.pubkey
    row = (await get(f"/api/v1/players/{npub(pubkey)}"))["ratings"]["gomoku"]
    history = (await get(f"/api/v1/players/{pubkey}/history/gomoku"))["items"]

    assert (len(history), 1500 + sum(game["change"] for game in history)) == (row["games"], row["rating"])
    assert history[0]["url"].endswith(f"/matches/{world.ruled.id}")
    assert [opponent["pubkey"] for opponent in history[0]["opponents"]] == [world.villain.pubkey]
    await get(f"/api/v1/players/{key('nobody').pubkey}", 404)


async def test_a_werewolf_player_is_named_by_its_sign_up_and_a_cheating_host_is_flagged(world, get):
    assert (await get(f"/api/v1/players/{list(world.verified.keys)[2]}"))["name"] == "Player 2"
    assert (await get(f"/api/v1/players/{world.failed.host.pubkey}"))["failed_games_hosted"] == 1


async def test_an_unrated_game_says_why(store, get):
    first, short = Match(BLACK_WINS), Match(["h8"])
    again = Match(BLACK_WINS, START + 1, first.black, first.white)
    short.resign(short.white)
    fill(store, first.events, NOW)
    assert "not reached" in (await get(f"/api/v1/matches/{first.id}/rating"))["why_not"]
    play(store, again, short)

    found = [await get(f"/api/v1/matches/{match.id}/rating") for match in (first, again, short)]

    assert [each["rated"] for each in found] == [True, False, False]
    assert [change["change"] for change in found[0]["changes"]] == [32, -32]
    assert "repeats" in found[1]["why_not"]
    assert "fewer than 4 moves" in found[2]["why_not"]


async def test_a_rival_open_that_was_seen_earlier_unrates_a_game(store, get):
    game, rival = Game().finish(), key("rival host")
    store.set_policy(Policy(listed_hosts=[game.host.pubkey, rival.pubkey]), NOW)
    opening, path = game.announced("open"), f"/api/v1/werewolf/{game.host.pubkey}/{game.id}/rating"
    play(store, game, seen={opening.id: START + 1})
    assert (await get(path))["rated"]

    copy = rival.sign(opening.kind, opening.tags, opening.content, START)
    fill(store, [copy], NOW, {copy.id: START})
    rate(store)

    assert "not seen first" in (await get(path))["why_not"]
    assert [item["type"] for item in (await get("/api/v1/feed"))["items"]] == ["ladder-revised"]


@pytest.mark.parametrize("game", ["gomoku", "werewolf"])
async def test_an_export_gives_the_services_ladder(store, world, get, tmp_path, game):
    def arbiter(*arguments):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    (file := tmp_path / "export").write_text(arbiter("export", "--redis", store.url))
    offline = list(map(json.loads, arbiter("ratings", "--json", "--game", game, str(file)).splitlines()))

    served = (await get(f"/api/v1/ratings/{game}"))["items"]
    assert [{name: row[name] for name in offline[0]} for row in served] == offline
    assert served[0]["npub"] in arbiter("ratings", "--game", game, str(file))


def test_a_game_in_several_files_is_rated_once_and_an_unreadable_file_gives_no_ladder(tmp_path):
    match, files = Match(BLACK_WINS), [str(tmp_path / name) for name in "abc"]
    for name, content in zip(
        "abc", [match.events, {"events": match.events}, {"events": match.events[:3]}], strict=True
    ):
        (tmp_path / name).write_text(jsontext.dumps(content))

    result = CliRunner().invoke(main, ["ratings", "--json", "--game", "gomoku", *files])
    assert [json.loads(line)["rating"] for line in result.stdout.splitlines()] == [1532, 1468]

    result = CliRunner().invoke(main, ["ratings", "--game", "gomoku", *files, str(tmp_path / "missing")])
    assert (result.exit_code, result.stdout) == (2, "")


async def test_a_match_as_sgf(store, client):
    match = Match(["a1", "o15", "h8"])
    match.resign(match.white)
    fill(store, [*match.events, profile(match.black, "a]b\\")], NOW)

    text = await (await client.get(f"/api/v1/matches/{match.id}/sgf")).text()

    assert text.startswith("(;FF[4]GM[4]")
    assert text.endswith(";B[ao];W[oa];B[hh])\n")
    assert f"PB[a\\]b\\\\ ({short_npub(match.black.pubkey)})]" in text
    assert "RE[B+R]" in text


async def test_the_feed_survives_a_rebuild_and_is_the_same_in_atom(store, world, client, get):
    items = (await get("/api/v1/feed"))["items"]
    ratings.rebuild(store, NOW)
    assert (await get("/api/v1/feed"))["items"] == items

    atom = ElementTree.fromstring(await (await client.get("/api/v1/feed.atom?limit=5")).read())

    entries = [
        (entry.findtext(f"{ATOM}id"), entry.findtext(f"{ATOM}title")) for entry in atom.iter(f"{ATOM}entry")
    ]
    assert entries == [(f"urn:commons-arbiter:{item['id']}", item["title"]) for item in items[:5]]
    assert any("<img" in title for _, title in entries)
    assert "cursor=" in atom.find(f"{ATOM}link[@rel='next']").get("href")


async def test_the_feed_is_filtered_and_carries_ranks(world, get):
    [ruling] = (await get("/api/v1/feed", type="ruling"))["items"]
    assert (ruling["ruling"]["match"], ruling["ruling"]["result"]) == (world.ruled.id, "first")
    [table] = (await get("/api/v1/feed", game="werewolf"))["items"]
    assert (table["title"], len(table["changes"])) == ("The village won game-1", 7)

    ranks = {row["pubkey"]: row["rank"] for row in (await get("/api/v1/ratings/gomoku"))["items"]}
    items = (await get("/api/v1/feed", game="gomoku"))["items"]
    assert {change["pubkey"]: change["rank"] for item in items for change in item["changes"]} == ranks
    assert 1 in ranks.values()


async def next_block(response):
    lines = (await asyncio.wait_for(response.content.readuntil(b"\n\n"), 60)).decode().strip().splitlines()
    block = dict(line.split(": ", 1) for line in lines)
    return await next_block(response) if "" in block else block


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


async def test_a_stream_that_cannot_resume_is_told_to_reset(store, client, monkeypatch):
    monkeypatch.setattr(feed, "MAX_NEWS", 2)
    matches = [Match(BLACK_WINS, START + n) for n in range(3)]
    for match in matches:
        play(store, match)
    for last_id in ("beginning", f"rating:gomoku:{matches[0].id}", "é"):
        async with client.get("/api/v1/feed/stream", headers={"Last-Event-ID": last_id}) as response:
            assert (await next_block(response))["event"] == "reset"


async def test_streams_are_limited_and_end_at_shutdown(serve, monkeypatch):
    monkeypatch.setattr(stream, "MAX_STREAMS_A_CLIENT", 1)
    client = await serve(rate_limit=100)
    async with client.get("/api/v1/feed/stream") as held:
        assert (await client.get("/api/v1/feed/stream")).status == 429
        await client.app.shutdown()
        assert await held.text() == "id: beginning\n\n"
    assert (await client.get("/api/v1/feed/stream")).status == 200

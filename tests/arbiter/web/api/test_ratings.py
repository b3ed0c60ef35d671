import json

import pytest
from click.testing import CliRunner

from arbiter.cli import main
from arbiter.nostr.nip19 import npub, short_npub
from engine import jsontext
from tests.arbiter.web.commons import NOW, play, profile, rate
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill
from tests.support.werewolf import Game
from workers.store import Policy, judging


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
    judging.set_policy(store, Policy(listed_hosts=[game.host.pubkey, rival.pubkey]), NOW)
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

    (file := tmp_path / "export").write_text(arbiter("export", "--database", store.url))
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

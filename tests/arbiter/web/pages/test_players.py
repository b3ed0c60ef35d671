"""A player's pages, and the paging of the ladders."""

import re
from html import unescape

from arbiter.nostr.nip19 import npub
from tests.arbiter.web.commons import NOW, page_of, play, resigned
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.werewolf import Game

ANN, BOB, CAT, DAN = map(key, "abcd")


async def test_every_rating_change_is_reached_with_its_date_and_every_point_links_its_game(store, client):
    matches = [resigned(ANN, BOB, n) for n in range(8)]
    play(store, *matches)
    html = await (await client.get(f"/players/{ANN.pubkey}")).text()
    assert re.findall(r'<a href="/matches/(\w+)" tabindex', html) == [match.id for match in matches]

    path, reached = re.search(r'href="([^"]+)">All 8 changes', html)[1] + "?limit=3", []
    while path:
        html = await (await client.get(path)).text()
        reached += re.findall(r'href="/matches/(\w+)">Won.*?<time datetime="2026-', html, re.S)
        following = re.search(r'rel="next" href="(.*?)"', html)
        path = following and unescape(following[1])
    assert reached == [match.id for match in reversed(matches)]


async def test_a_players_settled_disputes_are_a_link_away_from_those_that_await_a_ruling(world, client):
    player = npub(world.villain.pubkey)
    for path in (f"/players/{player}", f"/matches?player={player}&status=disputed"):
        html = await (await client.get(path)).text()
        assert f'href="/disputes?player={player}"' in html
    assert 'aria-current="true">awaiting a ruling<' in html


async def test_a_provisional_player_is_told_what_it_lacks(store, read):
    opponents, lacks = [BOB, CAT, BOB, BOB, BOB, DAN], []
    for number, opponent in enumerate(opponents):
        play(store, resigned(ANN, opponent, number))
        lacks += re.findall("It has (.*?) that a rank needs", await read(f"/players/{ANN.pubkey}"))
    assert lacks[1] == "2 of 5 games and 2 of 3 opponents"
    assert lacks[4:] == ["2 of 3 opponents"]


async def test_a_players_unrated_games_say_why(store, read):
    short = Match(["h8"], START, ANN, BOB)
    short.resign(BOB)
    twice = [Match(BLACK_WINS, START + n, ANN, BOB) for n in (100, 200)]
    play(store, short, *twice, Match(["h8"], NOW - 60, ANN, BOB))

    for path in (f"/players/{ANN.pubkey}", f"/matches?player={ANN.pubkey}"):
        repeat, too_short = re.findall(r"Not rated\. (.*?)\.", await read(path))
        assert "repeats" in repeat and "4" in too_short


async def test_the_record_against_each_opponent_has_an_interval(store, get, read):
    games = [(ANN, BOB)] * 7 + [(BOB, ANN)] * 3 + [(ANN, CAT)] * 6 + [(DAN, ANN)]
    play(store, *(resigned(*players, number) for number, players in enumerate(games)))
    path = f"/api/v1/players/{ANN.pubkey}/opponents/gomoku"

    first = await get(path, limit=2)
    rest = await get(path, cursor=first["next"])

    fields = ["wins", "draws", "losses", "score", "score_low", "score_high"]
    assert [
        (each["opponent"]["pubkey"], *map(each.get, fields)) for each in first["items"] + rest["items"]
    ] == [
        (BOB.pubkey, 7, 0, 3, 0.7, 0.397, 0.892),
        (CAT.pubkey, 6, 0, 0, 1, 0.61, 1),
        (DAN.pubkey, 0, 0, 1, 0, 0, 0.793),
    ]
    words = await read(f"/players/{ANN.pubkey}")
    assert re.search("3 lost. Too close to tell. 70% ?40% to 89%.*0 lost. Clearly ahead", words)
    ladder = (await get("/api/v1/ratings/gomoku"))["items"]
    assert {row["pubkey"]: row["opponents"] for row in ladder if row["opponents"] != 1} == {ANN.pubkey: 3}
    assert "13–0–4 3 opponents" in await read("/ratings/gomoku")  # noqa: RUF001


async def test_invitees_sign_ups_and_the_players_of_unlisted_hosts_have_their_games(store, client, get):
    invitation = Match(accepted=False, invite=ANN.pubkey)
    unlisted, gathering = Game(5, 1), Game(5, 2)
    waiting = gathering.sent[0].pubkey
    gathering.moderator.state.signed[:] = [gathering.announced("open")]
    play(store, invitation, unlisted, gathering)

    for pubkey, field, path in [
        (ANN.pubkey, "invitations", f"/matches/{invitation.id}"),
        (unlisted.host.pubkey, "unlisted_werewolf_games", page_of(unlisted)),
        (unlisted.table.alive[0], "unlisted_werewolf_games", page_of(unlisted)),
        (waiting, "sign_ups", page_of(gathering)),
    ]:
        assert (await get(f"/api/v1/players/{pubkey}"))[field] == 1
        assert f'href="{path}"' in await (await client.get(f"/players/{pubkey}")).text()
        assert (await client.get("/search", params={"q": pubkey})).url.path == f"/players/{npub(pubkey)}"
    assert "in none of the games" in await (await client.get(f"/players/{BOB.pubkey}")).text()


async def test_a_ladder_that_moves_while_it_is_paged_says_so_to_its_last_page(store, get, read):
    path = "/api/v1/ratings/gomoku"
    play(store, resigned(ANN, BOB, 0), resigned(CAT, DAN, 1))
    first = await get(path, limit=1)
    assert not first["moved"] and not (await get(path, cursor=first["next"]))["moved"]

    play(store, resigned(DAN, BOB, 2))

    second = await get(path, limit=1, cursor=first["next"])
    assert second["moved"] and (await get(path, cursor=second["next"]))["moved"]
    assert "The ladder has changed" in await read(f"/ratings/gomoku?cursor={first['next']}")
    assert not (await get(path))["moved"]


async def test_a_cursor_is_good_only_in_its_own_list(world, client, get):
    player, other = world.villain.pubkey, world.ruled.black.pubkey
    lists = [
        "matches?",
        "matches?status=ended&",
        "disputes?",
        "werewolf?",
        "players?name=e&",
        "players?name=n&",
    ]
    lists += ["ratings/gomoku?", "ratings/werewolf?", "feed?", "feed?type=rating&", f"feed?player={player}&"]
    lists += [
        f"players/{each}/{part}/gomoku?" for each in (player, other) for part in ("history", "opponents")
    ]
    for source in lists:
        cursor = (await get(f"/api/v1/{source}limit=1"))["next"]
        statuses = {each: (await client.get(f"/api/v1/{each}cursor={cursor}")).status for each in lists}
        assert statuses == {each: 200 if each == source else 400 for each in lists}, source
    assert "another list" in (await get("/api/v1/feed", 400, cursor=cursor))["detail"]

import asyncio
import json

import pytest
from sqlalchemy import text

from arbiter.nostr.nip19 import npub
from arbiter.web.api.inbox import WAITERS
from arbiter.web.site import Limits
from engine import jsontext
from engine.evidence import DAY_S
from engine.gomoku.inbox import GomokuItem, inbox
from engine.werewolf.inbox import WerewolfItem
from engine.werewolf.protocol import ANNOUNCEMENT, SIGN_UP
from tests.arbiter.web.commons import NOW
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.stores import fill
from tests.support.waiting import eventually
from tests.support.werewolf import Game
from workers.store import inboxes

ME = key("me")


def path_of(pubkey):
    return f"/api/v1/players/{pubkey}/inbox"


async def due(client, pubkey=ME.pubkey, **query):
    response = await client.get(path_of(pubkey), params=query)
    assert response.status == 200, await response.text()
    return (await response.json())["items"]


async def waiting(client, request):
    """Starts a request, and returns its task once the server is holding it."""
    waiters = client.app[WAITERS]
    before = len(waiters._sleepers)
    task = asyncio.ensure_future(request)
    await eventually(lambda: task.done() or len(waiters._sleepers) > before)
    assert not task.done()
    return task


def invitation(sender, at=NOW):
    return Match((), at, key(sender), accepted=False, invite=ME.pubkey)


async def test_the_items_are_the_engines_with_the_most_urgent_first(store, client):
    later, sooner = Match([], NOW - 100, ME), Match(["h8"], NOW - 900, white=ME)
    ended, invited = Match(BLACK_WINS, NOW - 500, ME), invitation("friend")
    not_my_turn, open_to_all = Match(["h8"], NOW - 100, ME), Match((), NOW, accepted=False)
    matches = [sooner, later, ended, invited, not_my_turn, open_to_all]
    fill(store, [event for match in matches for event in match.events], NOW)

    items = await due(client, npub(ME.pubkey))
    assert [item["type"] for item in items] == ["turn", "turn", "sign-result", "invitation"]
    expected = [item for match in matches for item in inbox(match.verdict(NOW), ME.pubkey, NOW).items]
    assert items == json.loads(jsontext.dumps(expected))
    assert await due(client, type="sign-result") == [items[2]]
    assert await due(client, type="invitation") == [items[3]]
    assert await due(client, key("nobody").pubkey) == []


@pytest.mark.parametrize("query", [{"type": "turns"}, {"wait": "-1"}, {"wait": "soon"}, {"wait": "nan"}])
async def test_a_bad_parameter_is_named(get, query):
    assert next(iter(query)) in (await get(path_of(ME.pubkey), 400, **query))["detail"]


async def test_a_move_wakes_only_the_player_on_turn(store, client):
    match = Match([], NOW - 100, white=ME)
    fill(store, match.events, NOW)
    mine = await waiting(client, due(client, wait=3600))
    other = await waiting(client, due(client, key("other").pubkey, wait=60))
    fill(store, [match.play("h8")], NOW)
    assert [(item["type"], item["moves"]) for item in await mine] == [("turn", ["h8"])]
    assert not other.done()
    assert await due(client, match.black.pubkey, wait=0.05) == []

    other.cancel()  # A client that hangs up gives up its place.
    await eventually(lambda: not client.app[WAITERS].by_client)


@pytest.mark.parametrize("type_", ["claim-timeout", "dispute"])
async def test_the_clock_alone_wakes_it_with_no_worker_running(store, serve, type_):
    match = Match(["h8"] if type_ == "claim-timeout" else BLACK_WINS, NOW - 500, ME)
    due_at = match.time + DAY_S + (type_ == "claim-timeout")
    if type_ == "dispute":
        match.result(ME, "first")
    fill(store, match.events, NOW)
    now = due_at - 1
    client = await serve(lambda: now)
    answer = await waiting(client, due(client, wait=60))
    now = due_at
    assert [item["type"] for item in await answer] == [type_]


async def test_it_waits_past_what_the_client_has_seen_or_did_not_ask_for(store, client):
    fill(store, invitation("first").events, NOW)
    seen = {"If-None-Match": (await client.get(path_of(ME.pubkey))).headers["ETag"]}
    assert (await client.get(path_of(ME.pubkey), params={"wait": 0.05}, headers=seen)).status == 304
    changed = await waiting(client, client.get(path_of(ME.pubkey), params={"wait": 60}, headers=seen))
    turn = await waiting(client, due(client, wait=60, type="turn"))

    fill(store, invitation("second").events, NOW)
    assert len((await (await changed).json())["items"]) == 2
    fill(store, Match([], NOW - 100, ME).events, NOW)
    assert [item["type"] for item in await turn] == ["turn"]


async def test_a_night_looks_the_same_for_every_role_and_wakes_nobody(store, serve):
    game = Game(7, 1, NOW)
    client = await serve(lambda: game.now)
    players = list(game.keys)
    fill(store, game.events, game.now)
    for actor in game.table.owing(game.phase):
        fill(store, [game.act(actor, game.who("villager")[0])], game.now)
        responses = [await client.get(path_of(pubkey)) for pubkey in [*players, ME.pubkey]]
        assert len({(await each.text(), each.headers["ETag"]) for each in responses}) == 1
        assert inboxes.stamps(store, players) == [None] * len(players)

    fill(store, game.close().events, game.now)
    by_day = [await due(client, player) for player in game.table.alive]
    assert all(items == by_day[0] for items in by_day)
    assert [(item["type"], item["phase"], item["action"]) for item in by_day[0]] == [("vote", "day-1", None)]

    voter, idler = game.table.alive[:2]
    fill(store, [game.vote(voter, idler)], game.now)
    assert await due(client, voter) == []
    game.now = game.deadline + 1
    assert await due(client, idler) == []


async def test_invitations_hide_neither_a_turn_nor_another_keys_invitation(store, client):
    match, friendly = Match([], NOW - 5000, ME), invitation("friend", NOW - 4000)
    flood = [invitation("pest", NOW - n).challenge for n in range(inboxes.MAX_GAMES + 10)]
    fill(store, [*match.events, friendly.challenge, *flood], NOW)
    ids = [item["id"] for item in await due(client)]
    assert ids == [match.id, flood[0].id, friendly.id, *(event.id for event in flood[1:19])]

    fill(store, [invitation(f"pest {n}").challenge for n in range(30)], NOW)
    assert [item["type"] for item in await due(client)] == ["turn"] + ["invitation"] * 20


async def test_hosts_who_copy_a_game_or_seat_a_stranger_hide_nothing(store, serve):
    game = Game(5, 1, NOW).night()
    player = game.table.alive[0]
    announced = [event for event in game.events if event.kind == ANNOUNCEMENT]
    copies = [
        key(f"copier {n}").sign(event.kind, event.tags, event.content, event.created_at)
        for n in range(8)
        for event in announced
    ]
    seen = {event.id: event.created_at for event in game.events}
    fill(store, game.events + copies, game.now, seen | {event.id: event.created_at + 0.5 for event in copies})
    unasked = Game(5, 2, NOW).night()
    fill(store, [event for event in unasked.events if event.kind != SIGN_UP], game.now)

    client = await serve(lambda: game.now)
    hosts = [item["host"] for item in await due(client, player)]
    assert game.host.pubkey in hosts and len(hosts) == inboxes.MAX_GAMES_A_SOURCE
    assert await due(client, unasked.table.alive[0]) == []


async def test_waiting_clients_are_limited(store, serve):
    client = await serve(limits=Limits(waiting=12, waiting_a_client=10), rate_limit=600, proxy_hops=1)

    def ask(address, wait=60):
        return client.get(path_of(ME.pubkey), params={"wait": wait}, headers={"X-Forwarded-For": address})

    held = [await waiting(client, ask("192.0.2.1")) for _ in range(10)]
    assert (await ask("192.0.2.1")).status == 429
    held += [await waiting(client, ask("192.0.2.2")) for _ in range(2)]
    refused = await ask("192.0.2.3")
    assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
    assert (await ask("192.0.2.1", wait=0)).status == 200

    await client.app[WAITERS].dismiss(client.app)
    assert {response.status for response in await asyncio.gather(*held)} == {200}


@pytest.mark.parametrize("changed", ['"{}-gzip"', 'W/"{}"', '"{}-zstd", "other"'])
async def test_it_waits_past_an_etag_that_a_proxy_has_changed(store, client, changed):
    fill(store, invitation("friend").events, NOW)
    etag = (await client.get(path_of(ME.pubkey))).headers["ETag"]
    known = {"If-None-Match": changed.format(etag.strip('"'))}
    answer = await waiting(client, client.get(path_of(ME.pubkey), params={"wait": 60}, headers=known))
    fill(store, invitation("another").events, NOW)
    assert len((await (await answer).json())["items"]) == 2


async def test_a_waiting_client_is_told_when_the_store_is_lost(store, client):
    answer = await waiting(client, client.get(path_of(ME.pubkey), params={"wait": 60}))
    store.write(text("DROP TABLE inbox_stamps"))
    assert (await answer).status == 503


async def test_a_finished_game_leaves_nothing_in_the_inboxes(store, client):
    match, invited = Match((), NOW - 500, white=ME, accepted=False, invite=ME.pubkey), invitation("friend")
    fill(store, match.events + invited.events, NOW)
    match.accept(ME)
    match.play(*BLACK_WINS)
    fill(store, match.events, NOW)
    assert [item["type"] for item in await due(client)] == ["sign-result", "invitation"]

    fill(store, [match.result(player, "first") for player in (match.black, ME)], NOW)
    assert [item["type"] for item in await due(client)] == ["invitation"]


@pytest.mark.parametrize("item", [GomokuItem, WerewolfItem])
async def test_the_reference_describes_every_field_of_the_engines_items(get, item):
    fields = (await get("/openapi.json"))["components"]["schemas"][item.__name__]["properties"]
    assert set(fields) == set(item.__struct_fields__)
    assert all(schema["description"] for name, schema in fields.items() if name != "game")

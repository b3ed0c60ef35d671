"""Werewolf in the API.

Who sends a DM at night gives the roles away, so nothing that we serve depends on a running game's DMs.
"""

import json

import pytest
from msgspec.structs import replace

from arbiter.agents.werewolf.dms import sealed_dm
from arbiter.nostr.nip19 import npub
from engine.nip04 import DM, conversation_key, encrypt
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import ANNOUNCEMENT, game_tags
from tests.arbiter.web.commons import NOW, offline, walk
from tests.support.matches import START, key
from tests.support.stores import append, fill, judge_all, unsigned
from tests.support.werewolf import Game
from workers import jobs
from workers.queue import Queues
from workers.store import Policy, judging, selecting

STRANGER = key("stranger")


def strangers_game(*messages):
    return [
        STRANGER.sign(ANNOUNCEMENT, game_tags("game-0"), json.dumps(message), START + n)
        for n, message in enumerate(messages)
    ]


async def dms_shown(get, host):
    bundle = await get(f"/api/v1/werewolf/{host.pubkey}/game-0/evidence")
    return {event["id"] for event in bundle["events"] if event["kind"] == DM} | set(bundle["omitted_ids"])


@pytest.mark.parametrize("names", ["the DM key", "the DM key second", "a wolf"])
async def test_a_strangers_revealed_game_shows_no_dm_of_a_live_one(store, get, names):
    live = Game().night()
    named = live.who("wolf")[0] if names == "a wolf" else live.dm_key.pubkey
    opening = {"type": "open", "dm_pubkey": STRANGER.pubkey if "second" in names else named}
    fill(
        store, strangers_game(opening, {"type": "reveal", "salt": "00", "roles": {}, "dm_pubkey": named}), NOW
    )
    fill(store, live.events, NOW)
    assert await dms_shown(get, STRANGER) == set()


async def test_a_strangers_open_game_takes_nothing_from_a_finished_ones_evidence(store, get):
    game = Game().finish()
    fill(store, [*game.events, *strangers_game({"type": "open", "dm_pubkey": game.dm_key.pubkey})], NOW)
    assert await dms_shown(get, game.host) == {event.id for event in game.events if event.kind == DM}


async def test_nor_does_it_hide_the_proof_that_a_revealed_key_is_wrong(store, get):
    game = Game().finish()
    reveal, player = game.announced("reveal"), min(game.keys)
    lie = game.variant(reveal, conv_keys=json.loads(reveal.content)["conv_keys"] | {player: "ab" * 32})
    events = [lie if event == reveal else event for event in game.events]
    fill(store, [*events, *strangers_game({"type": "open", "dm_pubkey": game.dm_key.pubkey})], NOW)
    assert game.told(player)[0].id in await dms_shown(get, game.host)


def made_up_games(live):
    """Each names keys of the running game, and reveals at once. One player has even lent its own key.

    They are dated ahead, so their place in a list shows when they were last judged.
    """
    dm_key, [wolf, *_], [lender, *_] = live.dm_key.pubkey, live.who("wolf"), live.who("villager")
    lent = {lender: conversation_key(live.keys[lender].secret, dm_key).hex()}
    events = []
    for number, (named, players, keys) in enumerate(
        [(wolf, [dm_key], {}), (dm_key, list(live.keys), {}), (dm_key, list(live.keys), lent)]
    ):
        reveal = {"salt": "00", "roles": dict.fromkeys(players, "villager"), "dm_pubkey": named}
        reveal["conv_keys"] = dict.fromkeys(players, "ab" * 32) | keys
        messages = [
            json.loads(live.announced("open").content) | {"dm_pubkey": named},
            {"type": "start", "players": players, "commit": "00" * 32, "dm_pubkey": named},
            {"type": "reveal", **reveal},
        ]
        tags, host = game_tags(live.id), key(f"stranger {number}")
        events += [host.sign(ANNOUNCEMENT, tags, json.dumps(each), NOW + 500) for each in messages]
    return events


def with_work(event):
    """As a client sends it to a relay that demands work."""
    tags = [*event.tags, ["nonce", "1", "20"]]
    return replace(event, id="00000" + event.id[5:], tags=tags)


async def test_no_answer_changes_when_the_players_act_at_night(store, bus, serve):
    now, live = [NOW], Game(7, start=NOW - 100)
    client, made_up = await serve(lambda: now[0]), made_up_games(live)
    wolf = live.keys[live.who("wolf")[0]]
    hosted_by_wolf = wolf.sign(ANNOUNCEMENT, game_tags(live.id), '{"type":"open"}', START)
    hosts = [live.host.pubkey, *{event.pubkey for event in made_up}]
    judging.set_policy(store, Policy(listed_hosts=hosts), NOW)
    fill(store, [*live.events, *made_up, hosted_by_wolf], NOW)
    actions = [live.act(player, live.who("villager")[0]) for player in live.table.owing(live.phase)]
    actions += map(with_work, actions[:])
    to_host = [["p", live.dm_key.pubkey]]
    repeats = [unsigned(wolf.pubkey, DM, to_host, actions[0].content, NOW) for _ in range(300)]

    paths = ["/", "/werewolf", "/api/v1/werewolf", "/api/v1/werewolf?limit=1", "/api/v1/feed"]
    paths += ["/status", "/api/v1/status", "/metrics", "/readyz"]
    paths += [f"/search?q={text}" for action in actions for text in (action.id, action.id[:8])]
    paths += [f"/api/v1/players/{each}{part}" for each in live.keys for part in ("", "/inbox")]
    for host in [*hosts, wolf.pubkey]:
        game = f"/werewolf/{host}/{live.id}"
        paths += [game, f"/api/v1{game}", f"/api/v1{game}/evidence", f"/api/v1{game}/rating"]

    async def answers():
        responses = {path: await client.get(path) for path in paths}
        return {
            path: (each.status, each.headers.get("ETag"), await each.text())
            for path, each in responses.items()
        }

    now[0] += 5
    before = await answers()
    append(store, actions + repeats, now[0], is_backlog=True)
    assert await answers() == before
    queues = Queues(store, bus)
    queues.sweep(now[0])
    assert "judge" not in [job.description for job in queues.games.jobs]
    queues.games.empty()
    judge_all(store, now[0])
    assert await answers() == before
    dms = {event.id for event in live.events if event.kind == DM}
    assert {dm for dm in dms if dm in str(before.values())} == {live.told(live.who("villager")[0])[0].id}


@pytest.mark.parametrize("is_mid_job", [False, True])
async def test_a_dm_that_comes_after_the_reveal_clears_an_honest_host(store, get, is_mid_job):
    game = Game()
    game.act(game.who("wolf")[0], game.who("villager")[1])
    changed_kill = game.act(game.who("wolf")[0], game.who("villager")[0])
    game.act(*game.who("seer"), *game.who("wolf"))
    game.act(*game.who("doctor"), *game.who("doctor"))
    game.close().finish()
    reveal, game_ref = game.announced("reveal"), werewolf_ref(game.host.pubkey, game.id)
    fill(store, [event for event in game.events if event not in (changed_kill, reveal)], NOW)
    append(store, [reveal], NOW)
    judged = jobs.judge_game(store, game_ref, NOW)
    assert judged.outline.status == "failed"

    if not is_mid_job:
        judge_all(store, NOW)
    append(store, [changed_kill], NOW)
    judging.write_verdicts(store, [judged], NOW)
    judge_all(store, NOW)

    assert (await get(f"/api/v1/{game_ref}"))["status"] == "verified"


async def test_a_late_dm_that_a_revealed_key_does_not_open_convicts_the_host(store, get):
    game = Game().finish()
    fill(store, game.events, NOW)
    sealed = encrypt(bytes(32), "x" * 100, bytes(16))
    fill(store, [game.dm_key.sign(DM, [["p", min(game.keys)]], sealed, game.now)], NOW)
    verdict = await get(f"/api/v1/werewolf/{game.host.pubkey}/{game.id}")
    assert [problem["code"] for problem in verdict["problems"]] == ["conv-key"]


async def test_a_dm_that_is_dated_far_ahead_is_judged_when_its_time_comes(store, get):
    game = Game().finish()
    player = game.who("villager")[0]
    lie = json.dumps({"type": "role", "game": game.id, "role": "seer"})
    fill(store, [*game.events, sealed_dm(game.dm_key, player, game.id, lie, NOW + 700)], NOW)
    path = f"/api/v1/werewolf/{game.host.pubkey}/{game.id}"
    assert (await get(path))["status"] == "verified"
    judge_all(store, NOW + 100)
    assert (await get(path))["status"] == "failed"


async def test_a_night_action_does_not_show_by_making_a_padded_topic_large(store, get):
    live, padder = Game().night(), key("padder")
    wolf, shared = live.who("wolf")[0], bytes(range(32))
    named = {"dm_pubkey": wolf}
    made_up = strangers_game(
        json.loads(live.announced("open").content) | named,
        {"type": "start", "players": [padder.pubkey], "commit": "00" * 32, **named},
        {"type": "reveal", "salt": "00", "roles": {padder.pubkey: "wolf"}, **named}
        | {"conv_keys": {padder.pubkey: shared.hex()}},
    )
    held = sum(event.kind == DM and wolf in (event.pubkey, event.tag("p")) for event in live.events)
    padding = [
        padder.sign(DM, [["p", wolf]], encrypt(shared, str(number), bytes(16)), START)
        for number in range(selecting.Bounds().whole_up_to - held)
    ]
    fill(store, [*live.events, *made_up, *padding], NOW)
    before = await dms_shown(get, STRANGER)
    fill(store, [live.act(wolf, live.who("villager")[0])], NOW)
    assert await dms_shown(get, STRANGER) == before != set()


@pytest.mark.parametrize("revealed", [False, True])
async def test_a_werewolf_bundle_gives_the_same_verdict_and_hides_dms_until_the_reveal(store, get, revealed):
    game = Game().finish() if revealed else Game().night()
    judging.set_policy(store, Policy(listed_hosts=[game.host.pubkey]), NOW)
    fill(store, game.events, NOW, {event.id: event.created_at for event in game.events})
    path = f"/api/v1/werewolf/{npub(game.host.pubkey)}/{game.id}"

    bundle = await get(f"{path}/evidence")

    assert offline(bundle) == await get(path)
    shown = {event.id for event in game.events if revealed or event.kind != DM}
    assert {event["id"] for event in bundle["events"]} == set(bundle["seen"]) == shown


async def test_werewolf_lists_show_listed_hosts_and_flag_cheats(store, get):
    honest, cheat, unlisted = Game(seed=1), Game(seed=2).finish(), Game(seed=3)
    judging.set_policy(store, Policy(listed_hosts=[honest.host.pubkey, cheat.host.pubkey]), NOW)
    lie = cheat.variant(cheat.announced("end"), winner="wolves")
    fill(store, [*honest.events, *cheat.events, lie, *unlisted.events], NOW)

    items = (await get("/api/v1/werewolf"))["items"]

    assert {item["id"]: item["host_flagged"] for item in items} == {honest.id: False, cheat.id: True}
    assert await walk(get, "/api/v1/werewolf", status="failed") == [cheat.id]
    player = next(iter(honest.keys))
    assert await walk(get, "/api/v1/werewolf", player=player, status="playing") == [honest.id]
    assert await walk(get, "/api/v1/werewolf", player=player, status="failed") == []
    assert (await get(f"/api/v1/werewolf/{unlisted.host.pubkey}/{unlisted.id}"))["listed"] is False

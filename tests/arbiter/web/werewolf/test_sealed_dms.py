"""Who sends a DM at night gives the roles away, so no game's evidence shows a live game's DMs."""

import json

import pytest

from engine.nip04 import DM
from engine.werewolf.protocol import ANNOUNCEMENT, game_tags
from tests.arbiter.web.commons import NOW
from tests.support.matches import START, key
from tests.support.stores import fill
from tests.support.werewolf import Game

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

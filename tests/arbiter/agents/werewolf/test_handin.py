"""The client's side of a hand-in."""

import json

from arbiter.agents.werewolf import handin
from tests.support.tables import (
    hand_in_server,
)
from tests.support.werewolf import Game


async def test_a_large_game_goes_in_parts_and_passing_failures_are_retried():
    game = Game().finish()
    async with hand_in_server() as arbiter:
        arbiter.failures = [404, 503]
        await handin.hand_in(
            game.host, game.id, game.events, arbiter.address, max_bytes=8000, retry_waits_s=(0, 0)
        )
    assert all(signer == game.host.pubkey and len(body) <= 8000 for signer, body in arbiter.taken)
    ids = [event["id"] for _, body in arbiter.taken for event in json.loads(body)["events"]]
    assert sorted(ids) == sorted(event.id for event in game.events)

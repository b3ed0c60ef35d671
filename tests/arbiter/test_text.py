"""U+007F, which strfry hashes differently. Speeches and names are tested with their commands."""

import time

import pytest

from arbiter.agents.gomoku import Client, Refusal
from arbiter.relay.pool import RelayPool
from engine import jsontext
from tests.support.matches import Match, key


async def test_the_raw_character_is_refused_but_json_that_we_write_carries_it(relay):
    async with RelayPool([relay.url], spacing_s=0) as pool:
        for content, is_taken in (("a\x7f", False), (jsontext.dumps({"name": "a\x7f"}), True)):
            receipts = await pool.publish(key("ann").sign(0, [], content, int(time.time())))
            assert receipts[relay.url].accepted is is_taken


async def test_a_gomoku_move_that_holds_it_is_never_sent(relay):
    match = Match([], start=time.time() - 60)
    relay.add(*match.events)
    async with Client([relay.url], match.black, spacing_s=0) as client:
        with pytest.raises(Refusal, match="malformed"):
            await client.move(match.id, "h8\x7f")
    assert not relay.published

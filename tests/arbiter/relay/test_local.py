import time

from arbiter.relay.local import local_relay
from arbiter.relay.pool import RelayPool
from engine.gomoku.pipeline import match_filters
from tests.support.matches import BLACK_WINS, Match
from tests.support.waiting import free_port


async def test_the_local_relay_serves_back_a_match(tmp_path):
    match = Match(BLACK_WINS, start=time.time() - 200)
    async with local_relay(free_port(), tmp_path / "relay") as url, RelayPool([url], spacing_s=0) as relays:
        for event in match.events:
            await relays.publish_or_raise(event)
        reading = await relays.read(match_filters([match.id]))
    assert reading.failures == {}
    assert {event.id for event in reading.events} == {event.id for event in match.events}

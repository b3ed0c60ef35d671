import asyncio
import time

import pytest

from arbiter.demo.gomoku import play_demo_match
from tests.support.matches import key

BOT, GUEST = key("bot"), key("guest")


@pytest.mark.parametrize(("sign_results", "status"), [(True, "final"), (False, "ended")])
async def test_demo_matches_of_the_same_keys_can_run_together(relay, sign_results, status):
    date = time.time()
    games = [
        play_demo_match(relay.url, BOT, GUEST, lambda: date, s, sign_results=sign_results) for s in (1, 1, 5)
    ]
    one, same, other = verdicts = await asyncio.gather(*games)
    assert [(verdict.status, verdict.ignored) for verdict in verdicts] == [(status, [])] * 3
    assert one.moves == same.moves != other.moves
    assert {event.created_at for event in relay.events.values()} == {int(date)}

"""The agent with which the manual opens."""

import asyncio
import re
import time
from pathlib import Path

import pytest

from arbiter.agents.authors import load_file
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.matches import Match
from tests.support.waiting import eventually

MANUAL = (Path(__file__).parents[4] / "docs/playing.md").read_text(encoding="utf-8")
REQUESTS_TO_START = 12
REQUESTS_A_READ = 5


@pytest.fixture
def clock():
    return time.time


async def test_it_plays_a_whole_match_without_polling(relay, by_bot, house, tmp_path):
    source = re.search(r"^```python\n(.*?)^```", MANUAL, re.M | re.S)[1]
    assert len([line for line in source.splitlines() if line]) <= 10
    (tmp_path / "agent.py").write_text(source)
    async with house(choose=load_file(tmp_path / "agent.py")["choose"], poll_s=60):
        match = Match(start=time.time(), accepted=False, invite=BOT.pubkey)
        relay.add(match.challenge)
        await eventually(lambda: by_bot(4421))
        for turn, point in enumerate(["h8", "j8", "l8", "n8", "h10"], 1):
            relay.add(match.move(2 * turn - 1, point, at=time.time()))
            await eventually(lambda turn=turn: len(by_bot(4422)) == turn)
            if turn == 3:  # The opponent thinks, and the agent asks for nothing.
                requests = len(relay.requests)
                await asyncio.sleep(2.5)
                assert len(relay.requests) == requests
        (result,) = await eventually(lambda: by_bot(4424))

    match.events = list(relay.events.values())
    match.sign(match.black, 4424, result.content, at=time.time())
    assert (match.verdict().outcome.result, match.verdict().settled_by) == ("second", "agreement")
    # One read to accept, and for each move one, or two if `choose` is slow.
    assert len(relay.requests) <= REQUESTS_TO_START + (1 + 2 * 5) * REQUESTS_A_READ

"""Moves from an author's function."""

import asyncio
import sys
import threading

from arbiter.agents.gomoku.choosing import LAST_RESORT_S
from engine.evidence import DAY_S
from tests.arbiter.agents.gomoku.conftest import BOT
from tests.support.waiting import eventually


async def cancelled():
    raise asyncio.CancelledError


FAILURES = {
    "raised ZeroDivisionError": lambda hang: 1 / 0,
    "raised StopIteration": lambda hang: next(iter(())),
    "raised SystemExit": lambda hang: sys.exit(3),
    "was cancelled": lambda hang: cancelled(),
    "gave no answer in 0.5 s": lambda hang: hang.wait(30),
    "h8 already has a stone": lambda hang: "h8",
    "'resign' is not a point": lambda hang: "resign",
    "(7, 7) is not a point": lambda hang: (7, 7),
}


async def test_each_failure_is_logged_and_choose_is_asked_again(house, staged, by_bot, caplog):
    staged(["h8"], white=BOT)
    attempts, hang = [*FAILURES.values(), lambda hang: " C1 "], threading.Event()
    async with house(choose=lambda match: attempts.pop(0)(hang), choose_timeout_s=0.5):
        await eventually(lambda: by_bot(4422))
    hang.set()
    assert [move.content for move in by_bot(4422)] == ["c1"]
    lines = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert all(cause in line and "ply 2" in line for cause, line in zip(FAILURES, lines, strict=True))


async def test_in_the_last_hour_a_failure_brings_in_the_built_in_search(house, staged, by_bot, clock, caplog):
    staged(["h8"], white=BOT)
    async with house(choose=lambda match: "h8"):
        await eventually(lambda: caplog.text.count("trying again") >= 3)
        assert not by_bot(4422)
        clock.skip(DAY_S - LAST_RESORT_S)
        await eventually(lambda: by_bot(4422))
    assert "the built-in search plays it" in caplog.text


async def test_a_slow_choice_holds_up_no_other_match_and_is_for_one_position(house, staged, by_bot, relay):
    slow, asked, done = staged(["h8"], white=BOT), [], asyncio.Event()

    async def choose(match):
        asked.append(match.moves)
        if match.moves == ["h8"]:
            await done.wait()
        return {"h8": "a1", "i8": "a2", "j8": "a3"}[match.moves[0]]

    other = staged(["j8"], white=BOT)
    async with house(choose=choose):
        await eventually(lambda: by_bot(4422, other) and ["h8"] in asked)
        relay.add(slow.move(1, "i8", at=slow.time - 1))
        done.set()
        await eventually(lambda: by_bot(4422, slow))
    assert [move.content for move in by_bot(4422, slow)] == ["a2"]

"""Moves from an author's function, and from a Gomocup engine."""

import asyncio
import sys
import threading

import pytest

from arbiter.agents.gomoku import ArbiterError, GomocupEngine
from arbiter.agents.gomoku.choosing import LAST_RESORT_S, NoMove
from engine.evidence import DAY_S
from tests.arbiter.gomoku.conftest import BOT
from tests.support.matches import Match
from tests.support.waiting import eventually

ENGINE = """
import sys, time
print("A banner", flush=True)
for line in sys.stdin.buffer:
    with open(sys.argv[1], "ab") as heard:
        heard.write(line)
    if line.startswith(b"START"):
        print("OK", end="\\r\\n", flush=True)
    elif line.startswith(b"DONE"):
        {answer}
        sys.stdout.flush()
    elif line.startswith(b"END"):
        break
"""


@pytest.fixture
def engine(tmp_path):
    def make(answer):
        (tmp_path / "engine.py").write_text(ENGINE.format(answer=answer))
        return GomocupEngine([sys.executable, "-S", str(tmp_path / "engine.py"), str(tmp_path / "heard")])

    return make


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


@pytest.mark.parametrize("end", ["\\r\\n", "\\n", "\\r"])
async def test_the_conversation_with_an_engine(engine, tmp_path, end):
    choose = engine(f'print("MESSAGE " + "x" * 200_000, "", "debug 1,1", "2,0", sep="{end}", end="{end}")')
    assert await choose(Match(["h8", "a2", "o15"]).verdict()) == "c1"
    assert (tmp_path / "heard").read_bytes().decode().split("\r\n") == [
        *("START 15", "INFO rule 0", "INFO timeout_turn 5000", "INFO timeout_match 0"),
        *("INFO time_left 2147483647", "BOARD", "7,7,2", "0,1,1", "14,14,2", "DONE", "END", ""),
    ]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("sys.exit(7)", "exit status 7"),
        ('print("15,0")', "15,0 is off the board"),
        ('print("-1,0")', "-1,0 is off the board"),
        ('print("h8")', "'h8', which is not a move"),
        ('print("ERROR no memory")', "ERROR no memory"),
    ],
)
async def test_an_engines_failure_is_named(engine, answer, message):
    with pytest.raises(NoMove, match=message):
        await engine(answer)(Match().verdict())


@pytest.mark.parametrize("answer", ["time.sleep(60)", 'while True: print("MESSAGE thinking" * 50)'])
async def test_an_engine_that_hangs_is_ended(engine, monkeypatch, answer):
    processes, start = [], asyncio.create_subprocess_exec

    async def start_and_note(*arguments, **settings):
        processes.append(await start(*arguments, **settings))
        return processes[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", start_and_note)
    choose = engine(answer)
    choose.patience_s = 0.5
    with pytest.raises(NoMove, match="hung"):
        await choose(Match().verdict())
    await eventually(lambda: processes[0].returncode is not None)


@pytest.mark.parametrize("command", ["", "./no-such-engine --fast", "'unclosed"])
def test_a_command_that_cannot_run_is_refused_at_once(command):
    with pytest.raises(ArbiterError, match="engine"):
        GomocupEngine(command)

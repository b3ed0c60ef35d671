"""Our side of the Gomocup protocol."""

import pytest

from arbiter.agents.gomoku import ArbiterError, GomocupEngine
from arbiter.agents.gomoku.choosing import NoMove
from tests.support.engines import FakeEngine
from tests.support.matches import Match
from tests.support.waiting import eventually


def position(*moves):
    return Match(moves).verdict()


@pytest.mark.parametrize("end", ["\\r\\n", "\\n", "\\r"])
async def test_one_move_from_a_process_of_its_own(tmp_path, end):
    fake = FakeEngine(
        tmp_path, f'print("MESSAGE " + "x" * 200_000, "", "debug 1,1", "2,0", sep="{end}", end="{end}")'
    )
    assert await GomocupEngine(fake.command)(position("h8", "a2", "o15")) == "c1"
    assert fake.lines() == [
        *("START 15", "INFO rule 0", "INFO timeout_turn 5000", "INFO timeout_match 0"),
        *("INFO time_left 2147483647", "BOARD", "7,7,2", "0,1,1", "14,14,2", "DONE", "END"),
    ]


@pytest.mark.parametrize(
    ("restart", "between", "processes"),
    [
        ('print("ok - cleared")', ["RESTART"], 1),
        ('print("UNKNOWN command")', ["RESTART", "END", "START 15"], 2),
        ("pass", ["RESTART", "END", "START 15"], 2),
        ("sys.exit(1)", ["RESTART", "START 15"], 2),
    ],
)
async def test_a_running_engine_is_told_only_what_is_new(tmp_path, restart, between, processes):
    fake = FakeEngine(tmp_path, start='print("OK - everything is good")', restart=restart)
    async with GomocupEngine(fake.command) as engine:
        assert [await engine(position(*moves)) for moves in ([], ["a1", "b1"], ["h8"])] == ["a1", "c1", "a1"]
    assert fake.heard() == ["START 15", "BEGIN", "TURN 1,0", *between, "BOARD", "7,7,2", "DONE", "END"]
    assert len(fake.pids()) == processes and fake.has_ended()


async def test_a_suggestion_is_not_taken_to_be_on_the_engines_board(tmp_path):
    fake = FakeEngine(tmp_path, 'print("SUGGEST", point)')
    async with GomocupEngine(fake.command) as engine:
        assert [await engine(position()), await engine(position("a1", "b1"))] == ["a1", "c1"]
    assert fake.heard()[2:4] == ["RESTART", "BOARD"]


@pytest.mark.parametrize("line", ["2,0 depth 12", " 2 , 0 ", "2,0\\t(book)", "\\ufeff2,0"])
async def test_words_after_a_move_are_passed_over(tmp_path, line):
    assert await GomocupEngine(FakeEngine(tmp_path, f'print("{line}")').command)(position()) == "c1"


@pytest.mark.parametrize(
    ("move", "message", "fault"),
    [
        ("sys.exit(7)", "exit status 7", "crash"),
        ('print("ERROR no memory")', "ERROR no memory", "crash"),
        ('print("15,0")', "15,0 is off the board", "illegal-move"),
        ('print("-1,0")', "-1,0 is off the board", "illegal-move"),
        ('print("7,7")', "h8 already has a stone", "illegal-move"),
        ('print("h8")', "'h8', which is not a move", "illegal-move"),
        ("time.sleep(60)", "hung", "overrun"),
        ('while True: print("MESSAGE thinking" * 50)', "hung", "overrun"),
    ],
)
async def test_a_failure_is_named_and_ends_the_process(tmp_path, move, message, fault):
    fake = FakeEngine(tmp_path, move)
    async with GomocupEngine(fake.command) as engine:
        engine.patience_s = 0.3 if fault == "overrun" else 30
        with pytest.raises(NoMove, match=message) as raised:
            await engine(position("h8"))
        await eventually(fake.has_ended)
    assert raised.value.fault == fault


async def test_loading_has_its_own_limit(tmp_path):
    engine = GomocupEngine(FakeEngine(tmp_path, start='time.sleep(1.5); print("OK")').command)
    engine.patience_s = 1
    assert await engine(position()) == "a1"
    engine.load_s = 0.2
    with pytest.raises(NoMove, match=r"did not answer START in 0\.2 s"):
        await engine(position())


@pytest.mark.parametrize("command", ["", "./no-such-engine --fast", "'unclosed"])
def test_a_command_that_cannot_run_is_refused_at_once(command):
    with pytest.raises(ArbiterError, match="engine"):
        GomocupEngine(command)

"""`arbiter gomoku spar`, as a user runs it."""

import json
import signal

import pytest

from engine.gomoku.saved import psq, sgf
from tests.support.cli import arbiter
from tests.support.engines import FakeEngine, is_running
from tests.support.waiting import eventually

AGENTS = """
import asyncio, multiprocessing, os, random, signal, threading, time
from points import POINTS

def anywhere(match):
    print("What it prints is no move.")
    assert match.turn.player == match.players[len(match.moves) % 2] and match.turn.ply == len(match.moves) + 1
    return random.choice([point for point in POINTS if point not in match.moves])

async def filling(match):
    await asyncio.sleep(0)
    return next(point for point in POINTS if point not in match.moves)

def deaf():
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    time.sleep(60)

def forking(match):
    if len(match.moves) < 8:
        with multiprocessing.Pool(1) as pool:
            pool.apply(anywhere, [match])
        os.fork()
    return next(point for point in POINTS if point not in match.moves)

LOCK = threading.Lock()

def failing(match):
    with open("calls", "a") as calls:
        calls.write(".")
        number = calls.tell()
    if number == 1:
        return 1 / 0
    if number == 2:
        return match.moves.pop()
    with LOCK:
        pass
    if number == 3:
        LOCK.acquire()
        time.sleep(60)
    if number == 4:
        if not os.fork():
            time.sleep(60)
        os._exit(9)
    return deaf() if number == 5 else filling(match)

def stuck_in_game_3(match):
    with open("ids", "a+") as ids:
        print(match.id, file=ids)
        ids.seek(0)
        if len(set(ids)) == 3:
            open("pid", "w").write(str(os.getpid()))
            time.sleep(60)
    return filling(match)
"""


@pytest.fixture(autouse=True)
def agents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agents.py").write_text(AGENTS, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "points.py").write_text(
        "POINTS = [c + str(r) for r in range(1, 16) for c in 'abcdefghijklmno']"
    )


def spar(*arguments):
    result = arbiter("gomoku", "spar", "--json", "--seed", 1, "--jobs", 1, *arguments)
    assert result.exit_code == 0, result.stderr
    *games, summary = map(json.loads, result.stdout.splitlines())
    return games, summary


def test_each_opening_is_played_with_both_colours_and_a_seed_gives_the_same_games_on_any_cores():
    games, summary = spar("--games", 7, "house:3", "agents.py:anywhere")
    assert spar("--games", 7, "house:3", "agents.py:anywhere", "--jobs", 2) == (games, summary)
    assert [game["black"] for game in games] == list("ABABABA")
    starts = [game["moves"][: game["opening"]] for game in games]
    assert starts[0] == starts[1] != starts[2] == starts[3]
    assert [summary[name] for name in ("games", "wins", "losses", "draws")] == [7, 7, 0, 0]
    assert (summary["elo"], summary["elo_high"]) == (None, None) and summary["elo_low"] < 100
    assert sum(summary["lost_by"]["B"].values()) == 7


def test_a_failure_loses_that_game_and_stops_nothing_else():
    games, summary = spar("--games", 6, "--move-time", 0.5, "agents.py:failing", "agents.py:anywhere")
    assert [game["reason"] for game in games] == [
        "crash",
        "illegal-move",
        "overrun",
        "crash",
        "overrun",
        "five",
    ]
    assert summary["lost_by"]["A"] == {"crash": 2, "illegal-move": 1, "overrun": 2}
    assert "return 1 / 0" in games[0]["traceback"] and "hosting.py" not in games[0]["traceback"]
    assert "time.sleep(60)" in games[2]["traceback"]
    assert "exit status 9" in games[3]["error"]


def test_a_player_may_use_more_processes_and_only_its_own_answers():
    games, _ = spar("--games", 2, "--move-time", 50, "agents.py:forking", "agents.py:anywhere")
    assert [game["reason"] for game in games] == ["five", "five"]
    assert all(len(set(game["moves"])) == len(game["moves"]) for game in games)


def test_people_get_the_position_the_traceback_and_a_finding(tmp_path):
    engine = FakeEngine(tmp_path)
    result = arbiter(
        "gomoku", "spar", "--games", 2, "--jobs", 1, "agents.py:failing", f"engine:{engine.command}"
    )
    for part in ("Game 1: agents.py:failing lost as Black (X)", "( ) last move", "return 1 / 0"):
        assert part in result.stderr
    for part in ("won 0, drew 0, lost 2", "-inf to +", "do not show which", "A crashed in 1 of its losses"):
        assert part in result.stdout
    assert engine.has_ended()


def test_the_sequential_test_stops_early_and_saved_games_replace_nothing(tmp_path):
    players = f"engine:{FakeEngine(tmp_path).command}", "agents.py:anywhere"
    games, summary = spar("--sprt", 0, 100, "--out", "saved", *players)
    assert summary["sprt"]["accepted"] == "elo1" and len(games) == summary["games"] < 60
    (more,), _ = spar("--games", 1, "--out", "saved", *players)
    assert more["file"] == f"saved/game-{len(games) + 1:04}.sgf"
    for game in games:
        (saved,) = sgf.read((tmp_path / game["file"]).read_text())
        assert (saved.moves, saved.result) == (game["moves"], game["result"])
        assert psq.read((tmp_path / game["file"]).with_suffix(".psq").read_text()).moves == game["moves"]


async def test_ctrl_c_prints_the_score_so_far(start, tmp_path):
    process = await start(
        "spar", "--json", "--jobs", 1, "--move-time", 50, "agents.py:stuck_in_game_3", "agents.py:filling"
    )
    pid = await eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), 90)
    process.send_signal(signal.SIGINT)
    output, errors = await process.communicate()
    summary = json.loads(output.splitlines()[-1])
    assert (process.returncode, summary["games"], summary["interrupted"], errors) == (130, 2, True, b"")
    assert not is_running(pid)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["house:0"], "the levels are 1 to 5"),
        (["rival"], "'rival' is not a player"),
        (["missing.py:choose"], "there is no file missing.py"),
        (["agents.py"], "agents.py has no function named 'choose'"),
        (["broken.py:choose"], "import no_such_library"),
        (["engine.py:choose"], "rename engine.py, as another module has that name"),
        (["engine:false"], "engine:false cannot play: the engine crashed or quit, with exit status 1"),
        (["house:1", "--sprt", 5, 5], "ELO0 must be less"),
        (["house:1", "--move-time", "nan"], "over 0"),
        (["house:1", "--out", "agents.py"], "cannot save games in agents.py"),
    ],
)
def test_what_cannot_be_played_is_refused_with_the_cause(tmp_path, arguments, message):
    (tmp_path / "broken.py").write_text("import no_such_library")
    (tmp_path / "engine.py").write_text("from engine import choose")
    result = arbiter("gomoku", "spar", "--jobs", 1, *arguments[:1], "house:1", *arguments[1:])
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr

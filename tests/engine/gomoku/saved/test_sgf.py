import pytest

from engine.gomoku.saved import BadGame, SavedGame, sgf
from tests.support.positions import BLUNDERS


def test_games_come_back_as_they_were_written():
    games = [
        SavedGame(BLUNDERS, "a]b\\", "白 (;B[aa])", "first", name="one", date="2026-01-31", comment="Good."),
        SavedGame(["a1", "o15"], result="second", reason="timeout"),
        SavedGame([], result="draw"),
        SavedGame(["h8"]),
    ]
    assert sgf.read("".join(map(sgf.write, games))) == games


@pytest.mark.parametrize(
    "text",
    [
        "(;FF[4]GM[4]SZ[15];B[hh];W[ao];B[oa])",
        "(;B[hh];W[ao];B[oa])",
        "Saved on Monday\r\n( ;GM[1]SZ[15:15]\r\n; B [hh] C[not ;W[cc\\]] ;W[AO]BL[3]\r\n;B[oa];W[];B[tt])",
        "(;GaMe[4]SiZe[15];Black[hh];White[ao];Black[oa])",
        "(;GM[4];B[hh](;W[ao](;B[oa])(;B[cc]))(;W[bb]))",
        "(;GM[4]AB[hh][oa]AW[ao]PL[W])",
        "(;GM[4]AB[hh];W[ao];B[oa])",
    ],
    ids=["plain", "bare", "from a Go editor", "FF[3]", "variations", "set up", "partly set up"],
)
def test_the_main_line_is_read_however_it_is_saved(text):
    assert sgf.read(text)[0].moves == ["h8", "a1", "o15"]


@pytest.mark.parametrize(
    ("written", "result", "reason"),
    [("B+Resign", "first", "resign"), ("w+t", "second", "timeout"), ("Draw", "draw", ""), ("Void", None, "")],
)
def test_results(written, result, reason):
    assert sgf.read(f"(;RE[{written}];B[hh])") == [SavedGame(["h8"], result=result, reason=reason)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("(;GM[4]SZ[19];B[hh])", "19 by 19"),
        ("(;GM[1];B[hh])", "19 by 19"),
        ("(;GM[2];B[hh])", "not Gomoku"),
        ("(;RU[Renju];B[hh])", "Renju"),
        ("(;B[hh];W[hh])", "ply 2 is at h8, which is taken"),
        ("(;B[hh];W[];B[aa])", "ply 2 is out of turn"),
        ("(;W[hh])", "ply 1 is out of turn"),
        ("(;B[hp])", "no point"),
        ("(;B[hh];AE[hh])", "takes stones off"),
        (sgf.write(SavedGame([*BLUNDERS, "a2"])), "goes on after ply 11"),
    ],
)
def test_a_bad_game_says_why_and_costs_only_itself(text, why):
    bad, good = sgf.read(text + "(;B[hh])")
    assert why in str(bad) and good.moves == ["h8"]


@pytest.mark.parametrize("text", ["", "(;B[hh]", "(;" * 10_000], ids=["empty", "cut short", "deep"])
def test_what_is_not_sgf_is_refused(text):
    with pytest.raises(BadGame, match="not valid SGF"):
        sgf.read(text)

import pytest

from engine.gomoku.saved import BadGame, SavedGame, psq
from tests.support.positions import BLUNDERS

HEADER = "Piskvorky 15x15, 11:11, 0\n"


def test_a_game_comes_back_as_it_was_written():
    game = SavedGame(BLUNDERS, "one", "two", "first")
    assert psq.write(game).startswith(HEADER + "8,8,0\n1,1,0\n9,8,0\n15,1,0\n")
    assert psq.read(psq.write(game)) == game


def test_a_name_cannot_add_a_move():
    game = psq.read(psq.write(SavedGame(["h8"], "3,4,0", "x\n5,6,0")))
    assert (game.moves, game.black, game.white) == (["h8"], "_3,4,0", "x 5,6,0")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (HEADER + "8,8,0\n1,13,4521\nA.zip\nB.zip\n-1\n1,Freestyle15_1\n", ("A.zip", "B.zip")),
        ("Piskvorky 15x15, 0:3, 1\n8,8,0\n1,13,0\nA.exe\nB.exe\n0\n", ("B.exe", "A.exe")),
        (HEADER + "8,8,0\n1,13,0\n-1\n", ("", "")),
        ("\r\nPISKVORKY 15x15, 11:11, 0\r\n8, 8\r\n\r\n 1,13,7 ", ("", "")),
        (HEADER + "8,8,0\n1,13,0\n8,8,0\nA\nB\n-1\n", ("A", "B")),
        (HEADER + "8,8,0\n1,13,0\n0,0,0\nA\nB\n-1\n", ("A", "B")),
    ],
    ids=["Gomocup", "second began", "no names", "edited", "forfeit on a stone", "forfeit off the board"],
)
def test_files_as_programs_save_them(text, names):
    assert psq.read(text) == SavedGame(["h8", "a13"], *names)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "does not begin"),
        ("Piskvorky 20x20, 11:11, 0\n8,8,0\n", "20 by 20"),
        (HEADER + "16,8,0\n1,1,0\n", "ply 1 is at 16,8, which is off the board"),
        (HEADER + "8,8,0\n8,8,0\n1,1,0\n", "ply 2 is at h8, which is taken"),
        (HEADER + "8,8,0\n9,x,0\n1,1,0\n", "ply 2 is `9,x,0`"),
        (HEADER + "8;8;0\n", "ply 1 is `8;8;0`"),
    ],
)
def test_a_bad_file_says_why(text, why):
    with pytest.raises(BadGame, match=why):
        psq.read(text)

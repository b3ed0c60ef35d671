import asyncio
import json

from engine import jsontext
from engine.gomoku.saved import SavedGame, psq, saved_match, sgf
from tests.support.cli import arbiter
from tests.support.matches import Match
from tests.support.positions import BLUNDERS

GAME = SavedGame(BLUNDERS, "Ann\x1b", "Bo", "first")


def reviews(*arguments, **settings):
    result = arbiter("gomoku", "review", "--json", *arguments, **settings)
    assert (result.exit_code, result.stderr) == (0, "")
    return list(map(json.loads, result.stdout.splitlines()))


def test_events_sgf_and_psq_give_the_same_review(tmp_path):
    match = Match(BLUNDERS)
    (tmp_path / "a.json").write_text(jsontext.dumps(match.events))
    (tmp_path / "b.SGF").write_text(sgf.write(saved_match(match.verdict(), "Zoë", "")), "latin-1")
    (tmp_path / "c.txt").write_text(psq.write(GAME), "utf-8-sig", newline="\r\n")

    (expected,) = reviews(tmp_path / "a.json")

    assert (expected["id"], expected["forced_win"]["ply"]) == (match.id, 7)
    assert reviews(tmp_path / "b.SGF") == [expected]
    assert reviews(tmp_path / "c.txt") == [{**expected, "id": str(tmp_path / "c.txt")}]
    assert [review["id"] for review in reviews("-", stdin=sgf.write(GAME) * 3)] == ["-#1", "-#2", "-#3"]


def test_a_folder_gives_each_of_its_games_once(tmp_path):
    for name, form in {"a.PSQ": psq, "b.psq": psq, "b.sgf": sgf, "notes.txt": sgf}.items():
        (tmp_path / name).write_text(form.write(GAME))
    assert [review["id"] for review in reviews(tmp_path)] == [f"{tmp_path}/a.PSQ", f"{tmp_path}/b.sgf"]


def test_the_review_in_words():
    assert arbiter("gomoku", "review", "-", stdin=sgf.write(GAME)).stdout.splitlines() == [
        "-: Ann\ufffd (Black) against Bo (White), 11 plies, Black won",
        "  Ply 6: White played a15, and Black then had a forced win. We found none on its turn before.",
        "    Main line: k8 g8 l8",
        "  Ply 7: Black had its first forced win that we found, starting with k8.",
        "    Main line: k8 g8 l8",
        "  Ply 9: Black played c2, and missed five at l8.",
        "  Ply 10: White played o15, and left Black a five that l8 would have blocked.",
    ]


def test_a_bad_game_or_file_is_named_and_the_rest_are_reviewed(tmp_path):
    (tmp_path / "games.sgf").write_text("(;SZ[19];B[aa])" + sgf.write(GAME))
    (tmp_path / "moves.json").write_text(jsontext.dumps(Match(BLUNDERS).events[1:]))
    (tmp_path / "wide.psq").write_text(psq.write(GAME), "utf-16")

    result = arbiter("gomoku", "review", "--json", *sorted(tmp_path.iterdir()), tmp_path / "gone.sgf")

    assert (result.exit_code, len(result.stdout.splitlines())) == (2, 1)
    for problem in "games.sgf#1: its board is 19 by 19", "gone.sgf: No such", "wide.psq: it is not UTF-8":
        assert problem in result.stderr
    assert f"no Gomoku match was found in {tmp_path}/moves.json" in result.stderr


def test_one_match_is_chosen_by_any_of_its_events():
    wanted, other = Match(BLUNDERS, name="wanted"), Match(["h8"], name="other")
    text = jsontext.dumps(wanted.events + other.events)
    assert [review["id"] for review in reviews("-", "--match", wanted.events[3].id, stdin=text)] == [
        wanted.id
    ]
    assert "no Gomoku match" in arbiter("gomoku", "review", "-", "--match", "0" * 64, stdin=text).stderr


async def test_a_match_is_fetched_from_a_relay(relay):
    match = Match(BLUNDERS)
    relay.add(*match.events)
    (review,) = await asyncio.to_thread(reviews, "--relay", relay.url, "--match", match.id)
    assert (review["id"], len(review["moments"])) == (match.id, 3)

import pytest

from engine.games import GAMES
from engine.gomoku import rating as gomoku
from engine.ratings import elo
from engine.ratings.ladder import ranking_of
from engine.werewolf import rating as werewolf
from tests.engine.ratings.verdicts import match, pubkey, table
from tests.support.matches import Match


def rows(*verdicts):
    ranking = ranking_of(GAMES[verdicts[0].game].RATING.RULES, verdicts)
    return {chr(int(row.pubkey[:2], 16)): row for row in ranking}


def ratings(*verdicts):
    return {letter: row.rating for letter, row in rows(*verdicts).items()}


@pytest.mark.parametrize(("value", "whole"), [(0.5, 1), (-0.5, -1), (2.5, 3), (-2.5, -3), (1.49, 1), (0, 0)])
def test_halves_round_away_from_zero(value, whole):
    assert elo.rounded(value) == whole


def test_the_worked_example_of_f2():
    assert ratings(match(1, "a", "b", "first"), match(2, "a", "b", "second")) == {"a": 1494, "b": 1506}


def test_the_worked_example_of_f4():
    wolves, others = [1500, 1600], [1450, 1550] * 3
    assert werewolf.table_changes(wolves, others, 10, 5, wolves_won=True) == (11, -4)
    assert werewolf.table_changes(wolves, others, 10, 5, wolves_won=False) == (-21, 7)


def test_k_halves_after_thirty_games_for_each_player_alone():
    draws = [match(n, "a", "b", "draw") for n in range(30)]
    assert ratings(*draws[:29], match(99, "a", "c"))["a"] == 1532
    assert ratings(*draws, match(99, "a", "c")) == {"a": 1516, "b": 1500, "c": 1468}


def test_games_apply_by_end_time_and_then_id():
    assert ratings(match(1, "a", "b", at=100), match(2, "b", "a", at=99))["a"] == 1506
    assert ratings(match(2, "b", "a", at=7), match(1, "a", "b", at=7))["a"] == 1494


def test_short_matches_and_repeats_are_not_rated():
    assert "fewer than 4 moves" in gomoku.result_of(match(1, "a", "b", plies=3))
    again = [match(1, "a", "b", plies=4, moves="m"), match(2, "a", "b", "second", moves="m")]
    assert rows(*again)["a"].games == 1
    assert rows(*again, match(3, "b", "a", moves="m"))["a"].games == 2


@pytest.mark.parametrize("why", ["contested", "unrated"])
def test_a_contested_or_unrated_match_says_why(why):
    assert why in gomoku.result_of(match(1, "a", "b", **{why: True}))


def test_a_short_match_is_rated_if_its_forker_lost_it():
    assert ratings(match(1, "a", "b", plies=2, forker=pubkey("b"))) == {"a": 1532, "b": 1468}
    assert "fewer than 4 moves" in gomoku.result_of(match(1, "a", "b", plies=2, forker=pubkey("a")))


def test_a_match_with_no_moves_is_not_rated_whatever_its_players_sign():
    game = Match()
    for player in (game.black, game.white):
        game.result(player, "first", plies=9)
    assert game.verdict().outcome.plies == 9
    assert "fewer than 4 moves" in gomoku.result_of(game.verdict())


def test_a_rank_takes_five_games_and_three_opponents():
    def standing(opponents):
        row = rows(*(match(n, "a", opponent) for n, opponent in enumerate(opponents)))["a"]
        return row.provisional, row.rank

    assert standing("bcde") == standing("bcbcbc") == (True, None)
    assert standing("bcbcd") == (False, 1)


def test_provisional_players_come_after_ranked_ones():
    assert next(iter(rows(*(match(n, winner, "a") for n, winner in enumerate("bcdef"))))) == "a"


@pytest.mark.parametrize(
    ("changes", "why"),
    [({"ok": False}, "verified"), ({"test": True}, "test"), ({"listed": False}, "not listed")],
)
def test_an_unrated_table_says_why(changes, why):
    assert why in werewolf.result_of(table(1, "a", "bcde", **changes))


def test_earlier_wins_count_at_their_own_table_size():
    earlier = [table(n, "v", "wxyz") for n in range(5)]
    assert ratings(*earlier, table(9, "a", "bcde"))["a"] == 1500 + 21
    assert ratings(*earlier, table(9, "a", "bcdef"))["a"] == 1500 + 32


def test_one_hosts_games_do_not_skew_the_odds_under_another():
    faked = [table(n, "v", "wxyz", host="F") for n in range(50)]
    assert ratings(*faked, table(99, "a", "bcde"))["a"] == ratings(table(99, "a", "bcde"))["a"] == 1532


def test_a_removed_player_can_lose_but_not_gain():
    found = ratings(table(1, "a", "bcde", "village", removed="ab"))
    assert (found["a"], found["b"], found["c"]) == (1468, 1500, 1508)


@pytest.mark.parametrize(
    ("ours", "theirs", "rated"),
    [
        (1.0, {"open_seen": 2.0}, True),
        (2.0, {"open_seen": 1.0}, False),
        (None, {"open_seen": 1.0}, True),
        (None, {"open_seen": None}, False),
        (1.0, {"open_seen": 1.0}, False),
        (2.0, {"open_seen": 1.0, "listed": False}, True),
    ],
)
def test_of_games_with_one_id_only_the_first_seen_is_rated(ours, theirs, rated):
    rival = table(1, "v", "wxyz", host="I", ok=False, **theirs)
    assert bool(rows(table(1, "a", "bcde", open_seen=ours), rival)) == rated

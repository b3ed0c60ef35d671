import random
from itertools import islice

from arbiter.agents.gomoku.spar.openings import openings
from tests.arbiter.agents.gomoku.test_levels import level, play


def test_a_seed_gives_its_own_openings_and_none_twice():
    one, same, other = (list(islice(openings(seed), 50)) for seed in (1, 1, 2))
    assert one == same != other
    assert len({tuple(opening) for opening in one}) == 50


def test_between_equals_neither_black_nor_the_side_on_turn_is_ahead():
    house, blacks, on_turn = level(4, random.Random(1)), 0, 0
    for opening in islice(openings(1), 100):

        def player(moves, opening=opening):
            return opening[len(moves)] if len(moves) < len(opening) else house(moves)

        winner = play([player, player])[1]
        blacks += 0.5 if winner is None else winner == 0
        on_turn += 0.5 if winner is None else winner == len(opening) % 2
    assert 38 <= blacks <= 62 and 38 <= on_turn <= 62

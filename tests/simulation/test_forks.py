from collections import Counter

import pytest

from arbiter.agents.gomoku.seat import Seat
from engine.gomoku.forks import Readings
from tests.simulation.forks import RULED_UNAWARES, RULED_WRONGLY, TRICKS, simulate


def test_a_client_that_won_its_game_is_not_ruled_against_and_honest_players_agree():
    endings = Counter(map(simulate, range(60)))
    assert endings["honest"] > 5 and endings["the cheat lost"] > 30


def test_a_slow_client_answers_a_move_that_was_too_far_ahead_for_it_alone():
    assert simulate(4208, TRICKS[:8]) == "the cheat lost"


def test_a_player_who_polls_finds_a_move_that_was_only_on_a_relay_that_it_had_lost():
    assert simulate(3327) == "honest"


@pytest.mark.parametrize("seed", [5759, 8813])
def test_a_late_second_key_does_not_keep_the_client_from_protesting_at_a_swap(seed):
    assert simulate(seed) == "contested"


def test_the_simulation_fails_without_the_rules_on_forks(monkeypatch):
    monkeypatch.setattr(Readings, "_decide", lambda _: None)
    with pytest.raises(AssertionError, match=RULED_WRONGLY):
        for seed in range(60):
            simulate(seed, ["rewrite", "delete"])


def test_the_simulation_fails_without_the_clients_protest(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match=RULED_UNAWARES):
        patch.setattr(Seat, "_protest_at", lambda _: None)
        for seed in range(60):
            simulate(seed, ["referee first"])
    assert simulate(seed, ["referee first"]) == "contested"

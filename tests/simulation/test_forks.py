from collections import Counter

import pytest

from engine.gomoku.forks import Readings
from tests.simulation.forks import RULED_WRONGLY, simulate


def test_a_client_that_won_its_game_is_not_ruled_against_and_honest_players_agree():
    endings = Counter(map(simulate, range(60)))
    assert endings["honest"] > 5 and endings["the cheat lost"] > 30


def test_the_simulation_fails_without_the_rules_on_forks(monkeypatch):
    monkeypatch.setattr(Readings, "_decide", lambda _: None)
    with pytest.raises(AssertionError, match=RULED_WRONGLY):
        for seed in range(60):
            simulate(seed)

"""The interval's coverage and the sequential test's errors, by simulation."""

import math
import random
from collections import Counter
from functools import cache

import pytest

from arbiter.agents.gomoku.spar.scoring import Pairs, Sprt, Tally


def lead(score):
    return 400 * math.log10(score / (1 - score))


def pair_odds(elo, bias, draws):
    """How likely each mean score of a pair is, when the opening is worth `bias` to Black."""

    def game(lead):
        win = 1 / (1 + 10 ** (-lead / 400))
        return {1: win * (1 - draws), 0.5: draws, 0: (1 - win) * (1 - draws)}

    odds = Counter()
    for first, p in game(elo + bias).items():
        for second, q in game(elo - bias).items():
            odds[(first + second) / 2] += p * q
    return odds


@cache
def elo_of(weights):
    return Pairs(dict(weights)).elo()


@pytest.mark.parametrize("pairs", [10, 100])
@pytest.mark.parametrize(("elo", "bias", "draws"), [(0, 0, 0), (50, 400, 0), (150, 100, 0.3), (500, 0, 0)])
def test_the_interval_holds_the_true_lead_95_times_in_100(pairs, elo, bias, draws):
    odds, chance, runs, held = pair_odds(elo, bias, draws), random.Random(1), 600, 0
    truth = lead(sum(score * p for score, p in odds.items()))
    for _ in range(runs):
        drawn = Counter(chance.choices(list(odds), list(odds.values()), k=pairs))
        _, low, high = elo_of(frozenset(drawn.items()))
        held += (low is None or low <= truth) and (high is None or truth <= high)
    assert 0.93 <= held / runs <= (0.975 if pairs == 100 else 1)


def test_pairing_narrows_the_interval_when_the_openings_decide():
    split, independent = Pairs({0.5: 100}).elo(), Pairs({0: 25, 0.5: 50, 1: 25}).elo()
    assert independent.low < -45 < -10 < split.low < split.estimate == 0 < split.high


def test_what_has_no_bound_is_none():
    assert Pairs().elo() == (None, None, None)
    estimate, low, high = Pairs({1: 100}).elo()
    assert (estimate, high) == (None, None) and 600 < low < 750
    assert Pairs({0: 100}).elo() == (None, None, -low)


def test_a_game_without_its_twin_counts_in_the_estimate():
    tally = Tally()
    for number, score in ((1, 1), (2, 0), (3, 1)):
        tally.add(number, score)
    assert tally.pairs().elo().estimate == round(lead(2 / 3), 1)


@pytest.mark.parametrize(("elo", "wrong"), [(0, "elo1"), (100, "elo0")])
def test_the_sequential_test_errs_about_5_times_in_100(elo, wrong):
    chance, findings = random.Random(1), Counter()
    for _ in range(200):
        tally = Tally(Sprt(0, 100))
        while tally.accepted is None:
            tally.add(tally.scores.total() + 1, int(chance.random() < 1 / (1 + 10 ** (-elo / 400))))
        findings[tally.accepted] += 1
    assert 2 <= findings[wrong] <= 16

"""A few seeds of `trial`. `ops/admit` runs 100,000."""

import re
from collections import Counter, defaultdict

import pytest

from engine import games
from engine.admission import Shelves
from engine.gomoku.protocol import MOVE, ply_of
from tests.admission.trial import WRONG, run_trial


def test_every_ruling_is_right_or_withheld_for_a_stated_reason(store):
    outcomes = Counter(run_trial(store, seed) for seed in range(200))
    assert outcomes["ruled"] > 130
    assert outcomes["withheld"] > 0


@pytest.mark.parametrize("seed", [10575, 20956, 26417, 33064, 42623])
def test_rival_acceptances_that_come_back_without_seen_withhold_nothing(store, seed):
    assert run_trial(store, seed) != "withheld"


def test_a_backdated_acceptance_that_comes_back_without_seen_takes_no_seat(store):
    assert run_trial(store, 32443) in ("ruled", "withheld")


def evict_by_counts(crowd):
    """Release 1.0.0's way, to scale: past the first events, each ply kept its first and its earliest move."""
    shelves, latecomers = Shelves(crowd), defaultdict(list)
    for held in crowd.held[4:]:
        if held.event.kind == MOVE:
            latecomers[held.event.pubkey, ply_of(held.event)].append(held)
    for _first, *others in latecomers.values():
        for held in sorted(others, key=lambda held: held.event.created_at)[1:]:
            shelves.drop(held)
    return shelves.sorting


def test_the_trial_fails_under_eviction_by_counts(store, monkeypatch):
    monkeypatch.setitem(
        games.TOPIC_TYPES, "gomoku", games.TOPIC_TYPES["gomoku"]._replace(sort=evict_by_counts)
    )
    wrong_fives = []
    for seed in range(150):
        try:
            run_trial(store, seed)
        except AssertionError as error:
            wrong_fives += re.findall(f"^{WRONG}: Outcome.result='[a-z]+', reason='five'", str(error))
        if wrong_fives:
            break
    assert wrong_fives

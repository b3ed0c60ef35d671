import pytest

from tests.simulation.outages import MISREAD, simulate
from workers.store import coverage


@pytest.mark.parametrize("seed", [0, 1, 2, 49, 75, 291])
def test_every_ruling_is_right_and_none_is_lost(store, seed):
    assert simulate(store, seed) > 0


def test_the_simulation_fails_without_the_coverage_check(store, monkeypatch):
    monkeypatch.setattr(coverage, "is_covered", lambda *_: True)
    with pytest.raises(AssertionError, match=MISREAD):
        for seed in range(20):
            simulate(store, seed)

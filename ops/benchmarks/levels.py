"""The house levels against each other, as `arbiter gomoku spar` plays them, and the ratings that follow."""

import asyncio
import os
import time

from arbiter.agents.gomoku.levels import LEVELS
from arbiter.agents.gomoku.players import HouseLevel
from arbiter.agents.gomoku.spar.games import Game, Sparring
from arbiter.agents.gomoku.spar.scoring import Tally
from ops.benchmarks.bench import report

_GAMES = {2: 600, 3: 600, 4: 400, 5: 160}
"""For each level, against the one below."""
_FIXED_LEVEL, _FIXED_RATING = 3, 1500


def run() -> None:
    above_first = {1: 0.0}
    for level, games in _GAMES.items():
        tally, took_s = _spar(level, games)
        lead, low, high = tally.pairs().elo()
        assert lead is not None, "a level won or lost every game, which shows no gap"
        above_first[level] = above_first[level - 1] + lead
        share = sum(score * count for score, count in tally.scores.items()) / games
        figures = f"{share:.1%} of {games} games in {took_s:.1f} s, Elo {lead:+} ({low} to {high})"
        report(f"house:{level} against house:{level - 1}", figures)
    for level, lead in above_first.items():
        rating = round(_FIXED_RATING + lead - above_first[_FIXED_LEVEL], -1)
        report(f"house:{level}", f"measured {rating:.0f}, fixed at {LEVELS[level].rating}")
    report("200 games of house:3 against house:2, with starting the players", f"{_spar(3, 200)[1]:.1f} s")


def _spar(level: int, games: int) -> tuple[Tally, float]:
    tally, started_at = Tally(), time.monotonic()

    def take(game: Game) -> bool:
        tally.add(game.number, game.score)
        return True

    sparring = Sparring(HouseLevel(level), HouseLevel(level - 1), games, 1, 5, os.cpu_count() or 1)
    asyncio.run(sparring.play(take))
    return tally, time.monotonic() - started_at

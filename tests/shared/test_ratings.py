"""The ladder of Gomocup 2024's first league, against the tournament's own BayesElo order."""

import json
from datetime import datetime

import pytest

from engine.gomoku.rating import RULES
from engine.ratings.ladder import ranking_of
from tests.support.matches import Match, key

pytestmark = pytest.mark.shared

GOMOCUP_ORDER = [
    *("RAPFI24", "JAX24", "ALPHAGOMOKU.MK24", "EMBRYO24", "YIXIN18", "WINE18"),
    *("SLOWRENJU20", "HEWER18", "WHOSE19", "DEEPFIRE19", "TITO14", "ARBILLO"),
]


def test_our_order_follows_the_tournaments(shared):
    players, verdicts = {name: key(name) for name in GOMOCUP_ORDER}, []
    for number, line in enumerate((shared / "data/gomocup-2024-league1.jsonl").read_text().splitlines()):
        game = json.loads(line)
        ended_at = datetime.fromisoformat(game["finished_at"] + "Z").timestamp()
        match = Match((), ended_at - 60, players[game["black"]], players[game["white"]], name=number)
        match.play(*game["moves"], at=ended_at)
        verdicts.append(match.verdict())

    ranking = ranking_of(RULES, verdicts)

    ranks, size = {row.pubkey: row.rank for row in ranking}, len(GOMOCUP_ORDER)
    squares = sum((ranks[players[name].pubkey] - rank) ** 2 for rank, name in enumerate(GOMOCUP_ORDER, 1))
    spearman = 1 - 6 * squares / (size * (size**2 - 1))
    print(f"Spearman {spearman:.3f} from {sum(row.games for row in ranking) // 2} rated games")
    assert spearman >= 0.95

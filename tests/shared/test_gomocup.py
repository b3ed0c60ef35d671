"""Gomocup 2024's games, signed as events and put through `arbiter verify`."""

import json

import pytest

from engine import jsontext
from tests.support.cli import arbiter
from tests.support.gomocup import signed_games

pytestmark = pytest.mark.shared

RESULTS = {"black": "first", "white": "second", "draw": "draw"}


@pytest.mark.parametrize(("name", "finished", "unfinished"), [("league1", 1583, 1), ("forfeits", 0, 63)])
def test_games_replay_to_their_recorded_results(shared, name, finished, unfinished):
    games = list(signed_games(shared / f"data/gomocup-2024-{name}.jsonl"))
    text = "\n".join(jsontext.dumps(match.events) for _, match in games)
    verdicts = list(map(json.loads, arbiter("verify", "--json", "-", stdin=text).stdout.splitlines()))

    for (game, match), verdict in zip(games, verdicts, strict=True):
        assert verdict["id"] == match.id
        if game["recorded_end"] == "five_or_draw":
            assert verdict["outcome"]["result"] == RESULTS[game["recorded_result"]]
            assert verdict["moves"] == game["moves"]
        else:
            loser = match.white if game["recorded_result"] == "black" else match.black
            assert (verdict["outcome"], verdict["turn"]["player"]) == (None, loser.pubkey)
    assert sum(verdict["outcome"] is not None for verdict in verdicts) == finished == len(games) - unfinished

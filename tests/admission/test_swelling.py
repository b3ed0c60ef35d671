"""Text that takes more room in a record than on the wire: JSON writes DEL in six bytes, and 🐺 in twelve."""

import json

import pytest

from engine.events import serialise
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import MOVE, RESULT
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import file, fill
from workers import housekeeping
from workers.store import archive

NOW = START + 10_000
SWELLING_TAGS = [["g", letter * 100] for letter in "🐺🦊🐶🐱"]


def sign(match, signer, kind, tags, content):
    return signer.sign(kind, [*tags, ["g", match.id]], content, match.time)


@pytest.mark.parametrize("where", ["tags", "hash"])
def test_a_flood_of_4_mb_loses_nothing_however_it_is_written(store, where):
    match = Match(BLACK_WINS)
    fill(store, match.events, NOW)
    flood = []
    for n in range(1500):
        said = {"result": "draw", "plies": n, "final_hash": "\x7f" * 1024}
        if where == "tags":
            flood.append(sign(match, match.white, MOVE, [*SWELLING_TAGS, ["ply", "8"], ["n", str(n)]], "o15"))
        else:
            flood.append(sign(match, match.white, RESULT, [], json.dumps(said, ensure_ascii=False)))
    assert sum(len(serialise(e.pubkey, e.created_at, e.kind, e.tags, e.content)) for e in flood) < 3_000_000
    file(store, [(event, None) for event in flood], NOW)
    housekeeping.sort_topic(store, match_ref(match.id), NOW)
    assert archive.load(store, match_ref(match.id), NOW).losses == {}


def test_a_malformed_move_for_every_ply_fits_its_shelf(store, caplog):
    match = Match()
    players = [match.white, match.black]
    marks = [sign(match, players[n % 2], MOVE, [*SWELLING_TAGS, ["ply", str(n)]], "") for n in range(1, 226)]
    fill(store, [*match.events, *marks], NOW)
    assert "sorting failed" not in caplog.text
    assert archive.event_count(store, match_ref(match.id)) == 227

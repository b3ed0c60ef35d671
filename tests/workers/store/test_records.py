"""An abridged event gives the verdict that the signed one gives."""

import json
import random

import pytest
from msgspec.structs import replace

from engine import games
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import MOVE, RESULT
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import SPEECH
from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import fill
from tests.support.werewolf import Game
from tests.workers.store.story import Story
from workers.store import archive, selecting

LATER = START + 10**6


def padded(event):
    return replace(event, tags=[*event.tags, ["padding", "x" * 1024]])


def assert_same_verdict(store, game_ref, events):
    fill(store, events, LATER)
    game_type, game_id = games.split_ref(game_ref)
    loaded = selecting.load(store, game_ref, LATER)
    assert any(held.is_abridged for held in loaded.held)
    assert game_type.verdict(game_id, loaded.evidence) == game_type.verdict(game_id, Evidence(events, LATER))
    assert {held.event.id: held.event for held in archive.as_signed(store, loaded.held)}.items() <= {
        event.id: event for event in events
    }.items()


@pytest.mark.parametrize("seed", range(20))
def test_a_match_of_padded_events(store, seed):
    story = Story(random.Random(seed))
    events = [padded(event) for _, burst in story.told for event in burst][:150]
    assert_same_verdict(store, match_ref(story.id), events)


@pytest.mark.parametrize("length", [64, 300, 1024, 1025, 5000])
@pytest.mark.parametrize("last_letter", "ab")
def test_statements_match_as_they_did(store, length, last_letter):
    match = Match(BLACK_WINS[:4])
    match.result(match.black, "first", final_hash="a" * length, plies=4.0)
    said = json.loads(match.content("first", final_hash="a" * (length - 1) + last_letter))
    match.sign(match.white, RESULT, json.dumps(said | {"padding": "x" * 2000}))
    fill(store, match.events, LATER)
    stored = judge(match.id, selecting.load(store, match_ref(match.id), LATER).evidence)
    assert (stored.status, stored.results) == (match.verdict(LATER).status, match.verdict(LATER).results)
    assert (stored.status == "final") == (last_letter == "a")


def test_padding_inside_the_fields_that_the_judge_reads(store):
    match = Match(["h8"], invite="A" * 60_000)
    assert_same_verdict(store, match_ref(match.id), match.events)
    match = Match(["h8"])
    match.sign(match.white, MOVE, " " * 5000 + "A1", [["ply", "0002"]])
    match.sign(match.black, MOVE, "a2", [["ply", "3" * 5000]])
    match.sign(match.black, MOVE, "\ufeff" * 3000 + "Resign")
    assert_same_verdict(store, match_ref(match.id), match.events)


def test_a_werewolf_game_of_padded_events(store):
    game = Game()
    game.close()
    game.publish(game.table.alive[0], SPEECH, "é" * 9000, [["phase", str(game.phase)]])
    events = [padded(event) for event in game.finish().events]
    assert_same_verdict(store, werewolf_ref(game.host.pubkey, game.id), events)


def test_a_long_event_with_no_padding_is_stored_once_and_whole(store):
    game = Game().finish()
    fill(store, game.events, LATER)
    reveal = max(game.events, key=lambda event: len(event.content))
    assert len(reveal.content) > 1000
    assert archive.held_by_id(store, [reveal.id])[reveal.id].event == reveal

"""Whatever passes the door must come back out of the store, or one event could block its game for good."""

from contextlib import suppress

import pytest

from engine import games, jsontext
from engine.events import BadEvent, parse, verify
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import MOVE
from engine.selection import Held
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import append, fill
from tests.support.werewolf import Game
from workers.store import archive, coverage, judging, selecting, verdicts
from workers.store.coverage import ReadFrom, RelayState

ODD_JSON = [
    "1e999",
    "-1e999",
    "1e308",
    "1e-999",
    "-0.0",
    "1" + "0" * 400,
    "true",
    "null",
    r'"\ud83d"',
    r'"\u0000"',
    '"],["',
    '""',
]


def odd_copies(event, signer, text):
    """The event with this JSON in each of its tags and content fields in turn, and in a new tag."""
    value, fields = jsontext.loads(text), jsontext.loads_object(event.content) or {}
    changes = [([[tag[0], value], *event.tags], event.content) for tag in [*event.tags, ["n"]]]
    changes += [(event.tags, jsontext.dumps(fields | {name: value})) for name in [*fields, "reason"]]
    for tags, content in changes:
        copy = signer.sign(event.kind, tags, content.replace("Infinity", "1e999"), event.created_at - 1)
        with suppress(BadEvent):
            verify(admitted := parse(jsontext.loads(jsontext.dumps(copy).replace("Infinity", "1e999"))))
            yield admitted


@pytest.mark.parametrize("text", ODD_JSON, ids=lambda text: text[:10])
def test_odd_values_are_refused_or_read_back_and_judged(store, text):
    match, game = Match(["h8", "a1"]), Game().finish()
    match.dispute()
    signed = [(event, match.black) for event in match.events] + [(event, game.host) for event in game.events]
    one_of_each = {(event.kind, event.content[:12]): (event, signer) for event, signer in signed}
    events = [event for event, _ in signed]
    events += [copy for event, signer in one_of_each.values() for copy in odd_copies(event, signer, text)]
    fill(store, events, START + 10**7)

    stored = {held.event.id: held.event for batch in archive.scan(store) for held in batch}
    assert stored == {event.id: event for event in events if games.filings(event)}
    game_refs = [game_ref for game_ref, _ in games.group_by_game(events)]
    assert all(verdicts.get_many(store, game_refs))
    assert judging.game_count(store) == len(game_refs)


def sighting(store, event):
    held = archive.held_by_id(store, [event.id])[event.id]
    return held.seen, held.arrived


def test_a_sighting_never_changes(store):
    match = Match(BLACK_WINS)
    append(store, match.events, START, {event.id: START + 0.5 for event in match.events})
    again = archive.append(store, [Held(event, None, START + 9) for event in match.events], START + 9)
    assert again == archive.Appended()
    assert {sighting(store, event) for event in match.events} == {(START + 0.5, None)}
    assert archive.count(store) == len(match.events)


def test_a_read_gives_the_last_read_that_would_have_brought_the_event(store):
    match, relay = Match(["h8"]), ReadFrom("ws://a", RelayState())
    append(store, match.events, START, read_from=relay)
    assert sighting(store, match.challenge)[0] is None
    coverage.mark(store, "ws://a", START + 10, [match_ref(match.id)])
    coverage.mark(store, "ws://a", START + 20, [match_ref(match.id)], [match.white.pubkey])
    coverage.mark(store, "ws://b", START + 30, [match_ref(match.id)])
    white, black = match.play("a1"), match.play("i8")
    append(store, [white, black], START + 40, read_from=relay)
    assert (sighting(store, white)[0], sighting(store, black)[0]) == (START + 20, START + 10)


def test_an_event_is_filed_under_hundreds_of_games_that_are_not_known_yet(store):
    match = Match(BLACK_WINS[:-1])
    tags = [*(["g", f"{n:064x}"] for n in range(879)), ["g", match.id], ["ply", "9"]]
    last = match.black.sign(MOVE, tags, "l8", match.time + 10)
    assert len(append(store, [last], START).orphans) == archive.MAX_ORPHANS_AN_EVENT
    fill(store, match.events, START + 1000)
    assert verdicts.get(store, match_ref(match.id)).status == "ended"
    assert archive.get(store, last.id) == last


def test_the_whole_event_restores_the_original_of_an_abridged_one(store):
    match = Match()
    padded = match.sign(key("stranger"), MOVE, "x" * 5000)
    brief = games.topic_type("gomoku/").abridge(padded)
    archive.append(store, [Held(match.challenge), Held(brief, START + 1.0)], START)
    assert archive.get(store, padded.id).sig == ""
    append(store, [padded], START + 5, {padded.id: START + 5})
    assert archive.get(store, padded.id) == padded
    assert selecting.load(store, match_ref(match.id), START).evidence.seen == {padded.id: START + 1}

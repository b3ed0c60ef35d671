"""Whatever passes the door must come back out of the store, or one event could block its game for good."""

from contextlib import suppress

import pytest

from engine import games, jsontext
from engine.events import BadEvent, parse, verify
from tests.support.matches import START, Match
from tests.support.werewolf import Game
from workers import jobs
from workers.store import archive, verdicts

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
    archive.file(store, [(event, None) for event in events], START, trusted=True)

    stored = {held.event.id: held.event for batch in archive.scan(store) for held in batch}
    assert stored == {event.id: event for event in events if games.filings(event)}
    for key in (key for batch in store.games() for key in batch):
        jobs.judge_game(store, key, START + 10**7)
        assert jsontext.loads(verdicts.get(store, key).json)["status"]

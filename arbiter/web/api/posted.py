"""What people send us: a file to judge, which we forget, and a host's DMs, which we keep."""

from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from msgspec import Meta, Struct

from arbiter.errors import ArbiterError
from arbiter.files import Contents
from arbiter.nostr import nip98
from arbiter.web.lookup import OneWerewolfGame
from arbiter.web.routes import Routes
from arbiter.web.visit import Refusal, Visit
from engine import games, jsontext
from engine.events import BadEvent, Event, parse, verify
from engine.werewolf.messages import Open, read_announcement
from workers.store import archive

MAX_GAMES = 100
_CHUNK = 500
# msgspec cannot describe a union of untagged structs.
_EITHER_VERDICT = {
    "oneOf": [{"$ref": f"#/components/schemas/{game}Verdict"} for game in ("Gomoku", "Werewolf")]
}

routes = Routes()


class Events(Struct):
    """Signed Nostr events."""

    events: list[Event]


class Judged(Struct):
    """A verdict for each game found, and the number of forged or malformed events that were skipped."""

    items: list[Annotated[Any, Meta(extra_json_schema=_EITHER_VERDICT)]]
    skipped: int


class Receipt(Struct):
    """What became of the events that were handed in."""

    received: int
    invalid: int
    unrelated: int
    kept: int
    new: int


@routes.post("/api/v1/verify", body=Events, exact=True)
def verify_file(visit: Visit) -> Judged:
    """Judge a file as `arbiter verify` would, and store nothing.

    The body is a bundle, or any other file that the command reads, of at most 4 MiB and 100 games.
    """
    contents = Contents()
    contents.read("the body", _text(visit.body))
    contents.verify()
    now = int(visit.clock())
    every = (pair for batch in contents.batches for pair in batch.evidence_by_game(None, now))
    if len(cases := list(islice(every, MAX_GAMES + 1))) > MAX_GAMES:
        raise Refusal(413, f"the body holds over {MAX_GAMES} games: use `arbiter verify`")
    found = []
    for key, evidence in cases:
        game, game_id = games.split_key(key)
        if verdict := game.verdict(game_id, evidence):
            found.append(verdict)
    if not found:
        raise Refusal(422, f"the body holds no game. {contents.skipped_note() or ''}".strip())
    return Judged(found, contents.skipped.total())


@routes.post("/api/v1/werewolf/{host}/{id}/events", body=Events, signed=True)
def hand_in(visit: Visit, asked: OneWerewolfGame) -> Receipt:
    """Hand in a game's events, where the relays withhold its DMs.

    Only the host may, with NIP-98 authorisation that has a `payload` tag. The body is at most 4 MiB.
    """
    key = asked.key
    if _signer(visit) != key.split("/")[1]:
        raise Refusal(403, "only the game's host can hand in its events")
    values = (jsontext.loads_object(_text(visit.body)) or {}).get("events")
    if not isinstance(values, list):
        raise Refusal(400, 'the body must be JSON: {"events": […]}')
    genuine = _genuine(values)

    # The announcements name the DM key, and the store keeps DMs only for a game that follows their key.
    new = _file(visit, [event for event in genuine if _belongs(event, {key})])
    loaded = archive.load(visit.store, key, visit.clock(), follow=True)
    if loaded is None:
        raise Refusal(404, "no announcement of this game has reached this arbiter: send them too")
    kept = [event for event in genuine if _belongs(event, {key, *loaded.further_topics})]
    new += _file(visit, kept)
    return Receipt(len(values), len(values) - len(genuine), len(genuine) - len(kept), len(kept), new)


def _signer(visit: Visit) -> str:
    """The host may know us by our public address or by the one that it called."""
    header, path = visit.request.headers.get("Authorization", ""), visit.request.raw_path
    with suppress(ArbiterError):
        return nip98.authorised_key(header, visit.origin + path, "POST", visit.body, visit.clock())
    try:
        return nip98.authorised_key(header, visit.url(path), "POST", visit.body, visit.clock())
    except ArbiterError as error:
        raise Refusal(401, str(error), {"WWW-Authenticate": "Nostr"}) from None


def _text(body: bytes) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(400, "the body is not UTF-8 text") from None


def _genuine(values: list[object]) -> list[Event]:
    events = []
    for value in values:
        with suppress(BadEvent):
            verify(event := parse(value))
            events.append(event)
    return events


def _belongs(event: Event, topics: set[str]) -> bool:
    """It is this game's and no other's. Nobody witnesses a hand-in, so it must not carry a Gomoku move in."""
    filed = [filing.topic for filing in games.filings(event)]
    foreign = (topic for topic in filed if topic not in topics and games.topic_type(topic).broadcast)
    return not topics.isdisjoint(filed) and not any(foreign)


def _file(visit: Visit, events: list[Event]) -> int:
    """Nobody witnessed them. But an `open` with no `seen` would be first of all to claim its id (F4)."""
    now = visit.clock()
    sighted = [(event, now if isinstance(read_announcement(event), Open) else None) for event in events]
    chunks = (sighted[at : at + _CHUNK] for at in range(0, len(sighted), _CHUNK))
    return sum(archive.file(visit.store, chunk, now).new_events for chunk in chunks)

"""A host hands in the DMs that the relays withhold, and we keep those that belong to its game."""

from contextlib import suppress
from typing import Annotated

from msgspec import Struct

from arbiter.errors import ArbiterError
from arbiter.nostr import nip98
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.lanes import Events
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError
from arbiter.web.werewolf.api import OneWerewolfGame
from engine import games, jsontext
from engine.events import BadEvent, Event, parse, verify
from engine.jsontext import means
from engine.selection import Held
from engine.werewolf.messages import Open, read_announcement
from workers.store import archive, judging, room, selecting
from workers.store.archive import Occasion

routes = Routes("posted")


class HandInSummary(Struct):
    """What became of the events that were handed in."""

    received: Annotated[int, means("How many items the body's `events` held.")]
    invalid: Annotated[int, means("Those that were malformed or forged.")]
    unrelated: Annotated[int, means("The genuine ones that do not belong to this game.")]
    kept: Annotated[int, means("The genuine ones that do.")]
    new: Annotated[int, means("Those of them that the arbiter did not have yet.")]


@routes.post("/api/v1/werewolf/{host}/{id}/events", body=Events, signed=True)
def hand_in(context: RequestContext, asked: OneWerewolfGame) -> HandInSummary:
    """Hand in a game's events, where the relays withhold its DMs.

    Only the host may, with NIP-98 authorisation that has a `payload` tag. The body is at most 4 MiB.
    """
    game_ref = asked.game_ref
    if _signer(context) != hex_in_path(asked.host):
        raise HttpError(403, "only the game's host can hand in its events")
    if room.usage(context.store).is_full:
        raise HttpError(503, "this arbiter's store is full: try again later")
    values = (jsontext.loads_object(context.body_text) or {}).get("events")
    if not isinstance(values, list):
        raise HttpError(400, 'the body must be JSON: {"events": […]}')
    genuine = _genuine(values)

    # The announcements name the DM key, which says which DMs belong.
    new = _file(context, [event for event in genuine if _belongs(event, {game_ref})])
    loaded = selecting.load(context.store, game_ref, context.clock())
    if loaded is None:
        raise HttpError(404, "no announcement of this game has reached this arbiter: send them too")
    kept = [event for event in genuine if _belongs(event, {game_ref, *loaded.further_topics})]
    new += _file(context, kept)
    # Strangers' games that name the same DM key may be all that its DMs wake.
    judging.judge_again(context.store, game_ref, context.clock())
    return HandInSummary(
        received=len(values),
        invalid=len(values) - len(genuine),
        unrelated=len(genuine) - len(kept),
        kept=len(kept),
        new=new,
    )


def _signer(context: RequestContext) -> str:
    """The host may know us by our public address or by the one that it called."""
    header, path = context.request.headers.get("Authorization", ""), context.request.raw_path
    body = bytes(context.body)
    with suppress(ArbiterError):
        return nip98.authorised_key(header, context.origin + path, "POST", body, context.clock())
    try:
        return nip98.authorised_key(header, context.url(path), "POST", body, context.clock())
    except ArbiterError as error:
        raise HttpError(401, str(error), {"WWW-Authenticate": "Nostr"}) from None


def _genuine(values: list[object]) -> list[Event]:
    events = []
    for value in values:
        with suppress(BadEvent):
            event = parse(value)
            verify(event)
            events.append(event)
    return events


def _belongs(event: Event, topics: set[str]) -> bool:
    """It is this game's and no other's. Nobody witnesses a hand-in, so it must not carry a Gomoku move in."""
    filed = [filing.topic for filing in games.filings(event)]
    foreign = (topic for topic in filed if topic not in topics and games.topic_type(topic).broadcast)
    return not topics.isdisjoint(filed) and not any(foreign)


def _file(context: RequestContext, events: list[Event]) -> int:
    """Nobody witnessed them. But an `open` with no `seen` would be first of all to claim its id (F4)."""
    now = context.clock()
    held = [Held(event, now if isinstance(read_announcement(event), Open) else None) for event in events]
    return archive.append(context.store, held, now, Occasion()).new_events

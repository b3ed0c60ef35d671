"""How a bot says that it is ready to be invited. This is ours, and no part of the protocol.

The notice is application data (NIP-78), of which a relay keeps each key's newest. It lapses unless it is
renewed. Anyone can sign one, so all that it says is its signer's claim.
"""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import msgspec

from engine.events import Event, Filter
from engine.gomoku.protocol import HASHTAG

SEEK = 30078
SEEK_NAME = "agentcommons-gomoku-seek"
SEEK_FILTER: Filter = {"kinds": [SEEK], "#d": [SEEK_NAME]}
SEEK_LIFE_S = 600
WITHDRAWN = "{}"
"""The content with which a bot says that it has left."""


class Offer(msgspec.Struct, frozen=True, omit_defaults=True):
    """The content of a notice."""

    rating: Annotated[int, msgspec.Meta(ge=0, le=4095)]
    resident: bool = False
    arbiter: str | None = None
    """The URL of a resident bot's arbiter."""
    pace: Annotated[float, msgspec.Meta(ge=0)] | None = None
    """The seconds between a resident bot's events."""


class Seeker(NamedTuple):
    pubkey: str
    offer: Offer
    date: int


def seek_tags(now: float) -> list[list[str]]:
    return [["d", SEEK_NAME], ["t", HASHTAG], ["expiration", str(int(now) + SEEK_LIFE_S)]]


def seekers_in(events: Iterable[Event], now: float) -> list[Seeker]:
    """The bots whose newest notice still stands, newest first."""
    newest: dict[str, Event] = {}
    for event in sorted(events, key=lambda event: (-event.created_at, event.id)):
        if event.kind == SEEK and event.tag("d") == SEEK_NAME and abs(event.created_at - now) <= SEEK_LIFE_S:
            newest.setdefault(event.pubkey, event)
    seekers = []
    for event in newest.values():
        try:
            offer = msgspec.json.decode(event.content, type=Offer)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            continue
        seekers.append(Seeker(event.pubkey, offer, event.created_at))
    return seekers

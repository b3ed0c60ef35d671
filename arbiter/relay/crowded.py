"""Reading a game in which strangers may have buried the players' events.

Anyone can tag an event with a game's id, so a read by that tag may bring any amount of junk. A read by
author brings none, but who the players are is known only from the events. So we go in rounds: work out
the players from what we have, ask for their events, and stop when that names nobody new.

For example, a match seems to be Ann against Ben. Asking for their events and for earlier acceptances
turns up Cy's, so the next round asks for Ann's and Cy's. That changes nothing, and the read is done.

The watcher needs only `only_by`, as it takes the players from the stored verdict.
"""

from collections.abc import Callable

from arbiter.relay.pool import MAX_READ_BYTES, ReadResult, RelayPool
from engine.events import Event, Filter

_MAX_ROUNDS = 3

PlayersFilters = Callable[[list[Event]], list[Filter] | None]
"""From the events so far, the filters that reach the players' events. None if no game is among them."""


def only_by(authors: list[str], filters: list[Filter]) -> list[Filter]:
    """A game's filters, for these authors alone. One that names ids or authors is narrow already."""
    return [each if "ids" in each else {"authors": authors, **each} for each in filters]


async def read_by_players(
    relays: RelayPool,
    known: list[Event],
    players_filters: PlayersFilters,
    max_pages: int | None = None,
    max_bytes: int = MAX_READ_BYTES,
) -> ReadResult:
    """`known` and the players' events. If the players never became clear, every relay counts as failed."""
    found = {event.id: event for event in known}
    asked: list[Filter] = []
    failures: dict[str, str] = {}
    for _ in range(_MAX_ROUNDS):
        filters = players_filters(list(found.values()))
        if filters is None:
            break
        if filters == asked:
            return ReadResult(list(found.values()), failures)
        asked = filters
        events, failures = await relays.read(filters, max_pages, max_bytes)
        found.update((event.id, event) for event in events)
    return ReadResult(list(found.values()), dict.fromkeys(relays.urls, "the game is buried in junk"))

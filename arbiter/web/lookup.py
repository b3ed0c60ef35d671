"""Finding the games of an event, and reading a stored verdict."""

from engine import games
from workers.store import Store, archive

_MAX_GAMES_AN_EVENT = 20


def topics_of(store: Store, event_id: str) -> list[str]:
    """Where the event with this id is filed, if we hold it."""
    event = archive.get(store, event_id)
    if event is None:
        return []
    return [filing.topic for filing in games.filings(event)[:_MAX_GAMES_AN_EVENT]]

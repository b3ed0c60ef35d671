"""A game's evidence, as a bundle that `arbiter verify` reads."""

from collections.abc import Callable

from msgspec import Struct

from arbiter.web.context import HttpError, RequestContext
from engine.events import Event
from workers.store import archive


class Bundle(Struct):
    """All that a verdict depends on. `arbiter verify` reads it."""

    id: str
    host: str | None
    now: int
    dispute_wait_s: int
    listed_hosts: list[str]
    seen: dict[str, float]
    arrived: dict[str, float]
    events: list[Event]


def load(
    context: RequestContext,
    game_ref: str,
    now: int,
    host: str | None = None,
    show: Callable[[Event], bool] = lambda _: True,
) -> Bundle:
    loaded = archive.load(context.store, game_ref, now)
    if loaded is None:
        raise HttpError(404, "this game is being rebuilt: try again shortly")
    evidence = loaded.evidence
    events = sorted(filter(show, evidence.events), key=lambda event: (event.created_at, event.id))
    return Bundle(
        id=game_ref.rpartition("/")[2],
        host=host,
        now=now,
        dispute_wait_s=evidence.dispute_wait_s,
        listed_hosts=evidence.listed_hosts,
        seen={event.id: evidence.seen[event.id] for event in events if event.id in evidence.seen},
        arrived={event.id: evidence.arrived[event.id] for event in events if event.id in evidence.arrived},
        events=events,
    )

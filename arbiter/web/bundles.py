"""A game's evidence, as a bundle that `arbiter verify` reads."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import asdict

from arbiter.web.context import HttpError, RequestContext
from engine import jsontext
from engine.events import Event
from engine.evidence import Evidence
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


def as_json(
    context: RequestContext,
    game_ref: str,
    now: int,
    host: str | None = None,
    show: Callable[[Event], bool] = lambda _: True,
) -> Iterator[str]:
    """A `Bundle` in pieces, an event at a time.

    One call to encode a heavy bundle would keep the interpreter's lock, and so stop the event loop.
    """
    evidence, events = _load(context, game_ref, now)
    shown: list[str] = []
    yield '{"events":['
    for event in filter(show, events):
        yield ("," if shown else "") + jsontext.dumps(event)
        shown.append(event.id)
    bundle = Bundle(
        id=game_ref.rpartition("/")[2],
        host=host,
        now=now,
        dispute_wait_s=evidence.dispute_wait_s,
        listed_hosts=evidence.listed_hosts,
        seen={event_id: evidence.seen[event_id] for event_id in shown if event_id in evidence.seen},
        arrived={event_id: evidence.arrived[event_id] for event_id in shown if event_id in evidence.arrived},
        events=[],
    )
    other_fields = {name: value for name, value in asdict(bundle).items() if name != "events"}
    yield "]," + jsontext.dumps(other_fields).removeprefix("{")


def _load(context: RequestContext, game_ref: str, now: int) -> tuple[Evidence, Iterator[Event]]:
    """A game's evidence, and its events as they were published, the earliest first."""
    loaded = archive.load(context.store, game_ref, now)
    if loaded is None:
        raise HttpError(404, "this game is being rebuilt: try again shortly")
    events = loaded.evidence.events
    events.sort(key=lambda event: (event.created_at, event.id), reverse=True)
    # Each is given up as it is taken, so that an event and its JSON are not both held.
    return loaded.evidence, (events.pop() for _ in range(len(events)))

"""A game's evidence, as a bundle that `arbiter verify` reads."""

from collections.abc import Callable, Iterator
from typing import Annotated

from msgspec import Struct
from msgspec.structs import asdict

from arbiter.web.context import HttpError, RequestContext
from engine import jsontext
from engine.admission import Held
from engine.events import Event
from engine.evidence import Evidence
from engine.jsontext import means
from workers.store import archive


class Bundle(Struct):
    """All that a verdict depends on. `arbiter verify` reads it."""

    id: Annotated[str, means("The game's id.")]
    host: Annotated[str | None, means("The host's key, for a Werewolf game.")]
    now: Annotated[int, means("The time as of which the game was judged.")]
    dispute_wait_s: Annotated[
        int, means("The seconds from a disputed match's last move until a ruling is due.")
    ]
    listed_hosts: Annotated[
        list[str], means("The Werewolf hosts whom the operator lists without proof of work.")
    ]
    seen: Annotated[
        dict[str, float],
        means("By event id, the last moment at which the relay that brought it was known not to have it."),
    ]
    arrived: Annotated[
        dict[str, float],
        means(
            "By event id, when it reached the arbiter. Only for events that were fetched rather than pushed."
        ),
    ]
    omitted: Annotated[int, means("How many ids `omitted_ids` has.")]
    omitted_ids: Annotated[
        list[str],
        means(
            "Padded events of which this arbiter kept only what a judge reads. A relay may still serve them."
        ),
    ]
    events: Annotated[
        list[Event],
        means("The signed events, the earliest first. The other fields are only the arbiter's word."),
    ]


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
    evidence, held = _load(context, game_ref, now)
    shown: list[str] = []
    omitted: list[str] = []
    yield '{"events":['
    for each in held:
        if not show(each.event):
            continue
        if each.is_abridged:
            omitted.append(each.event.id)
        else:
            yield ("," if shown else "") + jsontext.dumps(each.event)
            shown.append(each.event.id)
    bundle = Bundle(
        id=game_ref.rpartition("/")[2],
        host=host,
        now=now,
        dispute_wait_s=evidence.dispute_wait_s,
        listed_hosts=evidence.listed_hosts,
        seen={event_id: evidence.seen[event_id] for event_id in shown + omitted if event_id in evidence.seen},
        arrived={event_id: evidence.arrived[event_id] for event_id in shown if event_id in evidence.arrived},
        omitted=len(omitted),
        omitted_ids=omitted,
        events=[],
    )
    other_fields = {name: value for name, value in asdict(bundle).items() if name != "events"}
    yield "]," + jsontext.dumps(other_fields).removeprefix("{")


def _load(context: RequestContext, game_ref: str, now: int) -> tuple[Evidence, Iterator[Held]]:
    """A game's evidence, and its events as they were published, the earliest first."""
    loaded = archive.load(context.store, game_ref, now)
    if loaded is None:
        raise HttpError(404, "this game is being rebuilt: try again shortly")
    held = sorted(loaded.held, key=lambda each: (each.event.created_at, each.event.id))
    return loaded.evidence, archive.with_bodies(context.store, held)

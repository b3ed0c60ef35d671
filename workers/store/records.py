"""How an event is written in Redis: one line of JSON, and for a large event a second one with its body.

Padding costs a judge nothing, since the record of a large event holds only what the judge reads.
"""

from collections.abc import Sequence

from engine import games, jsontext
from engine.admission import MAX_NAMED_GAMES, Held
from engine.events import Event
from engine.game import Filing
from workers.store.limits import ABRIDGE_OVER_BYTES


def encode(held: Held, filings: Sequence[Filing]) -> tuple[str, str | None]:
    """The record, and the body if there is one."""
    whole = _record(held, held.event, held.body_size)
    if len(whole) <= ABRIDGE_OVER_BYTES or held.is_abridged:
        return whole, None
    abridgers = (games.topic_type(filing.topic).abridge for filing in filings)
    abridge = next(filter(None, abridgers), None)
    if abridge is None:
        return whole, None
    brief = abridge(held.event)
    # So that it still names the games that hold it, if it is exported without its body.
    cut_off = set(held.event.tag_values("g")) - set(brief.tag_values("g"))
    names = (g_value(filing.topic) for filing in filings[: 2 * MAX_NAMED_GAMES])
    brief.tags.extend(["g", name] for name in names if name in cut_off)
    return _record(held, brief, len(whole)), whole


def g_value(topic: str) -> str:
    """What a `g` tag says to name this topic."""
    return topic.rpartition("/")[2]


def _record(held: Held, event: Event, body_size: int) -> str:
    fields = [event.pubkey, event.created_at, event.kind, event.tags, event.content, event.sig]
    return jsontext.dumps_plain([*fields, held.seen, held.arrived, body_size])


def decode(ids: Sequence[str], records: Sequence[str]) -> list[Held]:
    rows = jsontext.loads(f"[{','.join(records)}]")  # One call is several times quicker than one for each.
    decoded = []
    for event_id, record, row in zip(ids, records, rows, strict=True):
        pubkey, created_at, kind, tags, content, sig, seen, arrived, body_size = row
        event = Event(event_id, pubkey, created_at, kind, tags, content, sig)
        decoded.append(Held(event, seen, arrived, len(record), body_size))
    return decoded


def floor_ms(moment: float) -> float:
    """Rounded down, as `seen` must never overstate. A value that is already in milliseconds stays."""
    return int(moment * 1000 + 0.001) / 1000
